"""SB3's callbacks save before a step's update, so their last model can share its step with the final one."""

from tests.checkpoints.test_uploads import cartpole_model, upload


def test_a_folder_of_checkpoints_is_one_run_that_grows(server, tmp_path):
    def folder(*steps, seed=1):
        return {f"run/rl_model_{n}_steps.zip": cartpole_model(tmp_path / "m.zip", seed, n) for n in steps}

    def kept(run):
        return [
            (each["kind"], each["step"]) for each in server.get(f"/runs/{run['id']}/checkpoints")["items"]
        ]

    files = folder(8, 16) | {"run/monitor.csv": "r,l,t\n1,1,1\n"}
    files["run/best_model.zip"] = cartpole_model(tmp_path / "m.zip", 1, 12)
    [run] = upload(server, files, "checkpoints")["runs"]
    assert kept(run) == [("periodic", 8), ("best", 12), ("final", 16)]
    assert server.api.get(f"/runs/{run['id']}/model", params={"checkpoint": "best"}).status_code == 200
    files |= folder(24, 128) | {"run/rl_model_256_steps.zip": files["run/rl_model_8_steps.zip"][:-200]}
    report = upload(server, files | folder(32, seed=2), "checkpoints")
    assert [each["id"] for each in report["runs"]] == [run["id"]]
    assert kept(run)[2:] == [("periodic", 16), ("periodic", 24), ("final", 128)]
    cut, stale = report["warnings"]
    assert (cut.startswith("run/rl_model_256_steps.zip: skipped"), "its seed differs" in stale) == (
        True,
        True,
    )
    assert upload(server, files, "checkpoints")["runs"][0]["change"] == "unchanged"


def test_two_uploaded_models_of_one_step_stay_apart(server, tmp_path):
    logs = {"run/monitor.csv": "r,l,t\n1,1,1\n"}
    side, final, later = (cartpole_model(tmp_path / "m.zip", *each) for each in ((1, 64), (2, 64), (3, 128)))
    upload(server, logs | {"run/rl_model_64_steps.zip": side}, "one-step")
    [run] = upload(server, logs | {"run/model.zip": final}, "one-step")["runs"]
    newest = upload(server, logs | {"run/model.zip": later}, "one-step")["runs"][-1]

    kept = server.get(f"/runs/{run['id']}/checkpoints")["items"]
    assert [(each["kind"], each["step"]) for each in kept] == [("periodic", 64), ("final", 64)]
    assert server.get(f"/runs/{newest['id']}/checkpoints")["items"][-1]["step"] == 128
    for name, checkpoint in zip((64, "final"), kept, strict=True):
        file = server.api.get(f"/runs/{run['id']}/model", params={"checkpoint": name})
        assert checkpoint["sha256"] in file.headers["ETag"]
        heir = server.train(algo="a2c", n_timesteps=5, trained_agent={"run": run["id"], "checkpoint": name})
        assert heir["trained_from"]["kind"] == checkpoint["kind"]
        assert heir["spec"]["trained_agent"]["checkpoint"] == name
