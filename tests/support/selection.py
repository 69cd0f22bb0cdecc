"""What each test needs, which decides when it runs, beside which others, and whether `--quick` has it."""

import subprocess
from collections import defaultdict
from enum import IntEnum

import pytest


class Need(IntEnum):
    NOTHING = 0
    SHARED_SERVER = 1
    OWN_SERVER = 2
    BROWSER = 3


FILE_NEED = pytest.StashKey[Need]()


def _globals_used(item: pytest.Function) -> list[object]:
    """By the test itself and by its fixtures."""
    fixtures = [definitions[-1].func for definitions in item._fixtureinfo.name2fixturedefs.values()]
    return [
        each.__globals__.get(name) for each in (item.function, *fixtures) for name in each.__code__.co_names
    ]


def need_of(item: pytest.Function) -> Need:
    if "browser" in item.fixturenames:
        return Need.BROWSER
    if any(getattr(each, "starts_servers", None) is True for each in _globals_used(item)):
        return Need.OWN_SERVER
    return Need.SHARED_SERVER if "server" in item.fixturenames else Need.NOTHING


def _is_slow(item: pytest.Function) -> bool:
    return bool(item.get_closest_marker("slow")) or any(each is subprocess for each in _globals_used(item))


def quick_ones(items: list[pytest.Function]) -> list[pytest.Function]:
    """The more that tests need, the fewer are taken: the first case of each, a file's first, or none."""
    firsts = {}
    for item in items:
        need = None if _is_slow(item) else need_of(item)
        if item.get_closest_marker("quick") or need == Need.NOTHING:
            firsts.setdefault((item.parent, item.originalname), item)
        elif need == Need.SHARED_SERVER:
            firsts.setdefault(item.path, item)
    return list(firsts.values())


def schedule(items: list[pytest.Function]) -> None:
    """Long groups first, so that short ones fill the end. A group runs in one process, in order."""
    needs = defaultdict(int)
    for item in items:
        needs[item.path] = max(needs[item.path], need_of(item))
    items.sort(key=lambda item: -needs[item.path])
    for item in items:
        need = Need(needs[item.path])
        name = f"{item.path.parent.name}-{item.path.stem if need == Need.OWN_SERVER else need.name.lower()}"
        item.add_marker(pytest.mark.xdist_group(name))
        item.stash[FILE_NEED] = need
