"""What a chart really draws, read from Vega's scene and not from the chart's definition."""

from copy import deepcopy

import numpy as np
import vl_convert


class Drawn:
    def __init__(self, chart):
        self.spec = deepcopy(chart.spec)
        _unshuffle(self.spec)
        scene = vl_convert.vegalite_to_scenegraph(self.spec)["scenegraph"]
        self.marks = [*_marks(scene)]
        self.caption = " ".join(line for text in self.texts("title-text") for line in text)

    def items(self, name):
        """The items of the layer with this name, or of the guides with this role."""
        own = (
            mark
            for mark in self.marks
            if name == mark["role"] or f"{name}_marks" == mark.get("name")
        )
        return [item for mark in own for item in mark["items"]]

    def texts(self, name):
        return [item["text"] for item in self.items(name)]

    def places(self, name):
        items = self.items(name)
        return np.reshape([(item["x"], item["y"]) for item in items], (-1, 2))

    def in_units(self, name):
        """A layer's places in the units of the rows, whose own points give the scale."""
        rows = np.array([(row["x"], row["y"]) for row in self.spec["datasets"]["rows"]])
        pairs = zip(self.places("points").T, rows.T, self.places(name).T, strict=True)
        return np.column_stack([np.polyval(np.polyfit(at, x, 1), own) for at, x, own in pairs])


def _unshuffle(layer):
    """Have the points drawn in the order of their rows."""
    if layer.get("name") == "points":
        del layer["encoding"]["order"]
    for inner in layer.get("layer", ()):
        _unshuffle(inner)


def _marks(mark):
    yield mark
    for item in mark["items"]:
        for inner in item.get("items", ()):
            yield from _marks(inner)
