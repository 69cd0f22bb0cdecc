"""Readers and writers of log formats, with no SQL.

`reader.read_logs` turns files into runs, and `writer` turns runs into files. Only the readers need numba,
so this package imports nothing by itself and the API can use the writers without loading it.
"""
