"""Compiled products of a block with a thin panel. Importing a module here loads numba."""
