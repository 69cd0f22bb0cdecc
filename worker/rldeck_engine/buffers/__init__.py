"""Where experience waits to be learned from."""
