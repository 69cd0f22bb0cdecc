"""Which values of an environment's `info` become metrics, and how an episode's steps make one number."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, cast, get_args

from pydantic import PlainValidator

from rldeck.spec.base import located
from rldeck.spec.errors import show
from rldeck.spec.values import chooser

MAX_METRICS = 64
MAX_KEY_LENGTH = 200

Reduction = Literal["last", "sum", "mean", "min", "max"]
InfoMetrics = Literal["auto", "none"] | dict[str, Reduction]

_read_reduction = chooser("reduction", get_args(Reduction))


def is_metric_key(key: object) -> bool:
    """Whether it can be part of a tag, and be asked for by name."""
    return (
        isinstance(key, str) and 0 < len(key) <= MAX_KEY_LENGTH and key.isprintable() and key == key.strip()
    )


def reduction_of(info_metrics: InfoMetrics, key: str) -> Reduction | None:
    """None where the key is not recorded."""
    if isinstance(info_metrics, dict):
        return info_metrics.get(key)
    return "last" if info_metrics == "auto" else None


def reduction_in(stored_spec: Mapping[str, Any] | None, key: str) -> Reduction | None:
    return reduction_of((stored_spec or {}).get("info_metrics", "auto"), key)


def _read(value: object) -> InfoMetrics:
    if isinstance(value, str) and value.lower() in ("auto", "none"):
        return "auto" if value.lower() == "auto" else "none"
    if not isinstance(value, dict):
        raise ValueError(
            f"Must be auto, none, or a mapping such as {{fill_rate: last, cost: sum}}, not {show(value)}."
        )
    if len(value) > MAX_METRICS:
        raise ValueError(f"Must have at most {MAX_METRICS} keys.")
    chosen: dict[str, Reduction] = {}
    for key, reduction in value.items():
        if not is_metric_key(key):
            raise ValueError(
                f"The key {show(key)} must be one line of at most {MAX_KEY_LENGTH} characters, "
                "with no space at its ends."
            )
        try:
            chosen[key] = cast(Reduction, _read_reduction(reduction))
        except ValueError as error:
            raise located([((key,), str(error))]) from None
    return chosen or "none"


InfoMetricsField = Annotated[InfoMetrics, PlainValidator(_read, json_schema_input_type=InfoMetrics)]
