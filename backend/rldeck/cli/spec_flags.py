"""The flags of `train` and `tune`. Names are RL Zoo's wherever it has one."""

import argparse
import pkgutil
from pathlib import Path

from rldeck.cli import connection_flags, values

# Found by their place, since importing the spec's models would slow down every command's start.
ALGOS = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parents[1] / "spec" / "algorithms")])]

_TRACKING = "every run is tracked here, and `rldeck export` writes its points for other tools"
_INSTEAD = {
    "--storage": "studies are kept by the server; share one with --url and --study-name",
    "--optimization-log-path": "every trial's curves are kept with its study; -f writes the table of trials",
    "--no-optim-plots": "no window opens; the plots are on the study's page",
    "--track": _TRACKING,
    "--wandb-project-name": "use --project",
    "--wandb-entity": "to share runs with a team, give its server with --url",
    "--wandb-group": "use --label, or --seeds for the runs of one setting",
}
_WITHOUT_VALUE = ("--no-optim-plots", "--track")


def add_all(parser: argparse.ArgumentParser, *, tuning: bool) -> None:
    parser.usage = "%(prog)s [SPEC] [--algo ALGO] [--env ID] [-n STEPS] [options]"
    parser.add_argument(
        "spec",
        nargs="?",
        metavar="SPEC",
        help="a spec or a grid in YAML or JSON, or - for standard input; flags win",
    )
    _add_training(parser.add_argument_group("what to train"))
    _add_evaluation(parser.add_argument_group("evaluation and checkpoints"))
    _add_search(parser.add_argument_group("the search" if tuning else "tuning"), tuning=tuning)
    _add_output(parser.add_argument_group("names and output"))
    connection_flags.add_server(parser, worker=True)
    for flag in _INSTEAD:
        if flag in _WITHOUT_VALUE:
            parser.add_argument(flag, dest=flag, action="store_const", const=True, help=argparse.SUPPRESS)
        else:
            parser.add_argument(flag, dest=flag, help=argparse.SUPPRESS)


def without_meaning(args: argparse.Namespace) -> list[str]:
    """RL Zoo's flags that were given and do nothing here, each with what to use instead."""
    return [f"{flag} is ignored: {why}." for flag, why in _INSTEAD.items() if getattr(args, flag) is not None]


def add_progress(group: argparse._ActionsContainer) -> None:
    group.add_argument("-P", "--progress", action="store_true", help="draw bars even without a terminal")
    group.add_argument(
        "--verbose",
        type=int,
        default=1,
        metavar="N",
        help="0: the result alone; 1: progress; 2: the spec too",
    )
    connection_flags.add_json(group)


def _add_training(group: argparse._ActionsContainer) -> None:
    add = group.add_argument
    algo = add("--algo", type=str.lower, help=f"{', '.join(ALGOS)}, or a plugin's (default: ppo)")
    algo.completer = lambda **_: ALGOS  # type: ignore[attr-defined]
    add("--env", "--env-id", metavar="ID", help="the environment (default: CartPole-v1)")
    budget = group.add_mutually_exclusive_group()
    budget.add_argument(
        "-n", "--n-timesteps", type=values.count, metavar="STEPS", help="the budget (default: the preset's)"
    )
    budget.add_argument("--n-episodes", type=values.count, metavar="N", help="a budget in episodes instead")
    add("--seeds", type=values.seeds, metavar="N", help="how many runs, or their seeds, as in 1,2,3")
    add("--seed", type=values.count, metavar="N", help="the first seed (default: 0); -1 draws one")
    add("--preset", metavar="NAME", help="tuned (the default), fast, defaults, or another preset")
    values.add_pairs(group, "-params", "--hyperparams", help="as in learning_rate:lin_3e-4 n_steps:256")
    add(
        "-conf",
        "--conf-file",
        type=Path,
        metavar="FILE",
        help="an RL Zoo hyperparameter file, or a saved run's config.yml or args.yml",
    )
    values.add_pairs(group, "--env-kwargs", help="arguments of the environment")
    add("-i", "--trained-agent", metavar="AGENT", help="train on from a run, an experiment or a model zip")
    add(
        "--truncate-last-trajectory",
        nargs="?",
        metavar="BOOL",
        help="always so: a replay buffer's unfinished episodes end when it is loaded",
    )
    add("--vec-env", metavar="TYPE", help="auto (the default), compiled, dummy, subproc, native or envpool")
    add("--device", help="auto (the default), cpu, cuda, cuda:N or mps")
    add("--compute", choices=["auto", "fused", "torch"], help="the learner (default: auto)")
    add(
        "--threads",
        "--num-threads",
        type=lambda text: "auto" if text in ("auto", "-1") else values.count(text),
        metavar="N",
        help="for each run on torch; auto (the default) gives a large network the free cores",
    )


