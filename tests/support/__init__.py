"""Real parts for tests and benchmarks to start: a server with its worker, and PostgreSQL."""
