"""What can be run, and where: environments, algorithms, presets, workers and their queue."""
