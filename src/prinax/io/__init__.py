"""Files and frames in and out, and the roles of their rows and columns."""
