"""The only place that centres, scales and weights, for fitting and for transforming."""
