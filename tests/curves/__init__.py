"""A package, so that the lab closes after these tests."""
