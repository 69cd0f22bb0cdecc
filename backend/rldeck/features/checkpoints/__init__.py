"""What is done with a run's checkpoints: downloading, scoring and filming them."""
