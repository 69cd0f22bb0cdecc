# Tuned hyperparameters of DQN. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [atari]
    n_timesteps: 10_000_000
    hyperparams:
      policy: CnnPolicy
      frame_stack: 4
      env_wrapper: [atari]
      learning_rate: 0.0001
      buffer_size: 100_000
      learning_starts: 100_000
      batch_size: 32
      train_freq: 4
      gradient_steps: 1
      optimize_memory_usage: false
      target_update_interval: 1000
      exploration_fraction: 0.1
      exploration_final_eps: 0.01

  - envs: [CartPole-v1]
    n_timesteps: 50_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256]}
      learning_rate: 0.0023
      gamma: 0.99
      buffer_size: 100_000
      learning_starts: 1000
      batch_size: 64
      train_freq: 256
      gradient_steps: 128
      target_update_interval: 10
      exploration_fraction: 0.16
      exploration_final_eps: 0.04

  - envs: [MountainCar-v0]
    n_timesteps: 120_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256]}
      learning_rate: 0.004
      gamma: 0.98
      buffer_size: 10_000
      learning_starts: 1000
      batch_size: 128
      train_freq: 16
      gradient_steps: 8
      target_update_interval: 600
      exploration_fraction: 0.2
      exploration_final_eps: 0.07

  - envs: [LunarLander-v3, Acrobot-v1]
    n_timesteps: 100_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256]}
      learning_rate: 0.00063
      gamma: 0.99
      buffer_size: 50_000
      learning_starts: 0
      batch_size: 128
      train_freq: 4
      gradient_steps: -1
      target_update_interval: 250
      exploration_fraction: 0.12
      exploration_final_eps: 0.1
