"""A short program for each format, which plays one episode with the downloaded file."""

from rldeck.models.conversions import Format
from rldeck.spec import Spec, family_of

_REGISTERING_MODULES = {
    "atari": "ale_py",
    "highway": "highway_env",
    "minigrid": "minigrid",
    "pybullet": "pybullet_envs_gymnasium",
}
_EPISODE = """obs, _ = env.reset()
total, done = 0.0, False
while not done:
    action = {action}
    obs, reward, terminated, truncated, _ = env.step(action)
    total, done = total + reward, terminated or truncated
print(total)
"""
_ONNX_FEED = """
def feed(obs):
    arrays = {}
    for entry in session.get_inputs():
        part = obs
        for key in entry.name.split(".")[1:]:
            part = part[int(key) if isinstance(part, tuple) else key]
        arrays[entry.name] = np.array([part], "uint8" if entry.type == "tensor(uint8)" else "float32")
    return arrays

"""


def snippet(spec: Spec, format_: Format, file_name: str) -> str:
    return {"bundle": _bundle, "onnx": _onnx, "sb3": _sb3}[format_](spec, file_name)


def _bundle(spec: Spec, file_name: str) -> str:
    action = "policy.predict(obs)" if spec.deterministic_eval else "policy.predict(obs, deterministic=False)"
    return f"""from rldeck_engine import load_policy

policy = load_policy("{file_name}")
env = policy.make_env()
{_EPISODE.format(action=action)}"""


def _onnx(spec: Spec, file_name: str) -> str:
    hyperparams = spec.hyperparams
    lines = [
        *_imports(spec),
        "import numpy as np",
        "import onnxruntime",
        "",
        f'session = onnxruntime.InferenceSession("{file_name}")',
        _ONNX_FEED,
        *_environment(spec, atari=_GYMNASIUM_ATARI),
    ]
    if hyperparams.frame_stack > 1:
        lines.append(
            f'env = gym.wrappers.FrameStackObservation(env, {hyperparams.frame_stack}, padding_type="zero")'
        )
    return "\n".join([*lines, _EPISODE.format(action="session.run(None, feed(obs))[0][0]")])


def _sb3(spec: Spec, file_name: str) -> str:
    hyperparams, algorithm = spec.hyperparams, spec.algo.upper()
    wrappers = ["DummyVecEnv"]
    steps = ["env = DummyVecEnv([lambda: env])"]
    if hyperparams.frame_stack > 1:
        wrappers.append("VecFrameStack")
        steps.append(f"env = VecFrameStack(env, {hyperparams.frame_stack})")
    if hyperparams.normalize:
        wrappers.append("VecNormalize")
        steps += [
            f'env = VecNormalize.load(zipfile.ZipFile("{file_name}").extract("vecnormalize.pkl"), env)',
            "env.training = env.norm_reward = False  # leave this out to train on",
        ]
    lines = [
        *(["import zipfile", ""] if hyperparams.normalize else []),
        *_imports(spec),
        f"from {'sb3_contrib' if spec.algo == 'tqc' else 'stable_baselines3'} import {algorithm}",
        *(["from stable_baselines3.common.atari_wrappers import AtariWrapper"] if _is_atari(spec) else []),
        "from stable_baselines3.common.evaluation import evaluate_policy",
        f"from stable_baselines3.common.vec_env import {', '.join(wrappers)}",
        "",
        *_environment(spec, atari=_SB3_ATARI),
        *steps,
        f'model = {algorithm}.load("{file_name}", env)',
        f"print(evaluate_policy(model, env, 1, deterministic={spec.deterministic_eval}, warn=False)[0])",
    ]
    return "\n".join(lines) + "\n"


_ATARI_ARGUMENTS = "noop_max={noop_max}, frame_skip={frame_skip}, screen_size={screen_size}"
_GYMNASIUM_ATARI = f"gym.wrappers.AtariPreprocessing(env, {_ATARI_ARGUMENTS}, grayscale_newaxis=True)"
_SB3_ATARI = f"AtariWrapper(env, {_ATARI_ARGUMENTS}, terminal_on_life_loss=False, clip_reward=False)"


def _is_atari(spec: Spec) -> bool:
    return any(wrapper.name == "atari" for wrapper in spec.hyperparams.env_wrapper)


def _imports(spec: Spec) -> list[str]:
    module = _REGISTERING_MODULES.get(family_of(spec.env_id))
    return ["import gymnasium as gym", *([f"import {module}  # registers the environment"] if module else [])]


def _environment(spec: Spec, atari: str) -> list[str]:
    """Users' text appears only as Python literals."""
    kwargs = spec.evaluation_env_kwargs
    lines = [f"env = gym.make({spec.env_id!r}{f', **{kwargs!r}' if kwargs else ''})"]
    for wrapper in spec.hyperparams.env_wrapper:
        if wrapper.name == "atari":
            lines.append(f"env = {atari.format(**wrapper.kwargs)}")
        elif wrapper.name == "flat_obs":
            lines.append("env = gym.wrappers.FlattenObservation(env)")
        elif wrapper.name == "time_limit":
            lines.append(f"env = gym.wrappers.TimeLimit(env, {wrapper.kwargs['max_episode_steps']})")
        else:
            lines.append(f"# Apply the wrapper {wrapper.written()!r} here, as in training.")
    return lines
