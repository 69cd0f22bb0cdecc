"""A short program for each format, which plays one episode as an evaluation would, and prints its return."""

from collections.abc import Sequence

from rldeck.features.checkpoints.models.environment_code import NUMPY, Code, environment, hides_the_score
from rldeck.schemas.vocabulary import ModelFormat
from rldeck.spec import EnvInfo, Spec
from rldeck.spec.catalogue import Plugin, needed_plugins
from rldeck.spec.code import environment_names, playing_names
from rldeck.spec.portability import loading_class
from rldeck.text import listed

_EPISODE = """obs, _ = env.reset()
total, step, done = 0.0, 0, False
while not done:
    {acting}
    obs, reward, terminated, truncated, _ = env.step(action)
    total, step, done = total + reward, step + 1, terminated or truncated
print(total)"""
_WHOLE_GAME = """obs, _ = env.reset()
step = 0
while {unfinished}:
    {acting}
    obs, _, terminated, truncated, _ = env.step(action)
    step += 1
    if terminated or truncated:  # for a wrapper, which is not always the environment's end
        obs, _ = env.reset()
        step = 0
print({result})"""
_ONNX_FEED = """def feed(obs, step):
    # A graph that stacks frames may ask for the step, to tell them from the padding before the episode.
    arrays = {{entry.name: np.array([step], "int64") for entry in session.get_overridable_initializers()}}
    for entry in session.get_inputs():{others}
        part = obs
        for key in entry.name.split(".")[1:]:
            part = part[int(key) if isinstance(part, tuple) else key]
        arrays[entry.name] = np.array([part], "uint8" if entry.type == "tensor(uint8)" else "float32")
    return arrays
"""
_FEED_MASKS = """
        if entry.name == "action_masks":
            arrays[entry.name] = masks.action_masks()[None]
            continue"""
_FEED_STATE = """
        if entry.name == "state":  # the policy's memory, which is empty when an episode begins
            arrays[entry.name] = state if step else np.zeros((1, entry.shape[1]), "float32")
            continue"""


def snippet(
    spec: Spec,
    format_: ModelFormat,
    file_name: str,
    known: EnvInfo | None = None,
    plugins: Sequence[Plugin] = (),
) -> str:
    """`known` is what a worker says of the environment. Without it, the id alone must tell its family.

    `plugins` are those that the experiment is pinned to.
    """
    if format_ == "bundle":
        return str(_bundle(spec, file_name, needed_plugins(plugins, playing_names(spec))))
    code = environment(spec, known, with_sb3=format_ == "sb3")
    if plugins := needed_plugins(plugins, environment_names(spec)):
        code.imports.add("import importlib")  # a file's name need not be one that `import` takes
        modules = (each.module or each.name.removesuffix(".py") for each in plugins)
        code.statements[:0] = [_advice(plugins), *(f"importlib.import_module({each!r})" for each in modules)]
    return str((_sb3 if format_ == "sb3" else _onnx)(spec, file_name, code))


def _advice(plugins: Sequence[Plugin]) -> str:
    versions = listed([f"{each.name!r} {each.version or each.digest[:7]}" for each in plugins])
    return (
        f"# Run this beside the plugin and its data. The score is that of {versions}.\n"
        "# If you have edited it since, `rldeck code EXPERIMENT -o FOLDER` saves it as it was."
    )


def _masks_of(holder: str, spec: Spec) -> str:
    """The further argument of a `predict`."""
    return f", action_masks={holder}.action_masks()" if spec.hyperparams.masking is True else ""


