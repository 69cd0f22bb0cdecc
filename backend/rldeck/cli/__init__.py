"""The `rldeck` command."""
