"""The one step that weighs the evidence on a file's columns, rows and cells.

Each gets one of three verdicts: data, not data, or in doubt. What the user's options or the format
declared is not judged. Any doubt stops the job, with everything that is in doubt named at once.
"""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array
from prinax._util.words import listing
from prinax.io.dataset import Dataset
from prinax.io.evidence import Evidence
from prinax.io.header import Header
from prinax.io.names import is_blank, leading_unnamed, name_says
from prinax.io.request import ReadRequest
from prinax.io.roles import aside_notes, choose_ids, no_numbers_error, role_notes
from prinax.io.text.cells import NumberFormat, words_among_numbers
from prinax.io.turned_choices import unchosen_rows
from prinax.io.verdicts.cells import missing_code_doubts, words_doubt
from prinax.io.verdicts.columns import (
    COUNTS_ROWS,
    ENOUGH_ROWS,
    NAMED_AS_LABEL,
    Verdict,
    column_verdict,
    may_need_verdict,
)
from prinax.io.verdicts.doubts import Doubt, column_spec, stop
from prinax.io.verdicts.rows import (
    excluded_rows,
    judge_edge_rows,
    tally_doubts,
    without_excluded_rows,
    without_rows,
)
from prinax.io.verdicts.runs import beside_samples, beside_variables, families, quantities
from prinax.io.verdicts.values import are_whole, is_sorted, picked

_HEAD_ROWS = 64
_AXIS_NAME = re.compile(r"(?i)wave|entrez|raman|(nm|ppm|m/?z|cm-1|time|year|gene|probe|feature)\b")
_BESIDE_RUN = "unlike the run of columns alongside"

#: By position among the numeric columns: the verdict, and the evidence for it.
Verdicts = dict[int, tuple[Verdict, str]]


def judge(dataset: Dataset, request: ReadRequest) -> Dataset:
    """The file's data, with the rest as IDs and labels or left out. Raises if any is in doubt."""
    evidence, options = dataset.evidence, request.options
    if evidence is None:  # a bare matrix
        return without_excluded_rows(dataset, options["exclude_rows"])
    is_transposed = options["transpose"]
    is_open = evidence.is_open and dataset.shape[1] > 0
    verdicts = _column_verdicts(dataset, evidence, request) if is_open else {}
    if is_transposed and options["samples"] is not None:  # the sheet says which are samples
        verdicts = {at: found for at, found in verdicts.items() if found != ("doubt", _BESIDE_RUN)}
    doubts = _column_doubts(dataset, evidence.header, verdicts, is_transposed)
    names = dataset.names or ()
    reasons = {names[at]: why for at, (_verdict, why) in sorted(verdicts.items())}
    dataset, may_name = _with_verdicts(dataset, evidence, verdicts, request)
    dataset = _with_ids(dataset, evidence.header, may_name, reasons, is_transposed)
    excluded = excluded_rows(dataset, options["exclude_rows"])
    unchosen = unchosen_rows(dataset, evidence.header, request) if is_transposed else set()
    dataset, words = _unread_cells(dataset, evidence, {*excluded, *unchosen}, is_transposed)
    doubts += [words_doubt(dataset, words, request)] if words else []
    dataset = without_rows(replace(dataset, evidence=None), excluded)
    if not dataset.shape[1] and not doubts:  # only categories are left
        return dataset
    is_for_fit = not (request.new_rows or request.scores or request.triangle)
    if not options["keep_odd"] and not is_transposed and (is_for_fit or request.drops_totals):
        dataset, odd_rows = judge_edge_rows(dataset, not request.drops_totals, is_for_fit)
        doubts += odd_rows
    if not options["keep_odd"] and is_transposed and is_for_fit:
        doubts += tally_doubts(dataset, unchosen)
    if not options["keep_odd"] and is_for_fit:
        doubts += missing_code_doubts(dataset)
    if doubts:
        raise stop(doubts, options)
    return dataset


