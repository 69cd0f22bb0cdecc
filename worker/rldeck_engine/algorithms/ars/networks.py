"""ARS's network on torch."""

import torch
from torch import Tensor

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.torch import Inputs, Networks, make_extractor
from rldeck_engine.nets.torch.layers import Dense


class LoneActor(Networks):
    family = "lone_actor"

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.features_extractor, n_features = make_extractor(architecture)
        self.dense = Dense(self, self.plan(n_features)[""].perceptrons[0], architecture.activation)
        if not architecture.options["with_bias"]:
            for layer in (*self.dense.hidden, *self.dense.heads):
                layer.register_parameter("bias", None)

    def act(self, inputs: Inputs, noise: Tensor | None) -> Tensor:
        outputs = self.dense(self.features_extractor(inputs))
        if self.architecture.is_continuous:
            return outputs.tanh() if self.architecture.squash_output else outputs
        best, actions = torch.max(outputs, dim=1)
        return actions.masked_fill(best.isnan(), -1)
