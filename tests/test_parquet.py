"""Parquet files and folders mean what their writers meant."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import prinax

LENGTH, NULL_AT = 1300, 1200
BITS = np.random.default_rng(0).integers(0, 2, (LENGTH, 2))


@pytest.fixture(params=["file", "frame", "lazy frame"])
def route(request, tmp_path, monkeypatch):
    monkeypatch.setattr("prinax.tables.parquet._BATCH_CELLS", 1)

    def given(frame):
        frame.write_parquet(path := tmp_path / "a.parquet")
        return {"file": path, "frame": frame, "lazy frame": pl.scan_parquet(path)}[request.param]

    return given


def with_null(frame, name):
    return frame.with_columns(pl.when(pl.int_range(LENGTH) != NULL_AT).then(name).alias(name))


@pytest.mark.parametrize(
    "dtype", [pl.Boolean, pl.Int8, pl.UInt16, pl.Int64, pl.UInt64, pl.Int128, pl.Decimal(9, 2)]
)
def test_a_late_null_is_a_missing_cell(route, dtype):
    frame = with_null(pl.DataFrame(BITS, ["a", "b"]).cast(dtype), "b")
    expected = BITS.astype(float)
    expected[NULL_AT, 1] = np.nan
    assert_array_equal(prinax.read(route(frame)).to_numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", [pl.List(pl.Int8), pl.Array(pl.Int64, 2)])
def test_a_late_null_vector_is_a_row_of_missing_cells(route, dtype):
    frame = with_null(pl.DataFrame({"v": BITS}).cast(dtype), "v")
    expected = BITS.astype(float)
    expected[NULL_AT] = np.nan
    assert_array_equal(prinax.read(route(frame)).to_numpy(), expected, strict=True)


def test_whole_numbers_without_nulls_stay_exact(route):
    found = prinax.read(route(pl.DataFrame(BITS + 2**60, ["a", "b"]))).to_numpy()
    assert_array_equal(found, BITS + 2**60, strict=True)
