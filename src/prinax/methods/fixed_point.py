"""Finding x = step(x) in few steps."""

from collections.abc import Callable, Iterator

import numpy as np

from prinax._util.arrays import Array

_HISTORY = 5


def accelerated(step: Callable[[Array], Array], point: Array) -> Iterator[tuple[Array, float]]:
    """Anderson's iteration, which starts afresh when it overshoots.

    It yields each step's result, and the most that the step moved any entry.
    """
    moves, turns = np.empty((2, _HISTORY, len(point)))
    last_image, last_change, last_length, stored = point, point, 0.0, 0
    while True:
        image = step(point)
        change = image - point
        yield image, float(np.abs(change).max())
        point, length = image, float(np.linalg.norm(change))
        if length < last_length:
            np.subtract(image, last_image, out=moves[stored % _HISTORY])
            np.subtract(change, last_change, out=turns[stored % _HISTORY])
            stored += 1
            known = turns[:stored]
            mix = np.linalg.lstsq(known @ known.T, known @ change, rcond=1e-12)[0]
            point = image - mix @ moves[:stored]
        else:
            stored = 0
        last_image, last_change, last_length = image, change, length
