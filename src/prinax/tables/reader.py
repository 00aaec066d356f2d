"""One reader for every input: paths, frames and arrays become a dataset."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from prinax.arrays import result_dtype
from prinax.blocks.base import Block
from prinax.blocks.dense import DenseBlock
from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.options import memory_limit
from prinax.sources.mapped import MappedSource
from prinax.sources.memory import ArraySource
from prinax.sources.recognize import as_source, is_frame, is_paths, is_stream, library_of
from prinax.sources.stacked import stacked
from prinax.storage.atomic import expand_paths
from prinax.tables import array_files, stores
from prinax.tables.cells import NotANumberError, NumberFormat
from prinax.tables.collect import RowStore
from prinax.tables.frames import read_frame, read_parquet
from prinax.tables.reading import Reading
from prinax.tables.reshape import transposed, with_samples
from prinax.tables.roles import Header, model_columns
from prinax.tables.text_files import read_delimited, read_workbook
from prinax.tables.totals import without_totals
from prinax.text import listing

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_any(data: Any, reading: Reading) -> Dataset:
    if not (reading.transpose or reading.samples is not None):
        return _read(data, reading)
    sheet = None
    if reading.samples is not None:
        sheet = _read(reading.samples, Reading(header=True, as_text=True, keep_totals=True))
    # Names that the file's own columns will not have are looked up after the reshaping.
    in_sheet = Header(list(sheet.labels), len(sheet.labels)) if sheet else None
    early = replace(reading, keep_labels=True, elsewhere=in_sheet)
    if reading.transpose:
        early = replace(early, label=None, weights=None, expected=None)
    dataset = _read(data, early)
    if reading.transpose:
        dataset = transposed(dataset)
        if dataset.ids is not None and not reading.keep_totals:
            dataset = without_totals(dataset, dataset.ids)
        late = Reading(label=reading.label, weights=reading.weights, expected=reading.expected)
        dataset = _with_roles(dataset, replace(late, elsewhere=in_sheet))
    if sheet is not None and in_sheet is not None:
        dataset = _chosen_from_sheet(with_samples(dataset, sheet), sheet, reading)
    return dataset


def _chosen_from_sheet(dataset: Dataset, sheet: Dataset, reading: Reading) -> Dataset:
    names = list(dataset.labels)
    header, whole_sheet = Header(names, len(names)), Header(list(sheet.labels), len(sheet.labels))
    if reading.weights is not None and dataset.weights is None:
        name = names[header.find(reading.weights, "--weights")[0]]
        cells, numbers = [str(cell) for cell in dataset.labels[name]], NumberFormat(reading.decimal)
        numbers.settle(cells, None)
        try:
            dataset = replace(dataset, weights=np.array(numbers.numbers(cells)))
        except NotANumberError:
            raise InputError(
                f"The weights in {name!r} are not all numbers. Mend the sheet."
            ) from None
    if reading.label is None:
        return dataset
    chosen = [names[column] for column in header.find(reading.label, "--label", whole_sheet)]
    kept = [*chosen, *(name for name in names if name not in sheet.labels)]
    return replace(dataset, labels={name: dataset.labels[name] for name in kept})


def _read(data: Any, reading: Reading) -> Dataset:
    if library_of(data) == "anndata":
        return _with_roles(stores.read_anndata(data, reading), reading)
    if is_stream(data):
        return _gathered_blocks(data, reading)
    if is_frame(data):
        return _with_missing_codes(read_frame(data, reading), reading)
    if not is_paths(data):
        return _with_roles(data if isinstance(data, Dataset) else Dataset(as_source(data)), reading)
    paths = expand_paths(data)
    if len(paths) == 1:
        return _read_file(paths[0], reading)
    return _stacked_files(paths, reading)


def _read_file(name: str, reading: Reading) -> Dataset:
    path = Path(name)
    suffix = Path(name.lower().rstrip("/").removesuffix(".gz")).suffix
    try:
        if name == "-":
            return _read_text(cast("io.BufferedReader", sys.stdin.buffer), reading)
        if suffix in _WORKBOOKS:
            return read_workbook(path, reading)
        if suffix in (".parquet", ".pq"):
            return _with_missing_codes(read_parquet(path, reading), reading)
        if suffix == ".npy":
            source, row_shape = array_files.read_npy(path)
            return _with_roles(Dataset(source, row_shape=row_shape), reading)
        if suffix == ".npz":
            return _with_roles(Dataset(array_files.read_npz(path, reading.key)), reading)
        if suffix in (".h5", ".hdf5", ".hdf", ".h5ad", ".zarr"):
            return _with_roles(stores.read_store(path, reading), reading)
        if suffix == ".mtx":
            return _with_roles(Dataset(array_files.read_matrix_market(path)), reading)
        with path.open("rb") as stream:
            return _read_text(stream, reading)
    except (InputError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        remedy = "" if isinstance(error, InputError) else ". It is damaged or cut short."
        raise InputError(f"{'Standard input' if name == '-' else name}: {error}{remedy}") from None


def _read_text(stream: io.BufferedReader, reading: Reading) -> Dataset:
    is_zipped = hasattr(stream, "peek") and stream.peek(2)[:2] == b"\x1f\x8b"
    return read_delimited(cast("IO[bytes]", gzip.open(stream)) if is_zipped else stream, reading)


def _with_missing_codes(dataset: Dataset, reading: Reading) -> Dataset:
    """Numbers that stand for a missing value, such as -999, as NaN."""
    codes = NumberFormat(na=reading.na).missing_numbers() if reading.na else []
    if not codes:
        return dataset
    if dataset.source.sparse:
        raise InputError("--na does not apply to sparse data. Replace the values with NaN.")
    dtype = result_dtype(dataset.source.dtype)

    def blanked(block: Block, _rows: slice, _columns: slice) -> Block:
        values = block.dense().astype(dtype)
        values[np.isin(values, np.array(codes, dtype))] = np.nan
        return DenseBlock(values)

    return replace(dataset, source=MappedSource(dataset.source, blanked, dtype))


def _with_roles(dataset: Dataset, reading: Reading) -> Dataset:
    """Apply the column options to numbers that are already read. Nothing is guessed here."""
    dataset = _with_missing_codes(dataset, reading)
    specs = reading.columns, reading.exclude, reading.id, reading.label, reading.weights
    is_matched = reading.expected is None or dataset.names in (None, reading.expected)
    if is_matched and not reading.scores and all(spec is None for spec in specs):
        return dataset
    header = Header(dataset.names if dataset.has_header else None, dataset.shape[1], dataset.names)

    def values(column: int) -> Any:
        return dataset.take_columns([column]).to_numpy()[:, 0]

    ids, labels, weights, excluded = (
        header.find(getattr(reading, name), f"--{name}", reading.elsewhere)
        for name in ("id", "label", "weights", "exclude")
    )
    claimed: set[int | None] = {*ids, *labels, *weights, *excluded}
    chosen = model_columns(
        header, reading if dataset.names else replace(reading, expected=None), claimed
    )
    kept = [c for c in range(header.width) if c not in claimed] if chosen is None else chosen
    if not kept:
        raise InputError("No column is left. Check the columns that were chosen.")
    return replace(
        dataset.take_columns(kept),
        ids=values(ids[0]) if ids else dataset.ids,
        labels=dataset.labels | {header.names[column]: values(column) for column in labels},
        weights=values(weights[0]) if weights else dataset.weights,
    )


def _gathered_blocks(blocks: Any, reading: Reading) -> Dataset:
    """A stream kept for several passes, in a temporary file if need be."""
    store, parts = None, []
    for part in matching_blocks(blocks, reading):
        store = store or RowStore(part.source.dtype, reading.memory)
        if not np.can_cast(part.source.dtype, store.dtype):
            raise InputError(
                f"A block of {part.source.dtype} follows one of {store.dtype}. Use one dtype."
            )
        store.add(np.array(part.to_numpy()))
        parts.append(replace(part, source=ArraySource(np.zeros((part.shape[0], 0)))))
    if store is None:
        raise InputError("The stream has no blocks. A generator can be read only once.")
    return _with_labels_of(parts, Dataset(store.finish(), parts[0].names, id_name=parts[0].id_name))


def matching_blocks(blocks: Any, reading: Reading) -> Iterator[Dataset]:
    """Each block of a stream with the columns of the first, and with its rows numbered on."""
    start, first = 0, None
    for number, block in enumerate(blocks):
        if (
            len(np.shape(block) if isinstance(block, list | tuple) else getattr(block, "shape", ()))
            == 1
        ):
            block = np.asarray(block)[None]
        expected = first.names if first and first.names else reading.expected
        part = read_any(block, replace(reading, expected=expected))
        first = first or part
        if part.shape[1] != first.shape[1]:
            raise InputError(
                f"Block {number} has {part.shape[1]} columns, and the blocks before it have "
                f"{first.shape[1]}. Every block needs the same columns."
            )
        yield part if is_paths(block) else replace(part, place=partial(_row_from, start))
        start += part.source.exact_length()


def _row_from(start: int, row: int) -> str:
    return f"row {start + row}"


def _stacked_files(paths: list[str], reading: Reading) -> Dataset:
    share = replace(reading, memory=max(memory_limit(reading.memory) // len(paths), 1))
    return stacked_datasets((_read_file(path, share) for path in paths), paths, stacked)


def stacked_datasets(datasets: Iterator[Dataset], paths: list[str], stack: Any) -> Dataset:
    """One dataset from those of several files. `stack` joins their sources."""
    parts = [first := next(datasets)]
    for path, part in zip(paths[1:], datasets, strict=True):
        if part.shape[1] != first.shape[1] or set(part.names or ()) != set(first.names or ()):
            different = sorted(set(part.names or ()) ^ set(first.names or ()))
            raise InputError(
                f"{path} has {part.shape[1]} columns of numbers and {paths[0]} has {first.shape[1]}"
                + (f"; only one of them has {listing(different)}" if different else "")
                + ". Files that are read together need the same columns: "
                "choose some with --columns."
            )
        parts.append(_with_roles(part, Reading(expected=first.names)))
    edges = np.cumsum([0, *(part.shape[0] for part in parts)])

    def place(row: int) -> str:
        at = int(np.searchsorted(edges, row, side="right")) - 1
        return f"{parts[at].place(row - int(edges[at]))} of {paths[at]}"

    whole = replace(first, source=stack([part.source for part in parts]), place=place)
    return _with_labels_of(parts, whole)


def _with_labels_of(parts: list[Dataset], whole: Dataset) -> Dataset:
    def joined(columns: list[Any]) -> Any:
        return None if any(column is None for column in columns) else np.concatenate(columns)

    labels = {name: joined([part.labels.get(name) for part in parts]) for name in parts[0].labels}
    return replace(
        whole,
        ids=joined([part.ids for part in parts]),
        labels={name: values for name, values in labels.items() if values is not None},
        weights=joined([part.weights for part in parts]),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
