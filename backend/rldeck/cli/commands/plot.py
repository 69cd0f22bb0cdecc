"""Plot the score against the setting that a grid, or some experiments, vary.

rldeck plot grid.yaml -o figure.pdf -o table.tex
rldeck plot grid.yaml --against learning_rate gamma --metric fill_rate -o heat-map.png
"""

import argparse

from rldeck.cli import connection_flags, output_flags, values
from rldeck.cli.terminal import interval, number, say, show, show_json, show_table, warn
from rldeck.errors import UserError

_DOCUMENTS = {
    ".pdf": ("figure", "pdf"),
    ".svg": ("figure", "svg"),
    ".png": ("figure", "png"),
    ".md": ("table", "markdown"),
    ".tex": ("table", "latex"),
    ".csv": ("table", "csv"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "targets", nargs="+", metavar="TARGET", help="a grid, by its file, name or id; or several experiments"
    )
    add(
        "--against",
        nargs="+",
        default=[],
        metavar="SETTING",
        help="one for lines, or two for a heat map (default: two if two are crossed, else one)",
    )
    add("--metric", metavar="KEY", help="plot this key of info in the closing evaluations")
    add("--tag", help="plot the mean of the last tenth of this tag")
    add("--ignore-code", action="store_true", help="join the points of different versions of the code")
    output_flags.add_documents(parser, "a figure (.pdf, .svg, .png) or a table (.md, .tex, .csv)")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser)


def run(args: argparse.Namespace) -> None:
    from rldeck.cli import grids
    from rldeck.schemas.answers.ablations import Ablation

    if len(args.against) > 2:
        args.parser.error("--against takes one setting or two.")
    documents = output_flags.documents(args, _DOCUMENTS)
    question = values.given(metric=args.metric, tag=args.tag, ignore_code=args.ignore_code)
    question |= dict(zip("xy", args.against, strict=False))
    with connection_flags.connect(args) as session:
        subject = args.targets if args.targets[1:] else grids.find(session, args.targets[0]).id
        body = session.ablation_body(subject, **question)
        ablation = Ablation.read(session.request("POST", "/ablations", json=body))
        if ablation.x is None:
            instead = session.command("compare", *args.targets)
            raise UserError(f"No setting is varied within an algorithm and an environment. Try `{instead}`.")
        for file, (kind, name) in documents:
            session.download(f"/ablations/{kind}", file, method="POST", json=body, params={"format": name})
            say(f"Wrote {file}")
    axes = list(filter(None, [ablation.x, ablation.y]))
    rows = [
        (
            *(panel.environment, ablation.lines[point.line]),
            *(axis.labels[index or 0] for axis, index in zip(axes, (point.x, point.y), strict=False)),
            str(point.n) if point.n == point.seeds else f"{point.n} of {point.seeds}",
            *(number(point.mean), interval(*point.ci or (None, None))),
        )
        for panel in ablation.panels
        for point in sorted(panel.points, key=lambda point: (point.line, point.x, point.y))
    ]
    if args.json:
        show_json(ablation)
    else:
        header = (
            "ENVIRONMENT",
            "ALGORITHM",
            *(axis.setting for axis in axes),
            "SEEDS",
            "MEAN",
            "95% INTERVAL",
        )
        show_table(header, rows, right=("SEEDS", "MEAN"), whole=header)
        show(ablation.scoring)
    warn(ablation.warnings)
