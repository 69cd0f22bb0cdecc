import pytest

from rldeck.errors import NotFoundError
from rldeck.store import checkpoints
from rldeck.store.artifacts import StoredFile
from tests.support.statements import statements


def keep(session, run, kind, step):
    checkpoints.add(session, run.id, kind, step, StoredFile(f"{kind}-{step}", 1, "00"), None)


def test_the_default_is_final_else_best_else_the_latest(database, make_runs):
    (run,) = make_runs()
    with database.write() as session:
        with pytest.raises(NotFoundError, match="no checkpoint"):
            checkpoints.find(session, run.id)
        for kind, step, default in [
            ("periodic", 10, "periodic-10"),
            ("periodic", 20, "periodic-20"),
            ("best", 20, "best-20"),
            ("periodic", 30, "best-20"),
            ("final", 30, "final-30"),
        ]:
            keep(session, run, kind, step)
            assert checkpoints.find(session, run.id).key == default
        assert checkpoints.find(session, run.id, "10").key == "periodic-10"
        assert checkpoints.find(session, run.id, 30).key == "final-30"
        with pytest.raises(NotFoundError, match="It has: best, final, 10, 20, 30"):
            checkpoints.find(session, run.id, 15)


def test_going_back_makes_an_earlier_best_the_best_again(database, make_runs):
    (run,) = make_runs()
    with database.write() as session:
        for step in (10, 20, 30):
            keep(session, run, "best", step)
        assert [row.step for row in checkpoints.of_run(session, run.id)] == [30]
        checkpoints.drop_after(session, run.id, 25)
        assert checkpoints.find(session, run.id, "best").step == 20
        assert checkpoints.drop_replaced(session, run.id) == ["best-10"]


def test_many_are_added_in_two_statements_and_the_last_of_a_kind_and_step_counts(database, make_runs):
    (run,) = make_runs()
    named = [*(("periodic", step) for step in range(1, 21)), ("final", 20), ("final", 20)]
    models = [
        checkpoints.KeptModel(kind, step, StoredFile(str(index), 1, "00"), 1.0)
        for index, (kind, step) in enumerate(named)
    ]
    with database.write() as session:
        session.connection()
        with statements(database) as sent:
            checkpoints.add_all(session, run.id, models)
            session.flush()
        assert len(sent) == 2
        assert checkpoints.find(session, run.id, "final").key == "21"
        checkpoints.add_all(session, run.id, models[-3:-1])  # as after a commit whose answer was lost
        assert len(checkpoints.of_run(session, run.id)) == 21
        assert checkpoints.find(session, run.id, "final").key == "20"
