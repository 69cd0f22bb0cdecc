SHOP = ("--env", "Shop-v0", "--preset", "defaults", "-n", 64, "-params", "n_steps:64", "learning_rate:0.01")
LEAN = ("--no-video", "--save-freq", 0, "--final-episodes", 2, "--info-metrics", "fill_rate", "lost:sum")


def test_two_rewards_are_trained_and_compared_on_a_metric(rldeck, name):
    for cost, lost in ((0, "0"), (5, "4.000")):
        trained = rldeck(
            "train", *SHOP, *LEAN, "--env-kwargs", f"stock_cost:{cost}", "--name", f"{name}-{cost}"
        )
        assert f"lost: {lost}" in trained.out.splitlines()
    compared = rldeck("compare", f"{name}-5", f"{name}-0", "--metric", "lost", "--lower-is-better").out
    assert f"“{name}-0” leads “{name}-5” by 4" in compared
    study = rldeck.json(
        "tune", *SHOP, *LEAN, "--metric", "lost", "--lower-is-better", "--n-trials", 1, "--n-finalists", 0
    )
    assert (study["metric"], study["higher_is_better"]) == ("lost", False)
