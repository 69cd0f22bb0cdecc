"""The worker: claims jobs from the database and runs each in a process of its own."""
