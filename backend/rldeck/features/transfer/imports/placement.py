"""Choosing the experiment of each run of an upload, among the stored ones and new ones."""

from collections import defaultdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.transfer.imports.earlier_runs import Earlier
from rldeck.features.transfer.imports.matcher import Match
from rldeck.features.transfer.imports.updates import is_changed
from rldeck.logs.configs import settings_of
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.variants import Settings, Variant, keys_of, settings_by_origin, split_by_settings
from rldeck.store.tables import Experiment, ImportedRun, Run


def place(
    session: Session, matches: list[Match], earlier: Earlier, report: Report
) -> tuple[list[Variant], dict[Match, Settings]]:
    """The experiments that take runs, with the others of their groups; and the settings to record.

    A known run stays where it is, unless settings that came only now tell it from the others there.
    """
    settings = {match: settings_by_origin(match.run) for match in matches if not match.known}
    homes: defaultdict[str, list[str]] = defaultdict(list)
    learnt: dict[str, Match] = {}
    for match in matches:
        if match.known:
            run = session.get_one(Run, match.known.run_id)
            homes[match.run.group].append(run.experiment_id)
            had, found = _recorded(match.known.settings, run), settings_by_origin(match.run)
            has_news = any(is_changed(file, match.known) for file in match.run.files)
            now = had | found if has_news else found | had
            if match.elsewhere:  # some of its settings may have come with those files
                left = had | {"config": settings_of(match.without_theirs(run.config))} | found
                has_news, now = True, {origin: each for origin, each in left.items() if each}
            if keys_of(now) != keys_of(had) and (has_news or "config" in now.keys() - had.keys()):
                settings[match], learnt[run.id] = now, match
    stored: dict[str, list[Variant]] = {}
    variants: dict[str, Variant] = {}
    leaving: set[Match] = set()
    for group in {match.run.group for match in settings}:
        ids = list(dict.fromkeys(reversed(earlier.experiment_ids[group] + homes[group])))[::-1]
        for each in ids:
            if each not in variants:
                variants[each], unlike = _stored_variant(session, each, learnt, settings)
                leaving |= unlike
            variants[each].is_in_upload |= each in homes[group]
        stored[group] = [variants[each] for each in ids]
    homeless: list[FoundRun] = [match.run for match in matches if not match.known or match in leaving]
    return list(dict.fromkeys(split_by_settings(homeless, stored, report))), settings


def _stored_variant(
    session: Session, experiment_id: str, learnt: dict[str, Match], settings: dict[Match, Settings]
) -> tuple[Variant, set[Match]]:
    """The experiment, and those of its runs that no longer belong in it."""
    variant = Variant(session.get_one(Experiment, experiment_id).name, experiment_id)
    query = select(Run, ImportedRun.settings).outerjoin(ImportedRun).where(Run.experiment_id == experiment_id)
    rows = session.execute(query.order_by(Run.created_at)).all()
    leaving = set()
    for run, recorded in sorted(rows, key=lambda row: row[0].id in learnt):
        match = learnt.get(run.id)
        if match and not match.run.is_mapped and not variant.admits(keys_of(settings[match])):
            leaving.add(match)
        else:
            variant.learn(settings[match] if match else _recorded(recorded, run))
            variant.seeds.add(run.seed)
    return variant, leaving


def _recorded(settings: Settings | None, run: Run) -> Settings:
    """A script's runs, and those that 0.1.0 imported, have only their config."""
    if settings is None and (config := settings_of(run.config)):
        return {"config": config}
    return settings or {}
