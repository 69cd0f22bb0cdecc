# DQN's variants. Each is laid over the environment's tuned preset, so only the named idea differs.
format: 1
presets:
  - name: dqn-2013
    description: One network, which also gives the targets, and a squared loss (Mnih et al. 2013).
    hyperparams: {target_network: false, loss: mse}

  - name: dqn-2015
    description: A target network that is copied every `target_update_interval` steps (Mnih et al. 2015).
    hyperparams: {target_network: true, tau: 1.0, target_update_unit: step}

  - name: episodic-target
    description: A target network that is copied every five episodes.
    hyperparams: {tau: 1.0, target_update_unit: episode, target_update_interval: 5}

  - name: soft-target
    description: A target network that follows the online one a little at every step.
    hyperparams: {tau: 0.005, target_update_interval: 1}

  - name: double
    description: Double Q-learning, against overestimated values (van Hasselt et al. 2016).
    hyperparams: {double_q: true}

  - name: dueling
    description: Separate heads for the state's value and the actions' advantages (Wang et al. 2016).
    hyperparams: {dueling: true}

  - name: prioritized
    description: Replay in proportion to the TD error (Schaul et al. 2016).
    hyperparams: {replay_buffer_class: PrioritizedReplayBuffer}

  - name: n-step
    description: Three-step returns.
    hyperparams: {n_steps: 3}

  - name: combined
    description: Double Q-learning, dueling heads, prioritised replay and three-step returns together.
    hyperparams: {double_q: true, dueling: true, replay_buffer_class: PrioritizedReplayBuffer, n_steps: 3}
