"""Which runs are seeds of one experiment, and what it is called, from the names of their folders."""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import PurePosixPath

from rldeck.logs.found import FoundRun, Report
from rldeck.logs.paths import folder_of

MAX_SEED = 2**32 - 1
MAX_NAME_LENGTH = 200

_SEED_FOLDER = re.compile(r"(?:seed|run|rep|s)?[ _=-]?(\d+)", re.IGNORECASE)
_CLEANRL = re.compile(r"((.+?)__.+)__(\d+)__\d{9,}")
_NAMED_SEED = re.compile(r"(?:^|[ _,.-]+)seed[ _=-]?(\d+)(?!\d)", re.IGNORECASE)
_NUMBERED = re.compile(r"(?!version_)(.+?)_(\d+)(?:_[0-9a-f]{8}-[0-9a-f-]{27})?")  # RL Zoo may add a UUID
_GENERIC = re.compile(
    r"tb|tensorboard|(?:tb_)?logs?|summar(?:y|ies)|events|monitors?|train|validation|eval|test|version_\d+",
    re.IGNORECASE,
)


@dataclass
class _Name:
    parts: list[str]
    """The folders with the seed taken out."""
    shown: int = 1
    """How many of the last parts make the name."""
    seed: int | None = None
    env_id: str | None = None
    number: int | None = None
    """As in PPO_2, which counts trainings: it stands in for a seed that nothing else gives."""


def group_runs(runs: list[FoundRun], root_name: str, report: Report) -> None:
    """Give each run its experiment and a seed of its own there. What a table or a mapping gave stands."""
    alike = _archives_alike(runs)
    unnamed = [
        (str(PurePosixPath(root_name, run.archive if run.archive in alike else "", run.source)), run)
        for run in runs
        if not run.experiment
    ]
    by_folder = {folder: run for folder, run in unnamed if folder != "."}
    names = [
        _name(run, folder, _head(folder, by_folder), "" if run.archive in alike else run.archive)
        for folder, run in unnamed
    ]
    _lengthen_until_distinct(names)
    guessed = defaultdict(list)
    for (_, run), name in zip(unnamed, names, strict=True):
        run.experiment, run.group = "/".join(name.parts[-name.shown :]), "/".join(name.parts)
        run.seed = next(filter(_is_seed, (name.seed, run.hyperparams.get("seed"), name.number)), None)
        run.env_id = run.env_id or name.env_id
        if name.seed is None and name.number is not None and not _is_seed(run.hyperparams.get("seed")):
            guessed[run.group].append((name.number, run))
    for numbered in guessed.values():
        _warn_unless_counted(numbered, report)
    for folder, run in unnamed:
        if (head := _head(folder, by_folder)) != folder:
            parent = by_folder[head]
            run.family = parent.family = parent.experiment[-MAX_NAME_LENGTH:]
            parent.hyperparams = parent.hyperparams or run.hyperparams  # add_hparams writes to a child folder
    experiments = defaultdict(list)
    for run in runs:
        run.group = run.group or run.experiment
        run.experiment = run.experiment[-MAX_NAME_LENGTH:]
        experiments[run.group].append(run)
    for members in experiments.values():
        _number_seeds(members)


def _warn_unless_counted(numbered: list[tuple[int, FoundRun]], report: Report) -> None:
    """PPO_1 and PPO_2 count trainings, but batch_32 and batch_64 are hardly seeds of one agent."""
    (low, first), (high, last) = (pick(numbered, key=lambda each: each[0]) for pick in (min, max))
    if high - low >= 2 * len(numbered):
        report.warn(
            f"{first.source} to {last.source}",
            f"these {len(numbered)} runs were taken as seeds of one experiment, {first.experiment}. "
            "If their numbers are settings, move them apart before you compare.",
        )


def _archives_alike(runs: list[FoundRun]) -> set[str]:
    """Those that hold a folder of the same name as another does. Only their own names tell the runs apart."""
    holders = defaultdict(set)
    for run in runs:
        holders[run.source].add(run.archive)
    return {archive for archives in holders.values() if len(archives) > 1 for archive in archives}


def _name(run: FoundRun, folder: str, head: str, fallback_name: str) -> _Name:
    if run.model and len(run.files) == 1 and not run.hyperparams:
        return _Name([*PurePosixPath(folder).parts, PurePosixPath(run.model.path).stem])
    name = _split_seed(list(PurePosixPath(head).parts))
    children = PurePosixPath(folder).relative_to(head).parts
    name.parts = name.parts or [fallback_name or run.env_id or "imported"]
    while name.shown < len(name.parts) and _GENERIC.fullmatch(name.parts[-name.shown]):
        name.shown += 1
    if run.algo and name.parts[-1] == run.env_id:  # RL Zoo's algo/env_N
        if name.parts[-2:-1] != [run.algo]:
            name.parts.insert(-1, run.algo)
        name.shown = 2
    name.parts += children
    name.shown += len(children)
    return name


def _head(source: str, sources: Container[str]) -> str:
    """The outermost run that holds this one, such as the parent of `add_scalars`' folders."""
    head, folder = source, source
    while folder != "." and not _names_seed(PurePosixPath(folder).name):
        folder = folder_of(folder)
        head = folder if folder in sources else head
    return head


def _names_seed(folder: str) -> bool:
    return bool(_SEED_FOLDER.fullmatch(folder) or _CLEANRL.fullmatch(folder) or _NAMED_SEED.search(folder))


def _split_seed(parts: list[str]) -> _Name:
    """Take the seed from the last folder, or from one above it through `tb`, `PPO_1` and the like."""
    number = None
    for index in reversed(range(len(parts))):
        above, folder, below = parts[:index], parts[index], parts[index + 1 :]
        if match := _SEED_FOLDER.fullmatch(folder):
            below = [part for part in below if part.lower() not in ("tb", "tensorboard", "log", "logs")]
            return _Name(above + below, 1 + len(below), int(match[1]))
        if match := _CLEANRL.fullmatch(folder):
            return _Name([*above, match[1], *below], 1 + len(below), int(match[3]), match[2])
        if match := _NAMED_SEED.search(folder):
            rest = (folder[: match.start()] + folder[match.end() :]).strip(" _,.-") or folder
            return _Name([*above, rest, *below], 1 + len(below), int(match[1]))
        if number is None and (match := _NUMBERED.fullmatch(folder)):
            parts[index], number = match[1], int(match[2])
        elif not _GENERIC.fullmatch(folder):
            break
    return _Name(parts, number=number)


def _lengthen_until_distinct(names: list[_Name]) -> None:
    while True:
        groups = {(tuple(name.parts), tuple(name.parts[-name.shown :])) for name in names}
        uses = Counter(shown for _, shown in groups)
        clashing = [n for n in names if uses[tuple(n.parts[-n.shown :])] > 1 and n.shown < len(n.parts)]
        if not clashing:
            return
        for name in clashing:
            name.shown += 1


def _is_seed(seed: object) -> bool:
    return type(seed) is int and 0 <= seed <= MAX_SEED


def _number_seeds(runs: list[FoundRun]) -> None:
    taken: set[int | None] = set()
    unseeded = []
    for run in runs:
        if _is_seed(run.seed) and run.seed not in taken:
            taken.add(run.seed)
        else:
            unseeded.append(run)
    free = (seed for seed in range(len(runs)) if seed not in taken)
    for run, seed in zip(unseeded, free, strict=False):
        run.seed = seed
