"""What each test needs, which decides when it runs, beside which others, and whether `--quick` has it."""

from collections import defaultdict
from enum import IntEnum

import pytest


class Need(IntEnum):
    NOTHING = 0
    SHARED_SERVER = 1
    OWN_SERVER = 2
    BROWSER = 3


FILE_NEED = pytest.StashKey[Need]()


def need_of(item: pytest.Function) -> Need:
    if "browser" in item.fixturenames:
        return Need.BROWSER
    fixtures = [definitions[-1].func for definitions in item._fixtureinfo.name2fixturedefs.values()]
    for function in (item.function, *fixtures):
        named = [function.__globals__.get(name) for name in function.__code__.co_names]
        if any(getattr(each, "starts_servers", None) is True for each in named):
            return Need.OWN_SERVER
    return Need.SHARED_SERVER if "server" in item.fixturenames else Need.NOTHING


def quick_ones(items: list[pytest.Function]) -> list[pytest.Function]:
    """The more that tests need, the fewer are taken: the first of each function, file or folder."""
    firsts = {}
    for item in items:
        need = need_of(item)
        if item.get_closest_marker("quick") or (need == Need.NOTHING and not item.get_closest_marker("slow")):
            firsts.setdefault((item.parent, item.originalname), item)
        elif need != Need.OWN_SERVER and not item.get_closest_marker("slow"):
            firsts.setdefault(item.path.parent if need == Need.BROWSER else item.path, item)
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
