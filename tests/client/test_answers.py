"""The client reads the server's own classes, from servers of other versions too."""

import json
import pickle
from typing import Annotated, Literal, get_args, get_origin, get_type_hints

import pytest
from pydantic import ValidationError

from rldeck import Client
from rldeck.errors import UserError
from rldeck.schemas.answers.experiments import ExperimentView, RunScore
from rldeck.schemas.base import Open, View
from tests.releases.frozen import RELEASES, read


@pytest.fixture
def released():
    """An experiment as 0.1.0 sent it."""
    listing = read(RELEASES[0], "answers.json")["/experiments"]["items"]
    return next(each for each in listing if (each["name"], each["source"]) == ("trained", "trained"))


def test_a_newer_servers_fields_and_words_are_kept(released):
    released["source"] = "scripted"
    released["runs"][0]["score"] |= {"metrics": {}, "metric_gaps": {}, "worst": {"crashes": 2.0}}
    experiment = pickle.loads(pickle.dumps(ExperimentView.read(released)))
    assert (experiment.source, experiment.runs[0].score.worst) == ("scripted", {"crashes": 2.0})
    printed = json.loads(experiment.model_dump_json(warnings="error"))
    assert printed["source"] == "scripted"
    assert printed["runs"][0]["score"] == released["runs"][0]["score"]


def test_an_older_servers_answer_is_read_or_refused_with_the_cause(released):
    assert "trained_from" not in released
    assert ExperimentView.read(released).trained_from is None
    del released["runs"][1]["seed"]
    with pytest.raises(UserError, match=r"runs\.1\.seed: Field required.*same version"):
        ExperimentView.read(released)


def test_the_server_sends_only_what_it_declares(released):
    score = RunScore.model_validate({"mean": 1, "std": 0, "episodes": 1, "key": "runs/1/model.zip"})
    assert "key" not in score.model_dump()
    with pytest.raises(ValidationError, match="source"):
        ExperimentView.model_validate(released | {"trained_from": None, "source": "scripted"})


def closed_choices(hint, name):
    if isinstance(hint, type) and issubclass(hint, View):
        hints = get_type_hints(hint, include_extras=True)
        return {found for field in hint.model_fields for found in closed_choices(hints[field], field)}
    if get_origin(hint) is Annotated and hint.__metadata__ == Open.__metadata__:
        return set()
    if get_origin(hint) is Literal:
        return {name}
    return {found for part in get_args(hint) for found in closed_choices(part, name)}


def test_only_the_choices_that_programs_branch_on_are_closed_to_new_words():
    methods = (getattr(Client, name) for name in dir(Client) if not name.startswith("_"))
    results = (method.__annotations__["return"] for method in methods)
    closed = {found for result in results for found in closed_choices(result, "")}
    assert closed == {"status", "state", "counts", "runs", "phase", "verdict"}
