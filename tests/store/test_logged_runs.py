from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select

from rldeck.features.transfer.tracking import service as tracking
from rldeck.schemas.requests.transfer import NewRun
from rldeck.store.tables import Experiment


def test_scripts_that_start_together_agree_on_their_experiments(database):
    def start(case):
        lr, seed = case
        new = NewRun(experiment="sweep", seed=seed, config={"lr": lr}, key=f"the key of {lr} and {seed}")
        with database.write() as session:
            tracking.start(session, new)

    cases = [(lr, seed) for seed in range(3) for lr in (1, 2)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(start, cases * 2))  # each request is sent again, as after a lost answer
    with database.read() as session:
        seeds = {each.name: [run.seed for run in each.runs] for each in session.scalars(select(Experiment))}
    assert seeds == {"sweep lr=1": [0, 1, 2], "sweep lr=2": [0, 1, 2]}
