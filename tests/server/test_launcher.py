import socket
import subprocess
import sys

import pytest

from tests.support.api import plain_environment
from tests.support.commands import run_command
from tests.support.server import RLDECK


def refusal(*arguments, **settings):
    """The one line that the command ends on."""
    if arguments[0] == "migrate":
        status, _, err = run_command(*arguments, **settings)
        assert status == 1
        return err.splitlines()
    env = plain_environment() | settings
    result = subprocess.run(
        [*RLDECK, *map(str, arguments)], capture_output=True, text=True, env=env, timeout=300
    )
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()


def test_a_port_in_use_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = refusal("up", "--port", port, "--data-dir", tmp_path)
    assert said == [f"rldeck: Port {port} on 127.0.0.1 is in use. Choose another with --port."]


def test_a_data_folder_in_use_gets_one_line_with_its_server(server):
    (line,) = refusal("up", "--port=0", "--data-dir", server.data_dir)
    assert f"{server.data_dir} is in use by another rldeck at {server.url}" in line


@pytest.mark.slow
def test_a_plugin_that_does_not_load_is_named(tmp_path):
    (tmp_path / "broken.py").write_text("import a_module_that_is_missing")
    said = refusal("up", "--port=0", "--data-dir", tmp_path / "data", "--plugin", tmp_path / "broken.py")
    assert "a_module_that_is_missing" in "".join(said)


@pytest.mark.parametrize(
    ("command", "settings", "said"),
    [
        ("worker", {}, "rldeck migrate"),
        ("migrate", {"RLDECK_DATABASE_URL": "nonsense"}, "RLDECK_DATABASE_URL"),
        ("migrate", {"RLDECK_DATABASE_URL": "mysql://localhost/rldeck"}, "RLDECK_DATABASE_URL"),
        ("migrate", {"RLDECK_ARTIFACTS_URL": "nonsense://bucket"}, "RLDECK_ARTIFACTS_URL"),
        ("up", {"RLDECK_LEASE_SECONDS": "soon"}, "RLDECK_LEASE_SECONDS"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, command, settings, said):
    (line,) = refusal(command, "--data-dir", tmp_path, **settings)
    assert said in line


def test_a_file_is_no_data_folder_and_no_database(tmp_path):
    (tmp_path / "rldeck.db").write_text("These are notes, not tables. " * 100)
    assert "not a database" in refusal("migrate", "--data-dir", tmp_path)[0]
    assert "as the data folder" in refusal("migrate", "--data-dir", tmp_path / "rldeck.db")[0]


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "from rldeck.server.app import bare_app; bare_app()",
            {"torch", "numba", "gymnasium", "rldeck_engine"},
        ),
        ("from rldeck import Client, Writer", {"rldeck.spec", "numpy", "sqlalchemy", "fastapi"}),
        (
            "from rldeck.cli.main import build_parser; build_parser()",
            {"numpy", "pydantic", "httpx", "sqlalchemy"},
        ),
    ],
)
def test_the_api_the_client_and_the_help_load_nothing_heavy(code, heavy):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert "rldeck" in listing.split()
    assert heavy.isdisjoint(listing.split())
