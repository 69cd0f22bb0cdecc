# Tuned hyperparameters of TQC. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [MountainCarContinuous-v0]
    n_timesteps: 50_000
    hyperparams:
      policy_kwargs: {log_std_init: -3.67, net_arch: [64, 64], use_expln: true}
      learning_rate: 0.0003
      buffer_size: 50_000
      batch_size: 512
      ent_coef: 0.1
      train_freq: 32
      gradient_steps: 32
      gamma: 0.9999
      tau: 0.01
      learning_starts: 0
      use_sde: true

  - envs: [Pendulum-v1]
    n_timesteps: 20_000
    hyperparams:
      learning_rate: 0.001

  - envs: [LunarLanderContinuous-v3]
    n_timesteps: 500_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: lin_7.3e-4
      buffer_size: 1_000_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.99
      tau: 0.01
      train_freq: 1
      gradient_steps: 1
      learning_starts: 10_000

  - envs: [BipedalWalker-v3]
    n_timesteps: 500_000
    hyperparams:
      policy_kwargs: {log_std_init: -3, net_arch: [400, 300], use_expln: true}
      learning_rate: 0.00073
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      tau: 0.02
      train_freq: 64
      gradient_steps: 64
      learning_starts: 10_000
      use_sde: true

  - envs: [BipedalWalkerHardcore-v3]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {net_arch: [400, 300]}
      learning_rate: lin_7.3e-4
      buffer_size: 1_000_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.99
      tau: 0.01
      train_freq: 1
      gradient_steps: 1
      learning_starts: 10_000

  - envs: [HalfCheetahBulletEnv-v0, AntBulletEnv-v0]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -3, net_arch: [400, 300], use_expln: true}
      learning_rate: 0.00073
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      tau: 0.02
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      use_sde: true

  - envs: [HopperBulletEnv-v0]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -3, net_arch: [400, 300], use_expln: true}
      learning_rate: lin_7.3e-4
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      tau: 0.02
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      use_sde: true
      top_quantiles_to_drop_per_net: 5

  - envs: [Walker2DBulletEnv-v0]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -3, net_arch: [400, 300], use_expln: true}
      learning_rate: lin_7.3e-4
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      tau: 0.02
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      use_sde: true

  - envs: [ReacherBulletEnv-v0, InvertedPendulumSwingupBulletEnv-v0]
    n_timesteps: 300_000
    hyperparams:
      policy_kwargs: {log_std_init: -3, net_arch: [400, 300], use_expln: true}
      learning_rate: 0.00073
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      tau: 0.02
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      use_sde: true

  - envs: [HumanoidBulletEnv-v0]
    n_timesteps: 10_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -3, net_arch: [400, 300], use_expln: true}
      learning_rate: lin_7.3e-4
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      tau: 0.02
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      top_quantiles_to_drop_per_net: 5
      use_sde: true

  - envs: [InvertedDoublePendulumBulletEnv-v0]
    n_timesteps: 500_000
    hyperparams:
      policy_kwargs: {log_std_init: -3, net_arch: [400, 300], use_expln: true}
      learning_rate: 0.00073
      buffer_size: 300_000
      batch_size: 256
      ent_coef: auto
      gamma: 0.98
      tau: 0.02
      train_freq: 8
      gradient_steps: 8
      learning_starts: 10_000
      use_sde: true

  - envs: [HalfCheetah-v4, HalfCheetah-v5, Ant-v4, Ant-v5, Walker2d-v4, Walker2d-v5]
    n_timesteps: 1_000_000
    hyperparams:
      learning_starts: 10_000

  - envs: [Hopper-v4, Hopper-v5]
    n_timesteps: 1_000_000
    hyperparams:
      learning_starts: 10_000
      top_quantiles_to_drop_per_net: 5

  - envs: [Humanoid-v4, Humanoid-v5]
    n_timesteps: 2_000_000
    hyperparams:
      learning_starts: 10_000

  - envs: [Swimmer-v4, Swimmer-v5]
    n_timesteps: 1_000_000
    hyperparams:
      learning_starts: 10_000
      gamma: 0.999

  - envs: [parking-v0]
    n_timesteps: 100_000
    hyperparams:
      policy: MultiInputPolicy
      policy_kwargs: {net_arch: [512, 512, 512], n_critics: 2}
      buffer_size: 1_000_000
      batch_size: 512
      gamma: 0.98
      learning_rate: 0.0015
      tau: 0.005
      replay_buffer_class: HerReplayBuffer
      replay_buffer_kwargs: {goal_selection_strategy: episode, n_sampled_goal: 4}
      learning_starts: 500
