"""pandas, polars and Arrow frames, in and out."""
