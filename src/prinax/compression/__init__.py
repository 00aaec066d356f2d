"""Lossy compression: quantised scores and axes, entropy coded in one checksummed file."""
