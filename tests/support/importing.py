"""Imports tables in this process, as a worker's job would."""

from pathlib import Path

from rldeck.features.transfer.imports.storer import Storer
from rldeck.logs.paths import local_files
from rldeck.logs.reader import read_logs
from rldeck.schemas.requests.transfer import ImportOptions
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import new_id


def import_seeds(database: Database, folder: Path, project: str, seeds: int, points: int) -> list[str]:
    """A folder for each seed, with a return that counts up to `points`. Returns how each run has changed."""
    table = "time/total_timesteps,rollout/ep_rew_mean\n" + "".join(f"{n},{n}\n" for n in range(1, points + 1))
    for seed in range(seeds):
        (run := folder / project / "ppo" / f"seed_{seed}").mkdir(parents=True, exist_ok=True)
        (run / "progress.csv").write_text(table)
    artifacts, options = Artifacts(str(folder / "artifacts")), ImportOptions(project=project)
    with read_logs(local_files(folder / project)) as logs:
        storer = Storer(new_id(), database, database.write, artifacts, options, logs.report)
        stored = storer.store([(each, None) for each in logs.runs], logs.spool)
    with database.write() as session:
        storer.commit(session)
    return [run.change for run in stored]
