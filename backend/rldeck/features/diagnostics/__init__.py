"""Plain warnings about a training that is going wrong."""
