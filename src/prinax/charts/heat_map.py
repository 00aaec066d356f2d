"""The chart of labels against components."""

from typing import Any

import numpy as np

from prinax._util.words import printable
from prinax.analysis.associations import Associations
from prinax.analysis.tables import Analysis
from prinax.charts.chart import Chart
from prinax.charts.marks import (
    INK,
    Spec,
    as_key,
    calculate,
    category,
    group,
    layer,
    number,
    quantity,
    records,
    tooltip,
    where,
)
from prinax.charts.naming import short_names
from prinax.charts.subject import Subject
from prinax.errors import InputError
from prinax.messages import advice
from prinax.model.model import Model

_USUAL_COMPONENTS = 12
#: A cell's number is written out if chance would give its like less often than this.
_WRITTEN_BELOW = 0.05


def associations(model: Model | Analysis, data: Any = None) -> Chart:
    """A heat map of the share of each component's variance that each label accounts for."""
    subject = Subject(model, data)
    if not len(table := subject.analysis.associations):
        raise InputError(
            advice("This chart needs a label that varies and does not just name the rows. Name ")
            + advice("one with {label}, or join a sheet with {samples}.")
        )
    return heat_map(table).drawn_from(subject.files)


def strong_links(table: Associations) -> Any:
    """Which label accounts for a large share of which component, beyond what chance gives."""
    chance, p_values = table._chance_shares, table.p_values.values
    shares = (table.shares - chance) / (1 - chance)
    # Late components are many, and seldom of interest, so they need more evidence.
    p_values = p_values * np.maximum(np.arange(1, shares.shape[1] + 1) - 4, 1)
    return ((shares >= 0.2) & (p_values < 0.01)) | ((shares >= 0.6) & (p_values < 0.05))


def heat_map(table: Associations) -> Chart:
    n_components = len(table.columns)
    is_shown = strong_links(table).any(axis=0) | (np.arange(n_components) < _USUAL_COMPONENTS)
    rows, columns = np.nonzero(np.broadcast_to(is_shown, table.values.shape))
    names = [*map(printable, table.index)]
    cells = records(
        label=np.array(names, object)[rows],
        short=np.array([*map(as_key, short_names(names))], object)[rows],
        component=columns + 1,
        measure=np.array([*table.measures.values()])[rows],
        value=table.values[rows, columns],
        share=table.shares[rows, columns],
        p=table.p_values.values[rows, columns],
    )
    x = category("component", title="Component", axis={"labelAngle": 0, "labelOverlap": "greedy"})
    at: Spec = {"x": x, "y": category("short", title=None, sort=None, axis={"labelLimit": 0})}
    measure = "(datum.measure === 'r' ? 'correlation' : 'η²')", number("datum.value")
    naming = tooltip(
        "datum.label + ' and PC' + datum.component", measure, ("'p'", "format(datum.p, '.2~g')")
    )
    shade = quantity(
        "share",
        scale={"domain": [0, 1], "range": ["white", "#08457e"], "interpolate": "rgb"},
        legend=None,
        condition={"test": f"!(datum.p < {_WRITTEN_BELOW})", "value": "white"},
    )
    ink = {"condition": {"test": "datum.share > 0.55", "value": "white"}, "value": INK}
    written = (
        where(f"datum.p < {_WRITTEN_BELOW} && datum.share >= 0.005"),
        *calculate(text="round(100 * datum.share)"),
    )
    layers = [
        layer(
            {"type": "rect", "stroke": "#e4e4e4"},
            naming,
            name="cells",
            **at,
            fill=shade,
            tooltip=category("tip"),
        ),
        layer({"type": "text", "fontSize": 11}, *written, **at, text=category("text"), color=ink),
    ]
    notes = "The percentage of each component’s variance that a label accounts for: η² for groups, "
    notes += f"r² for numbers. It is shown where p < {_WRITTEN_BELOW}."
    if not is_shown.all():
        notes += (
            f" Of the {n_components:,} components, later ones with no strong link are left out."
        )
    headings = (
        "{label: 'label', component: 'component', measure: 'measure', value: 'value', p: 'p'}"
    )
    chart = Chart.of(
        "Labels against components", [group("links", [], *layers)], {"step": 26}, headings
    )
    return chart.given(notes=notes).showing(links=cells)
