"""A reader for each file format. `table.py` lists them, and `files.py` opens what they read."""
