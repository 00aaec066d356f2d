"""Arithmetic on one piece of the data, for each way of storing it."""
