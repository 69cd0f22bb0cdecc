"""The reinforcement-learning library."""
