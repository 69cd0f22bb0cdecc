"""Making, finding and revoking tokens. Only their digests are stored."""

import hashlib
import secrets

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, NotFoundError
from rldeck.schemas.answers.operations import NewToken, TokenView
from rldeck.store.locks import take_turn
from rldeck.store.tables import Token, utc_now

OWNER = "owner"  # the name of the server's own token


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create(session: Session, name: str, read_only: bool) -> NewToken:
    """With the secret, which cannot be had again."""
    take_turn(session, "token", name)
    if name == OWNER or find(session, Token.name == name):
        raise ConflictError(f"The name {name!r} is in use. Choose another, or revoke that token first.")
    secret = f"rld_{secrets.token_urlsafe(32)}"
    token = Token(name=name, read_only=read_only, sha256=digest_of(secret))
    session.add(token)
    session.flush()
    return NewToken.of(token, token=secret)


def list_all(session: Session) -> list[TokenView]:
    return [TokenView.of(row) for row in session.scalars(select(Token).order_by(Token.created_at))]


def revoke(session: Session, token_id: str) -> None:
    token = session.get(Token, token_id)
    if token is None:
        raise NotFoundError(f"There is no token {token_id!r}.")
    token.revoked_at = token.revoked_at or utc_now()


def revoked_ids(session: Session) -> set[str]:
    return set(session.scalars(select(Token.id).where(Token.revoked_at.is_not(None))))


def find(session: Session, condition: ColumnElement[bool]) -> Token | None:
    """Among those that are not revoked."""
    return session.scalar(select(Token).where(condition, Token.revoked_at.is_(None)).limit(1))
