"""Colouring and shaping rows by their labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, printable
from prinax.analysis.labels import Label
from prinax.charts.marks import GREY, PALE, Spec, as_key, category, expr, quantity, title_from
from prinax.charts.naming import short_names
from prinax.charts.points import largest
from prinax.io.dataset import Dataset
from prinax.io.names import name_says
from prinax.messages import bad_option
from prinax.prep.prepared import Prepared

# Six of Okabe and Ito's colours, and then each as far as can be from all those before it.
PALETTE = """
    #0072b2 #e69f00 #009e73 #cc79a7 #000000 #d55e00 #660066 #77dd11 #770000 #004400
    #aa00ff #667700 #88aaff #22ddcc #bb2255 #ff9988 #00aacc #006655 #0044bb #99aa66
    #004466 #664400 #ffaaee #885588 #5577ff #ff44ff #ff4466 #00aa00 #996655 #bb1100
    #dd00aa #00cc77 #77ccff #772244 #117788 #aa8844 #ddbb88 #007722 #cccc00 #9988bb
""".split()  # noqa: SIM905 (a list would take forty lines)
_STAR = "M0-1.3L.3-.4L1.2-.4L.5.2L.8 1.1L0 .5L-.8 1.1L-.5.2L-1.2-.4L-.3-.4Z"
_SALTIRE = "M0-.4L.7-1.1L1.1-.7L.4 0L1.1.7L.7 1.1L0 .4L-.7 1.1L-1.1.7L-.4 0L-1.1-.7L-.7-1.1Z"
SHAPES = (
    *("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", _STAR, _SALTIRE),
    *("triangle-right", "triangle-left", "M-1.2-.4H1.2V.4H-1.2Z", "M-.4-1.2H.4V1.2H-.4Z"),
)
#: A group's slot is its place in the palette. These two follow it, and are grey.
_OTHERS, _BLANK = len(PALETTE), len(PALETTE) + 1
_SLOTS = list(range(_BLANK + 1))
#: The smallest groups count as rare, while they have at most this share of the rows among them.
_RARE_SHARE = 0.03
_LEGEND_LETTERS = 48


@dataclass(frozen=True, eq=False)
class Coloring:
    """A label as charts show it. `cells` are its values as they were written."""

    label: Label
    cells: Array

    @classmethod
    def among(cls, rows: Dataset, label: Any) -> Coloring:
        """`label` is the name of a label or a variable, or a value for each row."""
        name, cells = rows.label(label)
        if isinstance(rows, Prepared) and isinstance(label, str) and label not in rows.labels:
            known = rows.preparation
            cells = cells + (
                0 if known.origin is None else known.origin[(rows.names or ()).index(label)]
            )
            name += f" after {known.chain.text}" if known.chain else ""
        return cls(Label.read(name, cells), cells)

    @property
    def kind(self) -> str:
        return "number" if self.label.groups is None else "groups"

    @property
    def n_groups(self) -> int:
        return len(self.label.groups or ())

    @property
    def n_coloured(self) -> int:
        """How many groups have a colour of their own."""
        return min(self.n_groups, len(PALETTE))

    @property
    def can_shape(self) -> bool:
        return 0 < self.n_groups <= len(SHAPES) - (not self.label.is_known.all())

    def for_shapes(self) -> Coloring:
        """Itself, if shapes can show it."""
        if self.can_shape:
            return self
        has = counted(self.n_groups, "group") if self.n_groups else "numbers"
        advice = f"has {has}, and there are {len(SHAPES)} shapes. Colour by it instead."
        raise bad_option("shape", self.label.name, advice)

    @cached_property
    def values(self) -> Array:
        """Each row's number, or its group's slot."""
        label = self.label
        if label.groups is None:
            return label.values
        slots = np.append(np.full(self.n_groups, _OTHERS), _BLANK)
        slots[self._shown_groups] = range(len(self._shown_groups))
        return np.asarray(slots[np.nan_to_num(label.values, nan=-1).astype(int)])

    def texts(self, rows: Array) -> list[str]:
        pairs = zip(self.cells[rows], self.label.is_known[rows], strict=True)
        return [printable(str(cell)) if is_known else "" for cell, is_known in pairs]

    def parameter(self) -> dict[str, Any]:
        """What a definition needs to know of it."""
        label, name = self.label, printable(self.label.name)
        n_blank = int(np.count_nonzero(~label.is_known))
        note = f" Grey: {counted(n_blank, 'row')} with no {name}." * bool(n_blank)
        known = {"name": as_key(name), "kind": self.kind, "note": note, "is_date": label.is_date}
        if label.groups is None:
            return known
        names = short_names(
            [printable(label.groups[at]) for at in self._shown_groups], _LEGEND_LETTERS
        )
        names += [""] * (_OTHERS - len(names))
        names += [f"({self.n_groups - _OTHERS:,} others)", "(blank)"]
        sizes = np.bincount(self.values, minlength=len(_SLOTS))
        up_to_its_size = (sizes * (sizes <= sizes[:, None])).sum(axis=1)
        slots = np.flatnonzero(sizes).tolist()
        is_rare = (up_to_its_size <= _RARE_SHARE * sizes.sum()) & (np.array(_SLOTS) < _OTHERS)
        letters = max(len(names[slot]) for slot in slots)
        return known | {
            "slots": slots,
            "groups": names,
            "rare": is_rare.tolist(),
            "letters": letters,
        }

    @cached_property
    def _shown_groups(self) -> Array:
        """The groups that get a colour of their own."""
        members = self.label.values[self.label.is_known].astype(int)
        return np.sort(largest(np.bincount(members, minlength=self.n_groups), len(PALETTE)))


def first_to_show(colorings: list[Coloring]) -> Coloring | None:
    """The label to colour by when none is named: never one that only names the rows."""

    def is_telling(each: Coloring) -> bool:
        is_id = each.kind == "number" and name_says(each.label.name) in ("id", "row")
        is_few = each.n_groups <= min(len(each.cells) * 0.6, len(PALETTE))
        return each.label.is_informative and is_few and not is_id

    def crowding(each: Coloring) -> int:
        return 1 if each.kind == "number" else 2 * (each.n_groups > len(PALETTE) / 2)

    return min(filter(is_telling, colorings), key=crowding, default=None)


def channels(kind: str | None, has_shape: bool, is_dense: bool) -> Spec:
    """The colour and shape of points, from the parameters `coloring` and `shaping`."""
    found: Spec = {}
    if kind == "number":
        day = "utcFormat(datum.value * 864e5, '%Y-%m-%d')"
        legend = {
            "title": title_from("coloring.name"),
            "gradientLength": 160,
            "tickCount": 8,
            "gradientOpacity": 1,
        }
        legend["labelExpr"] = f"coloring.is_date ? {day} : format(datum.value, '.4~r')"
        scale: Spec = {
            "scheme": {"name": "viridis", "extent": [0, 0.95]},
            "domain": expr("coloring.range"),
        }
        blank = {"test": "!isValid(datum.color)", "value": PALE}
        found["color"] = quantity("color", scale=scale, legend=legend, condition=blank)
    elif kind:
        found["color"] = group_colors() | {"legend": _legend("color", "coloring")}
        if not is_dense:  # colour alone need not tell groups apart, where shapes can be seen
            found["shape"] = _shapes("color", found["color"]["legend"], "circle")
    if has_shape:
        legend = _legend("shape", "shaping") | {"symbolFillColor": "#444444"}
        found["shape"] = _shapes("shape", legend, SHAPES[-1])
    return found


def group_colors() -> Spec:
    return category("color", scale={"domain": _SLOTS, "range": [*PALETTE, GREY, PALE]}, legend=None)


def _shapes(field: str, legend: Spec, blank: str) -> Spec:
    shapes = [*(SHAPES[slot % len(SHAPES)] for slot in range(_OTHERS)), "circle", blank]
    # Vega-Lite merges the legends of scales that have one domain, which suits only one field.
    domain = _SLOTS + [len(_SLOTS)] * (field == "shape")
    return category(field, scale={"domain": domain, "range": shapes}, legend=legend)


def _legend(field: str, parameter: str) -> Spec:
    is_faint = f"isolated && isolated.by === '{field}' && isolated.slot !== datum.value"
    opacity = expr(f"{is_faint} ? 0.3 : 1")
    across = f"max(floor((width + 40) / (6.5 * {parameter}.letters + 32)), 1)"
    return {
        "title": title_from(f"{parameter}.name"),
        "values": expr(f"{parameter}.slots"),
        "labelExpr": f"{parameter}.groups[datum.value]",
        "columns": expr(f"isLegendBelow ? {across} : ceil(length({parameter}.slots) / 22)"),
        "symbolOpacity": opacity,
        "labelOpacity": opacity,
        "symbolSize": 80,
        "symbolStrokeWidth": 0,
    }
