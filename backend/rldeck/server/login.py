"""Who a request is from: by its bearer token, or by the cookie that a browser got for one."""

import hmac
import time
from collections import Counter
from dataclasses import dataclass

from sqlalchemy import ColumnElement
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from rldeck.features.operations.tokens import service as tokens
from rldeck.store.database import Database
from rldeck.store.tables import Token

MAX_FAILURES_A_MINUTE = 30


@dataclass(frozen=True)
class Identity:
    id: str
    name: str
    read_only: bool


_OWNER = Identity(tokens.OWNER, tokens.OWNER, read_only=False)


class Login:
    def __init__(self, owner_token: str, database: Database) -> None:
        self._owner_token = owner_token
        self._database = database
        self._failures: Counter[str] = Counter()
        self._failures_since = 0.0
        self._seen_valid: set[str] = set()
        # Cookies ignore ports. So a cookie is not the token, and each server has its own cookie name.
        self.cookie_name = f"rldeck_{self._signature('name')[:8]}"

    def cookie_for(self, identity: Identity) -> str:
        return f"{identity.id}.{self._signature(identity.id)}"

    async def identify(self, request: HTTPConnection) -> Identity | None:
        """A wrong token is refused even beside a good cookie, so that a login never seems to have worked."""
        if header := request.headers.get("authorization"):
            scheme, _, secret = header.partition(" ")
            address = request.client.host if request.client else ""
            return await self._by_token(secret.strip(), address) if scheme.lower() == "bearer" else None
        token_id, _, signature = request.cookies.get(self.cookie_name, "").partition(".")
        signed = hmac.compare_digest(signature.encode(), self._signature(token_id).encode())
        return await self.by_id(token_id) if signed else None

    async def by_id(self, token_id: str) -> Identity | None:
        return _OWNER if token_id == _OWNER.id else await run_in_threadpool(self._find, Token.id == token_id)

    async def _by_token(self, secret: str, address: str) -> Identity | None:
        if time.monotonic() - self._failures_since > 60:
            self._failures, self._failures_since = Counter(), time.monotonic()
        digest = tokens.digest_of(secret)
        # Those who were let in before are not locked out by a guesser behind the same proxy.
        if self._failures[address] >= MAX_FAILURES_A_MINUTE and digest not in self._seen_valid:
            raise HTTPException(429, "Too many wrong tokens. Try again in a minute.", {"Retry-After": "60"})
        if hmac.compare_digest(digest, tokens.digest_of(self._owner_token)):
            identity: Identity | None = _OWNER
        else:
            identity = await run_in_threadpool(self._find, Token.sha256 == digest)
        if identity:
            self._seen_valid.add(digest)
        else:
            self._failures[address] += 1
        return identity

    def _find(self, condition: ColumnElement[bool]) -> Identity | None:
        with self._database.read() as session:
            token = tokens.find(session, condition)
            return Identity(token.id, token.name, token.read_only) if token else None

    def _signature(self, text: str) -> str:
        return hmac.new(self._owner_token.encode(), f"cookie {text}".encode(), "sha256").hexdigest()
