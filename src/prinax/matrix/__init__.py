"""Where the numbers live: a file for each kind of storage, with one pass over its blocks."""
