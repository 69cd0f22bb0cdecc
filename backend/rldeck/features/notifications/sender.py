"""Hands messages to Apprise, in a process of its own.

So a receiver that hangs holds up no server and no command, and a server that is stopping need not wait.
"""

import json
import logging
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from rldeck.errors import UserError
from rldeck.extras import how_to_install
from rldeck.process import configure_logging, module_command
from rldeck.settings import Settings

if TYPE_CHECKING:
    from apprise import Apprise, NotifyBase

logger = logging.getLogger("rldeck.notifications")

_MOST_PROCESSES = 4
_SECONDS_FOR_A_MESSAGE = 30


class Message(NamedTuple):
    title: str
    body: str
    tone: str


class Sender:
    def __init__(self, urls: str) -> None:
        self._urls = urls
        self._processes: list[subprocess.Popen[bytes]] = []

    def has_room(self) -> bool:
        self._processes = [each for each in self._processes if each.poll() is None]
        return len(self._processes) < _MOST_PROCESSES

    def send(self, messages: Sequence[Message]) -> None:
        with tempfile.TemporaryFile("w+") as order:  # since arguments would show the receivers' secrets
            json.dump([self._urls, messages], order)
            order.seek(0)
            command = module_command(__name__)
            process = subprocess.Popen(
                command, stdin=order, stdout=subprocess.DEVNULL, start_new_session=True
            )
        self._processes.append(process)


def receivers_at(urls: str) -> "Apprise":
    """The refusals never show an address, which holds a secret."""
    try:
        from apprise import Apprise
    except ImportError:
        raise UserError(f"RLDECK_NOTIFY needs an extra. {how_to_install('notify')}") from None
    logging.getLogger("apprise").setLevel(logging.CRITICAL)
    receivers = Apprise()
    if not receivers.add(urls):
        raise UserError(
            "RLDECK_NOTIFY holds an address that Apprise cannot use. Give its URLs, with spaces between, "
            "such as json://HOST/PATH for a webhook."
        )
    return receivers


def _deliver(receiver: "NotifyBase", messages: Sequence[Message]) -> None:
    from apprise import Apprise

    for title, body, tone in messages:
        # It is not sent again: one that timed out may well have arrived.
        if not Apprise(receiver).notify(body, title, tone, body_format="text"):
            logger.warning("A receiver (%s) did not take the message: %s", receiver.service_name, title)


def main() -> None:
    configure_logging("notifier", Settings())
    urls, given = json.load(sys.stdin)
    messages = list(map(Message._make, given))
    signal.alarm(_SECONDS_FOR_A_MESSAGE * (len(messages) + 1))
    receivers = receivers_at(urls)
    with ThreadPoolExecutor(len(receivers)) as threads:
        list(threads.map(lambda receiver: _deliver(receiver, messages), receivers))


if __name__ == "__main__":
    main()
