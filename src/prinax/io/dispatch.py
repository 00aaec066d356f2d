"""Handing each kind of input to its reader, and joining several files or blocks into one."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from prinax._util.files import expand_paths
from prinax._util.memory import memory_limit
from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.builder import RowStore
from prinax.io.categorical import check_input, for_fitting
from prinax.io.column_options import with_missing_codes, with_roles
from prinax.io.column_spec import items_of
from prinax.io.combine import stacked_datasets, with_labels_of
from prinax.io.dataset import Dataset, array_dataset
from prinax.io.fields import only_variable, read_field
from prinax.io.formats import stores
from prinax.io.formats.files import read_file
from prinax.io.frames.dask_frame import read_dask_frame
from prinax.io.frames.to_dataset import read_frame
from prinax.io.header import Header
from prinax.io.names import LABEL_WORDS
from prinax.io.recognize import InputKind, is_field, is_named_row, kind_of
from prinax.io.request import ReadRequest
from prinax.io.sample_sheet import with_samples
from prinax.io.text.cells import spellings
from prinax.io.transpose import transposed
from prinax.io.turned_choices import after_turn
from prinax.io.verdicts.judge import judge
from prinax.io.verdicts.rows import without_excluded_rows
from prinax.io.verdicts.totals import without_totals
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.joined import stacked
from prinax.messages import message_of


def read_any(data: Any, kind: InputKind, request: ReadRequest) -> Dataset:
    """Read the table, transpose it if asked, and join any sample sheet."""
    if request.categorical is not None:
        check_input(data, kind, request)
    dataset = _read_with_samples(data, kind, request)
    if request.categorical is not None and not request.new_rows:
        dataset = for_fitting(dataset, request)
    na = spellings(request.options["na"] or ())
    return replace(dataset, na=tuple(dict.fromkeys((*dataset.na, *na)))) if na else dataset


def _read_with_samples(data: Any, kind: InputKind, request: ReadRequest) -> Dataset:
    read = _read_transposed if request.options["transpose"] else _read
    if (samples := request.options["samples"]) is None:
        return read(data, kind, request)
    as_text = ReadRequest(as_text=True).with_options(header=True, keep_totals=True)
    sheet = _read(samples, kind_of(samples), as_text)
    in_sheet = Header(list(sheet.labels), len(sheet.labels))
    dataset = read(data, kind, replace(request, keep_labels=True, elsewhere=in_sheet))
    return with_samples(dataset, sheet, request.options)


def _read_transposed(data: Any, kind: InputKind, request: ReadRequest) -> Dataset:
    """Labels, weights and a model's columns are rows of the file, so they wait for the turn."""
    before = request.with_options(label=None, weights=None, exclude_rows=None)
    before = replace(before, keep_labels=True, expected=None, placement=None)
    saved = _read(data, kind, before)
    dataset = transposed(saved)
    labels = request.options["label"]
    if kind == "paths" and not request.new_rows:  # a row of classes or batches
        named = [name for name in dataset.names or () if name.lower() in LABEL_WORDS]
        if named := [name for name in named if name not in (request.expected or ())]:
            labels = (*items_of(labels), *named)
            dataset = dataset.noting(f"Kept as labels, by their names: {listing(named)}.")
    if dataset.ids is not None and request.drops_totals:
        dataset = without_totals(dataset, dataset.ids)
    after = ReadRequest(
        expected=request.expected,
        placement=request.placement,
        elsewhere=request.elsewhere,
        allows_absent=request.allows_absent,
    ).with_options(label=labels, weights=request.options["weights"])
    after = after_turn(after, request, saved, dataset)
    return without_excluded_rows(with_roles(dataset, after), request.options["exclude_rows"])


def _read(data: Any, kind: InputKind, request: ReadRequest) -> Dataset:
    if kind == "paths":
        return _read_paths(expand_paths(data), request)
    dataset = _read_object(data, kind, request.with_options(exclude_rows=None))
    return without_excluded_rows(dataset, request.options["exclude_rows"])


