"""Many experiments from one file: every combination of some settings' values."""
