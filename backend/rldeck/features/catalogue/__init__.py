"""What can be run: environments and algorithms."""
