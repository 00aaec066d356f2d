"""Parsing delimited text."""
