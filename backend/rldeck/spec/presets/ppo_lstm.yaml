# Tuned hyperparameters of recurrent PPO. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier, and LunarLander's on v2.
format: 1
presets:
  - envs: [atari]
    n_timesteps: 10_000_000
    hyperparams:
      policy: CnnLstmPolicy
      policy_kwargs: {enable_critic_lstm: false, lstm_hidden_size: 128}
      n_envs: 8
      frame_stack: 4
      env_wrapper: [{atari: {terminal_on_life_loss: false}}]
      learning_rate: lin_0.00025
      n_steps: 128
      ent_coef: 0.01
      vf_coef: 0.5
      batch_size: 256
      n_epochs: 4
      clip_range: lin_0.1

  - envs: [PendulumNoVel-v1]
    n_timesteps: 100_000
    hyperparams:
      policy_kwargs:
        ortho_init: false
        activation_fn: relu
        lstm_hidden_size: 64
        enable_critic_lstm: true
        net_arch: {pi: [64], vf: [64]}
      n_envs: 4
      normalize: true
      learning_rate: 0.001
      gamma: 0.9
      n_steps: 1024
      gae_lambda: 0.95
      ent_coef: 0.0
      use_sde: true
      sde_sample_freq: 4
      n_epochs: 10
      clip_range: 0.2

  - envs: [CartPoleNoVel-v1]
    n_timesteps: 100_000
    hyperparams:
      policy_kwargs:
        ortho_init: false
        activation_fn: relu
        lstm_hidden_size: 64
        enable_critic_lstm: true
        net_arch: {pi: [64], vf: [64]}
      n_envs: 8
      normalize: true
      learning_rate: lin_0.001
      gamma: 0.98
      n_steps: 32
      gae_lambda: 0.8
      ent_coef: 0.0
      batch_size: 256
      n_epochs: 20
      clip_range: lin_0.2

  - envs: [MountainCarNoVel-v0]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 16
      normalize: true
      gamma: 0.99
      n_steps: 16
      gae_lambda: 0.98
      ent_coef: 0.0
      n_epochs: 4

  - envs: [MountainCarContinuousNoVel-v0]
    n_timesteps: 300_000
    hyperparams:
      policy_kwargs:
        log_std_init: 0.0
        ortho_init: false
        lstm_hidden_size: 32
        enable_critic_lstm: true
        net_arch: {pi: [64], vf: [64]}
      n_envs: 8
      normalize: true
      learning_rate: 7.77e-05
      gamma: 0.9999
      n_steps: 1024
      gae_lambda: 0.9
      ent_coef: 0.00429
      vf_coef: 0.19
      max_grad_norm: 5.0
      use_sde: true
      sde_sample_freq: 8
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
      policy_kwargs:
        ortho_init: false
        activation_fn: relu
        lstm_hidden_size: 64
        enable_critic_lstm: true
        net_arch: {pi: [64], vf: [64]}
      n_envs: 32
      normalize: true
      learning_rate: 0.0003
      gamma: 0.999
      n_steps: 256
      gae_lambda: 0.95
      ent_coef: 0.0
      batch_size: 256
      n_epochs: 10
      clip_range: 0.18

  - envs: [BipedalWalkerHardcore-v3]
    n_timesteps: 100_000_000
    hyperparams:
      policy_kwargs:
        ortho_init: false
        activation_fn: relu
        lstm_hidden_size: 64
        enable_critic_lstm: true
        net_arch: {pi: [64], vf: [64]}
      n_envs: 32
      normalize: true
      learning_rate: lin_0.0003
      gamma: 0.999
      n_steps: 256
      gae_lambda: 0.95
      ent_coef: 0.001
      batch_size: 256
      n_epochs: 10
      clip_range: lin_0.2

  - envs: [LunarLanderNoVel-v3, LunarLanderContinuousNoVel-v3]
    n_timesteps: 5_000_000
    hyperparams:
      policy_kwargs:
        ortho_init: false
        activation_fn: relu
        lstm_hidden_size: 64
        enable_critic_lstm: true
        net_arch: {pi: [64], vf: [64]}
      n_envs: 32
      normalize: true
      gamma: 0.999
      n_steps: 512
      gae_lambda: 0.98
      ent_coef: 0.01
      batch_size: 128
      n_epochs: 4

  - envs: [HalfCheetahBulletEnv-v0, AntBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs:
        ortho_init: false
        activation_fn: relu
        net_arch: {pi: [], vf: []}
        enable_critic_lstm: true
        lstm_hidden_size: 128
      n_envs: 16
      normalize: true
      gamma: 0.99
      n_steps: 256
      gae_lambda: 0.9
      batch_size: 128
      n_epochs: 10

  - envs: [Walker2DBulletEnv-v0, HopperBulletEnv-v0, ReacherBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs:
        ortho_init: false
        activation_fn: relu
        net_arch: {pi: [], vf: []}
        enable_critic_lstm: true
        lstm_hidden_size: 128
      n_envs: 16
      normalize: true
      gamma: 0.99
      n_steps: 256
      gae_lambda: 0.9
      batch_size: 128
      n_epochs: 10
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

  - envs: [CarRacing-v3]
    n_timesteps: 4_000_000
    hyperparams:
      policy: CnnLstmPolicy
      policy_kwargs:
        log_std_init: -2.0
        ortho_init: false
        enable_critic_lstm: false
        activation_fn: gelu
        lstm_hidden_size: 128
      n_envs: 8
      normalize: {norm_obs: false, norm_reward: true}
      frame_stack: 2
      env_wrapper: [{resize: {shape: [64, 64]}}, {grayscale: {keep_dim: true}}]
      learning_rate: lin_0.0001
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
      policy_kwargs:
        log_std_init: -2.0
        ortho_init: false
        activation_fn: relu
        net_arch: {pi: [256, 256], vf: [256, 256]}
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
      policy_kwargs:
        log_std_init: -2.0
        ortho_init: false
        activation_fn: relu
        net_arch: {pi: [256, 256], vf: [256, 256]}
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
      policy_kwargs:
        log_std_init: -2.0
        ortho_init: false
        activation_fn: relu
        net_arch: {pi: [256, 256], vf: [256, 256]}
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
      policy_kwargs:
        log_std_init: -2.0
        ortho_init: false
        activation_fn: relu
        net_arch: {pi: [256, 256], vf: [256, 256]}
      n_envs: 1
      normalize: true
      learning_rate: 3.56987e-05
      gamma: 0.95
      n_steps: 512
      gae_lambda: 0.9
      ent_coef: 0.00238306
      vf_coef: 0.431892
      max_grad_norm: 2.0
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
      max_grad_norm: 1.0
      batch_size: 32
      n_epochs: 20
      clip_range: 0.1
