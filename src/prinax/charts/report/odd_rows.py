"""The report's sentences on the rows that stand out."""

import numpy as np

from prinax._util.arrays import Array
from prinax._util.progress import Progress
from prinax._util.words import counted, listing
from prinax.analysis.batch import Check
from prinax.analysis.tables import Analysis
from prinax.methods.robust import outlying_rows
from prinax.options import checked_fit_options
from prinax.prep.prepared import Prepared

_DESCRIBED_ROWS, _NAMED_ROWS = 5, 20
#: A robust fit is made as well for tables of this many rows, and no more than this many cells.
_ROBUST_ROWS, _ROBUST_CELLS = 20, 5_000_000


def outside_bulk(analysis: Analysis) -> Array | None:
    """Which of all the rows a robust fit would set aside. None if no such fit is made."""
    model, rows = analysis.model, analysis.rows
    is_plain = not (model.robust or model.levels or model._preparation.reference)
    is_possible = analysis.fitted and is_plain and model.shrinkage is None
    if not is_possible or rows.weighted_rows < _ROBUST_ROWS or np.prod(rows.shape) > _ROBUST_CELLS:
        return None
    options = checked_fit_options({"scale": model.scaled})
    spreads = model._columns.spread
    weights = np.square(np.where(model.scaled & (spreads > 0), spreads, 1) / model.scale)
    is_weighted = model._weighted_columns or model._preparation.weights_latitude
    data = Prepared.of(rows, model._preparation, column_weights=weights if is_weighted else None)
    found = outlying_rows(data, model.n_components, options, Progress())
    return analysis.for_all_rows(
        lambda part: found if part is analysis else np.zeros(part.rows.shape[0], bool)
    )


def odd_rows(analysis: Analysis) -> list[str]:
    if np.isinf(analysis.limits).all():
        return ["There are too few rows for this many components to tell."]
    if analysis.model.levels:
        names = listing(analysis.rows.row_names(np.argsort(-analysis.oddness)[:_DESCRIBED_ROWS]))
        return [f"The rows farthest out are {names}. A rare level is enough to put a row there."]
    check, outliers = Check(analysis), analysis.oddest[analysis.is_outlier[analysis.oddest]]
    among = f"what chance allows among {len(analysis.oddness):,}"
    lead = f"No row is beyond {among}."
    if count := len(outliers):
        names = listing(analysis.rows.row_names(outliers))
        lead = f"{_are(count)} beyond {among}: {names}."
    described = outliers[:_DESCRIBED_ROWS] if count else analysis.oddest[:1]
    pairs = zip(described.tolist(), check.causes_at(described), strict=True)
    lines = [_odd_row(check, row, causes) for row, causes in pairs]
    note = analysis.odd_rows_note
    return [lead, *lines, note] if count else [lead, note, *lines]


def hidden_rows(analysis: Analysis, is_aside: Array | None) -> list[str]:
    """What the robust fit adds."""
    if (by_the_fit := analysis.all_rows.is_set_aside) is not None and by_the_fit.any():
        count = counted(int(by_the_fit.sum()), "row")
        return [f"The fit set aside {count}." + _groups_set_aside(analysis, by_the_fit)]
    if is_aside is None:
        return []
    is_outlier = analysis.for_all_rows(lambda part: part.is_outlier)
    if not len(hidden := np.flatnonzero(is_aside & ~is_outlier)):
        return ["A robust fit, from which a group of odd rows cannot hide, finds no others."]
    names = listing(analysis.all_rows.row_names(hidden), most=_NAMED_ROWS)
    more = "more " * bool(analysis.is_outlier.any())
    doubt = " A skewed column or a small group of real samples can also look like this."
    if 4 * np.count_nonzero(is_aside) >= analysis.rows.weighted_rows:
        doubt = " But it can set aside no more than these, so the rows may simply fall into groups."
    return [
        f"A robust fit puts {counted(len(hidden), more + 'row')} outside the bulk: {names}."
        + _groups_set_aside(analysis, is_aside)
        + " Odd rows can hide from the limits by drawing a component towards themselves."
        + doubt
    ]


def _groups_set_aside(analysis: Analysis, is_aside: Array) -> str:
    """Names the groups that are mostly among these rows."""
    found = []
    for label in analysis._labels:
        if not label.groups:
            continue
        members = label.values[label.is_known].astype(int)
        sizes, counts = np.bincount(members), np.bincount(members, is_aside[label.is_known])
        for group in np.flatnonzero((counts > sizes / 2) & (counts > 2)):
            name = f"{label.name} {label.groups[group]}"
            found.append(f"{counts[group]:,.0f} of the {sizes[group]:,} rows with {name}")
    return f" They include {listing(found)}." if found else ""


def _are(count: int) -> str:
    return f"{counted(count, 'row')} {'is' if count == 1 else 'are'}"


def _odd_row(check: Check, row: int, causes: dict[str, float]) -> str:
    analysis, kind = check.analysis, int(check.is_by_q[row])
    name, times = analysis.rows.row_name(row), analysis.distances[row, kind] / analysis.limits[kind]
    how = ("lies far out along the components", "does not follow the components")[kind]
    excess = f"{('T²', 'Q')[kind]} is {times:,.1f} times the {analysis.level:.0%} limit"
    largest = [f"{column} ({share:.0%})" for column, share in causes.items() if share >= 0.05][:2]
    through = "through many columns a little"
    if largest:
        through = f"most of all through {' and '.join(largest)}"
    return f"{name[0].upper()}{name[1:]} {how} ({excess}), {through}."
