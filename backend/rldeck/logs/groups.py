"""Which runs are seeds of one experiment, and what it is called, from the names of their folders."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from rldeck.logs.configs import MAX_NAME_LENGTH, is_seed, seed_of, settings_key
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.paths import checkpoint_of, folder_of
from rldeck.logs.seed_numbers import NAMED_SEED, Number, look_like_seeds, names_a_setting
from rldeck.logs.tools import plain_folders, without_time
from rldeck.text import listed

_SEED_FOLDER = re.compile(r"(seed|exp_seed|run|rep|s)?[ _=-]?(\d+)", re.IGNORECASE)
_CLEANRL = re.compile(r"((.+?)__.+)__(\d+)__\d{9,}")
_NUMBERED = re.compile(r"(?!version_)(.+?)_(\d+)(?:_[0-9a-f]{8}-[0-9a-f-]{27})?")  # RL Zoo may add a UUID
_GENERIC = re.compile(
    r"tb|tensorboard|(?:tb_)?logs?|summar(?:y|ies)|events|monitors?|train|validation|eval|test|version_\d+",
    re.IGNORECASE,
)


class _Guess(NamedTuple):
    """A number in a path that may be a seed, or a setting."""

    depth: int
    number: Number


@dataclass
class _Name:
    parts: list[str]
    """The folders with the seed taken out."""
    shown: int = 1
    """How many of the last parts make the name."""
    seed: int | None = None
    is_stated: bool = False
    """Whether the folder calls it a seed, as `seed_3` does and `run_3` does not."""
    env_id: str | None = None
    number: int | None = None
    """As in PPO_2, which counts trainings: it stands in for a seed that nothing else gives."""
    guesses: list[_Guess] = field(default_factory=list)


def group_runs(
    runs: list[FoundRun], root_name: str, report: Report, known_seeds: Callable[[str], Iterable[int]]
) -> None:
    """Gives each run its group, that group's name, and any seed. What a table or a mapping gave stands."""
    alike = _archives_alike(runs)
    folders = {
        run: str(PurePosixPath(root_name, run.archive if run.archive in alike else "", run.source))
        for run in runs
        if not run.experiment
    }
    by_folder = {folder: run for run, folder in folders.items() if folder != "." and not run.file_name}
    heads = {run: folder if run.file_name else _head(folder, by_folder) for run, folder in folders.items()}
    for run, folder in folders.items():
        if heads[run] != folder:
            run.head = by_folder[heads[run]]
    head_names = _head_names({head: run.head or run for run, head in heads.items()}, report, known_seeds)
    names = {
        run: _name(
            run, folder, heads[run], head_names[heads[run]], "" if run.archive in alike else run.archive
        )
        for run, folder in folders.items()
    }
    _lengthen_until_distinct(list(names.values()))
    for run, name in names.items():
        run.experiment, run.group = "/".join(name.parts[-name.shown :]), "/".join(name.parts)
        run.env_id = run.env_id or name.env_id
        if run.seed is None:
            _give_seed(run, name)
    for run in runs:
        run.group = run.group or run.experiment
        run.experiment = run.experiment[-MAX_NAME_LENGTH:]
        if not is_seed(run.seed):
            run.seed, run.is_true_seed = None, False
        if run.head:
            run.family = run.head.family = run.head.experiment[-MAX_NAME_LENGTH:]


def _give_seed(run: FoundRun, name: _Name) -> None:
    stated = name.seed if name.is_stated or _is_export(run) else None
    seed = next(filter(is_seed, (stated, seed_of((run.head or run).hyperparams), name.seed)), None)
    run.seed, run.is_true_seed = name.number if seed is None else seed, seed is not None


def _is_export(run: FoundRun) -> bool:
    return any(part.path.endswith(".rldeck") for part in run.event_parts)


def _head_names(
    heads: dict[str, FoundRun], report: Report, known_seeds: Callable[[str], Iterable[int]]
) -> dict[str, _Name]:
    """A number that is no seed stays in its name. The seed is then looked for further up."""
    kept: defaultdict[str, set[int]] = defaultdict(set)
    paths = {head: plain_folders(list(PurePosixPath(head).parts), run) for head, run in heads.items()}
    _note_times(heads, paths, report)
    while True:
        names = {head: _split_seed(list(paths[head]), kept[head]) for head in heads}
        alike: defaultdict[tuple[str, bool], dict[str, _Guess]] = defaultdict(dict)
        for head, name in names.items():
            for guess in name.guesses:
                if guess.number.value != seed_of(heads[head].hyperparams) and not _is_export(heads[head]):
                    alike["/".join(name.parts), guess.number.is_bare][head] = guess
        is_settled = True
        for (group, _), guesses in alike.items():
            numbers = [guess.number for guess in guesses.values()]
            settings = [settings_key(heads[head].hyperparams) for head in guesses]
            if names_a_setting(numbers[0]):
                if _tell_apart(settings, numbers):  # and so name it better than the number does
                    for head, guess in guesses.items():
                        _forget(names[head], guess.number)
                    continue
            elif all(settings) or look_like_seeds(numbers, known_seeds(group)):
                continue
            for head, guess in guesses.items():
                kept[head].add(guess.depth)
            is_settled = False
            if len(set(numbers)) > 1:
                sources = listed([heads[head].source for head in guesses], most=20)
                report.note(f"{sources} were kept apart, since their numbers do not look like seeds.")
        if is_settled:
            return names


