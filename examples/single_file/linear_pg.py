"""The policy gradient with a linear softmax policy, in one file that needs only numpy and Gymnasium.

python linear_pg.py --env-id CartPole-v1 --total-timesteps 50000
"""

import argparse
import csv
from pathlib import Path

import gymnasium as gym
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-id", default="CartPole-v1")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--total-timesteps", type=int, default=50_000)
    parser.add_argument("--learning-rate", type=float, default=0.02)
    parser.add_argument("--gamma", type=float, default=0.99)
    args = parser.parse_args()

    env = gym.make(args.env_id)
    if not isinstance(env.action_space, gym.spaces.Discrete):
        parser.error(f"{args.env_id} has no discrete actions")
    rng = np.random.default_rng(args.seed)
    obs, _ = env.reset(seed=args.seed)
    weights = np.zeros((int(env.action_space.n), len(obs)))
    step = 0

    with Path("progress.csv").open("w", buffering=1, newline="") as file:
        log = csv.writer(file)
        log.writerow(["global_step", "charts/episodic_return", "charts/episodic_length"])
        while step < args.total_timesteps:
            gradients, rewards, ended = [], [], False
            while not ended:
                logits = weights @ obs
                chances = np.exp(logits - logits.max())
                chances /= chances.sum()
                action = rng.choice(len(chances), p=chances)
                gradients.append(np.outer(np.eye(len(chances))[action] - chances, obs))
                obs, reward, terminated, truncated, _ = env.step(action)
                rewards.append(float(reward))
                ended = terminated or truncated
            obs, _ = env.reset()
            step += len(rewards)
            log.writerow([step, sum(rewards), len(rewards)])

            returns = np.array(rewards)
            for index in reversed(range(len(returns) - 1)):
                returns[index] += args.gamma * returns[index + 1]
            advantages = (returns - returns.mean()) / (returns.std() + 1e-8)
            weights += args.learning_rate * np.tensordot(advantages, np.array(gradients), 1)

    np.save("weights.npy", weights)
    print(f"The last episode, at step {step}, had a return of {sum(rewards)}.")


if __name__ == "__main__":
    main()
