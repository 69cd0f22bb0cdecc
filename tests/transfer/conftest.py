import secrets

import pytest


class Project:
    """A project of a test's own on the shared server."""

    def __init__(self, server):
        self.server, self.name = server, f"transfer-{secrets.token_hex(4)}"

    def send(self, files, headers=None, **fields):
        parts = [("files", item) for item in (files.items() if isinstance(files, dict) else files)]
        return self.server.api.post(
            "/imports", files=parts, data={"project": self.name} | fields, headers=headers
        )

    def upload(self, files, status="finished", **fields):
        response = self.send(files, **fields)
        assert response.status_code == 202, response.text
        return self.server.wait(f"/imports/{response.json()['id']}", status)

    def points(self, run, tag="r"):
        series = self.server.get(f"/runs/{run['id']}/series", tag=tag)
        return list(zip(series["step"], series["value"], strict=True))

    def steps(self, run, tag="r"):
        return [step for step, _ in self.points(run, tag)]

    def experiments(self):
        return self.server.get("/experiments", project=self.name, sort="name")["items"]

    def seeds(self):
        return [(each["name"], [run["seed"] for run in each["runs"]]) for each in self.experiments()]


@pytest.fixture
def project(server):
    return Project(server)