def _read_object(data: Any, kind: InputKind, request: ReadRequest) -> Dataset:
    match kind:
        case "stream":
            return _gathered_blocks(data, request)
        case "frame":
            return with_missing_codes(read_frame(data, request), request)
        case "dask frame":
            return with_missing_codes(read_dask_frame(data, request), request)
        case "anndata":
            return with_roles(stores.read_anndata(data, request), request)
        case "table":
            return with_roles(data._as_dataset(), request)
        case "dataset":
            return with_roles(data, request)
        case "variables":
            data = only_variable(data, request.options["key"])
            return _read_object(data, kind_of(data), request)
    if is_field(data):
        return with_roles(read_field(data, kind, request.options["memory"]), request)
    return with_roles(array_dataset(data, kind), request)


def _read_paths(paths: list[str], request: ReadRequest) -> Dataset:
    dataset = read_file(paths[0], request) if len(paths) == 1 else _stacked_files(paths, request)
    try:
        dataset = judge(dataset, request)
    except InputError as error:
        origin = "Standard input" if paths == ["-"] else listing(paths)
        raise type(error)(f"{origin}: " + message_of(error)) from None
    named = (os.path.abspath(path) for path in paths if path != "-")
    return replace(dataset, files=tuple(dict.fromkeys([*named, *dataset.files])))


def _gathered_blocks(blocks: Any, request: ReadRequest) -> Dataset:
    """A stream kept for several passes, in a temporary file if need be."""
    store, parts = None, []
    for part in matching_blocks(blocks, request):
        store = store or RowStore(part.matrix.dtype, request.options["memory"])
        if not np.can_cast(part.matrix.dtype, store.dtype):
            raise InputError(
                f"A block of {part.matrix.dtype} follows one of {store.dtype}. Use one dtype."
            )
        store.add(np.array(part.to_numpy()))
        parts.append(replace(part, matrix=DenseMatrix(np.zeros((part.shape[0], 0)))))
    if store is None:
        raise InputError("The stream has no blocks. A generator can be read only once.")
    first = parts[0]
    whole = Dataset(
        store.finish(),
        first.names,
        id_name=first.id_name,
        has_header=first.has_header,
        placement=first.placement,
        grid=first.grid,
    )
    return with_labels_of(parts, whole)


def matching_blocks(blocks: Any, request: ReadRequest) -> Iterator[Dataset]:
    """Each block of a stream with the columns of the first, and with its rows numbered on."""
    start, first = 0, None
    for number, block in enumerate(blocks):
        kind = kind_of(block)
        shape = np.shape(block) if isinstance(block, list | tuple) else getattr(block, "shape", ())
        if is_named_row(block):
            block, kind = [block], "frame"
        elif len(shape) == 1:
            block, kind = np.asanyarray(block)[None], "array"
        elif kind in ("frame", "anndata") and shape[:1] == (0,):
            continue  # with no values, it cannot show which columns are IDs
        part = read_any(block, kind, request)
        if first is None:
            first = part
            if request.expected is None and request.placement is None:
                request = replace(request, expected=part.names, placement=part.placement)
        if part.shape[1] != first.shape[1]:
            raise InputError(
                f"Block {number} has {part.shape[1]} columns, and the blocks before it have "
                f"{first.shape[1]}. Every block needs the same columns."
            )
        yield part if kind == "paths" else replace(part, place=partial(_row_from, start))
        start += part.matrix.exact_length()


def _row_from(start: int, row: int) -> str:
    return f"row {start + row}"


def _stacked_files(paths: list[str], request: ReadRequest) -> Dataset:
    share = request.with_options(
        memory=max(memory_limit(request.options["memory"]) // len(paths), 1)
    )
    return stacked_datasets((read_file(path, share) for path in paths), paths, stacked)
