"""What an operator looks after: the workers, the disk and the tokens."""
