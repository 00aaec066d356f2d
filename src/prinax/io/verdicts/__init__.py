"""Which cells of a file are data. `judge.py` weighs the evidence, once the whole file is read."""