def _column_verdicts(dataset: Dataset, evidence: Evidence, request: ReadRequest) -> Verdicts:
    """The verdicts on the numeric columns that are not plainly measurements."""
    (n, p), matrix, is_transposed = dataset.shape, dataset.matrix, request.options["transpose"]
    header, declares_labels = evidence.header, evidence.declares_labels
    positions = header.match(dataset.names or ())
    names = [header.given[at or 0] if header.given else "" for at in positions]
    head = matrix.read(slice(0, min(n, _HEAD_ROWS))).dense().astype(float)
    unnamed = [
        at for at in range(min(p, 3)) if (positions[at] or 0) < leading_unnamed(header.given)
    ]
    named = [at for at, name in enumerate(names) if name_says(name)]
    if len(named) > max(p / 2, 4):  # as in "working class, middle class, upper class"
        named = [at for at in named if name_says(names[at]) == "id"]
    kinds = families(names, least=3) if header.given else [None] * p
    by_value = [at for at in np.flatnonzero(may_need_verdict(head, n)).tolist() if not kinds[at]]
    suspects = sorted({*unnamed, *named, *by_value, *([0] if is_transposed else [])})
    verdicts: Verdicts = {}
    for at, values in zip(suspects, picked(matrix, suspects).T if suspects else (), strict=True):
        is_unnamed = at in unnamed and (bool(header.given) or _is_unlike_others(values, head))
        verdict = column_verdict(names[at], values, is_unnamed, positions[at] == 0, declares_labels)
        if is_transposed and positions[at] == 0 and _is_axis(names[at], values, head):
            verdict = "id", "an axis"
        is_index = at in unnamed and header.given and is_blank(names[at]) and are_whole(values)
        if is_index and verdict[0] != "id":
            verdict = "id", "row numbers"  # they repeat where tables were stacked
        if verdict[0] != "measurement":
            verdicts[at] = verdict
    if request.triangle:  # every other column holds distances
        return {at: ("id", why) for at, (_verdict, why) in verdicts.items() if positions[at] == 0}
    counting = [
        at
        for at, (verdict, why) in verdicts.items()
        if verdict == "doubt" and not why.startswith(NAMED_AS_LABEL)
    ]
    for at in counting:
        if len(counting) > 1:  # ranks, or the points of a grid
            del verdicts[at]
        elif header.given is None and verdicts[at][1].startswith(COUNTS_ROWS):
            verdicts[at] = "id", "row numbers"
    rest = [at for at in range(p) if at not in verdicts]
    if header.given is None:
        return verdicts | _class_at_edge(dataset, rest)
    beside = (beside_samples if is_transposed else beside_variables)(names, matrix, rest)
    return verdicts | {at: (verdict, _BESIDE_RUN) for at, verdict in beside.items()}


def _is_unlike_others(first: Array, head: Array) -> bool:
    """With no header, distinct whole numbers may also be the first of several columns of counts."""
    if len(first) < ENOUGH_ROWS or head.shape[1] < 2:
        return False
    rising = np.sort(head[:, 1:], axis=0)
    are_like = are_whole(rising) & ((np.diff(rising, axis=0) > 0).mean(axis=0) > 0.5)
    return bool(are_like.mean() < 0.5 or (is_sorted(first) and not is_sorted(head[:, 1])))


def _is_axis(name: str, values: Array, head: Array) -> bool:
    """Whether the first column names the variables, as wavelengths do, and is no observation."""
    if head.shape[1] < 3 or not name:
        return False
    if _AXIS_NAME.match(name):
        return True
    if len(values) < ENOUGH_ROWS or len(np.unique(values)) < len(values):
        return False
    are_codes = are_whole(values) and not are_whole(head[:, 1])
    return bool(are_codes or (is_sorted(values) and not is_sorted(head[:, 1])))


