"""Charts of a PCA. Each shows in a notebook, and saves as PNG, SVG, PDF or HTML with no network."""

from prinax.charts.chart import Chart
from prinax.charts.explanation import explain
from prinax.charts.heat_map import associations
from prinax.charts.maps import patterns
from prinax.charts.rows import biplot, distances, scores
from prinax.charts.variables import correlation_circle, levels, loadings
from prinax.charts.variance import error_curve, scree

__all__ = [
    "Chart",
    "associations",
    "biplot",
    "correlation_circle",
    "distances",
    "error_curve",
    "explain",
    "levels",
    "loadings",
    "patterns",
    "scores",
    "scree",
]
