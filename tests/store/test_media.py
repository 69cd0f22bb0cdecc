import pytest

from rldeck.errors import NotFoundError
from rldeck.features.transfer.tracking import media as tracking
from rldeck.media import items as limits
from rldeck.media.items import RUN_IS_FULL, Item
from rldeck.schemas.requests.media import NewMedia
from rldeck.store import media
from rldeck.store.artifacts import Artifacts
from rldeck.store.tables import Run


@pytest.fixture
def artifacts(tmp_path):
    return Artifacts(str(tmp_path / "artifacts"))


def texts(steps, word):
    return [Item("note", "text", step, 0.0, f"{word}{step}".encode()) for step in steps]


def shown(session, artifacts, run):
    return b" ".join(media.contents(artifacts, session.execute(media.shown(run.id, "note", "text")).all()))


def test_items_are_added_once_replaced_moved_and_dropped(database, make_runs, artifacts):
    ids = [run.id for run in make_runs(2)]
    packs = [
        media.pack(artifacts, ids[0], word, 0, texts(steps, word))
        for word, steps in [("a", [1, 2]), ("b", [2, 3])]
    ]
    with database.write() as session:
        one, two = (session.get_one(Run, each) for each in ids)
        for pack in packs * 2:
            media.add(session, one, pack)
        assert (one.media_count, one.media_bytes, media.counts(session, one.id, ["a"])) == (4, 8, {"a": 2})
        assert media.mark_replaced(session, one, [[(["a"], None), (["b"], None)]]) == 1
        assert shown(session, artifacts, one) == b"a1 b2 b3"

        media.move(session, artifacts, one, two, ["b"])
        media.mark_replaced(session, one, [])
        media.clear_moved(session, artifacts, one.id, two.id)
        media.drop_items(session, one, "a", [0])
        assert [shown(session, artifacts, run) for run in (one, two)] == [b"a2", b"b2 b3"]
        assert artifacts.sizes().keys() == media.keys(session, one.id) | media.keys(session, two.id)
        assert media.drop(session, one) == [packs[0].key]
        assert [(run.media_count, run.media_bytes) for run in (one, two)] == [(0, 0), (2, 4)]


def test_a_full_run_keeps_its_first_items_and_says_so(database, make_runs, artifacts, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RUN_BYTES", 5)
    (run,) = make_runs()
    batch = NewMedia(
        items=[{"tag": "note", "kind": "text", "step": n, "content": f"a{n}"} for n in (1, 2, 3)]
    )
    stored = [
        tracking.store(database.write, artifacts, batch, lambda each: each.get_one(Run, run.id)) for _ in "12"
    ]
    with database.read() as session:
        assert (stored, shown(session, artifacts, run)) == ([(2, True), (0, False)], b"a1 a2")
        assert session.get_one(Run, run.id).notes == [RUN_IS_FULL]


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_parts_of_a_pack_are_read_and_one_that_is_missing_or_cut_is_named(
    artifacts, store, request, monkeypatch
):
    if store == "s3":
        for name, value in (settings := request.getfixturevalue("s3").new_bucket()).items():
            monkeypatch.setenv(name, value)
        artifacts = Artifacts(settings["RLDECK_ARTIFACTS_URL"])
    artifacts.write("runs/first", [b"a", b"bc"])
    artifacts.copy("runs/first", "runs/a")
    artifacts.delete("runs/first")
    assert artifacts.read_parts([("runs/a", 1, 2), ("runs/a", 3, 0), ("runs/a", 0, 1)]) == [b"bc", b"", b"a"]
    for key, cause in [("runs/b", "missing"), ("runs/a", "cut short")]:
        with pytest.raises(NotFoundError, match=cause):
            artifacts.read_parts([(key, 2, 2)])
