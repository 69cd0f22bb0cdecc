from fastapi import APIRouter, Depends, HTTPException, Request

from rldeck.features.operations.tokens import service
from rldeck.schemas.answers.operations import NewToken, TokenView
from rldeck.schemas.base import Page
from rldeck.schemas.requests.operations import TokenRequest
from rldeck.server.routing.dependencies import DatabaseDep


async def _owner_only(request: Request) -> None:
    # Or a token could outlive its revocation through another that it had made.
    if request.user.name != service.OWNER:
        raise HTTPException(403, "Only the server's own token may manage tokens.")


router = APIRouter(tags=["tokens"], dependencies=[Depends(_owner_only)])


@router.post("/tokens", status_code=201)
def create_token(body: TokenRequest, database: DatabaseDep) -> NewToken:
    """Takes no `Idempotency-Key`, which would store the secret. A retry is refused, as the name is taken."""
    with database.write() as session:
        return service.create(session, body.name, body.read_only)


@router.get("/tokens")
def list_tokens(database: DatabaseDep) -> Page[TokenView]:
    """The named tokens, oldest first, without their secrets."""
    with database.read() as session:
        return Page(items=service.list_all(session))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, database: DatabaseDep) -> None:
    """It stops working at once, and so do the browsers that logged in with it."""
    with database.write() as session:
        service.revoke(session, token_id)
