"""Train PPO on CartPole with no server, save the model, load it, and play an episode.

python examples/train_and_play.py
"""

from rldeck_engine import Trainer, load_policy

spec = {"algo": "ppo", "env_id": "CartPole-v1", "n_timesteps": 30_000, "preset": "defaults"}

with Trainer(spec, seed=0) as trainer:
    result = trainer.learn(progress_bar=True)
    trainer.save_model("cartpole.zip", result.score)

policy = load_policy("cartpole.zip")
evaluation = policy.evaluate()
print(f"Mean return: {evaluation.mean:.1f} ± {evaluation.std:.1f}")

env = policy.make_env()  # render_mode="human" opens a window
obs, _ = env.reset(seed=1)
total, step, ended = 0.0, 0, False
while not ended:
    action = policy.predict(obs, episode_start=step == 0)  # it matters with a memory or stacked frames
    obs, reward, terminated, truncated, _ = env.step(action)
    total, step, ended = total + float(reward), step + 1, terminated or truncated
print(f"Return of one episode: {total:.0f}")
