"""The server's own answers: its health, the session, and RFC 9457 problem documents."""

from typing import Literal

from pydantic import BaseModel, Field

from rldeck.schemas.base import View


class Health(View):
    status: Literal["ok"] = "ok"
    version: str
    workers: int = Field(description="How many workers are ready to take a job.")


class Readiness(View):
    status: Literal["ready"] = "ready"
    broker: bool = Field(description="Without it running jobs go on, and waiting ones do not start.")


class SessionView(View):
    name: str
    read_only: bool


class FieldProblem(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] | None = None
