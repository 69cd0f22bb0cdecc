"""A study's trials as CSV."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from rldeck.features.studies.views import TrialView
from rldeck.logs.tables.layouts import shield


def trials_csv(names: Sequence[str], trials: Sequence[TrialView]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["number", "state", "value", *names, "evaluations", "seconds", "experiment_id", "error"])
    for trial in trials:
        params = (_cell(trial.params[name]) for name in names)
        rest = len(trial.curve), trial.seconds, trial.experiment_id, shield(trial.error or "")
        writer.writerow([trial.number, trial.state, trial.value, *params, *rest])
    return text.getvalue()


def _cell(value: Any) -> str:
    return shield(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
