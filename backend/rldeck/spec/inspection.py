"""What the API asks a worker before it accepts a submission that needs a plugin, and the answer."""

from typing import Any, Literal

from pydantic import Field

from rldeck.spec.catalogue import Record
from rldeck.spec.code import Code
from rldeck.spec.env_report import EnvReport


class Look(Record):
    """Read these plugins' files again, and publish what they register now."""

    kind: Literal["look"] = "look"
    locations: tuple[str, ...]
    also_the_rest: bool = False
    """For a name that no plugin is known to register."""


class Inspect(Record):
    """Take snapshots of these plugins, and make an environment with them."""

    kind: Literal["inspect"] = "inspect"
    digests: dict[str, str]
    """The version that was published, by location, in the order of loading."""
    env_id: str | None = None
    arguments: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Sets of arguments, by the field that holds each. Those for training come first."""


class Check(Record):
    """Try an environment out as `rldeck check` does, with its plugin as it was last saved."""

    kind: Literal["check"] = "check"
    env_id: str
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    again: bool = False
    """Even where the same code, arguments and data have been checked before."""


class Checkup(Record):
    report: EnvReport | None = None
    """Null where other checks kept the worker too busy."""
    checked_at: float = 0.0


class Inspection(Record):
    code: Code = Code()
    warnings: tuple[str, ...] = ()
    refusal: str | None = None
    field: str | None = None
    """The arguments that the environment failed with; null where the plugins did not load."""
