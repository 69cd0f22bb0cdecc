"""The part of resolving a spec that only a process with its plugin can do."""

from collections.abc import Mapping
from typing import Any

from rldeck.errors import UserError
from rldeck.spec import Spec, SpecError, load_spec
from rldeck.spec.plugins.definition import DEFINED
from rldeck.store.tables import Experiment


def spec_to_train(experiment: Experiment) -> Spec:
    """Runs the plugin's own validators. What they fill in or warn of is stored, so that the page is true."""
    stored = experiment.spec or {}
    if not stored.get("plugin"):
        return load_spec(stored)
    spec = checked_by_plugin(stored)
    experiment.spec = stored | {"hyperparams": spec.hyperparams.model_dump(mode="json")}
    experiment.warnings = list(dict.fromkeys([*experiment.warnings, *spec.hyperparams.warnings()]))
    return spec


def checked_by_plugin(stored: Mapping[str, Any]) -> Spec:
    plugin, loaded = stored["plugin"], DEFINED.get(stored["algo"])
    if loaded is None or loaded.published.digest != plugin["digest"]:  # it was pinned after it was checked
        raise UserError(
            f"{plugin['source']} changed between this experiment's submission and its first job, so this run "
            f"would not be the {stored['algo']} that was submitted. Submit it again."
        )
    try:
        return load_spec(stored)
    except SpecError as error:
        raise UserError(f"{plugin['source']} refuses these hyperparameters. {error}") from None
