from datetime import timedelta

import pytest
from sqlalchemy import update

from rldeck.features.transfer.imports import cleanup, following
from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.paths import LocalFile, Piece
from rldeck.schemas.requests.transfer import ImportOptions
from rldeck.store import jobs
from rldeck.store.artifacts import Artifacts
from rldeck.store.tables import Job, utc_now
from tests.logs.files import write


def test_copies_are_checked_and_go_an_hour_after_their_last_upload(database, tmp_path):
    artifacts = Artifacts(str(tmp_path / "artifacts"))

    def receive(piece):
        options = ImportOptions(follower="f", pieces=[piece])
        files = [LocalFile("a.csv", write(tmp_path, {"0": "1\n"}) / "0")]
        return list(following.whole_files(files, options, artifacts, tmp_path, Limits()))

    receive(Piece(0, 2, ""))
    with pytest.raises(UploadError, match="another beginning"):
        receive(Piece(2, 4, "the digest of other bytes"))
    with database.write() as session:
        jobs.enqueue(session, "import", {"options": {"follower": "f", "live": True}})
    for hours, left in ((0, 1), (2, 0)):
        with database.write() as session:
            session.execute(
                update(Job).values(status="finished", finished_at=utc_now() - timedelta(hours=hours))
            )
        cleanup.sweep(database, artifacts)
        assert len(artifacts.sizes("uploads")) == left
