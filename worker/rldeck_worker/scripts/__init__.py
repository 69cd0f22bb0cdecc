"""Training by a user's function or command.

The job's process runs none of the user's code. It starts a process that does (`child`), follows what that
reports and writes (`curves`, `files`), and can end it at any moment (`processes`).
"""
