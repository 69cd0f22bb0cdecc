"""Acting and stepping: from a learner's actions to the environments, and from them into a buffer."""
