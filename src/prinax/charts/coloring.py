"""Colouring rows by a group or by a number."""

from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import Array
from prinax.analysis.labels import as_floats, grouped
from prinax.charts.chart import Spec
from prinax.charts.marks import PALETTE, category, chart_text, quantity

_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross")
_MOST_GROUPS = len(PALETTE) * len(_SHAPES)


@dataclass(frozen=True, eq=False)
class Coloring:
    """A number for each row or, if there are `groups`, each row's group."""

    name: str
    values: Array
    groups: list[str] | None
    #: How many groups there were before the smallest were merged.
    distinct: int = 0

    @classmethod
    def of(cls, name: str, values: Array) -> Coloring:
        numbers = as_floats(values)
        if numbers is not None and len(np.unique(numbers[:10_000])) > 12:
            return cls(name, numbers, None)
        groups, members = grouped(values)
        if (distinct := len(groups)) > _MOST_GROUPS:
            largest = np.sort(np.argsort(-np.bincount(members), kind="stable")[: _MOST_GROUPS - 1])
            renumbered = np.full(len(groups), _MOST_GROUPS - 1)
            renumbered[largest] = range(_MOST_GROUPS - 1)
            others = f"({len(groups) - len(largest):,} others)"
            groups, members = [*(groups[at] for at in largest), others], renumbered[members]
        return cls(name, members, [chart_text(group) or "(blank)" for group in groups], distinct)

    @property
    def is_merged(self) -> bool:
        return self.distinct > _MOST_GROUPS

    def encoding(self, field: str, with_shapes: bool) -> Spec:
        title = chart_text(self.name)
        if self.groups is None:
            return {"color": quantity(field, title, scale={"scheme": "viridis"})}
        n_groups = len(self.groups)
        styles: dict[str, tuple[str, ...]] = {"color": PALETTE * len(_SHAPES)}
        legend = None
        if with_shapes:  # colour alone should never have to tell groups apart
            styles["shape"] = _SHAPES * len(PALETTE)
            legend = {"title": title, "columns": 1 + (n_groups > 24), "symbolOpacity": 1}
        scales = {
            name: {"domain": self.groups, "range": styles[name][:n_groups]} for name in styles
        }
        return {name: category(field, scale=scale, legend=legend) for name, scale in scales.items()}

    def shown(self, rows: Array) -> Array:
        """These rows' numbers, or their groups' names."""
        values: Array = self.values[rows]
        return values if self.groups is None else np.array(self.groups)[values]
