"""The built-in algorithms. Each module here is named as one, and defines its subclass of `Hyperparams`."""

import importlib
import pkgutil
from collections.abc import Mapping

from rldeck.spec.hyperparams import Hyperparams
from rldeck.spec.values import chooser


def _model_in(name: str) -> type[Hyperparams]:
    module = importlib.import_module(f"{__name__}.{name}")
    [model] = (
        each
        for each in vars(module).values()
        if isinstance(each, type) and each.__module__ == module.__name__ and issubclass(each, Hyperparams)
    )
    return model


_found = [(module.name, _model_in(module.name)) for module in pkgutil.iter_modules(__path__)]
BUILT_IN_ALGORITHMS: Mapping[str, type[Hyperparams]] = dict(
    sorted(_found, key=lambda item: (item[1].position, item[0]))
)
read_built_in = chooser("algorithm", tuple(BUILT_IN_ALGORITHMS))
