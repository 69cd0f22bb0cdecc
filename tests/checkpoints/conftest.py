import pytest


@pytest.fixture(scope="module")
def pendulum(server):
    """A finished run with normalisation, scaled actions, and a best checkpoint."""
    hyperparams = {"normalize": True, "n_steps": 512, "frame_stack": 2}
    return server.train(project="models", env_id="Pendulum-v1", hyperparams=hyperparams, n_final_episodes=3)[
        "runs"
    ][0]
