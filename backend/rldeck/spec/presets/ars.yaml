# Tuned hyperparameters of ARS. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [CartPole-v1]
    n_timesteps: 50_000
    hyperparams:
      policy: LinearPolicy
      n_delta: 2

  - envs: [Pendulum-v1, LunarLanderContinuous-v3]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {net_arch: [16]}
      normalize: {norm_obs: true, norm_reward: false}
      learning_rate: 0.018
      n_delta: 4
      n_top: 1
      delta_std: 0.1
      zero_policy: false

  - envs: [LunarLander-v3]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {net_arch: [16]}
      normalize: {norm_obs: true, norm_reward: false}
      learning_rate: 0.018
      n_delta: 6
      n_top: 1
      delta_std: 0.1
      zero_policy: false

  - envs: [Acrobot-v1]
    n_timesteps: 500_000
    hyperparams:
      policy_kwargs: {net_arch: [16]}
      normalize: {norm_obs: true, norm_reward: false}
      learning_rate: 0.018
      n_delta: 4
      n_top: 1
      delta_std: 0.1
      zero_policy: false

  - envs: [MountainCar-v0]
    n_timesteps: 500_000
    hyperparams:
      policy_kwargs: {net_arch: [16]}
      normalize: {norm_obs: true, norm_reward: false}
      learning_rate: 0.018
      n_delta: 8
      n_top: 1
      delta_std: 0.1
      zero_policy: false

  - envs: [MountainCarContinuous-v0]
    n_timesteps: 500_000
    hyperparams:
      policy_kwargs: {net_arch: [16]}
      normalize: {norm_obs: true, norm_reward: false}
      learning_rate: 0.018
      n_delta: 4
      n_top: 1
      delta_std: 0.2
      zero_policy: false

  - envs: [HalfCheetahBulletEnv-v0]
    n_timesteps: 75_000_000
    hyperparams:
      policy_kwargs: {net_arch: [64, 64]}
      learning_rate: 0.02
      delta_std: 0.03
      n_delta: 8
      n_top: 8
      alive_bonus_offset: 0
      normalize: {norm_obs: true, norm_reward: false}
      zero_policy: false

  - envs: [AntBulletEnv-v0]
    n_timesteps: 75_000_000
    hyperparams:
      policy_kwargs: {net_arch: [128, 64]}
      learning_rate: 0.02
      delta_std: 0.03
      n_delta: 32
      n_top: 32
      alive_bonus_offset: 0
      normalize: {norm_obs: true, norm_reward: false}
      zero_policy: false

  - envs: [Walker2DBulletEnv-v0]
    n_timesteps: 75_000_000
    hyperparams:
      policy_kwargs: {net_arch: [64, 64]}
      learning_rate: 0.03
      delta_std: 0.025
      n_delta: 40
      n_top: 30
      alive_bonus_offset: -1
      normalize: {norm_obs: true, norm_reward: false}
      zero_policy: false

  - envs: [HopperBulletEnv-v0, Hopper-v4, Hopper-v5]
    n_timesteps: 7_000_000
    hyperparams:
      policy: LinearPolicy
      learning_rate: 0.01
      delta_std: 0.025
      n_delta: 8
      n_top: 4
      alive_bonus_offset: -1
      normalize: {norm_obs: true, norm_reward: false}

  - envs: [ReacherBulletEnv-v0]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {net_arch: [64, 64]}
      learning_rate: 0.02
      delta_std: 0.03
      n_delta: 8
      n_top: 8
      alive_bonus_offset: 0
      normalize: {norm_obs: true, norm_reward: false}
      zero_policy: false

  - envs: [Swimmer-v4, Swimmer-v5]
    n_timesteps: 2_000_000
    hyperparams:
      policy: LinearPolicy
      learning_rate: 0.02
      delta_std: 0.01
      n_delta: 1
      n_top: 1
      alive_bonus_offset: 0

  - envs: [HalfCheetah-v4, HalfCheetah-v5]
    n_timesteps: 12_500_000
    hyperparams:
      policy: LinearPolicy
      learning_rate: 0.02
      delta_std: 0.03
      n_delta: 32
      n_top: 4
      alive_bonus_offset: 0
      normalize: {norm_obs: true, norm_reward: false}

  - envs: [Walker2d-v4, Walker2d-v5]
    n_timesteps: 75_000_000
    hyperparams:
      policy: LinearPolicy
      learning_rate: 0.03
      delta_std: 0.025
      n_delta: 40
      n_top: 30
      alive_bonus_offset: -1
      normalize: {norm_obs: true, norm_reward: false}

  - envs: [Ant-v4, Ant-v5]
    n_timesteps: 75_000_000
    hyperparams:
      policy: LinearPolicy
      learning_rate: 0.015
      delta_std: 0.025
      n_delta: 60
      n_top: 20
      alive_bonus_offset: -1
      normalize: {norm_obs: true, norm_reward: false}

  - envs: [Humanoid-v4, Humanoid-v5]
    n_timesteps: 250_000_000
    hyperparams:
      policy: LinearPolicy
      learning_rate: 0.02
      delta_std: 0.0075
      n_delta: 256
      n_top: 256
      alive_bonus_offset: -5
      normalize: {norm_obs: true, norm_reward: false}

  - envs: [BipedalWalker-v3]
    n_timesteps: 100_000_000
    hyperparams:
      policy_kwargs: {net_arch: [16]}
      learning_rate: 0.02
      delta_std: 0.0075
      n_delta: 64
      n_top: 32
      alive_bonus_offset: -0.1
      normalize: {norm_obs: true, norm_reward: false}

  - envs: [BipedalWalkerHardcore-v3]
    n_timesteps: 500_000_000
    hyperparams:
      policy_kwargs: {net_arch: [16]}
      learning_rate: 0.02
      delta_std: 0.0075
      n_delta: 64
      n_top: 32
      alive_bonus_offset: -0.1
      normalize: {norm_obs: true, norm_reward: false}
