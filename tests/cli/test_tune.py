import csv
from pathlib import Path

from rldeck.cli import submission
from tests.support.holding import nothing_starting

SMALL = ("--n-evaluations", 2, "--n-finalists", 1, "--n-confirmation-seeds", 1, "--pruner", "none")


def test_a_study_is_run_continued_and_adopted(rldeck, name):
    Path("space.yaml").write_text("gamma: {low: 0.8, high: 0.9}")
    search = ("--study-name", name, "--space", "space.yaml", "--sampler", "random", "--project", name)
    Path("spec.yaml").write_text("{algo: ppo, env_id: CartPole-v1, callbacks: best_training_return}")
    search = ("spec.yaml", *search)
    study = rldeck.json("train", *search, "-optimize", *rldeck.quick, *SMALL, "--n-trials", 2, "-f", "logs")
    assert (study["status"], study["sampler"], study["n_evaluations"]) == ("finished", "random", 2)
    assert len(list(csv.DictReader(Path(study["files"][0]).read_text().splitlines()))) == 2

    status, out, _ = rldeck("tune", "--study-name", name, "--max-total-trials", 3)
    assert (status, out.splitlines()[0]) == (0, f"{name}: finished; trials: 3 complete")
    assert "untuned" in out
    assert f"rldeck train --study-name {study['id']} --trial-id" in out
    assert "Choose another name" in rldeck("tune", "--study-name", name, "--algo", "dqn").err

    study = rldeck.json("watch", name)
    first = rldeck.spec("--study-name", name, "--trial-id", 0, "-params", "n_epochs:3")["hyperparams"]
    assert (first["gamma"], first["n_steps"], first["n_epochs"]) == (
        study["trials"][0]["params"]["gamma"],
        128,
        3,
    )
    best = rldeck.spec("--study-name", name)
    assert (best["hyperparams"]["gamma"], len(best["callbacks"])) == (study["best"]["params"]["gamma"], 1)
    assert rldeck("ls", "--studies", "--project", name).out.splitlines()[1].split()[:2] == [study["id"], name]
    assert rldeck.json("ls", "--project", name) == []


def test_a_study_that_another_command_makes_meanwhile_is_continued(rldeck, server, name, monkeypatch):
    tune = ("tune", "--study-name", name, "--env", "CartPole-v1", "-n", 512, "--n-trials", 2, "--detach")

    def build_after_another_command(*arguments):
        monkeypatch.setattr(submission, "build", build)
        assert rldeck(*tune).status == 0
        return build(*arguments)

    build = submission.build
    monkeypatch.setattr(submission, "build", build_after_another_command)
    with nothing_starting(server):
        study = rldeck.json(*tune)
        named = server.get("/studies", name=name)["items"]
        server.post(f"/studies/{study['id']}/cancel")
    assert [(each["id"], each["n_trials"]) for each in named] == [(study["id"], 4)]


def test_a_file_may_hold_the_whole_study(rldeck):
    Path("study.yaml").write_text("spec: {algo: dqn, env_id: CartPole-v1}\nspace: {gamma: [0.9, 0.99]}")
    plan = rldeck.json("tune", "study.yaml", "-n", 900, "--n-trials", 2, "--dry-run")
    assert (plan["spec"]["algo"], plan["spec"]["n_timesteps"], list(plan["space"])) == ("dqn", 900, ["gamma"])
