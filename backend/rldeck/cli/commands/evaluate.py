"""Score a checkpoint again, on more episodes or with other arguments."""

import argparse

from rldeck.cli import agents, connection_flags
from rldeck.cli.terminal import interval, number, show, show_json
from rldeck.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    agents.add_choice(parser)
    agents.add_play(parser)
    parser.add_argument(
        "--current-code",
        action="store_true",
        help="in the environment as last saved, not as it was trained in",
    )
    connection_flags.add_json(parser)
    connection_flags.add_server(parser, worker=True)


def run(args: argparse.Namespace) -> None:
    from rldeck.cli.session import activity

    with connection_flags.connect(args, worker=True) as session:
        if args.current_code:
            session.require_own_code()
        experiment, chosen = agents.choose_run(session, args.agent, args.run_seed)
        with activity("Playing"):
            code = {"code": "current"} if args.current_code else {}
            result = session.evaluate(chosen.id, **agents.play_options(args), **code)
    if args.json:
        show_json(result)
        return
    checkpoint = f"{result.checkpoint} checkpoint at step {result.checkpoint_step:,}"
    show(f"{experiment.name}, seed {chosen.seed}, {checkpoint}")
    if result.code:
        show(f"Under the current code, {result.code.digest[:7]}. The run's own score stays as it is.")
    episodes = counted(result.episodes, "episode")
    bounds = f" (95% interval {interval(*result.ci)})" if result.ci else ""
    show(f"Return: {number(result.mean)} ± {number(result.std)} over {episodes}{bounds}")
    if result.success_rate is not None:
        show(f"Success: {result.success_rate:.0%}")
    for key, value in result.metrics.items():
        gaps = result.metric_gaps.get(key)
        show(
            f"{key}: {number(value)}"
            + (f", without {counted(gaps, 'episode')} that gave none" if gaps else "")
        )
