"""RL Zoo's hyperparameter files, converted to specs and back."""
