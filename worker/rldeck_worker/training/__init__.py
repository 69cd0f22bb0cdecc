"""What joins a trainer to the store: its points, checkpoints and recovery."""
