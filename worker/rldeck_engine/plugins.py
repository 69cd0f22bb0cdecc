"""Users' own algorithms, scripts, environments, wrappers, callbacks and extractors, which a spec names.

A plugin is a module or file that calls the `register_` functions when it is imported.
"""

import difflib
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import rldeck

Factory = TypeVar("Factory", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type[Any])


class PluginError(RuntimeError):
    """A plugin could not be loaded, or a name that a spec uses was never registered."""


class Registry:
    """Classes or functions of one kind, by name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.factories: dict[str, Callable[..., Any]] = {}

    def register(self, name: str) -> Callable[[Factory], Factory]:
        """A decorator that makes a class or function available to specs under `name`."""
        if not isinstance(name, str):
            raise PluginError(f'register_{self.kind} takes a name, as in @register_{self.kind}("my_name")')

        def add(factory: Factory) -> Factory:
            known = self.factories.get(name, factory)
            # Running a notebook's cell again defines the same class anew, which is no clash.
            if _origin(known) != _origin(factory):
                raise PluginError(f"The {self.kind} {name!r} is already registered by {_origin(known)}")
            self.factories[name] = factory
            return factory

        return add

    def get(self, name: str) -> Callable[..., Any]:
        if name in self.factories:
            return self.factories[name]
        close = difflib.get_close_matches(name, self.factories, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "Load the plugin that defines it with --plugin."
        raise PluginError(f"No {self.kind} is registered as {name!r}. {hint}")


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    env: Mapping[str, str]
    folder: Path
    """That of the file that registered it."""


def _origin(factory: Callable[..., Any]) -> str:
    return f"{factory.__module__}.{getattr(factory, '__qualname__', type(factory).__qualname__)}"


WRAPPERS = Registry("wrapper")
CALLBACKS = Registry("callback")
EXTRACTORS = Registry("extractor")
ALGORITHMS: dict[str, Any] = {}
"""Definitions by name. The built-in ones are here once `rldeck_engine.algorithms` is imported."""
SCRIPTS: dict[str, Callable[..., Any] | Command] = {}

register_wrapper = WRAPPERS.register
register_callback = CALLBACKS.register
register_extractor = EXTRACTORS.register

_loaded: dict[str, ModuleType] = {}


def register_algorithm(
    name: str,
    *,
    hyperparams: type[Any] | None = None,
    networks: type[Any] | None = None,
    fused: type[Any] | None = None,
    sb3: Any = None,
) -> Callable[[Class], Class]:
    """A decorator that makes a subclass of `rldeck_engine.algorithms.Algorithm` available as `algo: name`.

    `hyperparams` is a subclass of `rldeck.spec.Hyperparams`, and `networks` one of
    `rldeck_engine.nets.torch.Networks`. A subclass of a registered algorithm inherits both.

    `fused` is a subclass that does the same update on the kernels, and `sb3` says how the models look in
    Stable-Baselines3. Neither is inherited, so a changed loss is never passed over.
    """
    if not isinstance(name, str):
        raise PluginError('register_algorithm takes a name, as in @register_algorithm("my_name")')

    def add(algorithm: Class) -> Class:
        if not (isinstance(algorithm, type) and hasattr(algorithm, "define")):
            raise PluginError(f"The algorithm {name!r} must subclass rldeck_engine.algorithms.Algorithm.")
        if name in SCRIPTS:
            raise PluginError(f"A script is already registered as {name!r}.")
        known = ALGORITHMS[name].algorithm if name in ALGORITHMS else algorithm
        if _origin(known) != _origin(algorithm):
            raise PluginError(f"The algorithm {name!r} is already registered by {_origin(known)}")
        ALGORITHMS[name] = algorithm.define(name, hyperparams, networks, fused, sb3)
        return algorithm

    return add


def register_script(
    name: str,
    hyperparams: Mapping[str, Any] = {},
    *,
    search_space: Mapping[str, Any] = {},
    return_tag: str | None = None,
) -> Callable[[Factory], Factory]:
    """A decorator that makes a function `train(run)` available as `algo: name`.

    It gets a `rldeck_engine.scripts.Run`, and may return `predict(obs) -> action` to be scored and filmed.
    `hyperparams` has the defaults, whose types are those of the values.
    """
    if not isinstance(name, str):
        raise PluginError('register_script takes a name, as in @register_script("my_name")')

    def add(train: Factory) -> Factory:
        try:
            inspect.signature(train).bind("run")
        except TypeError:
            raise PluginError(f"The script {name!r} must be a function of one argument, the run.") from None
        known = SCRIPTS.get(name)
        if callable(known) and _origin(known) == _origin(train):
            del SCRIPTS[name]
        described = {
            "search_space": search_space,
            "return_tag": return_tag,
            "description": train.__doc__ or "",
        }
        _add_script(name, train, train.__module__, argv=None, hyperparams=hyperparams, **described)
        return train

    return add


def register_command(
    name: str,
    argv: Sequence[str | os.PathLike[str]],
    hyperparams: Mapping[str, Any] = {},
    *,
    env: Mapping[str, str] = {},
    search_space: Mapping[str, Any] = {},
    return_tag: str | None = None,
    description: str = "",
) -> None:
    """Makes a program available as `algo: name`. No shell reads `argv`.

    `{seed}`, `{env_id}`, `{n_timesteps}`, `{folder}` and the names of `hyperparams` are filled in. Of the
    worker's environment variables it gets only those known to hold no secret; `env` has further ones.
    """
    if isinstance(argv, str) or not argv or not all(isinstance(each, str | os.PathLike) for each in argv):
        raise PluginError(f'The command {name!r} needs a list of texts, as in ["python", "train.py"].')
    if not all(isinstance(each, str) for each in (*env, *env.values())):
        raise PluginError(f"The variables in env= of the command {name!r} must be text.")
    caller = sys._getframe(1).f_globals
    folder = Path(caller["__file__"]).parent if "__file__" in caller else Path()
    command = Command(tuple(os.fspath(each) for each in argv), dict(env), folder.absolute())
    if SCRIPTS.get(name) == command:
        del SCRIPTS[name]
    described = {"search_space": search_space, "return_tag": return_tag, "description": description}
    _add_script(name, command, caller["__name__"], argv=command.argv, hyperparams=hyperparams, **described)


def _add_script(name: str, script: Callable[..., Any] | Command, module: str, **described: Any) -> None:
    from rldeck.spec import BUILT_IN_ALGORITHMS, DefinitionError
    from rldeck.spec.scripts.definition import define_script

    if name in SCRIPTS or (name in ALGORITHMS and name not in BUILT_IN_ALGORITHMS):
        raise PluginError(f"An algorithm or a script is already registered as {name!r}.")
    try:
        define_script(name, module, **described)
    except DefinitionError as error:
        raise PluginError(str(error)) from None
    SCRIPTS[name] = script


def register_env(env_id: str, factory: Callable[..., Any], **options: Any) -> None:
    """Register a Gymnasium environment, or a subclass of `rldeck_engine.envs.CompiledEnv`.

    The options are those of `gymnasium.register`, which for the former works in a plugin too.
    """
    import gymnasium

    if hasattr(factory, "as_gymnasium"):
        factory = factory.as_gymnasium()
    gymnasium.register(env_id, entry_point=factory, **options)


def register_vector_env(env_id: str, factory: Callable[..., Any], **options: Any) -> None:
    """Register an environment that is already vectorised, made by `factory(num_envs=N, **env_kwargs)`."""
    import gymnasium

    gymnasium.register(env_id, vector_entry_point=factory, **options)


def load_plugins(names: Iterable[str]) -> None:
    """Import each module name or `.py` file, once."""
    for name in names:
        file = plugin_file(name)
        key = str(file or name)
        if key in _loaded:
            continue
        try:
            _loaded[key] = _import_file(file) if file else importlib.import_module(name)
        except (Exception, SystemExit) as error:
            raise PluginError(f"The plugin {Path(name).name} could not be loaded: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    """With the last line of the user's own that it passed."""
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    foreign = (
        "<",
        str(Path(__file__).parent),
        str(Path(rldeck.__file__).parent),
        sysconfig.get_path("stdlib"),
    )
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(foreign)
    ]
    own = [each for each in frames if "site-packages" not in each.filename] or frames
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"


