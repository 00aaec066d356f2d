"""Where the names of points go in a saved chart.

In a browser Vega's label transform does this. It needs a canvas, which vl-convert lacks.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.charts.marks import GREY, Spec, expr, where

#: A layer of text whose name ends so gives the names of the layer whose name is the rest.
NAMES_SUFFIX = "_names"
NAME_SIZE = 11
_POINT_RADIUS = 4
#: How far a name may stand from its point, in pixels. Beyond the first, a line joins them.
_GAPS = np.array([5, 14, 26, 42, 64])
_SIDES = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)])
_DIRECTIONS = _SIDES / np.linalg.norm(_SIDES, axis=1, keepdims=True)


def with_names_placed(spec: Spec) -> Spec:
    """The chart with each name clear of the other names and of the points, or else left out."""
    spec = spec | {"layer": deepcopy(spec["layer"]), "params": deepcopy(spec["params"])}
    if not (found := [*_name_layers(spec)]):
        return spec
    import vl_convert

    scene = vl_convert.vegalite_to_scenegraph(spec, allowed_base_urls=[])["scenegraph"]
    drawn = {mark.get("name"): mark["items"] for mark in scene["items"][0]["items"]}
    frame, boxes, n_unplaced = np.array([spec["width"], spec["height"]]), np.zeros((0, 4)), 0
    ink = _ink(scene["items"][0]["items"])
    for siblings, names in found:
        points = _positions(drawn[names["name"].removesuffix(NAMES_SUFFIX) + "_marks"])
        items, places = drawn[names["name"] + "_marks"], []
        for item, point in zip(items, _positions(items), strict=True):
            half = np.array([_width(str(item["text"])) + 2, NAME_SIZE + 1]) / 2
            places.append(place := _free_place(point, half, frame, boxes, points, ink))
            if place:
                boxes = np.vstack([boxes, [*(point + place[:2]), *half]])
        n_unplaced += places.count(None)
        spec["params"].append({"name": names["name"], "value": places})
        siblings.insert(0, _moved(names))
    next(each for each in spec["params"] if each["name"] == "nUnplaced")["value"] = n_unplaced
    return spec


def _name_layers(spec: Spec) -> Iterator[tuple[list[Spec], Spec]]:
    for layer in spec.get("layer", ()):
        if layer.get("name", "").endswith(NAMES_SUFFIX):
            yield spec["layer"], layer
        yield from _name_layers(layer)


def _moved(names: Spec) -> Spec:
    """Make a layer of names use the places in its parameter, and give a layer of their lines."""
    place = f"{names['name']}[datum.rank - 1]"
    names["transform"].append(where(place))
    names["mark"] |= {"align": "center", "dx": expr(f"{place}[0]"), "dy": expr(f"{place}[1]")}
    line = {"type": "rule", "color": GREY, "strokeWidth": 0.6}
    line |= {"x2Offset": expr(f"{place}[2]"), "y2Offset": expr(f"{place}[3]")}
    ends = {axis: names["encoding"][axis] for axis in "xy"}
    ends |= {f"{axis}2": {"field": ends[axis]["field"]} for axis in "xy"}
    return {"transform": names["transform"], "mark": line, "encoding": ends}


def _positions(items: list[dict[str, Any]]) -> Array:
    return np.reshape([(item["x"], item["y"]) for item in items], (-1, 2))


def _ink(marks: list[dict[str, Any]]) -> Array:
    """Spots on every point and along every arrow, which a name had better not cover."""
    spots = [_positions(mark["items"]) for mark in marks if mark["marktype"] == "symbol"]
    for mark in marks:
        for item in mark["items"] if mark.get("name") == "shafts_marks" else ():
            spots.append(np.linspace((item["x"], item["y"]), (item["x2"], item["y2"]), 20))
    return np.concatenate(spots)


def _width(text: str) -> float:
    """About the pixels that the text takes in Helvetica."""

    def ems(letter: str) -> float:
        if letter in "iljtfrI.,:;'()[]-/ ":
            return 0.33
        if letter in "mwMW%@…" or letter > "\u2e7f":
            return 0.95
        return 0.72 if letter.isupper() else 0.56

    return NAME_SIZE * sum(map(ems, text))


def _free_place(
    point: Array, half: Array, frame: Array, boxes: Array, points: Array, ink: Array
) -> list[float] | None:
    """The offsets of a name's centre and of the end of its line. A box is a centre and halves."""
    ends = (_GAPS[:, None, None] * _DIRECTIONS).reshape(-1, 2)
    offsets = ends + np.tile(_SIDES, (len(_GAPS), 1)) * half
    centres = (point + offsets)[:, None]
    is_free = ((half <= centres) & (centres <= frame - half)).all(axis=(1, 2))
    is_free &= ~(np.abs(centres - boxes[:, :2]) < boxes[:, 2:] + half).all(axis=2).any(axis=1)

    def covered(spots: Array) -> Array:
        near = spots[(np.abs(spots - point) < 2 * half + _GAPS[-1] + _POINT_RADIUS).all(axis=1)]
        return np.asarray(
            (np.abs(centres - near) < half + _POINT_RADIUS - 1).all(axis=2).sum(axis=1)
        )

    is_free &= covered(points) == 0
    if not is_free.any():
        return None
    costs = np.sqrt(covered(ink)) + (np.arange(len(ends)) / len(_SIDES)) ** 1.5
    best = int(np.where(is_free, costs, np.inf).argmin())
    return [round(float(x), 1) for x in (*offsets[best], *ends[best] * (best >= len(_SIDES)))]
