"""Make, list and revoke tokens for people and programs."""

import argparse

from rldeck.cli import connection_flags
from rldeck.cli.terminal import say, show, show_json, show_table


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    create = actions.add_parser("create", help="make a token, and print it this once")
    create.add_argument("name", help="who or what it is for")
    create.add_argument("--read-only", action="store_true")
    listing = actions.add_parser("ls", help="list the tokens, without their secrets")
    revoke = actions.add_parser("revoke", help="make a token stop working at once")
    revoke.add_argument("name", help="its name or its id")
    for subparser, action in ((create, _create), (listing, _list), (revoke, _revoke)):
        connection_flags.add_json(subparser)
        connection_flags.add_server(subparser)
        subparser.set_defaults(action=action)


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _create(args: argparse.Namespace) -> None:
    with connection_flags.connect(args) as session:
        token = session.create_token(args.name, read_only=args.read_only)
    if args.json:
        show_json(token)
    else:
        say("This is shown only once. Its holder sets it as RLDECK_TOKEN.")
        show(token.token)


def _list(args: argparse.Namespace) -> None:
    with connection_flags.connect(args) as session:
        tokens = session.tokens()
    if args.json:
        show_json(tokens)
        return
    rows = [
        (
            token.id,
            token.name,
            "revoked" if token.revoked_at else "read" if token.read_only else "read, write",
            f"{token.created_at.astimezone():%Y-%m-%d %H:%M}",
        )
        for token in tokens
    ]
    show_table(("ID", "NAME", "ACCESS", "CREATED"), rows)


def _revoke(args: argparse.Namespace) -> None:
    with connection_flags.connect(args) as session:
        token = session.revoke_token(args.name)
    if args.json:
        show_json(token)
    else:
        show(f"{token.name} ({token.id}) is revoked.")
