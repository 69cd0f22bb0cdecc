# Tuned hyperparameters of TD3. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [MountainCarContinuous-v0]
    n_timesteps: 300_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      batch_size: 256
      train_freq: 1
      gradient_steps: 1
      noise_type: ornstein-uhlenbeck
      noise_std: 0.5

  - envs: [Pendulum-v1]
    n_timesteps: 20_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      gamma: 0.98
      buffer_size: 200_000
      learning_starts: 10_000
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [LunarLanderContinuous-v3]
    n_timesteps: 300_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      gamma: 0.98
      buffer_size: 200_000
      learning_starts: 10_000
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [BipedalWalker-v3]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      gamma: 0.98
      buffer_size: 200_000
      learning_starts: 10_000
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [BipedalWalkerHardcore-v3]
    n_timesteps: 10_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: lin_7e-4
      gamma: 0.99
      buffer_size: 1_000_000
      learning_starts: 10_000
      batch_size: 256
      train_freq: 1
      noise_type: normal
      noise_std: 0.1

  - envs:
      - HalfCheetahBulletEnv-v0
      - AntBulletEnv-v0
      - HopperBulletEnv-v0
      - Walker2DBulletEnv-v0
      - InvertedDoublePendulumBulletEnv-v0
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.0007
      gamma: 0.98
      buffer_size: 200_000
      learning_starts: 10_000
      batch_size: 256
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [HumanoidBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      gamma: 0.98
      buffer_size: 200_000
      learning_starts: 10_000
      train_freq: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [ReacherBulletEnv-v0, InvertedPendulumSwingupBulletEnv-v0]
    n_timesteps: 300_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.0007
      gamma: 0.98
      buffer_size: 200_000
      learning_starts: 10_000
      batch_size: 256
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [HalfCheetah-v4, HalfCheetah-v5, Ant-v4, Ant-v5, Hopper-v4, Hopper-v5, Walker2d-v4, Walker2d-v5]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      learning_starts: 10_000
      batch_size: 256
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [Humanoid-v4, Humanoid-v5]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      learning_starts: 10_000
      batch_size: 256
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1

  - envs: [Swimmer-v4, Swimmer-v5]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: 0.001
      gamma: 0.9999
      learning_starts: 10_000
      batch_size: 256
      train_freq: 1
      gradient_steps: 1
      noise_type: normal
      noise_std: 0.1