def _add_evaluation(group: argparse._ActionsContainer) -> None:
    def add_count(flag: str, metavar: str, help: str) -> None:
        group.add_argument(flag, type=values.count, metavar=metavar, help=help)

    add_count("--eval-freq", "STEPS", "between evaluations (default: 10,000); 0 or less for none")
    add_count("--eval-episodes", "N", "in each evaluation (default: 5)")
    add_count("--final-episodes", "N", "in the closing evaluation, which gives the score (default: 30)")
    add_count("--n-eval-envs", "N", "environments that an evaluation steps together")
    values.add_pairs(group, "--eval-env-kwargs", help="for evaluation, instead of --env-kwargs")
    group.add_argument(
        "--info-metrics",
        nargs="+",
        metavar="KEY[:HOW]",
        help="values of info to log, as in fill_rate cost:sum (last, sum, mean, min, max); or auto, or none",
    )
    add_count("--save-freq", "STEPS", "between kept checkpoints (default: ten in all); 0 or less for none")
    group.add_argument("--save-replay-buffer", action="store_const", const=True, help="keep it, for -i")
    add_count("--log-interval", "N", "rollouts (PPO, A2C) or full episodes (others) between logged points")
    group.add_argument("--no-video", dest="video", action="store_const", const=False, help="render none")


def _add_search(group: argparse._ActionsContainer, *, tuning: bool) -> None:
    def add(flag: str, help: str, **options: object) -> None:
        group.add_argument(flag, help=help if tuning else argparse.SUPPRESS, **options)  # type: ignore[arg-type]

    group.add_argument(
        "-optimize",
        "--optimize-hyperparameters",
        action="store_true",
        default=tuning,
        help=argparse.SUPPRESS if tuning else "search instead, with the flags of `rldeck tune`",
    )
    whole = {"type": values.count, "metavar": "N"}
    add("--n-trials", "trials to run, or to add to the study of that name (default: 500)", **whole)
    add("--max-total-trials", "trials that the study is to have in all; wins over --n-trials", **whole)
    add("--n-jobs", "trials at a time (default: as many as there are slots)", **whole)
    add("--sampler", "default: tpe", choices=["tpe", "random", "grid", "auto"])
    add("--pruner", "default: median", choices=["median", "halving", "none"])
    add("--n-startup-trials", "random trials before sampler and pruner begin (default: 10)", **whole)
    add("--n-evaluations", "in each trial (default: 5)", **whole)
    add("--space", "a search space in YAML or JSON (default: the algorithm's)", type=Path, metavar="FILE")
    add("--metric", "judge trials by this key of info (default: by the return)", metavar="KEY")
    add("--tag", "for a script: judge and prune trials by this tag that it logs", metavar="TAG")
    add("--lower-is-better", "for a cost", action="store_const", const=True)
    add("--n-finalists", "top trials to run again on new seeds (default: 3)", **whole)
    add("--n-confirmation-seeds", "those new seeds (default: 5)", **whole)
    group.add_argument(
        "--study-name",
        metavar="NAME",
        help="a study of this name goes on" if tuning else "the study that --trial-id is of",
    )
    group.add_argument(
        "--trial-id",
        type=lambda text: text if text == "best" else values.count(text),
        metavar="N",
        help=argparse.SUPPRESS
        if tuning
        else "train with this trial's hyperparameters, or `best` (the default)",
    )


def _add_output(group: argparse._ActionsContainer) -> None:
    add = group.add_argument
    add("--name", help="default: the algorithm and the environment")
    add("-uuid", "--uuid", action="store_true", help="add a random suffix to the name and to -f's folder")
    add("--project", help="default: default")
    add(
        "--label",
        "-tags",
        "--wandb-tags",
        dest="labels",
        nargs="+",
        action="extend",
        metavar="LABEL",
        help="labels to filter by",
    )
    add("--priority", type=values.count, metavar="N", help="from -100 to 100; the highest starts first")
    add("-f", "--log-folder", type=Path, metavar="DIR", help="also write the results here, as RL Zoo does")
    add("-tb", "--tensorboard-log", metavar="DIR", help="also write event files here, at the end")
    add("-d", "--detach", action="store_true", help="queue it, print its id and return")
    add(
        "--dry-run",
        action="store_true",
        help="print the resolved spec, a search's space or a grid's plan, and stop",
    )
    add_progress(group)