def _class_at_edge(dataset: Dataset, columns: list[int]) -> Verdicts:
    """With no header: a first or last column of a few codes, where no other column has so few."""
    if dataset.shape[0] < 20 or len(columns) < 3:
        return {}
    values = picked(dataset.matrix, columns, max(2**20 // len(columns), 200))
    levels = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    is_coded = are_whole(values) & (levels > 1) & (levels <= min(12, len(values) / 5))
    if is_coded.sum() > 1:  # among pixels or ratings, a class is the one with even shares
        counts = [np.unique(cells, return_counts=True)[1] for cells in values[:, is_coded].T]
        is_coded[is_coded] = [len(each) > 2 and each.max() < 1.3 * each.min() for each in counts]
        is_coded &= len(values) >= 500  # fewer rows are even by chance
    if is_coded.sum() != 1 or not (is_coded[0] or is_coded[-1]):
        return {}
    at = 0 if is_coded[0] else -1
    return {
        columns[at]: ("doubt", f"holds only {levels[at]} different whole numbers, like a class")
    }


def _column_doubts(
    dataset: Dataset, header: Header, verdicts: Verdicts, is_transposed: bool
) -> list[Doubt]:
    names = dataset.names or ()
    possible = [name for at, name in enumerate(names) if verdicts.get(at, ("doubt",))[0] == "doubt"]
    grouped = defaultdict(list)
    for at, (verdict, why) in sorted(verdicts.items()):
        if verdict == "doubt":
            grouped[why].append(names[at])
    doubts = []
    for why, group in grouped.items():
        subject = "samples" if is_transposed else "measurements"
        readings: dict[str, Any] = {f"If not among the {subject}": {"label": group}}
        evidence = f"Column {group[0]!r} {'is ' * (why == _BESIDE_RUN)}{why}."
        if len(group) > 1 and why == _BESIDE_RUN:
            evidence = f"Columns {listing(group, repr)} are unlike the run of columns beside them."
        elif len(group) > 1:
            evidence = f"Each of the columns {listing(group, repr)} {why}."
        if why.startswith(COUNTS_ROWS):
            readings = {"If it only numbers the rows": {"id": group[0]}}
        elif is_transposed:
            series = defaultdict(list)
            for name, *kinds in zip(group, quantities(group), families(group, 2), strict=True):
                series[kinds[0] or kinds[1]].append(name)
            series.pop(None, None)
            sure = [name for at, name in enumerate(names) if at not in verdicts]
            readings = {
                f"If the samples are {listing(members[:2])} and the like": {
                    "columns": column_spec(header, members)
                }
                for members in [sure, *series.values()][:8]
            }
        readings[f"If all are {subject}"] = {"columns": column_spec(header, possible)}
        doubts.append(Doubt(evidence, readings))
    return doubts


def _with_verdicts(
    dataset: Dataset, evidence: Evidence, verdicts: Verdicts, request: ReadRequest
) -> tuple[Dataset, list[str]]:
    """The dataset with only its measurements, and the labels that could name its rows."""
    names = dataset.names or ()
    moved = {names[at]: at for at in sorted(verdicts)}
    measured = set(names).difference(moved)
    if not (measured or dataset.categorical):
        raise no_numbers_error(evidence.header)
    labels = {name: cells for name, cells in dataset.labels.items() if name not in measured}
    keeps_labels = request.keep_labels or dataset.shape[0] <= tuning.ALWAYS_KEPT_LABELS
    if unspelt := [name for name in moved if name not in labels and keeps_labels]:
        values = picked(dataset.matrix, [moved[name] for name in unspelt]).T
        for name, cells in zip(unspelt, values, strict=True):
            is_whole = np.isfinite(cells).all() and are_whole(cells)
            labels[name] = cells.astype(np.int64) if is_whole else cells
    asked = [name for name in labels if name not in moved and name not in evidence.open_labels]
    order = asked + dataset.in_table_order(set(labels).difference(asked))
    kept = dataset.take_columns([at for at in range(len(names)) if at not in verdicts])
    kept = replace(kept, labels={name: labels[name] for name in order})
    ids = [name for name, at in moved.items() if verdicts[at][0] == "id"]
    return kept, dataset.in_table_order({*ids, *evidence.open_labels}.intersection(labels))


def _with_ids(
    dataset: Dataset,
    header: Header,
    may_name: list[str],
    reasons: dict[str, str],
    is_transposed: bool,
) -> Dataset:
    """With IDs if a label can serve, and notes that name each column that is not measured, once."""
    labels, columns = dict(dataset.labels), [header.names.index(name) for name in may_name]
    chosen = None
    if dataset.ids is None:
        chosen = choose_ids(header, columns, lambda c: labels[header.names[c]], is_transposed)
    if chosen is not None:
        name = header.names[chosen]
        id_name = name if header.is_named(chosen) else "id"
        dataset = replace(dataset, ids=labels.pop(name), id_name=id_name, labels=labels)
        reasons = {other: why for other, why in reasons.items() if other != name}
    plain = [column for column in columns if header.names[column] not in reasons]
    return dataset.noting(*role_notes(header, chosen, plain, is_transposed), *aside_notes(reasons))


def _unread_cells(
    dataset: Dataset, evidence: Evidence, excluded: set[int], is_transposed: bool
) -> tuple[Dataset, list[tuple[int, str, str]]]:
    """The row, column and text of each cell that keeps a column of numbers from being read."""
    names = dataset.names or ()
    kinds = families(names, least=3) if evidence.odd_cells else ()  # slow on many names
    series = set(compress(names, kinds))
    used = {*names, evidence.weights}
    found, flagged = [], {}
    for row, column, text, has_flag in evidence.odd_cells:
        if row in excluded or row >= dataset.shape[0]:
            continue
        if has_flag and column in series:
            flagged[column] = text
        elif column in used or (
            column not in evidence.spelt and column in dataset.labels and not is_transposed
        ):
            found.append((row, column, text))
    for column in evidence.open_labels if evidence.is_open and not is_transposed else ():
        if column in dataset.labels and name_says(column) is None:  # its first rows were words
            cells = dataset.labels[column]
            rows = range(0, len(cells), len(cells) // 2000 + 1)
            if odd := words_among_numbers([str(cells[row]) for row in rows], NumberFormat()):
                found += [(rows[at], column, str(cells[rows[at]])) for at in odd]
    if flagged:
        example = next(iter(flagged.values()))
        dataset = dataset.noting(f"Read past flags, as in {example!r}: {listing(list(flagged))}.")
    return dataset, found
