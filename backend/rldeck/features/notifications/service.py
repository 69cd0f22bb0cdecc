"""Turns notices into messages. Any number of processes may do so at once, and one of them gets each."""

import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from rldeck.features.notifications.reports import Report, report_on
from rldeck.features.notifications.sender import Message, Sender
from rldeck.features.notifications.subjects import Subject, subject_of
from rldeck.store import notices
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Experiment, Notice, utc_now

logger = logging.getLogger(__name__)

# By the date, as a notice grows old: the monotonic clock stands still while a machine sleeps.
_LISTEN_EVERY = timedelta(hours=1)
# A script that logs its seeds one after another ends its experiment with each of them.
_QUIET_AFTER_A_LOGGED_RUN = timedelta(minutes=1)
_ENDINGS = {"finished": "has finished", "failed": "has failed", "cancelled": "was cancelled"}
# In a chat these would call everyone, or hide an address behind a word.
_HARMLESS = str.maketrans({"<": "‹", ">": "›", "@": "@\N{ZERO WIDTH SPACE}"})


class Notifier:
    def __init__(self, database: Database, sender: Sender, address: str) -> None:
        """Links begin with `address`."""
        self._database, self._sender, self._address = database, sender, address.rstrip("/")
        self._listen_at = utc_now()
        self._turn = threading.Lock()

    def __call__(self) -> None:
        """With nothing to tell, it only reads. It never waits for a receiver."""
        with self._turn:
            if utc_now() >= self._listen_at:
                with self._database.write() as session:
                    notices.listen(session)
                self._listen_at = utc_now() + _LISTEN_EVERY
            if self._sender.has_room() and (messages := self._take_messages()):
                self._sender.send(messages)

    def _take_messages(self) -> list[Message]:
        # Notices and reports are of one moment, or an end might be told now and again with its own notice.
        with self._database.read() as session:
            by_subject = defaultdict(list)
            for notice in notices.pending(session):
                if _is_due(session, notice):
                    by_subject[subject_of(session, notice)].append(notice)
            reports = {subject: _report_if_any(session, subject) for subject in by_subject}
        if not reports:
            return []
        with self._database.write() as session:
            taken = [self._take(session, each, by_subject[each], report) for each, report in reports.items()]
        return [message for message in taken if message]

    def _take(
        self, session: Session, subject: Subject, own: Sequence[Notice], report: Report | None
    ) -> Message | None:
        if not notices.claim(session, [notice.id for notice in own]):
            return None
        if report and report.status in ACTIVE:
            has_failed = report.failure and any(notice.happening == "failure" for notice in own)
            if has_failed and not notices.set_failure_told(session, *subject, told=True):
                return self._message(f"{report.name} has had a failure", [report.failure], report)
            return None
        # A grid ends with its last experiment. A study and a test end when they say so.
        if report and not any(
            notice.happening == "end" and subject.kind in (notice.kind, "grid") for notice in own
        ):
            return None
        was_told = notices.set_failure_told(session, *subject, told=False)
        if report is None or (was_told and not report.results):
            return None
        return self._message(
            f"{report.name} {_ENDINGS[report.status]}", [*report.results, report.failure], report
        )

    def _message(self, title: str, lines: Sequence[str | None], report: Report) -> Message:
        body = [*(_harmless(line) for line in lines if line), self._address + report.page]
        tone = "failure" if report.status == "failed" else "warning"
        return Message(_harmless(title), "\n".join(body), "success" if report.status == "finished" else tone)


def _report_if_any(session: Session, subject: Subject) -> Report | None:
    try:
        return report_on(session, subject)
    except DBAPIError:
        raise
    except Exception:  # or its notice would stay, and hold up all others
        logger.exception("No message could be written about the %s %s.", *subject)
        return None


def _is_due(session: Session, notice: Notice) -> bool:
    is_an_end = (notice.kind, notice.happening) == ("experiment", "end")
    experiment = session.get(Experiment, notice.subject_id) if is_an_end else None
    if experiment is None or experiment.source != "logged" or experiment.status == "failed":
        return True
    last = max((run.finished_at for run in experiment.runs if run.finished_at), default=notice.created_at)
    return utc_now() - last >= _QUIET_AFTER_A_LOGGED_RUN


def _harmless(text: str) -> str:
    return text.translate(_HARMLESS).replace("](", "] (")
