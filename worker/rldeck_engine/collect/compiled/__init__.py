"""Collection from a compiled environment, many steps in one call.

A *leap* is such a call. It leaves every array and generator as that many of the Python collector's steps
would, bit for bit, so the two can take turns, and whatever is rare is left to Python.
"""
