"""What several of the browser tests do."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.chromium import FRONTEND

_AXE = FRONTEND / "node_modules" / "axe-core" / "axe.min.js"
_VIOLATIONS = "async (options) => (await axe.run(options)).violations"


def check_accessibility(page):
    """No serious or critical axe finding in either theme, and no sideways scrolling on a phone."""
    expect(page.get_by_role("status", name="Loading")).to_have_count(0)
    page.evaluate(_AXE.read_text())
    for theme, rules in (("dark", {"runOnly": "color-contrast"}), ("light", {})):
        page.emulate_media(color_scheme=theme)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        violations = page.evaluate(_VIOLATIONS, rules | {"resultTypes": ["violations"]})
        serious = [
            (theme, violation["id"], node["html"], node["failureSummary"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
        assert not serious, serious
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360, timeout=10_000)
    page.set_viewport_size(size)


def chart(page, title):
    found = page.get_by_role("region", name=title, exact=True)
    found.evaluate("chart => chart.scrollIntoView({block: 'nearest'})")
    return found


def drawn(chart):
    """The traces that Plotly has been given for a chart."""
    plot = chart.locator(".js-plotly-plot")
    return plot.evaluate("plot => plot.data") if plot.count() else []


def main_line(chart):
    """The aggregate's points, as a dict from x to y."""
    line = next((trace for trace in drawn(chart) if trace.get("showlegend")), {"x": [], "y": []})
    return dict(zip(line["x"], line["y"], strict=True))


def download(page, control):
    """The file that a click on `control` saves."""
    with page.expect_download() as started:
        control.click()
    return Path(started.value.path())


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def log_points(server, run, tag, steps, values):
    server.api.post(
        f"/runs/{run['id']}/metrics",
        json={"series": [{"tag": tag, "step": list(steps), "value": list(values)}]},
    ).raise_for_status()


def log_experiment(server, project, name, seeds, tag="rollout/ep_rew_mean", config=None):
    """Logs an experiment as a script does, at steps 0, 100, ... Returns its runs, still open."""
    runs = []
    for seed, values in enumerate(seeds):
        run = server.post(
            "/runs", {"experiment": name, "project": project, "seed": seed, "config": config or {}}
        )
        log_points(server, run, tag, range(0, 100 * len(values), 100), values)
        runs.append(run)
    return runs
