"""Reading a stream of blocks once, into a summary."""

from dataclasses import replace
from typing import Any

import numpy as np

from prinax.errors import InputError
from prinax.gaps import without_gappy_rows
from prinax.summary import Summary
from prinax.tables.reading import Reading
from prinax.text import counted


def summarize(blocks: Any, reading: Reading, sample_weight: Any, missing: str) -> Summary:
    """One pass over a stream. `sample_weight` has an entry for each row of all the blocks."""
    from prinax.tables.reader import matching_blocks

    summary, seen = Summary(memory=reading.memory), 0
    weights = None if sample_weight is None else np.asarray(sample_weight)
    for part in matching_blocks(blocks, reading):
        length = part.source.exact_length()
        if weights is not None:
            part = replace(part, weights=weights[seen : seen + length])
        summary.notes = summary.notes if seen else part.notes
        seen += length
        summary.update(without_gappy_rows(part, may_empty=True) if missing == "drop" else part)
    if weights is not None and len(weights) != seen:
        raise InputError(f"sample_weight has {len(weights):,} entries for {counted(seen, 'row')}.")
    if dropped := seen - summary.n_samples:
        summary.notes += (f"Dropped {dropped:,} of {seen:,} rows, for missing values.",)
    return summary
