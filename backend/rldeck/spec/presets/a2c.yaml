# Tuned hyperparameters of A2C. The values are those of RL Baselines3 Zoo 2.9.2
# (Antonin Raffin and contributors, MIT licence). MuJoCo's were tuned on v4 or earlier.
format: 1
presets:
  - envs: [atari]
    n_timesteps: 10_000_000
    hyperparams:
      policy: CnnPolicy
      policy_kwargs: {optimizer_class: rmsprop_tf, optimizer_kwargs: {eps: 1.0e-05}}
      n_envs: 16
      frame_stack: 4
      env_wrapper: [atari]
      ent_coef: 0.01
      vf_coef: 0.25

  - envs: [CartPole-v1]
    n_timesteps: 500_000
    hyperparams:
      n_envs: 8
      ent_coef: 0.0

  - envs: [LunarLander-v3]
    n_timesteps: 200_000
    hyperparams:
      n_envs: 8
      learning_rate: lin_0.00083
      gamma: 0.995
      n_steps: 5
      ent_coef: 1.0e-05

  - envs: [MountainCar-v0]
    n_timesteps: 1_000_000
    hyperparams:
      n_envs: 16
      normalize: true
      ent_coef: 0.0

  - envs: [Acrobot-v1]
    n_timesteps: 500_000
    hyperparams:
      n_envs: 16
      normalize: true
      ent_coef: 0.0

  - envs: [Pendulum-v1]
    n_timesteps: 1_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false}
      n_envs: 8
      normalize: true
      learning_rate: lin_7e-4
      gamma: 0.9
      n_steps: 8
      gae_lambda: 0.9
      normalize_advantage: false
      ent_coef: 0.0
      vf_coef: 0.4
      max_grad_norm: 0.5
      use_sde: true
      use_rms_prop: true

  - envs: [LunarLanderContinuous-v3]
    n_timesteps: 5_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false}
      n_envs: 4
      normalize: true
      learning_rate: lin_7e-4
      gamma: 0.99
      n_steps: 8
      gae_lambda: 0.9
      normalize_advantage: false
      ent_coef: 0.0
      vf_coef: 0.4
      max_grad_norm: 0.5
      use_sde: true
      use_rms_prop: true

  - envs: [MountainCarContinuous-v0]
    n_timesteps: 100_000
    hyperparams:
      policy_kwargs: {log_std_init: 0.0, ortho_init: false}
      n_envs: 4
      normalize: true
      n_steps: 100
      ent_coef: 0.0
      use_sde: true
      sde_sample_freq: 16

  - envs: [BipedalWalker-v3]
    n_timesteps: 5_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false}
      n_envs: 16
      normalize: true
      learning_rate: lin_0.00096
      gamma: 0.99
      n_steps: 8
      gae_lambda: 0.9
      normalize_advantage: false
      ent_coef: 0.0
      vf_coef: 0.4
      max_grad_norm: 0.5
      use_sde: true
      use_rms_prop: true

  - envs: [BipedalWalkerHardcore-v3]
    n_timesteps: 200_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false}
      n_envs: 32
      normalize: true
      learning_rate: lin_0.0008
      gamma: 0.99
      n_steps: 8
      gae_lambda: 0.9
      normalize_advantage: false
      ent_coef: 0.001
      vf_coef: 0.4
      max_grad_norm: 0.5
      use_sde: true
      use_rms_prop: true

  - envs: [HalfCheetahBulletEnv-v0, Walker2DBulletEnv-v0, AntBulletEnv-v0, HopperBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false}
      n_envs: 4
      normalize: true
      learning_rate: lin_0.00096
      gamma: 0.99
      n_steps: 8
      gae_lambda: 0.9
      normalize_advantage: false
      ent_coef: 0.0
      vf_coef: 0.4
      max_grad_norm: 0.5
      use_sde: true
      use_rms_prop: true

  - envs: [ReacherBulletEnv-v0]
    n_timesteps: 2_000_000
    hyperparams:
      policy_kwargs: {log_std_init: -2, ortho_init: false}
      n_envs: 4
      normalize: true
      learning_rate: lin_0.0008
      gamma: 0.99
      n_steps: 8
      gae_lambda: 0.9
      normalize_advantage: false
      ent_coef: 0.0
      vf_coef: 0.4
      max_grad_norm: 0.5
      use_sde: true
      use_rms_prop: true

  - envs: [HalfCheetah-v4, HalfCheetah-v5, Ant-v4, Ant-v5, Hopper-v4, Hopper-v5, Walker2d-v4, Walker2d-v5]
    n_timesteps: 1_000_000
    hyperparams:
      normalize: true

  - envs: [Humanoid-v4, Humanoid-v5]
    n_timesteps: 2_000_000
    hyperparams:
      normalize: true

  - envs: [Swimmer-v4, Swimmer-v5]
    n_timesteps: 1_000_000
    hyperparams:
      normalize: true
      gamma: 0.9999
