"""Experiments that are pinned to different code: its view, and what comparisons make of it."""

import hashlib
import subprocess

import pytest
from sqlalchemy import select

from rldeck.features.compare.sequential.looks import advance
from rldeck.spec import Catalogue
from rldeck.spec.code import Code, PinnedPlugin
from rldeck.store import checkpoints, jobs, snapshots
from rldeck.store.artifacts import StoredFile
from rldeck.store.tables import Experiment, Job, Run
from tests.compare.lab import RETURN, evaluation
from tests.support.skipping import require_program

HIGH, LOW = [90, 91, 92, 93, 94], [10, 11, 12, 13, 14]
ENV, ALGO, WRAPPER = "env:CartPole-v1", "algo:ppo", "wrapper:time_feature"
WRAPPED = {"hyperparams": {"env_wrapper": ["time_feature"]}}


def plugin(price=1, name="env.py", registers=(ENV,), more=(), **fields):
    """With its files. The price is in a module beside it."""
    files = {name: "import prices\n", "prices.py": f"TAX = 0\nPRICE = {price}\n", **dict(more)}
    digest = hashlib.sha256(repr(files).encode()).hexdigest()
    place = {"name": name, "entry": name, "folder": "/lab"}
    return PinnedPlugin(**place, digest=digest, registers=registers, **fields), files


def result(score):
    """Its metric ranks the other way round."""
    return evaluation(score) | {"metrics": {"fill": -score}, "metric_gaps": {}}


def finish(session, run, score):
    run.score = result(score)
    checkpoints.add(session, run.id, "final", 100, StoredFile(key=run.id, size=1, sha256=""), None)


def pinned(lab, name, scores, *plugins, late=False, **submission):
    key = lab.trained(name, scores, **submission)
    with lab.database.write() as session:
        for each, files in plugins:
            snapshots.store(session, each.digest, files, Catalogue())
        experiment = session.get_one(Experiment, key)
        experiment.code = Code.of([each for each, _ in plugins]).model_dump(mode="json") | {
            "pinned_late": late
        }
        for run, score in zip(experiment.runs, scores, strict=True):
            finish(session, run, score)
    return key


def outcome(lab, *experiments, **fields):
    [pair] = lab.compare(*experiments, **fields)["pairs"]
    return pair["verdict"], pair["reason"]


def work(lab, kind, scores, most=None):
    """Does the waiting jobs of these experiments, whose runs get these scores by their seeds."""
    with lab.database.write() as session:
        waiting = select(Job).filter_by(kind=kind, status="queued").where(Job.experiment_id.in_(scores))
        for job in session.scalars(waiting.limit(most)).all():
            run = session.get_one(Run, job.run_id)
            score = scores[job.experiment_id][run.seed]
            if kind == "train":
                finish(session, run, score)
            if isinstance(score, str):
                jobs.fail(session, job, score)
            else:
                jobs.finish(session, job, result(score))


def evaluate(lab, experiments, under, expect=202):
    return lab.post("/comparisons/evaluations", experiments, under=under, expect=expect).json()


def test_returns_of_different_code_get_no_verdict_until_all_are_evaluated_under_one(lab):
    a = pinned(lab, "a", HIGH, plugin(9), logs=[{RETURN: [1]}] * 5, threshold=1)
    b = pinned(lab, "b", LOW, plugin(1))
    before = lab.compare(a, b)
    assert (before["pairs"][0]["reason"], before["may_evaluate_under"]) == ("different_code", [b, a])
    [warning] = before["warnings"]
    assert "The code of CartPole-v1 differs (prices.py)" in warning["message"]
    assert [each["key"] for each in before["differences"]] == ["code.env.py"]
    assert "differs (prices.py)" in lab.post("/comparisons/report", [a, b]).text

    assert lab.compare(a, b, under=b)["under"]["missing"] == 10
    ordered = evaluate(lab, [a, b], b)["items"]
    assert {(each["code"]["digest"], each["under"]) for each in ordered} == {(plugin(1)[0].digest, b)}
    work(lab, "evaluate", {a: [1, 2, 3, 4, 5], b: LOW}, most=9)
    assert outcome(lab, a, b, under=b) == ("undecided", "not_evaluated")
    work(lab, "evaluate", {a: [1, 2, 3, 4, 5], b: LOW})
    after = lab.compare(a, b, under=b)
    assert (after["pairs"][0]["verdict"], after["pairs"][0]["difference"]) == ("b", -9)
    assert (after["groups"][0]["tag"], after["groups"][0]["steps_to_threshold"]) == (None, None)
    assert outcome(lab, a, b, under=b, metric="fill") == ("a", "decided")
    assert "under the environment of “b”" in lab.post("/comparisons/table", [a, b], under=b).text
    for document in ("figure", "report"):
        lab.post(f"/comparisons/{document}", [a, b], under=b)

    assert {each["id"] for each in evaluate(lab, [b, a], b)["items"]} == {each["id"] for each in ordered}
    assert outcome(lab, a, b, under=a) == ("undecided", "not_evaluated")
    assert [run["score"]["mean"] for run in lab.api.get(f"/experiments/{a}").json()["runs"]] == HIGH


