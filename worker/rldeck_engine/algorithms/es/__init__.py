"""An evolution strategy. It takes no gradient, so the same class runs on either learner."""

from rldeck.spec.algorithms.es import ESHyperparams
from rldeck_engine.algorithms.es.algorithm import ES
from rldeck_engine.plugins import register_algorithm

__all__ = ["ES"]


register_algorithm("es", hyperparams=ESHyperparams, fused=ES)(ES)
