"""The part of resolving a spec that only a process with its plugin can do."""

from rldeck.errors import UserError
from rldeck.spec import Spec, SpecError, load_spec
from rldeck.spec.plugins.definition import DEFINED
from rldeck.store.tables import Experiment


def spec_to_train(experiment: Experiment) -> Spec:
    """Runs the plugin's own validators. What they fill in or warn of is stored, so that the page is true."""
    stored = experiment.spec or {}
    if not (plugin := stored.get("plugin")):
        return load_spec(stored)
    # A job imports the plugin anew, so it may not be the one that the worker published when it started.
    loaded = DEFINED.get(stored["algo"])
    if loaded is None or loaded.published.digest != plugin["digest"]:
        raise UserError(
            f"{plugin['source']} has changed since the worker started, so this run would not be the "
            f"{stored['algo']} that was submitted. Restart the worker and start a new experiment, or undo "
            "the change and retry."
        )
    try:
        spec = load_spec(stored)
    except SpecError as error:
        raise UserError(f"{plugin['source']} refuses these hyperparameters. {error}") from None
    experiment.spec = stored | {"hyperparams": spec.hyperparams.model_dump(mode="json")}
    experiment.warnings = list(dict.fromkeys([*experiment.warnings, *spec.hyperparams.warnings()]))
    return spec
