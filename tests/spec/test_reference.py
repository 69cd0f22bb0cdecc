import re
import runpy
from pathlib import Path

from rldeck.spec import CALLBACKS, WRAPPERS, Spec, Submission, describe_algorithms, parse_document, resolve

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "spec.md").read_text(encoding="utf-8")


def test_the_page_is_current():
    refreshed = runpy.run_path(str(ROOT / "scripts" / "spec_reference.py"))["refreshed"]
    assert refreshed(PAGE) == PAGE, "run: python scripts/spec_reference.py"


def test_the_pages_examples_resolve():
    examples = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    assert [resolve(parse_document(text.encode())).warnings for text in examples] == [[], []]


def test_every_field_has_help_for_the_form():
    schemas = [Submission.model_json_schema(), Spec.model_json_schema(mode="serialization")]
    schemas += [algorithm.hyperparams for algorithm in describe_algorithms()]
    schemas += [component.model_json_schema() for component in (*WRAPPERS.values(), *CALLBACKS.values())]
    for schema in schemas:
        for model in (schema, *schema.get("$defs", {}).values()):
            assert [name for name, field in model["properties"].items() if not field.get("description")] == []


def test_the_form_is_told_where_a_name_means_something_else():
    fields = {each.name: each.hyperparams["properties"] for each in describe_algorithms()}
    for name, one, alike, other in [
        ("n_steps", "dqn", "sac", "ppo"),
        ("target_update_interval", "sac", "tqc", "dqn"),
        ("noise_std", "td3", "ddpg", "es"),
        ("target_kl", "ppo", "ppo_lstm", "trpo"),
    ]:
        meanings = [fields[algo][name].get("x-meaning") for algo in (one, alike, other)]
        assert meanings[0] == meanings[1] != meanings[2]


def test_a_forms_defaults_can_be_submitted():
    for algorithm in describe_algorithms():
        shown = {
            name: field["default"]
            for name, field in algorithm.hyperparams["properties"].items()
            if "default" in field
        }
        spec = resolve({"algo": algorithm.name, "env_id": "Any-v0", "hyperparams": shown}).spec
        assert spec.hyperparams.model_dump(mode="json") == algorithm.defaults
