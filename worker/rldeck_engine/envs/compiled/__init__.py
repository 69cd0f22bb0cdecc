"""Environments that numba compiles: users' own, and the twins of Gymnasium's small ones.

Only `vec_env` and what it imports load numba.
"""