def _note_times(heads: dict[str, FoundRun], paths: dict[str, list[str]], report: Report) -> None:
    alike: defaultdict[tuple[str, ...], dict[tuple[str, ...], str]] = defaultdict(dict)
    for head, path in paths.items():
        alike[tuple(map(without_time, path))][tuple(path)] = heads[head].source
    for sources in alike.values():
        if len(sources) > 1:
            cause = "their names differ by a time, and nothing shows that they differ only by seed"
            report.note(f"{listed(list(sources.values()), most=20)} were kept apart, since {cause}.")


def _tell_apart(settings: list[str], numbers: list[Number]) -> bool:
    pairs = set(zip(settings, numbers, strict=True))
    return all(settings) and len(set(numbers)) > 1 and len(pairs) == len(set(settings))


def _forget(name: _Name, number: Number) -> None:
    if number.is_bare:
        name.seed = None
    else:
        name.number = None


def _archives_alike(runs: list[FoundRun]) -> set[str]:
    """Those that hold a folder of the same name as another does. Only their own names tell the runs apart."""
    holders = defaultdict(set)
    for run in runs:
        holders[run.source].add(run.archive)
    return {archive for archives in holders.values() if len(archives) > 1 for archive in archives}


def _name(run: FoundRun, folder: str, head: str, head_name: _Name, fallback_name: str) -> _Name:
    if run.model and len(run.files) == 1 and not run.hyperparams and not checkpoint_of(run.model.path):
        return _Name([*PurePosixPath(folder).parts, PurePosixPath(run.model.path).stem])
    if run.file_name:
        return replace(head_name, parts=[*head_name.parts, run.file_name], shown=1)
    name = replace(head_name, parts=list(head_name.parts) or [fallback_name or run.env_id or "imported"])
    children = PurePosixPath(folder).relative_to(head).parts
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
    return bool(_SEED_FOLDER.fullmatch(folder) or _CLEANRL.fullmatch(folder) or NAMED_SEED.search(folder))


def _split_seed(parts: list[str], kept: Container[int]) -> _Name:
    """Takes the seed from the last folder, or from one above it through `tb`, `PPO_1` and the like.

    The folders at the depths in `kept` stay as they are.
    """
    name = _Name(parts)
    for depth in reversed(range(len(parts))):
        above, folder, below = parts[:depth], parts[depth], parts[depth + 1 :]
        if depth in kept:
            name.shown = min(len(parts), len(below) + 1 + bool(_SEED_FOLDER.fullmatch(folder)))
        elif match := _SEED_FOLDER.fullmatch(folder):
            below = [part for part in below if part.lower() not in ("tb", "tensorboard", "log", "logs")]
            if not match[1]:
                name.guesses.append(_Guess(depth, Number(above[-1] if above else "", int(match[2]), True)))
            is_stated = (match[1] or "").lower().endswith("seed")
            return replace(
                name, parts=above + below, shown=1 + len(below), seed=int(match[2]), is_stated=is_stated
            )
        elif match := _CLEANRL.fullmatch(folder):
            parts = [*above, match[1], *below]
            return _Name(parts, 1 + len(below), int(match[3]), True, match[2], guesses=name.guesses)
        elif match := NAMED_SEED.search(folder):
            rest = (folder[: match.start()] + folder[match.end() :]).strip(" _,.-") or folder
            return _Name([*above, rest, *below], 1 + len(below), int(match[1]), True, guesses=name.guesses)
        elif name.number is None and (match := _NUMBERED.fullmatch(folder)):
            parts[depth], name.number = match[1], int(match[2])
            name.guesses.append(_Guess(depth, Number(match[1], name.number, False)))
        elif not _GENERIC.fullmatch(folder):
            break
    return name


def _lengthen_until_distinct(names: list[_Name]) -> None:
    while True:
        groups = {(tuple(name.parts), tuple(name.parts[-name.shown :])) for name in names}
        uses = Counter(shown for _, shown in groups)
        clashing = [n for n in names if uses[tuple(n.parts[-n.shown :])] > 1 and n.shown < len(n.parts)]
        if not clashing:
            return
        for name in clashing:
            name.shown += 1
