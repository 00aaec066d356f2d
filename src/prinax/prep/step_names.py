"""The steps by name, and reading them as they are typed: "total,log2:1,top:500"."""

import math
from collections.abc import Sequence
from typing import Any

from prinax.errors import InputError
from prinax.messages import bad_option
from prinax.prep import cell_steps, column_steps, grids, row_steps
from prinax.prep.step import Step

STEPS: dict[str, type[Step]] = {
    "total": row_steps.Total,
    "median-ratio": row_steps.MedianRatio,
    "l2": row_steps.UnitLength,
    "snv": row_steps.StandardNormalVariate,
    "savgol": row_steps.SavitzkyGolay,
    "clr": row_steps.CentredLogRatio,
    **dict.fromkeys(("log", "log2", "log10"), cell_steps.Logarithm),
    "log1p": cell_steps.LogOfOnePlus,
    "sqrt": cell_steps.SquareRoot,
    "asinh": cell_steps.InverseHyperbolicSine,
    "present": column_steps.Present,
    "half-min": column_steps.HalfMinimum,
    "top": column_steps.Top,
    "pareto": column_steps.Pareto,
    "zscore": column_steps.ZScore,
    "coslat": grids.CosineOfLatitude,
}


def parse_steps(given: Any) -> tuple[Step, ...]:
    """The steps in text with commas, or in a list of such texts. They have learned nothing yet."""
    if given is None:
        return ()
    if isinstance(given, tuple) and given and all(isinstance(step, Step) for step in given):
        return given
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, Sequence) and all(isinstance(text, str) for text in texts)):
        raise bad_option("prep", given, "must be steps such as 'total,log1p', or a list of them.")
    typed = (":".join(map(str.strip, text.split(":"))) for text in ",".join(texts).split(","))
    return tuple(_parsed(text.lower()) for text in typed if text)


def _parsed(text: str) -> Step:
    name, *words = text.split(":")
    if (kind := STEPS.get(name)) is None:
        from difflib import get_close_matches

        nearest = get_close_matches(name, STEPS, 1)
        hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
        raise InputError(f"There is no step {name!r}. {hint}The steps are {', '.join(STEPS)}.")
    try:
        step = kind(text, tuple(map(float, words)))
    except ValueError:
        step = kind(text, (math.nan,))
    fewest, most = kind.usage.partition("[")[0].count(":"), kind.usage.count(":")
    if fewest <= len(words) <= most and all(map(math.isfinite, step.arguments)) and step.is_valid:
        return step
    where = f", where {kind.requirement}" if most else " alone"
    raise InputError(f"The step {text!r} is not understood. Write {name}{kind.usage}{where}.")


def refuse_learning(steps: tuple[Step, ...], cause: str, remedy: str) -> None:
    """Raise for the first step that must see all the rows before it can prepare any."""
    if step := next((step for step in steps if step.learns), None):
        fixed = ", or give the sum, as in total:10000" if step.name == "total" else ""
        raise InputError(
            f"The step {step.text} must learn from all the rows before it runs, and {cause}. "
            f"{remedy}{fixed}."
        )
