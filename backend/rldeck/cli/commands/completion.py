"""Print the script that completes commands and flags in a shell.

eval "$(rldeck completion bash)"    # in ~/.bashrc; the same for zsh
rldeck completion fish | source     # in config.fish
"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])


def run(args: argparse.Namespace) -> None:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["rldeck"], shell=args.shell))
