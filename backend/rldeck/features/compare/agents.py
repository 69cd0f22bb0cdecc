"""Which experiments are the same agent in different environments."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rldeck.errors import InvalidFieldError
from rldeck.features.compare.groups import Side
from rldeck.features.compare.wording import quoted


@dataclass(frozen=True)
class Roster:
    environments: list[str]
    sides: dict[str, list[Side]]  # by agent, one for each of the environments


def find_roster(sides: Sequence[Side], given: Mapping[str, str] | None) -> Roster | None:
    """The naming under which all agents share the most environments, if that is two or more."""
    placed = [side for side in sides if side.group.environment]
    if given is not None:
        return _given_roster(sides, given)
    namings: list[Callable[[Side], str]] = [_bare_name, _algorithm, _algorithm_and_preset]
    rosters = (_roster([(name(side), side) for side in placed]) for name in namings)
    return max(filter(None, rosters), key=lambda roster: len(roster.environments), default=None)


def _given_roster(sides: Sequence[Side], given: Mapping[str, str]) -> Roster:
    by_id = {side.experiment.id: side for side in sides}
    if strangers := given.keys() - by_id.keys():
        raise InvalidFieldError("agents", f"{quoted(min(strangers))} is not among the experiments.")
    roster = _roster([(name, by_id[key]) for key, name in given.items() if by_id[key].group.environment])
    if roster is None:
        message = "Name two or more agents that share two or more environments, with one experiment in each."
        raise InvalidFieldError("agents", message)
    return roster


def _roster(named: Sequence[tuple[str, Side]]) -> Roster | None:
    cells = {(name, side.group.environment or ""): side for name, side in named}
    agents = list(dict.fromkeys(name for name, _ in cells))
    environments = dict.fromkeys(environment for _, environment in cells)
    shared = [each for each in environments if all((agent, each) in cells for agent in agents)]
    if len(cells) < len(named) or len(agents) < 2 or len(shared) < 2 or not all(agents):
        return None
    return Roster(shared, {agent: [cells[agent, each] for each in shared] for agent in agents})


def _bare_name(side: Side) -> str:
    """Without the environment's id, whole or short, and the punctuation that joined it on."""
    env_id = side.experiment.env_id or ""
    short = re.sub(r"-v\d+$", "", env_id.rpartition("/")[2])
    pattern = f"{re.escape(env_id)}|{re.escape(short)}"
    parts = re.split(pattern, side.experiment.name, flags=re.IGNORECASE)
    return " ".join(filter(None, (part.strip(" -_/·,:") for part in parts))).removesuffix(" on")


def _algorithm(side: Side) -> str:
    return side.experiment.algo or ""


def _algorithm_and_preset(side: Side) -> str:
    return f"{_algorithm(side)} {(side.experiment.spec or {}).get('preset', '')}".strip()
