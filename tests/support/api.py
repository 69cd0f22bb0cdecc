"""Calls to a running API, for tests."""

import os
import ssl
from typing import Any

import httpx

from tests.support.waiting import wait_until

# It trusts nobody. httpx would read all the certificates for each new client, though these use plain HTTP.
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
ENDED = ("finished", "failed", "cancelled")
QUICK_SPEC = {
    "algo": "ppo",
    "env_id": "CartPole-v1",
    "preset": "defaults",
    "n_timesteps": 4096,
    "eval_freq": 2048,
    "n_eval_episodes": 2,
    "n_final_episodes": 2,
    "video": False,
}

# Laid over it where any finished run will do: a third of the work, with no checkpoint but the final one.
TINY = {"n_timesteps": 64, "hyperparams": {"n_steps": 64}, "eval_freq": 0, "save_freq": 0}


def plain_environment() -> dict[str, str]:
    """This process's, without the settings of whoever runs the tests."""
    return {name: value for name, value in os.environ.items() if not name.startswith("RLDECK_")}


class ApiCalls:
    def connect(self, url: str, token: str) -> None:
        self.url, self.token = url, token
        self.api = self.client(token)

    def client(self, token: str | None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=120, trust_env=False, verify=NO_TLS
        )

    @property
    def client_env(self) -> dict[str, str]:
        """The environment for a command or script that is to talk to this server."""
        return plain_environment() | {"RLDECK_URL": self.url, "RLDECK_TOKEN": self.token}

    def get(self, path: str, **params: Any) -> Any:
        return _json(self.api.get(path, params=params or None))

    def post(self, path: str, body: object = None) -> Any:
        return _json(self.api.post(path, json=body))

    def submit(self, **fields: Any) -> Any:
        """A new experiment: `QUICK_SPEC`, with these fields laid over it."""
        return self.post("/experiments", QUICK_SPEC | fields)

    def wait(self, path: str, status: str = "finished", timeout: float = 300) -> Any:
        """The experiment, run or job at `path`, once it has the status. Any other end is an error."""

        def look() -> Any:
            thing = self.get(path)
            if thing["status"] != status and thing["status"] in ENDED:
                raise AssertionError(f"{path} is {thing['status']}, not {status}: {_causes(thing)}")
            return thing if thing["status"] == status else None

        return wait_until(look, f"{path} to be {status}", timeout)

    def wait_until_idle(self, timeout: float = 180, every: float = 0.05) -> None:
        """Until no job runs or is queued. A best checkpoint's evaluation outlasts its training."""
        wait_until(lambda: not self.get("/jobs", limit=1)["total"], "the queue to empty", timeout, every)

    def train(self, **fields: Any) -> Any:
        """A finished experiment."""
        return self.wait(f"/experiments/{self.submit(**fields)['id']}")


def _json(response: httpx.Response) -> Any:
    if response.is_error:
        raise AssertionError(
            f"{response.request.method} {response.url}: {response.status_code} {response.text}"
        )
    return response.json()


def _causes(thing: dict[str, Any]) -> str:
    parts = [thing, *thing.get("runs", [])]
    return "\n".join(cause for part in parts if (cause := part.get("traceback") or part.get("error")))
