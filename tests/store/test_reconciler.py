from rldeck.features.operations.workers.reconciler import Chore, Reconciler
from rldeck.settings import Settings
from rldeck.store.database import Database
from rldeck.store.tables import Worker


def test_chores_go_on_after_a_fault_that_is_no_outage(tmp_path):
    file, done = tmp_path / "rldeck.db", []
    file.write_text("not a database, as while a backup is copied over it")
    database = Database(f"sqlite:///{file}")
    reconciler = Reconciler(Settings(data_dir=tmp_path), database, [Chore(lambda: done.append(1), 0)])
    reconciler.tick()
    assert done == []
    file.unlink()
    reconciler.tick()
    database.close()
    assert done == [1]


def test_a_worker_that_slept_for_weeks_has_a_lease_to_speak_before_it_is_forgotten(
    database, tmp_path, monkeypatch
):
    with database.write() as session:
        session.add(Worker(id="laptop", host="here", slots=1, version="", state="ready", alive_until=0))
    reconciler = Reconciler(Settings(data_dir=tmp_path, lease_seconds=30), database, [])
    times = iter(range(1000, 1050, 10))
    monkeypatch.setattr("rldeck.features.operations.workers.reconciler.clock", lambda _: next(times))

    def is_known_after_a_tick():
        reconciler.tick()
        with database.read() as session:
            return session.get(Worker, "laptop") is not None

    assert [is_known_after_a_tick() for _ in range(5)] == [True, True, True, True, False]
