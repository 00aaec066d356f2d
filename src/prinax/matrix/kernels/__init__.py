"""Compiled loops. `native.run` is the way in, and needs numba only the first time."""
