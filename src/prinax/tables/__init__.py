"""Files and frames as people have them, read into measurements, IDs and labels."""
