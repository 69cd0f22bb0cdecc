"""The files that a script has written in its run's folder."""
