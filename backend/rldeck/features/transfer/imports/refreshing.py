"""Keeping experiments in step with an import, which writes their runs one by one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from rldeck.store import runs
from rldeck.store.database import Write


@contextmanager
def refreshing_seldom(write: Write, at_least: Iterable[str] = ()) -> Iterator[Write]:
    """A refresh reads all of an experiment's runs, so it follows the 1st, 2nd, 4th… change, and the last.

    The experiments of `at_least` are refreshed at the end even if the block leaves them unchanged.
    """
    changes: Counter[str] = Counter()
    stale = set(at_least)

    @contextmanager
    def write_and_count() -> Iterator[Session]:
        with write() as session:
            with runs.refreshes_held(session) as changed:
                yield session
            stale.update(changed)
            changes.update(changed)
            due = {key for key in changed if changes[key].bit_count() == 1}
            runs.refresh_experiments(session, due)
        stale.difference_update(due)

    try:
        yield write_and_count
    finally:
        for experiment_id in sorted(stale):
            with write() as session:
                runs.refresh_experiment(session, experiment_id)
