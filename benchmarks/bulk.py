"""How work on many seeds and tags grows: steering, exporting, and importing updates.

python -m benchmarks.bulk [--postgres]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.compare.lab import Lab, open_lab
from tests.support.catalogues import offer_cartpole
from tests.support.importing import import_seeds
from tests.support.postgres import Postgres, find_postgres
from tests.support.statements import statements

Steps = Iterator[tuple[str, Callable[[], object]]]

SPEC = {"algo": "ppo", "env_id": "CartPole-v1"}


def steering(lab: Lab, seeds: int) -> Steps:
    def request(method: str, path: str, **body: object) -> None:
        lab.api.request(method, path, json=body or None).raise_for_status()

    yield "submit", partial(request, "POST", "/experiments", **SPEC, seeds=seeds, name="steered")
    path = f"/experiments/{lab.api.get('/experiments', params={'name': 'steered'}).json()['items'][0]['id']}"
    for action in ("pause", "resume", "cancel", "retry"):
        yield action, partial(request, "POST", f"{path}/{action}")
    yield "delete", partial(request, "DELETE", path)
    yield "restore", partial(request, "POST", f"{path}/restore")
    request("DELETE", path)
    yield "empty the trash", partial(request, "DELETE", "/trash")


def exporting(lab: Lab, tags: int) -> Steps:
    path = f"/experiments/{lab.imported('wide', [{f'tag/{n}': range(10) for n in range(tags)}])}/export"

    def download(kind: str) -> None:
        lab.api.get(path, params={"format": kind}).raise_for_status()

    for kind in ("csv", "parquet", "tensorboard"):
        yield f"export as {kind}", partial(download, kind)


def importing(lab: Lab, seeds: int) -> Steps:
    with tempfile.TemporaryDirectory() as folder:
        store = partial(import_seeds, lab.database, Path(folder), Path(folder).name, seeds)
        yield "import", partial(store, points=10)
        yield "import an update", partial(store, points=20)


def report(lab: Lab, work: Callable[[Lab, int], Steps], noun: str, size: int) -> None:
    for _, step in work(lab, 2):  # loads and compiles what it needs
        step()
    figures = defaultdict(list)
    for count in (size // 10, size):
        for name, step in work(lab, count):
            began, used = time.perf_counter(), time.process_time()
            with statements(lab.database) as sent:
                step()
            seconds = f"{time.process_time() - used:5.2f} s CPU, {time.perf_counter() - began:5.2f} s in all"
            figures[name].append(f"{count:5,} {noun}: {seconds}, {len(sent):6,} statements")
    for name, both in figures.items():
        print(f"{name:22}", *both, sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    with ExitStack() as stack:
        url = None
        if parser.parse_args().postgres:
            programs = find_postgres() or parser.error("PostgreSQL's initdb and pg_ctl were not found.")
            url = stack.enter_context(Postgres(programs)).new_database()
        lab = stack.enter_context(open_lab(Path(stack.enter_context(tempfile.TemporaryDirectory())), url))
        offer_cartpole(lab.database)
        report(lab, steering, "seeds", 1000)
        report(lab, exporting, "tags", 5000)
        report(lab, importing, "seeds", 1000)


if __name__ == "__main__":
    main()
