"""Snapshots of plugins: which files belong in one, and running one in place of what is on the disk today."""