def _bundle(spec: Spec, file_name: str, plugins: Sequence[Plugin]) -> Code:
    sampling = "" if spec.deterministic_eval else ", deterministic=False"
    acting = f"action = policy.predict(obs{sampling}, episode_start=step == 0{_masks_of('env', spec)})"
    statements = [f"policy = load_policy({file_name!r})", "env = policy.make_evaluation_env()"]
    names = "load_policy"
    if sources := [each.name for each in plugins] or ([spec.plugin.source] if spec.plugin else []):
        names += ", plugins"
        statements.insert(0, f"plugins.load_plugins({sources!r})  # or the path to it")
    if plugins:
        statements.insert(0, _advice(plugins))
    if hides_the_score(spec):
        unfinished = '(episode := env.get_wrapper_attr("pop_finished")()) is None'
        statements.append(_WHOLE_GAME.format(acting=acting, unfinished=unfinished, result="episode[0]"))
    else:
        statements.append(_EPISODE.format(acting=acting))
    return Code({f"from rldeck_engine import {names}"}, statements=statements)


def _onnx(spec: Spec, file_name: str, code: Code) -> Code:
    code.imports |= {NUMPY, "import onnxruntime"}
    others = _FEED_MASKS if spec.hyperparams.masking is True else ""
    acting = "action = session.run(None, feed(obs, step))[0][0]"
    if spec.hyperparams.remembers:
        others, acting = others + _FEED_STATE, "[action], state = session.run(None, feed(obs, step))"
    code.definitions.append(_ONNX_FEED.format(others=others))
    if (frames := spec.hyperparams.frame_stack) > 1:
        code.statements.append(
            f'env = gym.wrappers.FrameStackObservation(env, {frames}, padding_type="zero")'
        )
    loop = _WHOLE_GAME if hides_the_score(spec) else _EPISODE
    code.statements += [
        f"session = onnxruntime.InferenceSession({file_name!r})",
        loop.format(acting=acting, unfinished="score.final is None", result="score.final"),
    ]
    return code


def _sb3(spec: Spec, file_name: str, code: Code) -> Code:
    hyperparams = spec.hyperparams
    package, _, algorithm = str(loading_class(hyperparams)).rpartition(".")
    layers = {"DummyVecEnv": "env = DummyVecEnv([lambda: env])"}
    stack = {"VecFrameStack": f"env = VecFrameStack(env, {hyperparams.frame_stack})"}
    if hyperparams.frame_stack == 1:
        stack = {}
    if normalize := hyperparams.normalize:
        code.imports.add("import zipfile")
        layers |= {} if normalize.before_stacking else stack
        layers["VecNormalize"] = (
            f'env = VecNormalize.load(zipfile.ZipFile({file_name!r}).extract("vecnormalize.pkl"), env)\n'
            "env.training = env.norm_reward = False  # leave this out to train on"
        )
    layers |= stack
    code.imports |= {
        f"from {package} import {algorithm}",
        f"from stable_baselines3.common.vec_env import {', '.join(sorted(layers))}",
    }
    # Other arguments may give other bounds, which `load` would refuse. Hindsight replay needs an environment.
    with_env = spec.evaluation_env_kwargs == spec.env_kwargs or getattr(hyperparams, "her", None)
    code.statements += [
        *layers.values(),
        f"model = {algorithm}.load({file_name!r}{', env' if with_env else ''})",
        *_sb3_episode(spec),
    ]
    return code


def _sb3_episode(spec: Spec) -> list[str]:
    options = f"deterministic={spec.deterministic_eval}{_masks_of('masks', spec)}"
    acting = [f"    action, _ = model.predict(obs, {options})"]
    memory = []
    if spec.hyperparams.remembers:
        memory = ["state = None  # the policy's memory"]
        acting = [f"    action, state = model.predict(obs, None if done else state, {options})"]
    if spec.hyperparams.uses_sde and not spec.deterministic_eval:
        acting.insert(0, "    model.policy.reset_noise()")
    if hides_the_score(spec):
        start, stepping = "obs, done = env.reset(), False", "    obs, _, [done], _ = env.step(action)"
        return [start, *memory, "while score.final is None:", *acting, stepping, "print(score.final)"]
    start = "obs, total, done = env.reset(), 0.0, False"
    stepping = "    obs, [reward], [done], _ = env.step(action)\n    total += float(reward)"
    return [start, *memory, "while not done:", *acting, stepping, "print(total)"]
