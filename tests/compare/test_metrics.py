import pytest
from sqlalchemy import select

from rldeck.features.compare.sequential.looks import advance
from rldeck.store import jobs
from rldeck.store.tables import Experiment, Job, Run
from tests.compare.lab import evaluation

HIGH, LOW = [0.9, 0.91, 0.92, 0.93, 0.94], [0.5, 0.51, 0.52, 0.53, 0.54]


def score(value, gaps=0):
    """None is a run whose episodes never gave the key."""
    metrics = {} if value is None else {"fill": value}
    return evaluation(-(value or 0)) | {"metrics": metrics, "metric_gaps": {"fill": gaps} if gaps else {}}


def design(lab, name, values, *, gaps=0, **fields):
    """Its returns rank the other way round. A word among the values is a run's status."""
    key = lab.trained(name, [each if isinstance(each, str) else 0 for each in values], **fields)
    with lab.database.write() as session:
        for run, value in zip(session.get_one(Experiment, key).runs, values, strict=True):
            if run.score:
                run.score = score(value, gaps if run.seed == 0 else 0)
    return key


def outcome(lab, *experiments, **fields):
    [pair] = lab.compare(*experiments, metric="fill", **fields)["pairs"]
    return pair["verdict"], pair["reason"]


@pytest.mark.parametrize("other", [{"env_kwargs": {"sutton_barto_reward": True}}, {"env_id": "Acrobot-v1"}])
def test_reward_designs_get_a_verdict_by_a_metric_and_none_by_their_returns(lab, other):
    a, b = (
        design(lab, "a", HIGH, threshold=0.1, logs=[{"info/fill": [1]}] * 5),
        design(lab, "b", LOW, **other),
    )
    by_return, by_metric = lab.compare(a, b), lab.compare(a, b, metric="fill")
    assert (by_return["pairs"][0]["reason"], by_return["metrics"]) == ("different_environments", ["fill"])
    assert "score by a metric, such as “fill”" in by_return["warnings"][0]["message"]
    [pair], [warning], first = by_metric["pairs"], by_metric["warnings"], by_metric["groups"][0]
    assert (pair["verdict"], pair["difference"]) == ("a", pytest.approx(0.4))
    assert "a lead may come from an easier task" in warning["message"]
    assert (first["tag"], first["steps_to_threshold"]) == ("info/fill", None)
    assert outcome(lab, a, b, higher_is_better=False) == ("b", "decided")
    assert "the mean of “fill” over" in lab.post("/comparisons/table", [a, b], metric="fill").text


def test_algorithms_and_designs_are_all_ranked_together_unless_agents_are_named(lab):
    cells = [(algo, env_id) for env_id in ("CartPole-v1", "Acrobot-v1") for algo in ("ppo", "a2c")]
    keys = [
        design(lab, f"{algo}-{env}", HIGH if n == 3 else LOW, algo=algo, env_id=env)
        for n, (algo, env) in enumerate(cells)
    ]
    together = lab.compare(*keys, metric="fill")
    assert (len(together["pairs"]), together["across"]) == (6, None)
    assert together["summary"].startswith("“a2c-Acrobot-v1” is the best")
    agents = {key: algo for key, (algo, _) in zip(keys, cells, strict=True)}
    assert len(lab.compare(*keys, metric="fill", agents=agents)["across"]["environments"]) == 2


def test_no_verdict_rests_on_missing_values_or_on_unlike_reductions(lab):
    low = design(lab, "low", LOW)
    patchy, lacking = design(lab, "patchy", HIGH, gaps=29), design(lab, "lacking", HIGH + [None] * 5)
    assert outcome(lab, patchy, low) == outcome(lab, low, lacking) == ("undecided", "incomplete_metric")
    assert outcome(lab, patchy, low, as_they_are=True) == ("a", "decided")
    assert outcome(lab, lacking, low, as_they_are=True) == ("undecided", "failed_runs")
    summed = design(lab, "summed", HIGH, info_metrics={"fill": "sum"})
    assert outcome(lab, summed, low, as_they_are=True) == ("undecided", "different_scores")
    for refused in (patchy, summed):
        lab.post("/sequential-tests", [refused, low], metric="fill", expect=409)


def test_budgets_and_stopped_runs_are_doubted_by_the_metrics_own_curves(lab):
    other = {"env_id": "Acrobot-v1", "n_timesteps": 1000}
    short = design(lab, "short", LOW, logs=[{"info/fill": [value] * 10} for value in LOW], **other)
    for early, reason in ((0.0, "unequal_budgets"), (0.8, "decided")):
        logs = [{"info/fill": [early * value] * 10 + [value] * 10} for value in HIGH]
        assert outcome(lab, design(lab, "long", HIGH, logs=logs, n_timesteps=2000), short)[1] == reason
    logs = [{"eval/info/fill": [value] * 10} for value in HIGH + [0] * 6]
    culled = design(lab, "culled", HIGH + ["cancelled"] * 6, logs=logs, n_timesteps=1000)
    assert outcome(lab, culled, short)[1] == "stopped_runs"


def test_a_metric_that_cannot_be_had_is_refused_with_the_cause(lab):
    a, b = design(lab, "a", HIGH), design(lab, "b", LOW)
    for other, fields, words in [
        (b, {"metric": "fil"}, "Did you mean 'fill'?"),
        (b, {"metric": "fill", "tag": "x"}, "not both"),
        (lab.trained("off", [1], info_metrics="none"), {"metric": "fill"}, "leave “fill” out"),
        (lab.imported("logs", [{"x": [1]}]), {"metric": "fill"}, "Score by a tag instead"),
    ]:
        assert words in lab.post("/comparisons", [a, other], expect=422, **fields).text


def test_runs_of_the_first_release_are_left_out_and_not_failures(lab):
    a, old = design(lab, "a", HIGH), lab.trained("old", [1, 2])
    comparison = lab.compare(a, old, metric="fill")
    assert (comparison["pairs"][0]["reason"], comparison["groups"][1]["failed"]) == ("no_scores", 0)
    assert "2 with no finite score in fill" in comparison["warnings"][0]["message"]
    assert "with fresh" in lab.post("/sequential-tests", [a, old], metric="fill", expect=409).text


@pytest.mark.parametrize("gaps", [0, 3])
def test_run_until_decided_judges_by_the_metric_and_stops_at_a_gap(lab, gaps):
    a, b = design(lab, "a", HIGH[:2]), design(lab, "b", LOW[:2], env_id="Acrobot-v1")
    plan = {"metric": "fill", "higher_is_better": False, "max_seeds": 10}
    test = lab.post("/sequential-tests", [a, b], expect=201, **plan).json()
    with lab.database.write() as session:
        for job in session.scalars(select(Job).where(Job.experiment_id.in_([a, b]))).all():
            run = session.get_one(Run, job.run_id)
            run.score = score((HIGH if job.experiment_id == a else LOW)[run.seed], gaps)
            jobs.finish(session, job)
    advance(lab.database)
    test = lab.api.get(f"/sequential-tests/{test['id']}").json()
    if gaps:
        assert (test["status"], test["pairs"][0]["verdict"]) == ("failed", "undecided")
        assert "no finite value in some of the closing episodes of 3 runs" in test["error"]
    else:
        assert (test["status"], test["metric"], test["pairs"][0]["verdict"]) == ("finished", "fill", "b")
        [pair] = lab.compare(a, b, metric="fill")["pairs"]
        assert (pair["verdict"], pair["sequential_test"]) == ("a", test["id"])
        assert lab.compare(a, b)["pairs"][0]["sequential_test"] is None
