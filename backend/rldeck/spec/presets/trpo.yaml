# Tuned hyperparameters of TRPO. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [CartPole-v1]
    n_timesteps: 100_000
    hyperparams:
      n_envs: 2
      n_steps: 512
      batch_size: 512
      cg_damping: 0.001
      gae_lambda: 0.98
      gamma: 0.99
      learning_rate: 0.001
      n_critic_updates: 20

  - envs: [Pendulum-v1]
    n_timesteps: 100_000
    hyperparams:
      n_envs: 2
      n_steps: 1024
      gamma: 0.9
      n_critic_updates: 15
      use_sde: true
      sde_sample_freq: 4

  - envs: [LunarLander-v3]
    n_timesteps: 200_000
    hyperparams:
      n_envs: 2
      n_steps: 512
      cg_damping: 0.01
      gae_lambda: 0.98
      gamma: 0.99
      learning_rate: 0.001
      n_critic_updates: 15

  - envs: [LunarLanderContinuous-v3, MountainCar-v0]
    n_timesteps: 100_000
    hyperparams:
      normalize: true
      n_envs: 2
      n_steps: 1024
      n_critic_updates: 20

  - envs: [Acrobot-v1]
    n_timesteps: 100_000
    hyperparams:
      normalize: true
      n_envs: 2
      n_steps: 1024

  - envs: [MountainCarContinuous-v0]
    n_timesteps: 50_000
    hyperparams:
      normalize: true
      n_envs: 2
      use_sde: true
      sde_sample_freq: 4

  - envs: [HalfCheetahBulletEnv-v0, AntBulletEnv-v0, Walker2DBulletEnv-v0, Humanoid-v4, Humanoid-v5]
    n_timesteps: 2_000_000
    hyperparams:
      normalize: true
      n_envs: 2
      batch_size: 128
      n_steps: 1024
      gamma: 0.99
      gae_lambda: 0.95
      sub_sampling_factor: 1
      cg_max_steps: 25
      cg_damping: 0.1
      n_critic_updates: 20
      learning_rate: 0.001

  - envs: [HopperBulletEnv-v0, Ant-v4, Ant-v5, Hopper-v4, Hopper-v5, Walker2d-v4, Walker2d-v5,
           BipedalWalker-v3]
    n_timesteps: 1_000_000
    hyperparams:
      normalize: true
      n_envs: 2
      batch_size: 128
      n_steps: 1024
      gamma: 0.99
      gae_lambda: 0.95
      sub_sampling_factor: 1
      cg_max_steps: 25
      cg_damping: 0.1
      n_critic_updates: 20
      learning_rate: 0.001

  - envs: [ReacherBulletEnv-v0]
    n_timesteps: 300_000
    hyperparams:
      policy_kwargs: {log_std_init: -1, ortho_init: false, activation_fn: relu, net_arch: {pi: [256, 256], vf: [256, 256]}}
      normalize: true
      n_envs: 2
      batch_size: 128
      n_steps: 1024
      gamma: 0.99
      gae_lambda: 0.95
      sub_sampling_factor: 1
      cg_max_steps: 25
      cg_damping: 0.1
      n_critic_updates: 20
      learning_rate: 0.001

  - envs: [HalfCheetah-v4, HalfCheetah-v5]
    n_timesteps: 1_000_000
    hyperparams:
      normalize: true
      n_envs: 2
      batch_size: 128
      n_steps: 1024
      gamma: 0.99
      gae_lambda: 0.95
      sub_sampling_factor: 1
      cg_max_steps: 25
      cg_damping: 0.1
      n_critic_updates: 20
      learning_rate: 0.001
      target_kl: 0.04

  - envs: [Swimmer-v4, Swimmer-v5]
    n_timesteps: 1_000_000
    hyperparams:
      normalize: true
      n_envs: 2
      batch_size: 128
      n_steps: 1024
      gamma: 0.9999
      gae_lambda: 0.95
      sub_sampling_factor: 1
      cg_max_steps: 25
      cg_damping: 0.1
      n_critic_updates: 20
      learning_rate: 0.001

  - envs: [BipedalWalkerHardcore-v3]
    n_timesteps: 10_000_000
    hyperparams:
      normalize: true
      n_envs: 2
      batch_size: 128
      n_steps: 1024
      gamma: 0.99
      gae_lambda: 0.95
      sub_sampling_factor: 1
      cg_max_steps: 25
      cg_damping: 0.1
      n_critic_updates: 20
      learning_rate: 0.001

  - envs: [HumanoidBulletEnv-v0]
    n_timesteps: 10_000_000
    hyperparams:
      normalize: true
      n_envs: 8
      n_steps: 2048
      batch_size: 64
      gae_lambda: 0.95
      gamma: 0.99
      learning_rate: 0.00025

  - envs: [InvertedDoublePendulumBulletEnv-v0, InvertedPendulumSwingupBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      normalize: true
      n_envs: 8
      n_steps: 2048
      batch_size: 64
      gae_lambda: 0.95
      gamma: 0.99
      learning_rate: 0.00025
