"""What can be checked of the image and the compose file without a Docker engine."""

import json
import re
from pathlib import Path

import yaml

from rldeck.cli.main import build_parser
from rldeck.settings import Settings

ROOT = Path(__file__).resolve().parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_commands_and_settings_are_the_products():
    ours = [service for service in SERVICES.values() if "build" in service]
    commands = [service["command"] for service in ours] + [
        json.loads(re.findall(r"^CMD (.*)", DOCKERFILE, re.M)[-1])
    ]
    assert [command[0] for command in commands] == ["migrate", "api", "worker", "up"]
    for command in commands:
        build_parser().parse_args([re.sub(r"\${\w+:-(.*)}", r"\1", word) for word in command])
    names = {name for service in ours for name in service["environment"]} | set(
        re.findall(r"RLDECK_\w+", DOCKERFILE)
    )
    assert names <= {f"RLDECK_{field.upper()}" for field in Settings.model_fields}


def test_no_secret_has_a_default_and_only_the_api_is_published():
    assert set(re.findall(r"\${\w+_(?:PASSWORD|TOKEN)(..)", json.dumps(SERVICES))) == {":?"}
    assert {name: each["ports"] for name, each in SERVICES.items() if "ports" in each} == {
        "api": ["127.0.0.1:8000:8000"]
    }
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.M) == ["10001"]