def test_a_metric_gives_a_verdict_across_code_and_still_names_the_difference(lab):
    a, b = pinned(lab, "a", HIGH, plugin(9)), pinned(lab, "b", LOW, plugin(1))
    for asked, verdict in (({"metric": "fill"}, "b"), ({"ignore_code": True}, "a")):
        comparison = lab.compare(a, b, **asked)
        [warning] = comparison["warnings"]
        assert (comparison["pairs"][0]["verdict"], warning["kind"]) == (verdict, "different_code")
        assert "prices.py" in warning["message"]
    mild = pinned(lab, "mild", HIGH, plugin(data={"demand.csv": "1"}))
    other = {"env_kwargs": {"sutton_barto_reward": True}}
    harsh = pinned(lab, "harsh", LOW, plugin(data={"demand.csv": "2"}), **other)
    assert "differ (demand.csv)" in lab.compare(mild, harsh, metric="fill")["warnings"][0]["message"]
    assert outcome(lab, a, b, as_they_are=True) == ("undecided", "different_code")
    assert "no common ranking" in lab.compare(a, b, pinned(lab, "c", LOW, plugin(1)))["summary"]


@pytest.mark.parametrize("registers", [ALGO, WRAPPER])
def test_other_code_for_the_agent_is_an_ordinary_difference_and_stays_its_own(lab, registers):
    agents = [plugin(0, "agent.py", (registers,), {"loss.py": loss}) for loss in ("l1", "l2")]
    a = pinned(lab, "a", HIGH, plugin(), agents[0], **WRAPPED)
    b = pinned(lab, "b", LOW, plugin(), agents[1], **WRAPPED)
    comparison = lab.compare(a, b)
    assert (comparison["pairs"][0]["verdict"], comparison["warnings"]) == ("a", [])
    assert [each["key"] for each in comparison["differences"]] == ["code.agent.py"]

    c = pinned(lab, "c", LOW, plugin(2), agents[1], **WRAPPED)
    digests = {each["code"]["digest"] for each in evaluate(lab, [a, c], c)["items"]}
    assert digests == {Code.of([plugin(2)[0], agent]).digest for agent, _ in agents}


def test_it_is_said_where_the_environments_plugin_brings_other_code_for_the_model(lab):
    a, b = (pinned(lab, name, LOW, plugin(name, registers=(ENV, ALGO))) for name in "ab")
    said = [each["message"] for each in lab.compare(a, b, under=b)["warnings"]]
    [caution] = (each for each in said if "models play" in each)
    assert "of “a” are in env.py too" in caution


def test_data_count_unless_they_are_only_trained_on(lab):
    def design(scores, train, test):
        key = pinned(lab, "x", scores, plugin(data={"in/train.csv": train, "in/test.csv": test}))
        arguments = {"env_kwargs": {"csv": "in/train.csv"}, "eval_env_kwargs": {"csv": "/lab/in/test.csv"}}
        with lab.database.write() as session:
            experiment = session.get_one(Experiment, key)
            experiment.spec = experiment.spec | arguments
        return key

    named = (pinned(lab, "x", LOW, plugin(named_files={"winter.csv": digest})) for digest in "12")
    assert outcome(lab, *named) == ("undecided", "different_code")
    first, retrained, retested = design(HIGH, "1", "1"), design(LOW, "2", "1"), design(LOW, "1", "2")
    assert outcome(lab, first, retrained) == ("a", "decided")
    [pair] = lab.compare(first, retested)["pairs"]
    assert (pair["reason"], "differ (in/test.csv)" in pair["sentence"]) == ("different_code", True)


def test_code_that_was_not_recorded_is_not_taken_for_todays(lab):
    new, old = pinned(lab, "new", HIGH, plugin()), lab.trained("old", LOW)
    late = pinned(lab, "late", LOW, plugin(), late=True)
    assert outcome(lab, new, old) == outcome(lab, new, late) == ("undecided", "different_code")
    assert lab.compare(new, late)["may_evaluate_under"] == [new]
    assert outcome(lab, pinned(lab, "stock", HIGH), old) == ("a", "decided")
    unknown = lab.compare(late, lab.trained("older", HIGH))
    assert (unknown["pairs"][0]["verdict"], unknown["warnings"][0]["kind"]) == ("b", "different_code")


