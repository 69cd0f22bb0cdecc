"""What an entry may hold that does nothing in RL Zoo, or whose work is done here in another way."""

from collections.abc import Container, Iterator
from typing import Any

from rldeck.spec import BUILT_IN_ALGORITHMS, Wrapper
from rldeck.spec.components import as_list
from rldeck.spec.errors import printable
from rldeck.spec.presets import read_options
from rldeck.spec.stock_wrappers import GYMNASIUM, class_in

_IDLE_WHEN_NULL = ("action_noise", "rollout_buffer_class", "rollout_buffer_kwargs")
_ALWAYS_APPLIED = ("RecordEpisodeStatistics", "OrderEnforcing", "PassiveEnvChecker", "Monitor")
_NORMALIZERS = {"NormalizeObservation": "norm_obs", "NormalizeReward": "norm_reward"}


def take_out_needless(hyperparams: dict[str, Any], algo: object, plugins: Container[str]) -> list[str]:
    """Changes `hyperparams`, and returns a warning for each change. Plugins' wrappers are left alone."""
    return [
        *_null_keys(hyperparams),
        *_unread_layers(hyperparams, str(algo).lower()),
        *_wrappers(hyperparams, plugins),
    ]


def _null_keys(hyperparams: dict[str, Any]) -> Iterator[str]:
    for key in _IDLE_WHEN_NULL:
        if key in hyperparams and hyperparams[key] in (None, {}):
            del hyperparams[key]
            yield f"{key} is left out: it is empty."


def _unread_layers(hyperparams: dict[str, Any], algo: str) -> Iterator[str]:
    """Of a `net_arch` by parts, SB3 reads `pi` and its algorithm's critic."""
    kwargs = read_options(hyperparams.get("policy_kwargs"))
    if algo not in BUILT_IN_ALGORITHMS or not isinstance(kwargs, dict):
        return
    critic = BUILT_IN_ALGORITHMS[algo]().policy_kwargs.critic_key
    layers = read_options(kwargs.get("net_arch"))
    warnings = []
    if critic == "vf" and isinstance(layers, list) and layers and isinstance(layers[0], dict):
        layers, *rest = layers
        warnings += ["What follows the mapping in net_arch is left out: SB3 ignores it."] if rest else []
    # Without `pi`, or an off-policy critic, SB3 would fail or train something that nobody meant.
    if critic is None or not isinstance(layers, dict) or "pi" not in layers:
        return
    if critic not in layers and critic == "qf":
        return
    warnings += [
        f"policy_kwargs.net_arch.{printable(str(key))} is left out: SB3 ignores it."
        for key in layers
        if key not in ("pi", critic)
    ]
    if critic not in layers:
        warnings.append("policy_kwargs.net_arch has no vf, so as in SB3 the critic has no hidden layers.")
    if warnings:
        hyperparams["policy_kwargs"] = kwargs | {
            "net_arch": {"pi": layers["pi"], critic: layers.get(critic, [])}
        }
    yield from warnings


def _wrappers(hyperparams: dict[str, Any], plugins: Container[str]) -> Iterator[str]:
    written = as_list(hyperparams.get("env_wrapper"))
    if not isinstance(written, list):
        return
    kept = []
    for item in written:
        name, kwargs = _stock_class(item, plugins)
        if name in _ALWAYS_APPLIED:
            yield f"env_wrapper {name} is left out: its work is always done."
        else:
            kept.append((item, name, kwargs))
    # `normalize` comes after all wrappers, so it can stand in only for the last ones.
    options: dict[str, Any] = {}
    while kept and kept[-1][1] in _NORMALIZERS and not hyperparams.get("normalize"):
        _, name, kwargs = kept.pop()
        defaults = {"gamma": 0.99} if name == "NormalizeReward" else {}
        options |= defaults | kwargs | {_NORMALIZERS[name]: True}
        yield (
            f"env_wrapper {name} is read as normalize, whose statistics are shared by all copies and saved "
            "with the model. It also clips at 10."
        )
    if options:
        hyperparams["normalize"] = dict.fromkeys(_NORMALIZERS.values(), False) | options
    if len(kept) < len(written):
        hyperparams["env_wrapper"] = [item for item, _, _ in kept]


def _stock_class(item: object, plugins: Container[str]) -> tuple[str, dict[str, Any]]:
    """The class of Gymnasium or SB3 that an item names, if any, and its arguments."""
    try:
        wrapper = Wrapper.read(item)
    except ValueError:  # which resolving reports, with its place
        return "", {}
    if wrapper.name in plugins:
        return "", {}
    if wrapper.name == "stable_baselines3.common.monitor.Monitor":
        return "Monitor", wrapper.kwargs
    return class_in(GYMNASIUM, wrapper.name) or "", wrapper.kwargs
