"""What the fork server does so that a job need not."""

import signal
import tempfile
import threading

import pytest
from sqlalchemy import Engine, event
from sqlalchemy.engine.interfaces import CacheStats

from rldeck_engine import Trainer
from rldeck_worker.rehearsal import rehearse
from rldeck_worker.training import supervisor


def test_after_it_the_same_jobs_on_another_database_compile_no_statement(monkeypatch):
    monkeypatch.setattr(supervisor, "_FLUSH_SECONDS", 3600)  # or the clock would decide which are sent
    rehearse()
    uses = []

    def note(statement, context, **_):
        uses.append((context.cache_hit, statement))

    event.listen(Engine, "before_cursor_execute", note, named=True)
    try:
        rehearse()
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert [statement for use, statement in uses if use is CacheStats.CACHE_MISS] == []
    assert any("INTO checkpoints" in statement for use, statement in uses if use is CacheStats.CACHE_HIT)


def test_it_touches_no_store_and_leaves_nothing_for_a_fork_to_inherit(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("RLDECK_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("RLDECK_DATABASE_URL", f"sqlite:///{tmp_path}/real.db")
    monkeypatch.setenv("RLDECK_ARTIFACTS_URL", str(tmp_path / "artifacts"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = signal.getsignal(signal.SIGTERM), set(threading.enumerate())
    rehearse()
    assert (signal.getsignal(signal.SIGTERM), set(threading.enumerate())) == before
    assert list(tmp_path.iterdir()) == []
    assert capfd.readouterr().out == ""


def test_a_job_that_fails_in_it_is_not_passed_over(monkeypatch):
    monkeypatch.setattr(Trainer, "learn", lambda *_, **__: 1 / 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        rehearse()
