"""Runs that scripts log under one name are seeds of one experiment only if nothing else differs."""

from concurrent.futures import ThreadPoolExecutor

from rldeck import Writer


def start(project, seed=None, **config):
    body = {"experiment": "sweep", "project": project.name, "seed": seed, "config": config or None}
    return project.server.post("/runs", body)


def test_writers_with_two_rates_make_two_experiments(project, server):
    def train(case):
        lr, seed = case
        config = {"lr": lr, "gamma": 0.99, "seed": seed, "log_dir": f"logs/{lr}/{seed}"}
        with Writer(
            "sweep", seed, config, project=project.name, url=server.url, token=server.token
        ) as writer:
            writer.add_scalar("r", lr, seed)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(train, [(lr, seed) for lr in (0.001, 0.01) for seed in (0, 1)]))
    assert project.seeds() == [("sweep lr=0.001", [0, 1]), ("sweep lr=0.01", [0, 1])]
    for experiment, lr in zip(project.experiments(), (0.001, 0.01), strict=True):
        assert server.get(f"/experiments/{experiment['id']}")["config"]["lr"] == lr
        assert [project.points(run) for run in experiment["runs"]] == [[(0, lr)], [(1, lr)]]


def test_names_follow_what_differs_but_a_users_name_stays(project, server):
    first = start(project, 0, lr=1, gamma=0.9)
    start(project, 0, lr=2, gamma=0.9)
    start(project, 0, lr=2, gamma=0.5)
    assert [name for name, _ in project.seeds()] == [
        "sweep lr=1 gamma=0.9",
        "sweep lr=2 gamma=0.5",
        "sweep lr=2 gamma=0.9",
    ]
    server.api.patch(f"/experiments/{first['experiment_id']}", json={"name": "best"}).raise_for_status()
    start(project, 0, lr=3, gamma=0.5)
    assert project.seeds()[0] == ("best", [0])


def test_a_run_without_settings_is_not_taken_for_a_seed_of_one_with_them(project):
    start(project, 0)
    start(project, 1, dropout=0.1)
    assert project.seeds() == [("sweep", [1]), ("sweep (no settings)", [0])]


def test_a_repeated_seed_is_not_a_second_sample(project):
    for seed in (0, 1, 1, 2, 0, 0):
        start(project, seed, lr=1)
    assert project.seeds() == [("sweep", [0, 1, 2]), ("sweep (2)", [0, 1]), ("sweep (3)", [0])]


def test_the_configs_seed_counts_as_the_seed_however_it_is_spelt(project, server):
    for seed in (7, "7", 7.0):
        server.post("/runs", {"experiment": "sweep", "project": project.name, "config": {"seed": seed}})
    assert project.seeds() == [("sweep", [7]), ("sweep (2)", [7]), ("sweep (3)", [7])]


def test_a_retry_takes_the_place_of_a_run_that_failed(project, server):
    start(project, 0, lr=1)
    failed = start(project, 1, lr=1)
    server.post(f"/runs/{failed['id']}/metrics", {"series": [{"tag": "r", "step": [1], "value": [5]}]})
    server.post(f"/runs/{failed['id']}/finish", {"status": "failed"})
    retry = start(project, 1, lr=1)
    main, aside = project.experiments()
    assert project.seeds() == [("sweep", [0, 1]), ("sweep (2)", [1])]
    assert (main["runs"][1]["id"], aside["runs"][0]["id"]) == (retry["id"], failed["id"])
    assert (main["status"], aside["status"], project.points(failed)) == ("running", "failed", [(1, 5)])
