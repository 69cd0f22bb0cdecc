"""`rldeck api` and `rldeck worker`: this process becomes that one part."""

import os
from collections.abc import Sequence
from typing import NoReturn

from rldeck.process import loading, module_command
from rldeck.server.launcher.prepare import address_of, check_receivers, check_stores, listen
from rldeck.settings import Settings


def become_api(settings: Settings, host: str, port: int) -> NoReturn:
    with loading():
        check_receivers(settings)
        check_stores(settings)
    listener = listen(host, port)
    listener.set_inheritable(True)
    settings.server_token()
    token_place = "RLDECK_TOKEN" if settings.token else settings.token_file
    print(f"The API listens at {address_of(listener)}. Its token is in {token_place}.", flush=True)
    _become(settings, module_command("rldeck.server", str(listener.fileno())))


def become_worker(settings: Settings, arguments: Sequence[str]) -> NoReturn:
    with loading():
        check_stores(settings)
    _become(settings, module_command("rldeck_worker", *arguments))


def _become(settings: Settings, command: list[str]) -> NoReturn:
    os.execve(command[0], command, {**os.environ, "RLDECK_DATA_DIR": str(settings.data_dir)})
