"""One module per command: its docstring is the help, `configure(parser)` adds its flags, `run(args)` does it.

Every module is loaded for `--help`, so each imports what is heavy inside `run`.
"""
