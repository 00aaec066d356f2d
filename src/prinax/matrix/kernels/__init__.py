"""Compiled loops. `products` and `sums` are the ways in, and need numba only the first time."""
