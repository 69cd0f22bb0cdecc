# The least time to a solved task, as `python -m benchmarks.training.fast_presets find` found it.
format: 1
presets:
  - envs: [CartPole-v1]
    n_timesteps: 65_536
    hyperparams:
      <<: &shared
        policy_kwargs: {net_arch: [32, 32]}
        n_envs: 32
        normalize: true
        n_epochs: 4
      learning_rate: lin_5e-3
      gamma: 0.99
      n_steps: 16
      gae_lambda: 0.98
      batch_size: 256

  - envs: [Acrobot-v1]
    n_timesteps: 32_768
    hyperparams:
      <<: *shared
      learning_rate: lin_5e-3
      gamma: 0.995
      n_steps: 16
      gae_lambda: 0.8
      ent_coef: 0.01
      batch_size: 128

  - envs: [MountainCar-v0]
    n_timesteps: 524_288
    hyperparams:
      <<: *shared
      learning_rate: lin_2e-2
      gamma: 0.99
      n_steps: 64
      gae_lambda: 0.98
      ent_coef: 0.01
      batch_size: 256

  - envs: [MountainCarContinuous-v0]
    n_timesteps: 65_536
    hyperparams:
      <<: *shared
      policy_kwargs: {net_arch: [32, 32], log_std_init: -1, ortho_init: false}
      learning_rate: lin_1e-3
      gamma: 0.995
      n_steps: 128
      gae_lambda: 0.95
      ent_coef: 0.01
      use_sde: true
      sde_sample_freq: 16
      batch_size: 512

  - envs: [Pendulum-v1]
    n_timesteps: 262_144
    hyperparams:
      <<: *shared
      learning_rate: lin_2e-3
      gamma: 0.95
      n_steps: 128
      gae_lambda: 0.98
      batch_size: 256
