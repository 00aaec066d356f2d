"""Reading a stream of blocks once, into a summary."""

from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.arrays import on_host
from prinax.io.dataset import Dataset
from prinax.io.recognize import as_series, has_default_index, kind_of
from prinax.io.request import ReadRequest
from prinax.methods.summary import Summary
from prinax.options import FitOptions
from prinax.prep.missing import without_incomplete_rows


def summarize(blocks: Any, request: ReadRequest, options: FitOptions) -> Dataset:
    """One pass over a stream: its rows, as their summary.

    Its `sample_weight` has an entry for each row of all the blocks.
    """
    from prinax.io.dispatch import matching_blocks

    summary, seen = Summary(prep=options["prep"], memory=options["memory"]), 0
    sample_weight = as_series(options["sample_weight"])
    weights = None if sample_weight is None else np.asarray(on_host(sample_weight))
    is_indexed = kind_of(sample_weight) == "series" and not has_default_index(sample_weight)
    placement, drops_missing = None, options["missing"] == "drop"
    files: dict[str, None] = {}
    for part in matching_blocks(blocks, request):
        length = part.matrix.exact_length()
        if is_indexed:
            part = part.weighted(sample_weight.iloc[seen : seen + length])
        elif weights is not None:
            part = replace(part, weights=weights[seen : seen + length])
        if not seen:
            summary.notes, placement = part.notes, part.placement
        files |= dict.fromkeys(part.files)
        seen += length
        summary.update(without_incomplete_rows(part, may_empty=True) if drops_missing else part)
    if weights is not None and len(weights) != seen:
        raise InputError(f"sample_weight has {len(weights):,} entries for {counted(seen, 'row')}.")
    if dropped := seen - summary.n_samples:
        summary.notes += (f"Dropped {dropped:,} of {seen:,} rows, for missing values.",)
    return replace(summary._outline(), placement=placement, files=tuple(files))
