"""Specs of users' scripts: functions and commands that do their own training."""
