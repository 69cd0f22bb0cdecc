"""Small studies, for tests."""

from typing import Any

from tests.support.api import QUICK_SPEC, ApiCalls


def study_request(spec: dict[str, Any] | None = None, **fields: Any) -> dict[str, Any]:
    """Three trials of a few hundred steps, with these fields laid over them."""
    short = {"n_timesteps": 512, "hyperparams": {"n_steps": 128, "n_epochs": 2}}
    return {
        "spec": QUICK_SPEC | short | (spec or {}),
        "n_trials": 3,
        "n_evaluations": 2,
        "n_finalists": 0,
        "space": {"learning_rate": {"low": 1e-4, "high": 1e-2, "log": True}},
    } | fields


def start_study(calls: ApiCalls, spec: dict[str, Any] | None = None, **fields: Any) -> str:
    """The new study's path."""
    return f"/studies/{calls.post('/studies', study_request(spec, **fields))['id']}"
