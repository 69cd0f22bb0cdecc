"""Videos of checkpoints. A rollout is a `render` job, and its result."""
