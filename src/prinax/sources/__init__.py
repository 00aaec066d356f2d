"""Where the data lives, and how one pass over its blocks is run."""
