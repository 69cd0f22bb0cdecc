"""Code that numba compiles: products, passes, distributions, optimisers, and the checks of each step."""
