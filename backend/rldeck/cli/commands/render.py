"""Save a video of an agent, as MP4 or GIF."""

import argparse

from rldeck.cli import agents, connection_flags, values
from rldeck.cli.terminal import number, say, show, show_json


def configure(parser: argparse.ArgumentParser) -> None:
    agents.add_choice(parser)
    add = parser.add_argument
    add("-o", "--output", default=".", metavar="PATH", help="a file or a folder (default: this folder)")
    add("--format", choices=["mp4", "gif"], help="default: gif for a file.gif, else mp4")
    agents.add_play(parser)
    add("-n", "--steps", "--n-timesteps", type=values.count, metavar="N", help="default: one episode")
    add("--fps", type=values.real, help="default: the environment's own pace")
    add("--width", type=values.count, metavar="PIXELS")
    add("--height", type=values.count, metavar="PIXELS")
    add("--overlay", action="store_true", help="show the step and the return so far")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser, worker=True)


def run(args: argparse.Namespace) -> None:
    from rldeck.cli.session import activity

    output = agents.output_path(args.output)
    options = agents.play_options(args) | values.given(
        format=args.format or ("gif" if output.suffix.lower() == ".gif" else "mp4"),
        steps=args.steps,
        fps=args.fps,
        width=args.width,
        height=args.height,
        overlay=args.overlay or None,
    )
    with connection_flags.connect(args, worker=True) as session:
        experiment, chosen = agents.choose_run(session, args.agent, args.run_seed)
        with activity("Rendering"):
            # A script's own video was made as it ended, and no other can be.
            listed = session.rollouts(chosen.id) if experiment.script and options == {"format": "mp4"} else []
            rollout = next((each for each in listed if each.automatic), None)
            rollout = rollout or session.render(chosen.id, **options)
            file = session.download_video(rollout.id, output)
    if args.json:
        show_json(rollout, file=str(file))
        return
    returns = f", returns {'; '.join(map(number, rollout.returns[:10]))}" if rollout.returns else ""
    say(f"Seed {chosen.seed}: {rollout.steps:,} steps{returns}. {rollout.note or ''}".strip())
    show(str(file))
