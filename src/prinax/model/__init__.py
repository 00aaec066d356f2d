"""The result of a fit, its use on new rows, its tables and its file."""
