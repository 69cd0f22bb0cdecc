"""What tokens, the disk and workers are asked with."""

from pydantic import Field, StrictBool

from rldeck.schemas.base import Body
from rldeck.schemas.vocabulary import Drain
from rldeck.spec.values import Line


class TokenRequest(Body):
    name: Line = Field(description="Who or what it is for. Experiments record it as `created_by`.")
    read_only: StrictBool = False


class PruneRequest(Body):
    older_than_days: float = Field(ge=0, le=36_500, strict=True)


class DrainRequest(Body):
    running: Drain = Field(
        default="finish", description="Running jobs `finish` here, or save their state and `hand_over`."
    )
