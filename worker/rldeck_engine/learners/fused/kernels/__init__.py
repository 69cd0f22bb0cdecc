"""Compiled CPU kernels. Nothing here knows about specs, spaces or algorithms' control flow."""
