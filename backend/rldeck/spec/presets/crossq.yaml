# Tuned hyperparameters of CrossQ. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [MountainCarContinuous-v0]
    n_timesteps: 50_000
    hyperparams:
      policy_kwargs: {use_expln: true, log_std_init: -1, net_arch: [64, 64]}
      learning_rate: 0.0007
      buffer_size: 50_000
      train_freq: 32
      gradient_steps: 32
      gamma: 0.9999
      learning_starts: 100
      use_sde: true
      policy_delay: 2

  - envs: [Pendulum-v1]
    n_timesteps: 20_000
    hyperparams:
      policy_kwargs: {net_arch: [256, 256]}
      policy_delay: 2

  - envs: [LunarLanderContinuous-v3]
    n_timesteps: 200_000
    hyperparams:
      buffer_size: 1_000_000
      learning_starts: 10_000

  - envs: [BipedalWalker-v3]
    n_timesteps: 200_000
    hyperparams:
      policy_kwargs: {net_arch: {pi: [256, 256], qf: [1024, 1024]}}
      buffer_size: 300_000
      gamma: 0.98
      learning_starts: 10_000

  - envs: [HalfCheetah-v4, HalfCheetah-v5, Ant-v4, Ant-v5, Hopper-v4, Hopper-v5, Walker2d-v4, Walker2d-v5,
           Humanoid-v4, Humanoid-v5, HumanoidStandup-v4, HumanoidStandup-v5]
    n_timesteps: 5_000_000
    hyperparams:
      policy_kwargs: {net_arch: {pi: [256, 256], qf: [2048, 2048]}}
      buffer_size: 1_000_000
      learning_rate: 0.001
      learning_starts: 5000
      policy_delay: 3

  - envs: [Swimmer-v4, Swimmer-v5]
    n_timesteps: 5_000_000
    hyperparams:
      policy_kwargs: {net_arch: {pi: [256, 256], qf: [2048, 2048]}}
      buffer_size: 1_000_000
      learning_rate: 0.001
      learning_starts: 5000
      policy_delay: 3
      gamma: 0.999

  - envs: [HalfCheetahBulletEnv-v0, AntBulletEnv-v0]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {use_expln: true, log_std_init: -3}
      learning_rate: 0.00073
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      use_sde: true

  - envs: [HopperBulletEnv-v0, Walker2DBulletEnv-v0]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {use_expln: true, log_std_init: -3}
      learning_rate: lin_7.3e-4
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      use_sde: true
