"""Named tokens, so that a team need not share the server's own."""
