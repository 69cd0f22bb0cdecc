import base64
import io
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageColor

from rldeck.features.compare.documents.pens import pens_for
from tests.compare.lab import RETURN

NAMES = [r"<img src=x> | **b** [l](http://h) &amp;", r"_a $\x{1}$ 5% #^~ \input{f} 中"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def pair(lab):
    logs = [{RETURN: np.linspace(0, top, 50)} for top in (400, 450, 500, 480)]
    return [
        lab.trained(NAMES[0], [500, 490, 480, 470], logs=logs, threshold=475),
        lab.trained(NAMES[1], [-10, -20, -30, -40], logs=logs, n_timesteps=5000),
    ]


def test_markdown_renders_to_tables_whose_names_are_text(lab, pair):
    text = lab.post("/comparisons/table", pair).text
    page = Page(MarkdownIt("commonmark").enable("table").render(text))
    tags = [tag for tag, _ in page.elements]
    assert tags.count("table") == 2
    assert not {"img", "a", "em"} & set(tags)
    assert {*NAMES, "485 [464, 506]", "0.029"} <= set(page.texts)
    assert "Warning: The budgets differ" in text


def test_latex_escapes_names(lab, pair):
    text = lab.post("/comparisons/table", pair, params={"format": "latex"}).text
    name = r"\_a \$\textbackslash{}x\{1\}\$ 5\% \#\textasciicircum{}\textasciitilde{} "
    name += r"\textbackslash{}input\{f\} 中"
    assert rf"{name} & 4 & $-$25.0 {{[}}$-$45.5, $-$4.5]" in text
    body = "\n".join(line for line in text.splitlines() if not line.startswith("%"))
    commands = {name for name in re.findall(r"\\([a-z]+)", body) if not name.startswith("text")}
    rules = ("toprule", "midrule", "bottomrule")
    layout = ("centering", "small", "smallskip", "setlength", "tabcolsep")
    assert commands == {"begin", "end", "caption", "label", *layout, *rules}


def test_latex_sets_greek_letters_and_large_numbers(lab):
    ids = [lab.trained("λ=0.9", [5000, 5100, 5200]), lab.trained("[γ] Λ≥1", [1])]
    text = lab.post("/comparisons/table", ids, params={"format": "latex"}).text
    assert r"$\lambda$=0.9 & 3 & 5100 {[}4852, 5348]" in text
    assert r"{[}$\gamma$] $\Lambda$$\geq$1 & 1 & 1 & 1 \\" in text


@pytest.mark.parametrize("kind", ["curves", "scores"])
def test_figures_show_names_as_they_are(lab, pair, kind):
    texts = svg_texts(lab.post("/comparisons/figure", pair, params={"kind": kind, "format": "svg"}).content)
    assert set(NAMES) <= set(texts)
    assert any("95% confidence interval" in text for text in texts)


def test_figures_for_print(lab, pair):
    pdf = lab.post("/comparisons/figure", pair)
    assert pdf.headers["content-disposition"] == 'attachment; filename="comparison-curves.pdf"'
    assert pdf.content.startswith(b"%PDF")
    assert b"/Type3" not in pdf.content
    image = Image.open(io.BytesIO(lab.post("/comparisons/figure", pair, params={"format": "png"}).content))
    assert image.width == 2025
    first = ImageColor.getrgb(pens_for({pair[0]: ""})[pair[0]].color)
    assert first in {color for _, color in image.convert("RGB").getcolors(1 << 24)}
    lab.post("/comparisons/figure", pair, params={"kind": "profiles"}, expect=422)


def test_figures_have_the_colours_of_the_dashboard():
    # The dashboard's charts.test.ts expects the same.
    pens = pens_for(dict.fromkeys(["836e663e2bb92b28", "a", "h"], ""))
    assert [pen.color for pen in pens.values()] == ["#3d4150", "#0072b2", "#d55e00"]


def test_a_threshold_far_from_the_curves_is_left_out(lab, pair):
    far = [lab.trained(name, [1], logs=[{RETURN: [10, 20]}], threshold=475) for name in "ab"]
    for ids, drawn in ((pair, True), (far, False)):
        texts = svg_texts(lab.post("/comparisons/figure", ids, params={"format": "svg"}).content)
        assert ("solved" in texts) == drawn


def test_a_tall_figure_has_a_row_per_experiment_and_a_bounded_size(lab, monkeypatch):
    monkeypatch.setattr("rldeck.features.compare.documents.paper._TALLEST_PIXELS", 334)
    ids = [lab.trained(name, [1, 2]) for name in "abc"] + [lab.trained("d", [1], env_id="Acrobot-v1")]
    png = lab.post("/comparisons/figure", ids, params={"kind": "scores", "format": "png"}).content
    assert Image.open(io.BytesIO(png)).size == pytest.approx((675, 334), abs=1)  # 3.34 inches


def test_the_report_stands_alone(lab, pair):
    page = Page(lab.post("/comparisons/report", pair).text)
    assert not {"script", "link", "a"} & {tag for tag, _ in page.elements}
    sources = [attributes["src"] for _, attributes in page.elements if "src" in attributes]
    figures = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources]
    assert [NAMES[0] in svg_texts(figure) for figure in figures] == [True, True]
    expected = {lab.compare(*pair)["summary"], *NAMES, "n_timesteps", "0: 500, 1: 490, 2: 480, 3: 470"}
    assert expected <= set(page.texts)


