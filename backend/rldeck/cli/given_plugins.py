"""Whether a running server has the plugins that a command was given."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rldeck.cli import server_flags
from rldeck.client import Client
from rldeck.errors import UserError

Listed = Mapping[str, Any]

_START_SECONDS = 60


def file_of(name: str) -> Path | None:
    """None for a module that is not in the working folder."""
    is_path = server_flags.is_path(name)
    path = Path(name).expanduser() if is_path else Path(*name.split("."))
    files = (path / "__init__.py", path if is_path else Path(f"{path}.py"))
    file = next((each.resolve() for each in files if each.is_file()), None)
    if is_path and file is None:
        raise UserError(f"The plugin {name} does not exist.")
    return file


def _is_meant(name: str, plugin: Listed) -> bool:
    file = file_of(name)
    return bool(plugin["location"] == str(file) if file else plugin["name"] == name)


def hosts(client: Client) -> list[Listed]:
    """The workers that no command has started for its plugins."""
    return [each for each in client.items("/workers") if not each.get("guest")]


def lacking(client: Client, names: Sequence[str], *, on_this_machine: bool) -> list[str]:
    """On another machine a plugin lies in another folder, so there its name must do."""
    if not names:
        return []
    deadline = time.monotonic() + _START_SECONDS
    while not all(each["environments"] for each in hosts(client)) and time.monotonic() < deadline:
        time.sleep(0.1)
    able = {each["id"] for each in hosts(client) if not each["drain"]}
    plugins = [each for each in client.items("/plugins") if able & set(each["workers"])]
    if on_this_machine:
        return [name for name in names if not any(_is_meant(name, plugin) for plugin in plugins)]
    theirs = {plugin["name"].removesuffix(".py") for plugin in plugins}
    return [name for name in names if Path(name).name.removesuffix(".py") not in theirs]


def rivals(names: Sequence[str], plugins: Sequence[Listed]) -> Iterator[str]:
    """A submission gets the plugin that was saved last, which may be another that registers the same."""
    meant = [plugin for plugin in plugins if any(_is_meant(name, plugin) for name in names)]
    for ours in meant:
        for other in plugins:
            shared = sorted(set(ours["registers"]) & set(other["registers"]))
            wins = other["digest"] != ours["digest"] and other["saved_at"] >= ours["saved_at"]
            if shared and wins and other not in meant:
                yield (
                    f"The server also has {shared[0].partition(':')[2]} from {other['location']}, which was "
                    f"saved later, so runs would get that code. Make any change to {ours['location']}, or "
                    "register another name."
                )
