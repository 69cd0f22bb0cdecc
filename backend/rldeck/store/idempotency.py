"""Idempotency keys: a request sent twice creates once, and gets the same answer."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pydantic_core
from pydantic import BaseModel
from sqlalchemy import bindparam, update
from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError
from rldeck.store.database import insert_absent, insert_if_absent
from rldeck.store.tables import IdempotencyKey

Answer = TypeVar("Answer", bound=BaseModel)

_KEEP_ANSWER = update(IdempotencyKey).where(IdempotencyKey.key == bindparam("used_key"))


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
        key, fingerprint = self.digests(request)
        if insert_if_absent(session, IdempotencyKey, key=key, fingerprint=fingerprint, response=""):
            answer = create()
            session.connection().execute(
                _KEEP_ANSWER, {"used_key": key, "response": answer.model_dump_json()}
            )
            return answer
        record = session.get_one(IdempotencyKey, key)
        if record.fingerprint != fingerprint:
            raise InvalidFieldError("Idempotency-Key", "This key was already used for a different request.")
        return shape.model_validate_json(record.response)

    def digests(self, request: object) -> tuple[str, str]:
        """Of the key on this route, and of the request."""
        key = hashlib.sha256(f"{self.path} {self.key}".encode()).hexdigest()
        return key, hashlib.sha256(pydantic_core.to_json(request)).hexdigest()


def claim_all(session: Session, requests: Sequence[tuple[Idempotency, object, BaseModel]]) -> list[bool]:
    """Keeps the answers of requests with different keys, at once. Says which have not been made before."""
    rows = {}
    for index, (idempotency, request, answer) in enumerate(requests):
        if idempotency.key is not None:
            key, fingerprint = idempotency.digests(request)
            rows[index] = {"key": key, "fingerprint": fingerprint, "response": answer.model_dump_json()}
    unused = insert_absent(session, IdempotencyKey, list(rows.values()))
    return [index not in rows or (rows[index]["key"],) in unused for index in range(len(requests))]
