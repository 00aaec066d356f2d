"""What kind of input a user passed, and which options a user may pass with it."""

from pathlib import Path

import anndata
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray
import zarr
from scipy import sparse

import prinax
from prinax.io.recognize import kind_of
from prinax.io.request import PLAIN_REQUEST, ReadRequest
from prinax.options import FitOptions, with_defaults

VALUES = np.arange(6.0).reshape(3, 2)
FRAME = pd.DataFrame(VALUES, columns=["dtype", "shape"])  # names that look like an array's


class OwnFrame(pd.DataFrame):
    pass


EXAMPLES = {
    "array": [VALUES, VALUES.tolist(), list(VALUES), [], {"a": [1]}, xarray.DataArray(VALUES)],
    "sparse": [sparse.csr_array(VALUES), sparse.dok_matrix(VALUES)],
    "dask array": [da.from_array(VALUES)],
    "stored array": [zarr.array(VALUES)],
    "series": [FRAME["dtype"]],
    "frame": [FRAME, OwnFrame(VALUES), pl.DataFrame(VALUES).lazy(), xarray.DataArray(FRAME)],
    "dask frame": [dd.from_pandas(FRAME)],
    "anndata": [anndata.AnnData(VALUES)],
    "dataset": [prinax.read(VALUES)],
    "paths": ["a.csv", Path("a.csv"), ["a.csv", Path("b.csv")]],
    "stream": [[VALUES, VALUES], (FRAME,), iter([VALUES])],
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_each_kind_of_input_is_recognised(kind):
    assert {kind_of(data) for data in EXAMPLES[kind]} == {kind}


@pytest.mark.parametrize("name", ["expected", "new_rows", "triangle", "as_text", "scale"])
def test_reading_takes_only_its_own_options(name):
    with pytest.raises(prinax.InputError, match=f"unknown option '{name}'"):
        prinax.read(VALUES, **{name: True})


def test_a_request_takes_the_reading_options_from_those_of_a_fit():
    def request(**given):
        return ReadRequest.from_options(with_defaults(FitOptions, given))

    assert request(scale=True) is PLAIN_REQUEST
    assert request(memory="1GB").is_plain
    assert request(scale=True, exclude=["a"]) == ReadRequest.from_keywords({"exclude": ("a",)})
    assert not request(exclude=["a"]).is_plain
