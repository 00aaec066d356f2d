"""Linear algebra only: each solver maps a matrix and a request to a spectrum."""
