"""Puts a comparison together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.compare import sentences
from rldeck.compare.across import compare_across
from rldeck.compare.agents import find_roster
from rldeck.compare.cautions import cautions
from rldeck.compare.differences import differences, without_settings
from rldeck.compare.groups import Side, read_sides, scored_alike, sign_of
from rldeck.compare.pairs import judge_pairs
from rldeck.compare.requests import MAX_PAIRS, MAX_RUNS, ComparisonRequest
from rldeck.compare.sequential.finding import tests_among
from rldeck.compare.views import Caution, Comparison
from rldeck.compare.wording import listed, quoted
from rldeck.store import runs
from rldeck.store.tables import ACTIVE, Experiment, Run, Series
from rldeck.web.problems import InvalidFieldError

_SEQUENTIAL = (
    "Seeds were added here by “run until decided”. Its verdict allows for its repeated looks at the scores; "
    "the p-values and intervals of this comparison do not, so report that verdict."
)


@np.errstate(all="ignore")  # scores near the largest float overflow, and are then shown as infinite
def compare(session: Session, request: ComparisonRequest) -> Comparison:
    experiments = [runs.get_experiment(session, key) for key in request.experiments]
    if (total := sum(len(experiment.runs) for experiment in experiments)) > MAX_RUNS:
        raise InvalidFieldError("experiments", f"These have {total:,} runs; the limit is {MAX_RUNS:,}.")
    check_tag(session, experiments, request.tag)
    sides = read_sides(session, experiments, request)
    _check_references(sides, request)
    roster = find_roster(sides, request.agents)
    chosen = [
        (a, b) for a, b in combinations(sides, 2) if not roster or a.group.environment == b.group.environment
    ]
    if len(chosen) > MAX_PAIRS:
        raise InvalidFieldError("experiments", f"These make {len(chosen):,} pairs; the limit is {MAX_PAIRS}.")

    groups, pairs = [side.group for side in sides], judge_pairs(chosen, request)
    across = compare_across(roster, request) if roster else None
    alike = all(scored_alike(a.group, b.group) for a, b in chosen)
    common_tag = None if alike else _common_tag(session, sides)
    warnings = cautions(sides, chosen, across, common_tag)
    if any(len(test.batches) > 1 for test in tests_among(session, request.experiments)):
        warnings.append(Caution(kind="sequential_seeds", message=_SEQUENTIAL))
    if across:
        leader = max(across.agents, key=lambda agent: agent.iqm.value)
        summary = sentences.on_agents(leader.name, across.pairs, len(across.environments))
    else:
        summary = sentences.on_all(groups, pairs, sign_of(request))
    return Comparison(
        summary=summary,
        level=request.level,
        higher_is_better=request.higher_is_better,
        scoring=sentences.on_scoring(groups) + ("" if request.higher_is_better else " Lower is better."),
        common_tag=common_tag,
        method=sentences.on_method(pairs, request.level),
        warnings=warnings,
        groups=groups,
        pairs=pairs,
        differences=differences(experiments),
        without_settings=without_settings(experiments),
        across=across,
    )


def check_tag(session: Session, experiments: Sequence[Experiment], tag: str | None) -> None:
    """Refuses a tag that no run has, unless one may yet log it."""
    if tag is None or all(experiment.status in ACTIVE for experiment in experiments):
        return
    among = Run.experiment_id.in_([experiment.id for experiment in experiments])
    if session.scalar(select(Series.id).join(Run).where(among, Series.tag == tag).limit(1)) is None:
        raise InvalidFieldError("tag", f"No run of these experiments has logged {quoted(tag)}.")


def _common_tag(session: Session, sides: Sequence[Side]) -> str | None:
    """The first of the return tags that every experiment has logged."""
    ids = {side.experiment.id for side in sides}
    for tag in dict.fromkeys(side.group.tag for side in sides if side.group.tag):
        having = select(Run.experiment_id).join(Series).where(Run.experiment_id.in_(ids), Series.tag == tag)
        if set(session.scalars(having)) == ids:
            return tag
    return None


def _check_references(sides: Sequence[Side], request: ComparisonRequest) -> None:
    known = sorted({side.group.environment for side in sides if side.group.environment})
    for environment in request.references:
        if environment not in known:
            message = (
                f"No experiment is in this environment. They are in: {listed(known, 10) or 'none known'}."
            )
            raise InvalidFieldError(f"references.{environment}", message)
