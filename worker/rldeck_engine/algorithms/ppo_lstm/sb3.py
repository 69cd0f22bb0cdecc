"""Its models as those of sb3-contrib's RecurrentPPO."""

from typing import Any

from rldeck_engine.algorithms.ppo import PPOInSB3
from rldeck_engine.algorithms.sb3 import Weights


class RecurrentPPOInSB3(PPOInSB3):
    policy_module = "sb3_contrib.common.recurrent.policies"
    policy_classes = {
        "flatten": "RecurrentActorCriticPolicy",
        "nature_cnn": "RecurrentActorCriticCnnPolicy",
        "combined": "RecurrentMultiInputActorCriticPolicy",
    }
    stored_options = ("lstm_kwargs",)

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        layers = [values for name, values in weights.items() if name.startswith("lstm_actor.weight_hh_l")]
        if not layers or layers[0].ndim != 2:
            raise ValueError("The model is a RecurrentPPO's, but lacks its LSTM. Save it again with SB3.")
        has_own = "lstm_critic.weight_hh_l0" in weights
        return super().read_networks(weights) | {
            "lstm_hidden_size": layers[0].shape[1],
            "n_lstm_layers": len(layers),
            "enable_critic_lstm": has_own,
            "shared_lstm": not has_own and "critic.weight" not in weights,
        }
