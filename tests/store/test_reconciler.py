from rldeck.features.operations.workers.reconciler import Chore, Reconciler
from rldeck.settings import Settings
from rldeck.store.database import Database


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
