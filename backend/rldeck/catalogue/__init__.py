"""What can be run: environments, algorithms and presets."""
