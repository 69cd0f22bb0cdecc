"""What the API sends."""
