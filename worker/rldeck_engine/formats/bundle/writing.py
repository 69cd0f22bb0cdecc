"""Saving a bundle, with its model card."""

from __future__ import annotations

import json
from dataclasses import asdict

import numpy as np
import pydantic_core
from safetensors.numpy import save

from rldeck_engine.envs.normalizer import Normalizer, RunningStats
from rldeck_engine.formats.bundle.archive import CARD, MODEL, NORMALIZER, WEIGHTS, write_archive
from rldeck_engine.formats.bundle.contents import Bundle, Score
from rldeck_engine.formats.state_file import PathLike


def write_bundle(path: PathLike, bundle: Bundle) -> None:
    model = {
        "spec": bundle.spec.model_dump(mode="json"),
        "architecture": bundle.architecture.to_json(),
        "pipeline": bundle.pipeline.to_json(),
        "step": bundle.step,
        "episodes": bundle.episodes,
        "seed": bundle.seed,
        "compute": bundle.compute,
        "exploration_rate": bundle.exploration_rate,
        "score": asdict(bundle.score) if bundle.score else None,
        "versions": bundle.versions,
        "plugins": bundle.plugins,
    }
    weights = {name: np.asarray(values, np.float32, order="C") for name, values in bundle.weights.items()}
    files = {
        MODEL: pydantic_core.to_json(model, indent=2, ensure_ascii=True),  # json would indent in Python
        WEIGHTS: save(weights),
        CARD: _card(bundle).encode(),
    }
    if bundle.pipeline.normalizer is not None:
        files[NORMALIZER] = save(
            {
                f"{name}.{part}": values
                for name, stats in named_statistics(bundle.pipeline.normalizer).items()
                for part, values in stats.state_dict().items()
            }
        )
    write_archive(path, files)


def named_statistics(normalizer: Normalizer) -> dict[str, RunningStats]:
    observations = {f"observations.{key}": stats for key, stats in normalizer.obs_stats.items()}
    return observations | {"returns": normalizer.return_stats}


def _card(bundle: Bundle) -> str:
    spec, pipeline = bundle.spec, bundle.pipeline
    wrappers = ", ".join(wrapper.name for wrapper in spec.hyperparams.env_wrapper)
    facts = {
        "Score": _describe(bundle.score),
        "Trained for": f"{bundle.step:,} steps, with seed {bundle.seed}",
        "Environment arguments": json.dumps(spec.env_kwargs)[:1000] if spec.env_kwargs else "none",
        "Wrappers": wrappers or "none",
        "Stacked frames": str(pipeline.n_stack),
        "Normalised observations": "yes" if pipeline.normalizer and pipeline.normalizer.obs_stats else "no",
        "Made with": ", ".join(f"{name} {version}" for name, version in bundle.versions.items()),
    }
    if bundle.plugins:
        facts["Plugins"] = ", ".join(f"{name} {digest[:7]}" for name, digest in bundle.plugins.items())
    lines = "\n".join(f"- {name}: {value}" for name, value in facts.items())
    plugin, names = "", " The weights have Stable-Baselines3's names."
    if sources := list(bundle.plugins) or ([spec.plugin.source] if spec.plugin else []):
        plugin = f"from rldeck_engine.plugins import load_plugins\n\nload_plugins({sources!r})"
    if bundle.architecture.kind.own_networks:
        names = ""
    masks = ", action_masks=env.action_masks()" if spec.hyperparams.masking is True else ""
    return f"""# {spec.algo.upper()} on {spec.env_id}

{lines}

```python
from rldeck_engine import load_policy
{plugin}
policy = load_policy("model.zip")
env = policy.make_env()
obs, _ = env.reset()
obs, reward, terminated, truncated, info = env.step(policy.predict(obs, episode_start=True{masks}))
print(policy.evaluate().mean)
```

`{MODEL}` holds the whole spec and the spaces.{names}
"""


def _describe(score: Score | None) -> str:
    if score is None:
        return "not evaluated"
    if score.std is None or score.episodes is None:
        return f"{score.mean:.2f}"
    success = "" if score.success_rate is None else f", {score.success_rate:.0%} success"
    return f"{score.mean:.2f} ± {score.std:.2f} (mean and deviation of {score.episodes} episodes){success}"
