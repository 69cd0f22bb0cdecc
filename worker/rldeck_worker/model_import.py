"""An uploaded model, of any kind, as a bundle."""

from dataclasses import dataclass
from pathlib import Path

from rldeck.logs.found import FoundModel
from rldeck.spec import Catalogue, Spec
from rldeck.spec.catalogue import needed_plugins
from rldeck.spec.code import playing_names
from rldeck.zoo.entries import read_entry
from rldeck_engine.envs import EnvError
from rldeck_engine.formats.adopting import adopt_bundle
from rldeck_engine.formats.bundle import Bundle, read_bundle, write_bundle
from rldeck_engine.formats.sb3 import Surroundings, is_sb3_zip, read_sb3
from rldeck_engine.formats.sb3.saved import MAX_MEMBER_BYTES
from rldeck_engine.plugins import PluginError


@dataclass(frozen=True)
class ConvertedModel:
    spec: Spec
    step: int
    seed: int
    score: float | None
    warnings: list[str]


def convert_model(
    model: FoundModel, env_id: str | None, target: Path, catalogue: Catalogue
) -> ConvertedModel:
    """`env_id` wins over what the files say. Raises ValueError with the cause and the remedy."""
    warnings: list[str] = []
    try:
        bundle = _read(model, env_id, catalogue, warnings)
    except (EnvError, PluginError) as error:
        raise ValueError(str(error)) from error
    warnings += _of_other_versions(bundle, catalogue)
    write_bundle(target, bundle)
    score = bundle.score.mean if bundle.score else None
    return ConvertedModel(bundle.spec, bundle.step, bundle.seed, score, warnings)


def _of_other_versions(bundle: Bundle, catalogue: Catalogue) -> list[str]:
    return [
        f"it was trained on another version of {plugin.name}. Here it plays today's, so its score may differ."
        for plugin in needed_plugins(catalogue.plugins, playing_names(bundle.spec))
        if bundle.plugins.get(plugin.name, plugin.digest) != plugin.digest
    ]


def _read(model: FoundModel, env_id: str | None, catalogue: Catalogue, warnings: list[str]) -> Bundle:
    if not is_sb3_zip(model.file):
        with model.file.open("rb") as file:  # so that messages do not give the name of a temporary file
            return adopt_bundle(read_bundle(file), env_id, catalogue, warnings)
    normalizer = None
    if model.normalizer:
        with model.normalizer.open("rb") as file:
            normalizer = file.read(MAX_MEMBER_BYTES)
    entry, _ = read_entry(model.config)
    env_kwargs = model.args.get("env_kwargs") or entry.get("env_kwargs")
    around = Surroundings(env_id or model.env_id, env_kwargs, entry["hyperparams"], normalizer, model.env_id)
    return read_sb3(model.file, around, catalogue, warnings)
