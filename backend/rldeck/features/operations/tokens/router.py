from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import Field, StrictBool
from sqlalchemy import select

from rldeck.errors import NotFoundError
from rldeck.features.operations.tokens import service
from rldeck.schemas.base import Body, Page
from rldeck.schemas.runs import Time, View
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.spec.values import Line
from rldeck.store.tables import Token, utc_now


async def _owner_only(request: Request) -> None:
    # Or a token could outlive its revocation through another that it had made.
    if request.user.name != service.OWNER:
        raise HTTPException(403, "Only the server's own token may manage tokens.")


router = APIRouter(tags=["tokens"], dependencies=[Depends(_owner_only)])


class TokenRequest(Body):
    name: Line = Field(description="Who or what it is for. Experiments record it as `created_by`.")
    read_only: StrictBool = False


class TokenView(View):
    id: str
    name: str
    read_only: bool
    created_at: Time
    revoked_at: Time | None


class NewToken(TokenView):
    token: str = Field(description="Shown this once.")


@router.post("/tokens", status_code=201)
def create_token(body: TokenRequest, database: DatabaseDep) -> NewToken:
    """Takes no `Idempotency-Key`, which would store the secret. A retry is refused, as the name is taken."""
    with database.write() as session:
        token, secret = service.create(session, body.name, body.read_only)
        return NewToken.of(token, token=secret)


@router.get("/tokens")
def list_tokens(database: DatabaseDep) -> Page[TokenView]:
    """The named tokens, oldest first, without their secrets."""
    with database.read() as session:
        return Page(
            items=[TokenView.of(row) for row in session.scalars(select(Token).order_by(Token.created_at))]
        )


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, database: DatabaseDep) -> None:
    """It stops working at once, and so do the browsers that logged in with it."""
    with database.write() as session:
        token = session.get(Token, token_id)
        if token is None:
            raise NotFoundError(f"There is no token {token_id!r}.")
        token.revoked_at = token.revoked_at or utc_now()
