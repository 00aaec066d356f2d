"""Linear algebra only: each solver maps a view and a target to a spectrum."""
