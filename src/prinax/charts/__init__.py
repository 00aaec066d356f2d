"""Charts of a PCA. Each shows in a notebook, and saves as PNG, SVG, PDF or HTML with no network."""

from prinax.charts.chart import Chart
from prinax.charts.rows import biplot, distances, scores
from prinax.charts.variables import correlation_circle, levels, loadings
from prinax.charts.variance import error_curve, scree

__all__ = [
    "Chart",
    "biplot",
    "correlation_circle",
    "distances",
    "error_curve",
    "levels",
    "loadings",
    "scores",
    "scree",
]
