"""Charts of the variance that components keep and lose."""

import numpy as np

from prinax.analysis.tables import Analysis
from prinax.arrays import Array
from prinax.charts.chart import Chart, Spec
from prinax.charts.marks import BLUE, ORANGE, as_analysis, layer, records, tips
from prinax.model import Model

_MOST_BARS, _MOST_POINTS = 40, 400


def _share_axis(field: str, title: str) -> Spec:
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "axis": {"format": ".0%"},
        "scale": {"domain": [0, 1]},
    }


def _percent(shares: Array) -> list[str]:
    return [f"{share:.2%}" for share in shares]


def scree(model: Model | Analysis) -> Chart:
    """Each component's share of the variance as a bar, and the cumulative share as a line."""
    model = as_analysis(model).model
    shares, sums = (
        model.explained_variance_ratio[:_MOST_BARS],
        model.cumulative_variance_ratio[:_MOST_BARS],
    )
    values = records(
        k=np.arange(len(shares)) + 1,
        share=shares,
        sum=sums,
        own=_percent(shares),
        cumulative=_percent(sums),
    )
    x = {
        "field": "k",
        "type": "ordinal",
        "title": "Component",
        "axis": {"labelAngle": 0, "labelOverlap": True},
    }
    hover, title = tips(("k", "component"), ("own", "share"), "cumulative"), "Share of the variance"
    line = {"type": "line", "color": ORANGE, "point": {"color": ORANGE}}
    layers = [
        layer(
            values,
            {"type": "bar", "color": BLUE},
            x=x,
            y=_share_axis("share", title),
            tooltip=hover,
        ),
        layer(values, line, x=x, y=_share_axis("sum", title), tooltip=hover),
    ]
    first = f" The first {_MOST_BARS} of {model.n_components:,}." * (
        model.n_components > _MOST_BARS
    )
    return Chart.of("Scree", layers, 440, 260, f"Bars: each component. Line: cumulative.{first}")


def error_curve(model: Model | Analysis) -> Chart:
    """The share of the variance that is lost, against the number of components kept."""
    model = as_analysis(model).model
    counts = np.unique(np.linspace(0, model.n_components, _MOST_POINTS).round().astype(int))
    lost = 1 - np.append(0, model.cumulative_variance_ratio)[counts]
    values = records(k=counts, share=lost, lost=_percent(lost), error=model.error_curve[counts])
    line = {
        "type": "line",
        "color": BLUE,
        "point": {"color": BLUE, "size": 30 if len(counts) < 60 else 4},
    }
    x = {
        "field": "k",
        "type": "quantitative",
        "title": "Components kept",
        "axis": {"tickMinStep": 1, "format": "d"},
        "scale": {"nice": False},
    }
    hover = tips("k", "lost", ("error", "mean squared error"))
    curve = layer(
        values, line, x=x, y=_share_axis("share", "Share of the variance lost"), tooltip=hover
    )
    return Chart.of(
        "Error against k", [curve], 440, 260, "What a reconstruction from k components loses."
    )
