"""A sequential test's verdict is the comparison's, for the pairs and the score that it tested."""

import pytest

from rldeck.features.compare.sequential.looks import advance
from rldeck.schemas.answers.compare import Comparison
from rldeck.store.tables import SequentialTest
from tests.compare.lab import RETURN
from tests.compare.test_sequential_tests import PATH, advanced, run_to_the_end, start

# After ten seeds each, one test gives p = 0.046, which is not enough for the second of two looks.
AHEAD, BEHIND = (lambda seed: seed % 5 + 1.5), (lambda seed: seed % 5)


def pair_of(lab, *ids, **fields):
    return lab.compare(*ids, **fields)["pairs"][0]


@pytest.fixture(scope="module")
def undecided(lab):
    a, b = (
        lab.trained(name, list(map(score_of, range(5))), logs=[{"cost": [cost + n]} for n in range(5)])
        for name, score_of, cost in [("a", AHEAD, 10), ("b", BEHIND, 0)]
    )
    test = run_to_the_end(lab, start(lab, a, b, max_seeds=10), {a: AHEAD, b: BEHIND})
    assert test["pairs"][0]["verdict"] == "undecided"
    return a, b, test


def test_no_winner_is_no_winner_everywhere(lab, undecided):
    a, b, test = undecided
    comparison, sentence = lab.compare(a, b), test["pairs"][0]["sentence"]
    (pair,) = comparison["pairs"]
    assert (pair["test"], pair["p_value"], pair["p_uncorrected"]) == ("sequential", 1, 1)
    assert (pair["verdict"], pair["sequential_test"], comparison["summary"]) == (
        "undecided",
        test["id"],
        sentence,
    )
    assert Comparison.read(comparison).pairs[0].verdict == "undecided"
    markdown, latex = (
        lab.post("/comparisons/table", [a, b], params={"format": each}).text for each in ("markdown", "latex")
    )
    report = lab.post("/comparisons/report", [a, b]).text
    assert markdown.startswith(sentence)
    assert f'<p class="verdict">{sentence}</p>' in report
    for text in (markdown, latex, report):
        assert "inconclusive" in text
        assert "is better" not in text
        assert "0.046" not in text


def test_other_pairs_and_scores_keep_their_own_verdicts(lab, undecided):
    a, b, test = undecided
    pairs = lab.compare(b, a, lab.trained("c", range(100, 110)))["pairs"]
    assert [(pair["verdict"], pair["sequential_test"]) for pair in pairs] == [
        ("undecided", test["id"]),
        ("b", None),
        ("b", None),
    ]
    by_cost = lab.compare(a, b, tag="cost")
    assert (by_cost["pairs"][0]["verdict"], by_cost["pairs"][0]["sequential_test"]) == ("a", None)
    assert "sequential_seeds" in [warning["kind"] for warning in by_cost["warnings"]]


def test_a_winner_is_named_in_any_order_and_direction_but_not_at_a_stricter_level(lab):
    a, b = lab.trained("a", range(10, 15)), lab.trained("b", range(5))
    advanced(lab, start(lab, a, b))
    assert pair_of(lab, b, a)["sentence"] == "“a” is better than “b”, decided after 5 seeds each."
    questions = [((a, b), {}), ((b, a), {}), ((a, b), {"higher_is_better": False}), ((a, b), {"level": 0.01})]
    pairs = [pair_of(lab, *ids, **asked) for ids, asked in questions]
    assert [pair["verdict"] for pair in pairs] == ["a", "b", "b", "undecided"]
    assert {pair["p_value"] for pair in pairs} == {0.05}


def test_no_verdict_comes_between_looks_or_from_stopping_the_test(lab):
    a, b = (lab.trained(name, list(map(each, range(5)))) for name, each in [("a", AHEAD), ("b", BEHIND)])
    test = advanced(lab, start(lab, a, b))
    lab.train(a, AHEAD)
    lab.train(b, BEHIND)
    assert (pair_of(lab, a, b)["verdict"], pair_of(lab, a, b)["reason"]) == ("undecided", "unfinished")
    lab.api.post(f"{PATH}/{test['id']}/cancel")
    assert pair_of(lab, a, b)["verdict"] == "undecided"

    lab.api.post(f"/experiments/{a}/seeds", json={"count": 1})
    lab.train(a, AHEAD)
    assert "Run until decided again" in pair_of(lab, a, b)["sentence"]
    again = run_to_the_end(lab, start(lab, a, b), {a: AHEAD, b: BEHIND})
    assert (pair_of(lab, a, b)["verdict"], pair_of(lab, a, b)["sequential_test"]) == ("a", again["id"])


@pytest.fixture
def unlike(lab):
    logs = [{RETURN: [seed]} for seed in range(5)]
    evaluated = lab.trained("evaluated", [500] * 5, logs=logs)
    return evaluated, lab.trained("not evaluated", ["finished"] * 5, logs=logs, n_final_episodes=0)


def test_a_sequential_test_scores_both_sides_alike(lab, unlike):
    test = advanced(lab, start(lab, *unlike))
    assert (test["tag"], test["pairs"][0]["verdict"], test["pairs"][0]["difference"]) == (
        RETURN,
        "undecided",
        0,
    )
    assert pair_of(lab, *unlike)["sequential_test"] == test["id"]


def test_a_stored_test_of_unlike_scores_names_no_winner(lab, unlike):
    test = start(lab, *unlike)
    with lab.database.write() as session:
        row = session.get_one(SequentialTest, test["id"])
        row.tag = None
        scores = dict(zip(unlike, ([500] * 5, list(range(5))), strict=True))
        decisions = [dict(zip(("better", "worse"), unlike, strict=True))]
        row.batches = [row.batches[0] | {"scores": scores, "decisions": decisions}]
    advance(lab.database)
    test = advanced(lab, test)
    assert (test["status"], test["pairs"][0]["verdict"]) == ("failed", "undecided")


def test_a_sequential_test_across_environments_is_refused(lab):
    ids = lab.trained("a", [1]), lab.trained("b", [1], env_id="Acrobot-v1")
    assert "CartPole-v1 and Acrobot-v1" in start(lab, *ids, expect=409)["detail"]


def test_an_agent_that_often_fails_does_not_win_by_its_survivors(lab):
    a, b = lab.trained("a", []), lab.trained("b", [])
    scores = {a: lambda seed: 11 if seed % 10 < 4 else None, b: lambda seed: seed % 10}
    test = run_to_the_end(lab, start(lab, a, b, batch_size=10, max_seeds=20), scores)
    assert test["pairs"][0]["verdict"] == "undecided"
