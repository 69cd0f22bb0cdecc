from rldeck.store import events
from rldeck.store.database import Database
from rldeck.store.tables import Event
from tests.support.streams import stream


def test_a_stream_that_keeps_being_cut_gives_every_point_once_and_then_the_end(server):
    with stream(server.api) as opened:
        position, _, _ = next(opened)
    slow = {"env_id": "FaultyCartPole-v0", "env_kwargs": {"delay": 0.0003}}
    run_id = server.submit(**slow)["runs"][0]["id"]

    values, statuses = [], []
    while "finished" not in statuses:
        with stream(server.api, position) as opened:
            assert next(opened)[:2] == (position, "ready")
            for _ in range(3):
                position, kind, data = next(opened)
                if kind == "run" and data["id"] == run_id:
                    statuses.append(data["status"])
                    if data["status"] == "finished":
                        break
                if kind == "points" and data["run_id"] == run_id:
                    for each in (each for each in data["series"] if each["tag"] == "rollout/ep_rew_mean"):
                        assert each["start"] == len(values)
                        values += each["value"]
    assert list(dict.fromkeys(statuses)) == ["queued", "running", "finished"]
    assert values == server.get(f"/runs/{run_id}/series", tag="rollout/ep_rew_mean")["value"]


def test_non_finite_points_travel_as_strings_and_large_batches_as_counts(server):
    run_id = server.post("/runs", {"experiment": "stream"})["id"]
    odd = {"tag": "odd", "step": [2**63 - 1, 2, 3], "value": ["NaN", "Infinity", "-Infinity"]}
    many = {"tag": "many", "step": list(range(20_000)), "value": [0] * 20_000}
    with stream(server.api) as opened:
        next(opened)
        for batch in (odd, many):
            server.post(f"/runs/{run_id}/metrics", {"series": [batch]})
        own = (data["series"][0] for _, kind, data in opened if kind == "points" and data["run_id"] == run_id)
        assert odd.items() <= next(own).items()
        assert {"count": 20_000, "step": []}.items() <= next(own).items()
    assert odd.items() <= server.get(f"/runs/{run_id}/series", tag="odd").items()
    assert server.get(f"/runs/{run_id}/series", tag="many", max_points=100)["count"] == 20_000


def test_a_stream_with_nothing_to_send_ends_when_its_token_is_revoked(server):
    token = server.post("/tokens", {"name": "idle watcher"})
    with server.client(token["token"]) as named, named.stream("GET", "/events") as response:
        lines = response.iter_lines()
        next(lines)
        server.api.delete(f"/tokens/{token['id']}").raise_for_status()
        assert not any(line.startswith(": ping") for line in lines)


def test_a_position_that_is_no_longer_kept_gets_a_reset(server):
    server.post("/runs", {"experiment": "stream"})
    database = Database(f"sqlite:///{server.data_dir}/rldeck.db")
    with database.write() as session:
        newest = events.newest_id(session)
        session.add(Event(id=newest + events.KEPT_EVENTS + 1, kind="experiment", data={"id": "x"}))
        events.prune(session)
    database.close()
    with stream(server.api, 0) as opened:
        assert [next(opened)[1] for _ in range(2)] == ["ready", "reset"]
    with stream(server.api, 10**15) as opened:
        assert next(opened)[1] == "reset"
