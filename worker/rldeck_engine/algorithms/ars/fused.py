"""ARS's network on the kernels that the other algorithms act with."""

from rldeck.spec import Hyperparams
from rldeck_engine.kernels import records
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.heads import CategoricalHead, GaussianHead
from rldeck_engine.nets.fused.learner import FusedLearner
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.plan import shapes_of


class FusedLoneActor(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        # The kernels' layers always have biases. Those that have no name stay zero.
        planned = shapes_of(architecture.kind.plan(architecture, hyperparams, architecture.n_inputs))
        self._named = {name: self._named[name] for name in planned}
        network = Network(self.groups[""], architecture.activation)
        self.head = (
            GaussianHead(network, self.groups[""], architecture, records.DETERMINISTIC)
            if architecture.is_continuous
            else CategoricalHead(network, [architecture.n_outputs])
        )
        self.act = self.head.act
