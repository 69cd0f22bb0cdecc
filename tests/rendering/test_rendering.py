import av
import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence

from rldeck_engine import MismatchError, Trainer, load_policy
from rldeck_engine.plugins import register_env
from rldeck_engine.rendering import RenderError, film, render_video
from tests.envs.toys import Counter, spec_for


class Painter(Counter):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 120}  # noqa: RUF012

    def __init__(self, render_mode=None, length=3, fault=None):
        super().__init__(length, fault)

    def render(self):
        if self.fault == "smudge" and self.count == 2:
            raise OSError("out of ink")
        return None if self.fault == "blank" else np.full((31, 45, 3), self.count % 256, np.uint8)


register_env("Painter-v0", Painter)


def frames_of(path):
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            return np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)])
    with av.open(str(path)) as mp4:
        return np.array([frame.to_ndarray(format="rgb24") for frame in mp4.decode()])


@pytest.mark.parametrize(
    ("env_id", "needs", "hyperparams"),
    [
        ("Pendulum-v1", "gymnasium", {}),
        ("Taxi-v4", "gymnasium", {}),
        ("LunarLander-v3", "Box2D", {}),
        ("BreakoutNoFrameskip-v4", "ale_py", {"env_wrapper": "atari"}),
        ("Reacher-v5", "mujoco", {}),
        ("HopperBulletEnv-v0", "pybullet_envs_gymnasium", {}),
        ("parking-v0", "highway_env", {}),
    ],
)
def test_each_family_draws_real_frames_with_no_display(env_id, needs, hyperparams, tmp_path, monkeypatch):
    pytest.importorskip(needs)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    video = render_video(spec_for(env_id, hyperparams), tmp_path / "video.gif", steps=6)
    frames = frames_of(tmp_path / "video.gif")
    assert frames.shape == (video.frames, video.height, video.width, 3)
    assert frames[0].std() > 10
    assert np.any(frames != frames[0])


def test_a_gif_holds_the_very_frames_of_the_episode_at_the_rate_asked_for(tmp_path):
    path = tmp_path / "video.gif"
    video = render_video(spec_for("CartPole-v1"), path, seed=3, fps=30)
    env = gym.make("CartPole-v1", render_mode="rgb_array")
    env.reset(seed=3)
    env.action_space.seed(3)
    expected, ended = [env.render()], False
    while not ended:
        ended = env.step(env.action_space.sample())[2]
        expected.append(env.render())
    assert video.returns == [len(expected) - 1]
    np.testing.assert_array_equal(frames_of(path), expected)
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        milliseconds = sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif))
    assert milliseconds == pytest.approx(1000 * len(expected) / 30, abs=5)


def test_an_mp4_is_h264_with_even_sides_and_its_index_first(tmp_path):
    path = tmp_path / "video.mp4"
    video = render_video(spec_for("Painter-v0"), path, episodes=2, fps=10, width=91)
    assert (video.width, video.height, video.frames, video.returns) == (92, 64, 8, [6, 6])
    with av.open(str(path)) as mp4:
        stream = mp4.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 10)
    assert len(frames_of(path)) == 8
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize(
    ("options", "size", "is_shrunk"),
    [({"height": 1920}, (1920, 1323), True), ({"width": 1920}, (1920, 1323), False)],
)
def test_a_side_that_follows_from_the_other_keeps_to_the_limit(tmp_path, options, size, is_shrunk):
    video = render_video(spec_for("Painter-v0"), tmp_path / "video.gif", steps=1, **options)
    assert frames_of(tmp_path / "video.gif").shape[2:0:-1] == (video.width, video.height) == size
    assert ("shrunk to 1,920 by 1,323" in (video.note or "")) == is_shrunk


def test_a_fast_simulation_keeps_its_pace_by_leaving_frames_out(tmp_path):
    pauses, options = [], {"env_kwargs": {"length": 10}}
    video = render_video(
        spec_for("Painter-v0"), tmp_path / "video.gif", pause=lambda: pauses.append(1), **options
    )
    assert (video.fps, len(pauses)) == (40, 10)
    assert frames_of(tmp_path / "video.gif")[:, 0, 0, 0].tolist() == [0, 3, 6, 9, 10]


def test_the_overlay_changes_one_corner_only(tmp_path):
    for overlay in (False, True):
        render_video(spec_for("CartPole-v1"), tmp_path / f"{overlay}.gif", steps=2, overlay=overlay)
    differs = (frames_of(tmp_path / "True.gif") != frames_of(tmp_path / "False.gif")).any(axis=(0, 3))
    assert differs[350:, :300].sum() == differs.sum() > 1000


def test_a_gif_is_cut_at_its_limits_and_says_so(tmp_path, monkeypatch):
    endless = {"env_kwargs": {"length": -1}, "width": 16, "fps": 50}
    video = render_video(spec_for("Painter-v0"), tmp_path / "video.gif", **endless)
    assert (video.steps, video.returns) == (2000, [])
    assert "limit of 2,000 steps. An MP4 can be longer" in video.note
    monkeypatch.setattr(film, "MAX_GIF_BYTES", 100_000)
    assert "limit of 0.1 MB" in render_video(spec_for("Painter-v0"), tmp_path / "video.gif", **endless).note


def test_a_model_plays_the_episodes_that_its_evaluation_scores(tmp_path):
    spec = spec_for(
        "CartPole-v1", {"normalize": True, "frame_stack": 2}, n_timesteps=2048, n_final_episodes=0
    )
    trainer = Trainer(spec)
    trainer.learn()
    trainer.save_model(tmp_path / "model.zip")
    policy = load_policy(tmp_path / "model.zip")
    shorter = {"max_episode_steps": 150}
    video = render_video(policy, tmp_path / "video.mp4", episodes=2, seed=5, width=60, env_kwargs=shorter)
    assert video.returns == list(policy.evaluate(2, seed=5, env_kwargs=shorter).returns)


def test_a_model_that_does_not_fit_the_environment_is_refused(tmp_path):
    policy = Trainer(spec_for("FrozenLake-v1")).policy()
    with pytest.raises(MismatchError, match="does not fit FrozenLake-v1"):
        render_video(policy, tmp_path / "video.gif", env_kwargs={"map_name": "8x8"})


@pytest.mark.parametrize(
    ("env_id", "fault", "message"),
    [
        ("Counter-v0", None, "cannot render. .*lists rgb_array"),
        ("Painter-v0", "blank", r"must return bytes of shape \(height, width, 3\), not None"),
        ("Painter-v0", "smudge", "failed to draw a frame: OSError: out of ink"),
    ],
)
def test_an_environment_that_cannot_draw_says_why_and_leaves_no_file(env_id, fault, message, tmp_path):
    with pytest.raises(RenderError, match=message):
        render_video(spec_for(env_id, env_kwargs={"fault": fault}), tmp_path / "video.mp4", fps=10)
    assert list(tmp_path.iterdir()) == []
