# Tuned hyperparameters of PPO. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [atari]
    n_timesteps: 10_000_000
    hyperparams:
      policy: CnnPolicy
      n_envs: 8
      frame_stack: 4
      env_wrapper: [atari]
      learning_rate: lin_2.5e-4
      n_steps: 128
      ent_coef: 0.01
      vf_coef: 0.5
      batch_size: 256
      n_epochs: 4
      clip_range: lin_0.1

  - envs: [Pendulum-v1]
    n_timesteps: 100_000
    hyperparams:
      n_envs: 4
      learning_rate: 0.001
      gamma: 0.9
      n_steps: 1024
      gae_lambda: 0.95
      ent_coef: 0.0
      use_sde: true
      sde_sample_freq: 4
      n_epochs: 10
      clip_range: 0.2

  - envs: [CartPole-v1]
    n_timesteps: 100_000
    hyperparams:
      n_envs: 8
      learning_rate: lin_0.001
      gamma: 0.98
      n_steps: 32
      gae_lambda: 0.8
      ent_coef: 0.0
      batch_size: 256
      n_epochs: 20
      clip_range: lin_0.2

  - envs: [MountainCar-v0]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 16
      normalize: true
      gamma: 0.99
      n_steps: 16
      gae_lambda: 0.98
      ent_coef: 0.0
      n_epochs: 4

  - envs: [MountainCarContinuous-v0]
    n_timesteps: 20_000
    hyperparams:
      policy_kwargs: {log_std_init: -3.29, ortho_init: false}
      n_envs: 1
      normalize: true
      learning_rate: 7.77e-05
      gamma: 0.9999
      n_steps: 8
      gae_lambda: 0.9
      ent_coef: 0.00429
      vf_coef: 0.19
      max_grad_norm: 5
      use_sde: true
      batch_size: 256
      n_epochs: 10
      clip_range: 0.1

  - envs: [Acrobot-v1]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 16
      normalize: true
      gamma: 0.99
      n_steps: 256
      gae_lambda: 0.94
      ent_coef: 0.0
      n_epochs: 4

  - envs: [BipedalWalker-v3]
    n_timesteps: 5_000_000
    hyperparams:
      n_envs: 32
      normalize: true
      learning_rate: 0.0003
      gamma: 0.999
      n_steps: 2048
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.18

  - envs: [BipedalWalkerHardcore-v3]
    n_timesteps: 100_000_000
    hyperparams:
      n_envs: 16
      normalize: true
      learning_rate: lin_2.5e-4
      gamma: 0.99
      n_steps: 2048
      gae_lambda: 0.95
      ent_coef: 0.001
      batch_size: 64
      n_epochs: 10
      clip_range: lin_0.2

  - envs: [LunarLander-v3, LunarLanderContinuous-v3]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 16
      gamma: 0.999
      n_steps: 1024
      gae_lambda: 0.98
      ent_coef: 0.01
      batch_size: 64
      n_epochs: 4

  - envs: [HalfCheetahBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 16
      normalize: true
      learning_rate: 3.0e-05
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.9
      ent_coef: 0.0
      vf_coef: 0.5
      max_grad_norm: 0.5
      use_sde: true
      sde_sample_freq: 4
      batch_size: 128
      n_epochs: 20
      clip_range: 0.4

  - envs: [AntBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -1, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 16
      normalize: true
      learning_rate: 3.0e-05
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.9
      ent_coef: 0.0
      vf_coef: 0.5
      max_grad_norm: 0.5
      use_sde: true
      sde_sample_freq: 4
      batch_size: 128
      n_epochs: 20
      clip_range: 0.4

  - envs: [Walker2DBulletEnv-v0, HopperBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 16
      normalize: true
      learning_rate: 3.0e-05
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.9
      ent_coef: 0.0
      vf_coef: 0.5
      max_grad_norm: 0.5
      use_sde: true
      sde_sample_freq: 4
      batch_size: 128
      n_epochs: 20
      clip_range: lin_0.4

  - envs: [ReacherBulletEnv-v0]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2.7, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 8
      normalize: true
      learning_rate: 3.0e-05
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.9
      ent_coef: 0.0
      vf_coef: 0.5
      max_grad_norm: 0.5
      use_sde: true
      sde_sample_freq: 4
      batch_size: 64
      n_epochs: 20
      clip_range: lin_0.4

  - envs: [HumanoidBulletEnv-v0]
    n_timesteps: 10_000_000
    hyperparams:
      n_envs: 8
      normalize: true
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 2048
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs: [InvertedDoublePendulumBulletEnv-v0, InvertedPendulumSwingupBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      n_envs: 8
      normalize: true
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 2048
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs: [MiniGrid-Empty-Random-5x5-v0, MiniGrid-DoorKey-5x5-v0, MiniGrid-Unlock-v0]
    n_timesteps: 100_000
    hyperparams:
      n_envs: 8
      normalize: true
      env_wrapper: [minigrid_flat]
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 128
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs: [MiniGrid-FourRooms-v0]
    n_timesteps: 5_000_000
    hyperparams:
      n_envs: 8
      normalize: true
      env_wrapper: [minigrid_flat]
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs:
      - MiniGrid-MultiRoom-N4-S5-v0
      - MiniGrid-PutNear-6x6-N2-v0
      - MiniGrid-LockedRoom-v0
      - MiniGrid-ObstructedMaze-2Dlh-v0
    n_timesteps: 10_000_000
    hyperparams:
      n_envs: 8
      normalize: true
      env_wrapper: [minigrid_flat]
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 128
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs: [MiniGrid-Fetch-5x5-N2-v0, MiniGrid-GoToDoor-5x5-v0]
    n_timesteps: 5_000_000
    hyperparams:
      n_envs: 8
      normalize: true
      env_wrapper: [minigrid_flat]
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 128
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs: [MiniGrid-RedBlueDoors-6x6-v0]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 8
      normalize: true
      env_wrapper: [minigrid_flat]
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs: [MiniGrid-KeyCorridorS3R1-v0]
    n_timesteps: 500_000
    hyperparams:
      n_envs: 8
      normalize: true
      env_wrapper: [minigrid_flat]
      learning_rate: 0.00025
      gamma: 0.99
      n_steps: 128
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 64
      n_epochs: 10
      clip_range: 0.2

  - envs: [CarRacing-v3]
    n_timesteps: 4_000_000
    hyperparams:
      policy: CnnPolicy
      policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: gelu, net_arch: [256]}
      n_envs: 8
      normalize: {norm_obs: false, norm_reward: true}
      frame_stack: 2
      env_wrapper: [{frame_skip: {skip: 2}}, {resize: {shape: [64, 64]}}, {grayscale: {keep_dim: true}}]
      learning_rate: lin_1e-4
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.95
      ent_coef: 0.0
      vf_coef: 0.5
      max_grad_norm: 0.5
      use_sde: true
      sde_sample_freq: 4
      batch_size: 128
      n_epochs: 10
      clip_range: 0.2

  - envs: [Ant-v4, Ant-v5]
    n_timesteps: 1_000_000
    hyperparams:
      normalize: true

  - envs: [Swimmer-v4, Swimmer-v5]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 4
      normalize: true
      learning_rate: 0.0006
      gamma: 0.9999
      n_steps: 1024
      gae_lambda: 0.98
      batch_size: 256

  - envs: [HalfCheetah-v4, HalfCheetah-v5]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 1
      normalize: true
      learning_rate: 2.0633e-05
      gamma: 0.98
      n_steps: 512
      gae_lambda: 0.92
      ent_coef: 0.000401762
      vf_coef: 0.58096
      max_grad_norm: 0.8
      batch_size: 64
      n_epochs: 20
      clip_range: 0.1

  - envs: [Hopper-v4, Hopper-v5]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 1
      normalize: true
      learning_rate: 9.80828e-05
      gamma: 0.999
      n_steps: 512
      gae_lambda: 0.99
      ent_coef: 0.00229519
      vf_coef: 0.835671
      max_grad_norm: 0.7
      batch_size: 32
      n_epochs: 5
      clip_range: 0.2

  - envs: [HumanoidStandup-v4, HumanoidStandup-v5]
    n_timesteps: 10_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 1
      normalize: true
      learning_rate: 2.55673e-05
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.9
      ent_coef: 3.62109e-06
      vf_coef: 0.430793
      max_grad_norm: 0.7
      batch_size: 32
      n_epochs: 20
      clip_range: 0.3

  - envs: [Humanoid-v4, Humanoid-v5]
    n_timesteps: 10_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu, net_arch: [256, 256]}
      n_envs: 1
      normalize: true
      learning_rate: 3.56987e-05
      gamma: 0.95
      n_steps: 512
      gae_lambda: 0.9
      ent_coef: 0.00238306
      vf_coef: 0.431892
      max_grad_norm: 2
      batch_size: 256
      n_epochs: 5
      clip_range: 0.3

  - envs: [InvertedDoublePendulum-v4, InvertedDoublePendulum-v5]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 1
      normalize: true
      learning_rate: 0.000155454
      gamma: 0.98
      n_steps: 128
      gae_lambda: 0.8
      ent_coef: 1.05057e-06
      vf_coef: 0.695929
      max_grad_norm: 0.5
      batch_size: 512
      n_epochs: 10
      clip_range: 0.4

  - envs: [InvertedPendulum-v4, InvertedPendulum-v5]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 1
      normalize: true
      learning_rate: 0.000222425
      gamma: 0.999
      n_steps: 32
      gae_lambda: 0.9
      ent_coef: 1.37976e-07
      vf_coef: 0.19816
      max_grad_norm: 0.3
      batch_size: 64
      n_epochs: 5
      clip_range: 0.4

  - envs: [Reacher-v4, Reacher-v5]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 1
      normalize: true
      learning_rate: 0.000104019
      gamma: 0.9
      n_steps: 512
      gae_lambda: 1.0
      ent_coef: 7.52585e-08
      vf_coef: 0.950368
      max_grad_norm: 0.9
      batch_size: 32
      n_epochs: 5
      clip_range: 0.3

  - envs: [Walker2d-v4, Walker2d-v5]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 1
      normalize: true
      learning_rate: 5.05041e-05
      gamma: 0.99
      n_steps: 512
      gae_lambda: 0.95
      ent_coef: 0.000585045
      vf_coef: 0.871923
      max_grad_norm: 1
      batch_size: 32
      n_epochs: 20
      clip_range: 0.1
