"""Which experiment is better: scores, tests, a verdict, and the documents that report them."""
