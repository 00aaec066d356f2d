"""A reader for each file format. `files.py` lists them, and opens what they read."""