def test_a_failed_evaluation_withholds_the_verdict_and_is_asked_for_again(lab):
    a, b = pinned(lab, "a", HIGH, plugin(9)), pinned(lab, "b", LOW, plugin(1))
    evaluate(lab, [a, b], b)
    work(lab, "evaluate", {a: ["demand.csv has changed.", *HIGH[1:]], b: LOW})
    assert lab.compare(a, b, under=b)["summary"].endswith("“a” failed: demand.csv has changed.")
    assert [each["status"] for each in evaluate(lab, [a, b], b)["items"]].count("queued") == 1
    work(lab, "evaluate", {a: HIGH})
    assert outcome(lab, a, b, under=b) == ("a", "decided")


def test_what_cannot_be_evaluated_under_one_code_is_refused_with_the_cause(lab):
    a, b = pinned(lab, "a", HIGH, plugin(9)), pinned(lab, "b", LOW, plugin(1))
    old = lab.trained("old", LOW)
    for other, under, words in [
        (b, old, "one of the experiments"),
        (old, old, "not pinned"),
        (lab.imported("logs", [{"x": [1]}]), a, "not trained here"),
        (pinned(lab, "other", LOW, env_id="Acrobot-v1"), a, "plays Acrobot-v1"),
    ]:
        assert words in evaluate(lab, [a, other], under, expect=422)["detail"]
    assert "not both" in lab.compare(a, b, under=a, tag="x", expect=422)["detail"]


@pytest.mark.parametrize("last", [5, "It broke."])
def test_run_until_decided_is_refused_across_code_and_evaluates_its_seeds_under_one(lab, last):
    a, b = pinned(lab, "a", HIGH[:2], plugin(9)), pinned(lab, "b", LOW[:2], plugin(1))
    assert "differs (env.py)" in lab.post("/sequential-tests", [a, b], expect=409).text
    test = lab.post("/sequential-tests", [a, b], expect=201, under=b, max_seeds=10).json()
    assert "differs (env.py)" in test["warnings"][0]
    work(lab, "train", {a: HIGH, b: LOW})
    for _ in range(2):
        advance(lab.database)
    assert lab.compare(a, b, under=b)["under"]["waiting"] == 10
    work(lab, "evaluate", {a: [1, 2, 3, 4, last], b: LOW})
    advance(lab.database)
    test = lab.api.get(f"/sequential-tests/{test['id']}").json()
    if isinstance(last, str):
        assert (test["status"], last in test["error"]) == ("failed", True)
        return
    assert (test["status"], test["pairs"][0]["verdict"]) == ("finished", "b")
    assert lab.compare(a, b, under=b)["pairs"][0]["sequential_test"] == test["id"]
    assert outcome(lab, a, b) == ("undecided", "different_code")


def test_the_difference_of_two_experiments_code_is_a_patch(lab, tmp_path):
    old = plugin(
        1, more={"gone.py": "x\n"}, data={"demand.csv": "1"}, packages={"scipy": "1.0", "numpy": "2"}
    )
    new = plugin(9, more={"a/new.py": "\f-- é"}, data={"demand.csv": "2"}, packages={"numpy": "2"})
    a, b = pinned(lab, "a", LOW, old), pinned(lab, "b", LOW, new)
    alone = lab.api.get(f"/experiments/{b}/code").json()
    assert (alone["files"], alone["packages"], alone["difference"]) == (new[1], {"numpy": "2"}, None)

    difference = lab.api.get(f"/experiments/{b}/code", params={"against": a}).json()["difference"]
    assert [
        (each["path"], each["status"], each["added"], each["removed"]) for each in difference["files"]
    ] == [
        ("a/new.py", "added", 1, 0),
        ("gone.py", "removed", 0, 1),
        ("prices.py", "changed", 1, 1),
    ]
    assert difference["data"] == [{"name": "demand.csv", "before": "1", "after": "2"}]
    assert difference["packages"] == [{"name": "scipy", "before": "1.0", "after": None}]
    for path, text in old[1].items():
        (tmp_path / path).write_text(text)
    patch = "".join(each["diff"] for each in difference["files"]).encode()
    subprocess.run([require_program("git"), "apply"], input=patch, cwd=tmp_path, check=True)
    assert {str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.rglob("*.py")} == new[1]


def test_an_experiment_without_code_says_why(lab):
    stock, old = pinned(lab, "stock", LOW), lab.trained("old", LOW)
    views = [lab.api.get(f"/experiments/{key}/code").json() for key in (stock, old)]
    assert [(each["digest"], each["files"], each["recorded"]) for each in views] == [
        (None, {}, True),
        (None, {}, False),
    ]
    statuses = [lab.api.get(f"/experiments/{stock}/code?against={key}").status_code for key in (old, "none")]
    assert statuses == [409, 404]
    assert lab.api.post(f"/experiments/{lab.imported('logs', [{}])}/run-again").status_code == 409
