"""The names and shapes of CrossQ's weights: SAC's with no targets, and with a norm before every layer."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec import Hyperparams
from rldeck.spec.algorithms.crossq import RENORM_OPTIONS
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.families import SoftActorFamily
from rldeck_engine.nets.plan import Group, Perceptron, Plan, Shapes


class NormalizedPerceptron(Perceptron):
    """As in a torch Sequential, each depth counts three: its norm, its layer and its activation."""

    @property
    def layers(self) -> list[tuple[int, Mapping[str, int]]]:
        layers: list[tuple[int, Mapping[str, int]]] = []
        for depth, (inputs, parts) in enumerate(super().layers):
            numbered = f"{self.name}.{3 * depth + 1}"
            outputs = {numbered if self._numbers(name) else name: width for name, width in parts.items()}
            layers.append((inputs, outputs))
        return layers

    @property
    def norms(self) -> dict[str, int]:
        """Each one's width by its name. sb3-contrib gives none to an actor without hidden layers."""
        is_bare = len(self.widths) == 1 and not any(map(self._numbers, self.heads))
        return {} if is_bare else {f"{self.name}.{3 * depth}": n for depth, n in enumerate(self.widths)}

    def _numbers(self, layer: str) -> bool:
        return layer.startswith(f"{self.name}.")


class _NormalizedGroup(Group):
    @property
    def shapes(self) -> Shapes:
        shapes = super().shapes
        for perceptron in self.perceptrons:
            assert isinstance(perceptron, NormalizedPerceptron)
            for name, width in perceptron.norms.items():
                shapes |= {f"{name}.{part}": (width,) for part in ("scale", "bias", "ra_mean", "ra_var")}
                shapes[f"{name}.steps"] = ()
        return shapes


class RenormalizedSoftActorFamily(SoftActorFamily):
    name = "renormalized_soft_actor"
    statistics = (".ra_mean", ".ra_var", ".steps")

    def options(self, hyperparams: Any) -> dict[str, Any]:
        own = hyperparams.policy_kwargs.model_dump(include=set(RENORM_OPTIONS))
        return super().options(hyperparams) | {"options": own}

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        plan = {}
        for name, group in super().plan(architecture, hyperparams, n_features).items():
            normalized = [
                NormalizedPerceptron(each.name, each.widths, each.heads) for each in group.perceptrons
            ]
            plan[name] = (
                _NormalizedGroup(normalized, group.arrays)
                if architecture.options["batch_norm"]
                else Group(group.perceptrons, group.arrays)
            )
        return plan

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.algorithms.crossq.networks import CrossQNetworks

        return CrossQNetworks(architecture, hyperparams)

    def fused_obstacle(self, architecture: Architecture) -> str | None:
        return "the fused kernels do not cover CrossQ's networks"
