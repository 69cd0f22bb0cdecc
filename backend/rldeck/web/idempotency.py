"""The `Idempotency-Key` header: a request sent twice creates once, and gets the same answer."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

import pydantic_core
from fastapi import Depends, Header, Request
from pydantic import BaseModel
from sqlalchemy.orm import Session

from rldeck.store.database import insert_if_absent
from rldeck.store.tables import IdempotencyKey
from rldeck.web.problems import InvalidFieldError

Answer = TypeVar("Answer", bound=BaseModel)


@dataclass(frozen=True)
class Idempotency:
    key: str | None
    path: str

    def once(
        self, session: Session, request: object, shape: type[Answer], create: Callable[[], Answer]
    ) -> Answer:
        """Calls `create` unless the key was used before. `request` is any JSON that identifies the body."""
        if self.key is None:
            return create()
        key = hashlib.sha256(f"{self.path} {self.key}".encode()).hexdigest()
        fingerprint = hashlib.sha256(pydantic_core.to_json(request)).hexdigest()
        first = insert_if_absent(session, IdempotencyKey, key=key, fingerprint=fingerprint, response="")
        record = session.get_one(IdempotencyKey, key)
        if first:
            answer = create()
            record.response = answer.model_dump_json()
            return answer
        if record.fingerprint != fingerprint:
            raise InvalidFieldError("Idempotency-Key", "This key was already used for a different request.")
        return shape.model_validate_json(record.response)


async def _idempotency(
    request: Request,
    key: Annotated[
        str | None,
        Header(alias="Idempotency-Key", max_length=255, description="Makes a retry safe, for a day."),
    ] = None,
) -> Idempotency:
    return Idempotency(key or None, request.url.path)


IdempotencyDep = Annotated[Idempotency, Depends(_idempotency)]
