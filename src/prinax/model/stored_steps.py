"""A chain of steps as the header entries and arrays of a file."""

from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import FileFormatError
from prinax.prep.chain import Chain
from prinax.prep.column_steps import Mask
from prinax.prep.step import Step
from prinax.prep.step_names import STEPS, parse_steps


def chain_arrays(chain: Chain) -> dict[str, Array]:
    numbered = enumerate(chain.steps, 1)
    arrays = {f"step{n}_{name}": a for n, step in numbered for name, a in step.learned.items()}
    return arrays if chain.origin is None else arrays | {"origin": chain.origin}


def stored_steps(text: str) -> tuple[Step, ...]:
    """Refuses a step from a later release, without which the file would give wrong scores."""
    typed = [step for step in text.split(",") if step]
    for name in (step.partition(":")[0] for step in typed):
        if name not in (*STEPS, "mask"):
            raise FileFormatError(
                f"The file was prepared with the step {name!r}, which this release cannot replay. "
                "Upgrade prinax."
            )
    return tuple(Mask(step) if step == "mask" else parse_steps(step)[0] for step in typed)


def stored_chain(header: dict[str, Any], arrays: dict[str, Array], n_inputs: int) -> Chain | None:
    """Raises ValueError or KeyError if the steps and the arrays do not belong together."""
    chain = Chain(n_inputs)
    for number, step in enumerate(stored_steps(header.get("prep", "")), 1):
        shapes = step.shapes(len(chain.kept)).items()
        learned = {name: _sound(arrays, f"step{number}_{name}", shape) for name, shape in shapes}
        chain = chain.then(replace(step, learned=learned))
    if chain.steps and "origin" in arrays:
        chain = replace(chain, origin=_sound(arrays, "origin", chain.kept.shape))
    return chain if chain.steps else None


def _sound(arrays: dict[str, Array], name: str, shape: tuple[int, ...]) -> Array:
    array, kind = arrays[name], "b" if name.endswith(("kept", "used")) else "f"
    if array.shape != shape or array.dtype.kind != kind or not np.isfinite(array).all():
        raise ValueError(f"{name} has the wrong shape, type or values")
    return array
