"""The hyperparameters of plugins' algorithms, for a server that never imports a plugin.

A worker publishes them as JSON Schema (`schema`), from which the server builds a class with the same fields
on the same parent (`stand_in`). The plugin's own class reads the values again where it is loaded
(`definition`).
"""
