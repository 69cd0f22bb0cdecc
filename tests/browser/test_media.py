from playwright.sync_api import expect

from rldeck import Client, Writer
from tests.browser.helpers import button, chart, check_accessibility, drawn
from tests.media.samples import WRITERS, frame
from tests.support.waiting import wait_until

RED_OF = """image => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(image, 0, 0);
    return pen.getImageData(0, 0, 1, 1).data[0];
}"""


def wait_for_shade(card, shade):
    wait_until(lambda: abs(card.get_by_role("img").evaluate(RED_OF) - shade) <= 1, f"the shade {shade}")


def test_what_each_writer_logs_is_on_the_page(page, server, project, tmp_path):
    for name, write in WRITERS.items():
        write(tmp_path / name)
    with Client(server.url, server.token) as client:
        runs = client.import_logs(tmp_path, project=project).runs
    assert len(runs) == len(WRITERS)
    for run in runs:
        page.goto(f"/experiments/{run.experiment_id}")
        page.get_by_role("link", name="Media", exact=True).click()
        wait_for_shade(image := chart(page, "frame"), 30)
        image.get_by_role("slider").press("Home")
        expect(image).to_contain_text("Step 10")
        wait_for_shade(image, 10)
        video = chart(page, "rollout").get_by_role("img", name="rollout at step 30")
        expect(video).to_have_js_property("naturalWidth", 8)

        weights = chart(page, "weights")
        expect(weights).to_contain_text("1,001 values from 0 to 30")
        median = wait_until(lambda card=weights: drawn(card.get_by_label("Distribution over time")), "bands")[
            -1
        ]
        assert (median["x"], [round(each) for each in median["y"]]) == ([10, 20, 30], [5, 10, 15])
        button(weights, "Earlier").click()
        expect(weights).to_contain_text("1,001 values from 0 to 20")

        expect(chart(page, "note").locator("strong")).to_have_text("step")
        expect(chart(page, "note")).to_contain_text("step 30 é")
    check_accessibility(page)


def test_a_scripts_media_arrive_live_and_its_text_stays_text(page, server, project):
    text = (
        "<script>throw 1</script><img src=x onerror='throw 2'> ![a](/favicon.svg) [b](javascript:throw) *c*"
    )
    with Writer("live", project=project, url=server.url, token=server.token) as writer:
        assert writer.flush(60)
        page.goto(f"/runs/{writer.run_id}")
        expect(page.get_by_role("link", name="Curves")).to_be_visible()
        writer.add_text("<b>tag</b>", text)
        writer.add_image("frame", frame(1), 1)
        page.get_by_role("link", name="Media", exact=True).click()
        wait_for_shade(chart(page, "frame"), 1)
        writer.add_image("frame", frame(50), 2)
        wait_for_shade(chart(page, "frame"), 50)
    note = chart(page, "<b>tag</b>")
    expect(note).to_contain_text(text.replace("*", ""))
    expect(note.locator("img, a, script, b")).to_have_count(0)
    button(note, "Show as plain text").click()
    expect(note).to_contain_text(text)
