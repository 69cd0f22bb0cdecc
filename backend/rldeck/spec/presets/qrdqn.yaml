# Tuned hyperparameters of QR-DQN. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence).
format: 1
presets:
  - envs: [atari]
    n_timesteps: 10_000_000
    hyperparams:
      policy: CnnPolicy
      env_wrapper: [atari]
      frame_stack: 4
      learning_starts: 50_000
      exploration_fraction: 0.025
      optimize_memory_usage: false

  - envs: [CartPole-v1]
    n_timesteps: 50_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256], n_quantiles: 10}
      learning_rate: 0.0023
      batch_size: 64
      buffer_size: 100_000
      learning_starts: 1000
      gamma: 0.99
      target_update_interval: 10
      train_freq: 256
      gradient_steps: 128
      exploration_fraction: 0.16
      exploration_final_eps: 0.04

  - envs: [MountainCar-v0]
    n_timesteps: 120_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256], n_quantiles: 25}
      learning_rate: 0.004
      batch_size: 128
      buffer_size: 10_000
      learning_starts: 1000
      gamma: 0.98
      target_update_interval: 600
      train_freq: 16
      gradient_steps: 8
      exploration_fraction: 0.2
      exploration_final_eps: 0.07

  - envs: [LunarLander-v3]
    n_timesteps: 100_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256], n_quantiles: 170}
      learning_rate: lin_1.5e-3
      batch_size: 128
      buffer_size: 100_000
      learning_starts: 10_000
      gamma: 0.995
      target_update_interval: 1
      train_freq: 256
      gradient_steps: -1
      exploration_fraction: 0.24
      exploration_final_eps: 0.18

  - envs: [Acrobot-v1]
    n_timesteps: 100_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256], n_quantiles: 25}
      learning_rate: 0.00063
      batch_size: 128
      buffer_size: 50_000
      learning_starts: 0
      gamma: 0.99
      target_update_interval: 250
      train_freq: 4
      gradient_steps: -1
      exploration_fraction: 0.12
      exploration_final_eps: 0.1
