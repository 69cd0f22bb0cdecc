"""Media from a user's own script."""

import base64
import re
import secrets

import numpy as np

from rldeck import Writer
from rldeck.client.connection import Connection, NoServerError
from tests.media.samples import SVG, assert_every_kind, frames_of, items, log_every_kind, png
from tests.support.waiting import wait_until


def open_writer(project, **options):
    return Writer("own", project=project.name, url=project.server.url, token=project.server.token, **options)


def test_a_writer_logs_every_kind(project, server):
    with open_writer(project) as writer:
        writer.add_scalar("r", 1, 1)
        log_every_kind(writer)
        writer.add_scalar("r", 2, 2)
    assert_every_kind(server, writer.run_id)
    run = server.get(f"/runs/{writer.run_id}")
    assert (run["status"], run["media_count"], project.steps(run)) == ("finished", 12, [1, 2])


def test_undelivered_media_rejoin_their_run_once(project, server, monkeypatch, tmp_path):
    request = Connection.request
    noise = np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8)  # its rows fill several blocks
    text = '=1+1, "quoted"\r\n' * 5000

    def lose_the_answer(*arguments, **options):
        request(*arguments, **options)
        raise NoServerError("The server does not answer.")

    monkeypatch.chdir(tmp_path)
    with open_writer(project, close_timeout=0) as writer:
        assert writer.flush(60)
        monkeypatch.setattr(Connection, "request", lose_the_answer)
        writer.add_text("long", text)
        wait_until(lambda: server.get(f"/runs/{writer.run_id}/media")["items"], "the first batch")
        writer.add_image("noise", noise, dataformats="HWC")
    (file,) = tmp_path.glob("rldeck-undelivered-*.csv")

    whole = file.read_bytes()
    lacking_a_row = re.sub(rb",{7}9,.*\n", b"", whole)
    resaved = re.sub(rb"(?m)^(,{7}\d+),", rb"\1.0,", whole)  # as pandas writes a column with blanks

    reports = [project.upload({file.name: each}) for each in (lacking_a_row, resaved, whole)]

    assert [each["runs"][0]["media_added"] for each in reports] == [0, 1, 0]
    assert ["damaged" in str(each["warnings"]) for each in reports] == [True, False, False]
    assert [answer.text for _, answer in items(server, writer.run_id, "long", "text")] == [text]
    ((_, image),) = items(server, writer.run_id, "noise", "image")
    assert np.array_equal(frames_of(image.content), [noise])


def test_a_batch_is_stored_whole_and_once(project, server):
    run = server.post("/runs", {"experiment": "own", "project": project.name})

    def post(kind, content, **fields):
        good = {"tag": "a", "kind": "text", "step": 0, "content": ""}
        sent = base64.b64encode(content).decode() if isinstance(content, bytes) else content
        body = {"items": [good, good | {"kind": kind, "content": sent}], **fields}
        return server.api.post(f"/runs/{run['id']}/media", json=body)

    for kind, content, cause in [
        ("image", SVG, "not a PNG"),
        ("image", "é", "not base64"),
        ("video", png(1), "a video is a GIF"),
        ("histogram", {"edges": [2, 1], "counts": [1]}, "must not fall"),
        ("histogram", {"edges": [1], "counts": [1]}, "one more edge"),
    ]:
        refused = post(kind, content)
        assert (refused.status_code, cause in refused.text) == (422, True), refused.text
    key = secrets.token_hex(16)
    assert [post("image", png(1), key=key).json()["items"] for _ in range(2)] == [2, 2]
    assert [each["count"] for each in server.get(f"/runs/{run['id']}/media")["items"]] == [1, 1]
    assert [answer.text for _, answer in items(server, run["id"], "a", "text")] == [""]
    server.post(f"/runs/{run['id']}/finish")
    assert post("text", "late").status_code == 409