def test_a_report_across_environments_has_aggregates_and_profiles(lab):
    cells = [(algo, env) for algo in ("ppo", "a2c") for env in ("CartPole-v1", "Acrobot-v1")]
    ids = [lab.trained(f"{algo} {env}", [1, 2, len(env)], algo=algo, env_id=env) for algo, env in cells]
    page = Page(lab.post("/comparisons/report", ids).text)
    assert {"Performance profiles", "Normalised scores over 2 environments"} <= set(page.texts)
    assert [tag for tag, _ in page.elements].count("img") == 3


def test_documents_of_experiments_with_no_scores_yet(lab):
    ids = [lab.trained(name, ["queued"]) for name in "ab"]
    assert "No verdict yet" in lab.post("/comparisons/report", ids).text
    assert "| a | 0 | – | – |" in lab.post("/comparisons/table", ids).text
    assert lab.post("/comparisons/figure", ids).content.startswith(b"%PDF")


def test_the_routes_load_no_slow_library():
    code = (
        "import sys, rldeck.features.compare.router; print({'matplotlib', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_steps_to_the_threshold_say_which_curve_they_are_of(lab):
    logs = [{RETURN: [20, 300]}] * 2
    ids = [lab.trained(name, [500, 500], logs=logs, threshold=475) for name in "ab"]
    comparison = lab.compare(*ids)
    steps = comparison["groups"][0]["steps_to_threshold"]
    assert (steps["curve"], steps["reached"]) == ("training return", 0)
    assert f"curves of {RETURN}. A curve of training includes exploration" in comparison["threshold_note"]
    assert "exploration" not in lab.compare(*ids, tag=RETURN)["threshold_note"]


@pytest.mark.parametrize(
    ("tag", "title"),
    [
        ("charts/episodic_return", "Last tenth of the training return"),
        ("points", "Scores of different kinds"),
    ],
)
def test_figures_say_how_each_side_of_a_mixture_was_scored(lab, tag, title):
    logs = [{RETURN: [1, 2]}]
    ids = [lab.trained(f"ppo {each}", [3], logs=logs, hyperparams={"gamma": each}) for each in (0.5, 0.9)]
    ids.append(lab.imported("outside", [{tag: [1, 2]}], return_tag=tag))
    for path, params in (("/ablations/figure", {}), ("/comparisons/figure", {"kind": "scores"})):
        texts = svg_texts(lab.post(path, ids, params={"format": "svg", **params}).content)
        assert title in texts
        is_spelt_out = f"the mean of the last tenth of its {tag} in “outside”" in " ".join(texts)
        assert is_spelt_out == (path == "/comparisons/figure" or title == "Scores of different kinds")


def test_a_grids_caption_names_algorithms_and_curves_say_which_are_single_episodes(lab):
    ids = [
        lab.trained(f"{algo} {gamma}", [3], algo=algo, logs=[{tag: [1, 2]}], hyperparams={"gamma": gamma})
        for algo, tag in (("ppo", RETURN), ("a2c", "charts/episodic_return"))
        for gamma in (0.5, 0.9)
    ]
    ids.append(lab.imported("outside", [{RETURN: [1, 2]}]))
    scoring = lab.post("/ablations", ids).json()["scoring"]
    assert "charts/episodic_return in a2c. The single episodes of a2c are" in scoring
    assert "in “ppo 0.5”, “ppo 0.9” and “outside”;" in scoring

    texts = svg_texts(
        lab.post("/comparisons/figure", ids, params={"format": "svg", "kind": "curves"}).content
    )
    assert "Training return" in texts
    assert "Lines of charts/episodic_return show single episodes" in " ".join(texts)
    assert lab.compare(*ids)["curves_note"].startswith("Lines of charts/episodic_return show single episodes")
    assert lab.compare(*ids[2:4])["curves_note"] == ""
