"""Workers and their queue: who can take a job, draining, and the chores that keep both in order."""
