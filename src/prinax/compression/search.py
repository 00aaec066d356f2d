"""Finding the step at which a measured quantity just meets its limit."""

import math
from collections.abc import Callable


def just_within(
    excess: Callable[[float], float], start: float, slope: float, slack: float, trials: int
) -> float | None:
    """An x with `excess(x)` at most 0, and as near to 0 as `slack` or the trials allow.

    `excess` changes by about `slope` per unit of x, but need not be smooth or monotonic. The
    result is the last x that it was called with. None means that no trial was within the limit.
    """
    within: tuple[float, float] | None = None
    beyond: tuple[float, float] | None = None
    x, last, reach = start, None, 1.0
    for trial in range(trials + 12):
        value, called = excess(x), x
        if -slack <= value <= 0:
            return x
        if value <= 0:
            within = x, value
        else:
            beyond = x, value
        if within and trial + 1 >= trials:
            break
        aim = -slack / 4
        if within and beyond:
            share = (aim - within[1]) / (beyond[1] - within[1]) if math.isfinite(within[1]) else 0.5
            x = within[0] + min(max(share, 0.1), 0.9) * (beyond[0] - within[0])
            continue
        if last is not None and math.isfinite(value):
            seen = (value - last[1]) / (x - last[0])
            slope = slope * min(max(seen / slope, 0.1), 3) if math.isfinite(seen) else slope
        last, reach = (x, value), reach * 1.5
        x += min(max((aim - value) / slope, -reach), reach)
    if within and within[0] != called:
        excess(within[0])
    return within and within[0]
