import io

import pandas as pd

from tests.logs.files import EVENTS, LATER_EVENTS, record, scalar


def events(steps, first_time):
    """A point a second."""
    logged = [scalar("r", step, step) for step in steps]
    for second, event in enumerate(logged):
        event.wall_time = first_time + second
    return b"".join(map(record, logged))


def test_time_leaves_out_the_wait_before_a_training_was_resumed(project, server):
    files = {EVENTS: events(range(1, 9), 1_700_000_001), LATER_EVENTS: events(range(7, 12), 1_700_001_001)}
    (run,) = project.upload({f"run/{name}": data for name, data in files.items()})["runs"]
    curve = server.get(f"/experiments/{run['experiment_id']}/curve", tag="r", x="time")
    table = pd.read_csv(io.BytesIO(server.api.get(f"/runs/{run['id']}/export").content))
    assert curve["step"] == table.dw_time_elapsed.tolist() == list(range(11))
    assert server.get(f"/runs/{run['id']}/series", tag="r")["wall_time"][-1] == 1_700_001_005
    assert server.get(f"/runs/{run['id']}")["training_seconds"] == 10


def test_time_leaves_out_the_wait_before_a_later_monitor_file(project, server):
    episodes = "r,l,t\n" + "".join(f"1,10,{second}\n" for second in range(1, 5))
    starts = {"first": 1_700_000_000, "resumed": 1_700_090_000}
    files = {f"run/{name}.monitor.csv": f'#{{"t_start": {at}}}\n{episodes}' for name, at in starts.items()}
    (run,) = project.upload(files)["runs"]
    curve = server.get(f"/experiments/{run['experiment_id']}/curve", tag="episode/return", x="time")
    assert curve["step"] == list(range(8))
