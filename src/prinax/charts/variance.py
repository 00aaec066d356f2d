"""Charts of the variance that components keep and lose."""

import numpy as np

from prinax._util.arrays import Array
from prinax.analysis.tables import Analysis
from prinax.charts import marks
from prinax.charts.chart import Chart, Spec
from prinax.charts.marks import BLUE, ORANGE, category, layer, quantity, records, tooltips
from prinax.model.model import Model

_MOST_BARS, _MOST_POINTS = 40, 400


def _share_axis(field: str, title: str) -> Spec:
    return quantity(field, title, axis={"format": ".0%"}, scale={"domain": [0, 1]})


def _percent(shares: Array) -> list[str]:
    return [f"{share:.2%}" for share in shares]


def scree(model: Model | Analysis) -> Chart:
    """Each component's share of the variance as a bar, and the cumulative share as a line."""
    analysis = marks.as_analysis(model)
    model = analysis.model
    shares = model.explained_variance_ratio[:_MOST_BARS]
    sums, numbers = model.cumulative_variance_ratio[:_MOST_BARS], np.arange(len(shares)) + 1
    values = records(k=numbers, share=shares, sum=sums, own=_percent(shares), total=_percent(sums))
    x = category("k", title="Component", axis={"labelAngle": 0, "labelOverlap": True})
    hover = tooltips(("k", "component"), ("own", "share"), ("total", "cumulative"))
    styles: dict[str, Spec] = {
        "share": {"type": "bar", "color": BLUE},
        "sum": {"type": "line", "color": ORANGE, "point": {"color": ORANGE}},
    }
    layers = [
        layer(values, mark, x=x, y=_share_axis(field, "Share of the variance"), tooltip=hover)
        for field, mark in styles.items()
    ]
    subtitle = "Bars: each component. Line: cumulative."
    if model.n_components > _MOST_BARS:
        subtitle += f" The first {_MOST_BARS} of {model.n_components:,}."
    return Chart.of("Scree", layers, 440, 260, subtitle).drawn_from(analysis.files)


def error_curve(model: Model | Analysis) -> Chart:
    """The share of the variance that is lost, against the number of components kept."""
    analysis = marks.as_analysis(model)
    model = analysis.model
    counts = np.unique(np.linspace(0, model.n_components, _MOST_POINTS).round().astype(int))
    lost = 1 - np.append(0, model.cumulative_variance_ratio)[counts]
    values = records(k=counts, share=lost, lost=_percent(lost), error=model.error_curve[counts])
    point = {"color": BLUE, "size": 30 if len(counts) < 60 else 4}
    line = {"type": "line", "color": BLUE, "point": point}
    ticks = {"tickCount": min(model.n_components, 10), "tickMinStep": 1, "format": "d"}
    x = quantity("k", "Components kept", axis=ticks, scale={"nice": False})
    y = _share_axis("share", "Share of the variance lost")
    hover = tooltips("k", "lost", ("error", "mean squared error"))
    curve = layer(values, line, x=x, y=y, tooltip=hover)
    subtitle = "What a reconstruction from k components loses."
    return Chart.of("Error against k", [curve], 440, 260, subtitle).drawn_from(analysis.files)
