"""Parquet files and folders mean what their writers meant."""

import multiprocessing
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import prinax

LENGTH, NULL_AT = 1300, 1200
BITS = np.random.default_rng(0).integers(0, 2, (LENGTH, 2))


@pytest.fixture(params=["file", "frame", "lazy frame"])
def route(request, tmp_path, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.LARGE_ENTRIES", 1)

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


@pytest.mark.parametrize("dtype", [pl.Boolean, pl.Int64])
def test_dask_does_not_make_a_value_of_a_null(tmp_path, dtype):
    import dask.dataframe as dd

    with_null(pl.DataFrame(BITS, ["a", "b"]).cast(dtype), "b").write_parquet(tmp_path / "a.parquet")
    frame = dd.read_parquet(tmp_path / "a.parquet")
    with pytest.raises(prinax.InputError, match="'b' has a null"):
        prinax.fit(frame)
    assert prinax.fit(frame[["a"]]).mean == pytest.approx(BITS[:, 0].mean())


def test_whole_numbers_without_nulls_stay_exact(route):
    found = prinax.read(route(pl.DataFrame(BITS + 2**60, ["a", "b"]))).to_numpy()
    assert_array_equal(found, BITS + 2**60, strict=True)


@pytest.mark.filterwarnings("ignore:Left out of the measurements")
def test_vectors_that_start_late_are_measurements(route):
    frame = pl.DataFrame({"x": BITS[:, 0] + 0.5, "v": [None] * NULL_AT + BITS[NULL_AT:].tolist()})
    dataset = prinax.read(route(frame))
    assert dataset.names[-2:] == ("v_0", "v_1")
    assert_array_equal(dataset.to_numpy()[NULL_AT:, -2:], BITS[NULL_AT:])


VALUES = np.random.default_rng(1).normal(size=(24, 2))


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(24), pd.RangeIndex(5, 53, 2), pd.RangeIndex(24, name="run")]
)
def test_a_file_from_pandas_is_read_as_its_frame(tmp_path, index):
    frame = pd.DataFrame(VALUES, index, ["a", "b"]).assign(
        dose=pd.Categorical([5, 10, 20] * 8),
        month=pd.PeriodIndex(["2020-01", "2021-03"] * 12, freq="M"),
    )
    frame.to_parquet(tmp_path / "a.parquet")
    found, expected = prinax.read(tmp_path / "a.parquet"), prinax.read(frame)
    assert found.names == expected.names == ("a", "b")
    assert list(found.labels["dose"]) == [5, 10, 20] * 8
    assert found.id_name == expected.id_name
    assert_array_equal(found.ids, expected.ids)


def write_parts(folder, names):
    for name, rows in zip(names, np.split(VALUES, len(names)), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(rows, ["a", "b"]).write_parquet(folder / name)
    return folder


@pytest.mark.parametrize("name", ["table", "table.parquet"])
def test_a_folder_from_spark(tmp_path, name):
    names = [f"part.{number}.parquet" for number in range(12)]
    folder = write_parts(tmp_path / name, names)
    write_parts(folder, ["_temporary/0/part.0.parquet", ".part.0.parquet.crc"])
    (folder / "_SUCCESS").touch()
    pl.DataFrame(VALUES[:0], ["b", "a"]).write_parquet(folder / "empty.parquet")
    dataset = prinax.read(folder, columns=["a", "b"])
    assert_array_equal(dataset.to_numpy(), VALUES)
    assert {str(folder), *(str(folder / name) for name in names)} <= set(dataset.files)


def test_the_keys_of_hive_are_labels(tmp_path):
    sites = ["a%20b", "c", "__HIVE_DEFAULT_PARTITION__"]
    names = [f"year={2020 + at}/site={site}/000000_0" for at, site in enumerate(sites)]
    dataset = prinax.read(write_parts(tmp_path, names))
    assert dataset.names == ("a", "b")
    assert_array_equal(dataset.to_numpy(), VALUES)
    assert list(dataset.labels["year"][::8]) == ["2020", "2021", "2022"]
    assert list(dataset.labels["site"][::8]) == ["a b", "c", None]


def test_parts_are_matched_by_name_and_widened(tmp_path):
    pl.DataFrame({"a": [7, 3], "b": [4, 9]}).write_parquet(tmp_path / "0.parquet")
    pl.DataFrame({"b": [0.5], "a": [None]}).write_parquet(tmp_path / "1.parquet")
    assert_array_equal(prinax.read(tmp_path).to_numpy(), [[7, 4], [3, 9], [np.nan, 0.5]])


@pytest.mark.parametrize(
    ("name", "columns", "cause"),
    [
        ("2.parquet", {"a": [1.0], "c": [1.0]}, "has b, c"),
        ("2.parquet", {"a": [1.0], "b": ["x"]}, "'b' holds numbers"),
        ("_delta_log/0.parquet", {"a": [1.0]}, "Delta table"),
    ],
)
def test_a_folder_that_is_not_one_table(tmp_path, name, columns, cause):
    write_parts(tmp_path, ["0.parquet", name])
    pl.DataFrame(columns).write_parquet(tmp_path / name)
    with pytest.raises(prinax.InputError, match=cause):
        prinax.read(tmp_path)


def test_a_small_budget_reads_the_same_or_says_what_it_needs(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(3000, 6))
    pl.DataFrame(values).write_parquet(path := tmp_path / "a.parquet")
    with pytest.raises(prinax.MemoryLimitError, match=r"takes about 1\.7 MB"):
        prinax.read(path, memory="300kB")
    monkeypatch.setattr("prinax.io.formats.parquet._PAGE_BYTES", 10_000)
    assert_array_equal(prinax.read(path, memory="300kB").to_numpy(), values)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_does_not_hang(tmp_path):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(8000, 3)))
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_csv(tmp_path / "a.csv")
    expected = prinax.read(tmp_path / "a.parquet").to_numpy()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(numbers_of, [tmp_path / "a.csv"]).get(60), expected)
        with pytest.raises(prinax.PrinaxError, match="spawn"):
            pool.apply_async(numbers_of, [tmp_path / "a.parquet"]).get(60)


def numbers_of(path):
    return prinax.read(path).to_numpy()
