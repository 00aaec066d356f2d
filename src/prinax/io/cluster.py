"""Files as a dataset on a Dask cluster, whose workers must see them under the same paths."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import spans
from prinax._util.extras import import_extra
from prinax._util.files import expand_paths
from prinax.errors import InputError
from prinax.io.arrays import as_matrix
from prinax.io.combine import stacked_datasets
from prinax.io.dataset import Dataset
from prinax.io.inputs import as_dataset
from prinax.io.request import ReadRequest
from prinax.messages import advice, option

distributed = import_extra("distributed", "dask")
dask, da = import_extra("dask", "dask"), import_extra("dask.array", "dask")

_SLICED_FORMATS = (".npy", ".h5", ".hdf5", ".hdf", ".h5ad", ".zarr")
_TRAVELLING_FIELDS = (
    *("names", "has_header", "placement", "ids", "id_name"),
    *("labels", "weights", "notes", "files"),
)


def connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        failure = f"No Dask scheduler answers at {address} ({error})."
        raise InputError(f"{failure} Check the address.") from None


def read_on_cluster(client: Any, patterns: list[str], request: ReadRequest) -> Dataset:
    if "-" in patterns or request.options["transpose"] or request.options["samples"] is not None:
        others = advice("standard input, {transpose=True} or {samples}.")
        raise InputError(option("scheduler") + " does not combine with " + others)
    if request.categorical is not None:
        raise InputError(advice("{scheduler} does not combine with {categorical}."))
    paths = [os.path.abspath(path) for path in expand_paths(patterns)]
    # A file that has to be parsed is parsed once, by one worker, and stays in its memory.
    parsed = {
        path: client.submit(_parsed, path, request, pure=False)
        for path in paths
        if Path(path).suffix.lower() not in _SLICED_FORMATS
    }
    datasets = (
        _from_future(client, parsed[path]) if path in parsed else _sliced(path, request)
        for path in paths
    )
    return stacked_datasets(
        datasets, paths, lambda parts: as_matrix(da.concatenate([p.array for p in parts]))
    )


def _native(dataset: Dataset, span: slice) -> Any:
    block: Any = dataset.matrix.read(span)
    return block.matrix.tocsr() if dataset.matrix.sparse else np.array(block.dense())


def _parsed(path: str, request: ReadRequest) -> tuple[Any, dict[str, Any]]:
    dataset = as_dataset(path, request)
    values = _native(dataset, slice(0, dataset.shape[0]))
    fields = {name: getattr(dataset, name) for name in _TRAVELLING_FIELDS}
    return values, {"shape": values.shape, "meta": values[:0].copy(), "fields": fields}


def _from_future(client: Any, future: Any) -> Dataset:
    about = client.submit(lambda pair: pair[1], future).result()
    array = da.from_delayed(dask.delayed(future)[0], about["shape"], meta=about["meta"])
    return Dataset(as_matrix(array), **about["fields"])


def _read_rows(path: str, request: ReadRequest, span: slice) -> Any:
    return _native(as_dataset(path, replace(request, keep_labels=False)), span)


def _sliced(path: str, request: ReadRequest) -> Dataset:
    request = request.with_options(memory=1)  # keeps the reader from loading the whole file
    dataset, read = as_dataset(path, request), dask.delayed(_read_rows)
    (length, width), meta = dataset.shape, _native(dataset, slice(0, 1))[:0]
    chunks = [
        da.from_delayed(read(path, request, span), (span.stop - span.start, width), meta=meta)
        for span in spans(0, length, dataset.matrix.rows_holding(tuning.REMOTE_ENTRIES))
    ]
    return replace(dataset, matrix=as_matrix(da.concatenate(chunks)))