def loaded_plugins() -> list[str]:
    """The names with which another process loads the same plugins."""
    return list(_loaded)


def plugin_folders() -> list[Path]:
    """The folder of each loaded plugin's file, or of its package. Under a snapshot it is the original's."""
    files = (getattr(module, "__file__", None) for module in _loaded.values())
    return list(dict.fromkeys(Path(file).parent for file in files if file))


def plugin_file(name: str) -> Path | None:
    """The file that a plugin's name refers to, or None for a module, which may be in the working folder."""
    if not name.endswith(".py") and Path(name).name == name:
        _search_last(Path.cwd())
        return None
    path = Path(name).expanduser().resolve()
    file = path / "__init__.py" if path.is_dir() else path
    if not file.is_file():
        raise PluginError(f"The plugin {name} could not be loaded: {file} does not exist")
    return file


def _search_last(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        importlib.invalidate_caches()


def _import_file(file: Path) -> ModuleType:
    # As with a script, the file can import its neighbours. They can import it too, and get the same module.
    root = file.parent if file.name == "__init__.py" else file.with_suffix("")
    _search_last(root.parent)
    found = importlib.util.find_spec(root.name) if root.name.isidentifier() else None
    if found and found.origin and Path(found.origin).resolve() == file:
        return importlib.import_module(root.name)
    # The digest keeps a file called `random.py`, or two called `plugin.py`, from replacing another module.
    name = f"rldeck_plugin_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
