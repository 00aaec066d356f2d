"""Masks, names and files that come inside something other than a frame or a path."""

import tracemalloc

import anndata
import dask.dataframe as dd
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import prinax

ROWS = np.random.default_rng(0).standard_normal((30, 4)) * [9, 3, 1, 0.5]
FRAME = pd.DataFrame(ROWS, range(100, 130), list("abcd"))
REVERSED = FRAME[list("dcba")]
MASKED = np.ma.masked_equal(np.where(ROWS[3, 1] == ROWS, -999, ROWS), -999)


def netcdf(path, values, labels=None, **settings):
    """The layout of a netCDF-4 file with one variable."""
    with h5py.File(path, "w") as file:
        columns = file.create_dataset("x", data=labels or np.zeros(values.shape[1]))
        columns.make_scale("x" if labels else "This is a netCDF dimension but not a variable.")
        file.create_dataset("v", data=values, **settings).dims[1].attach_scale(columns)
    return path


@pytest.mark.parametrize("opened", ["memmap", "view", "hdf5", "zarr"])
def test_an_open_array_is_an_input(tmp_path, opened):
    if opened == "zarr":
        data, path = zarr.create_array(tmp_path / "x", data=ROWS), tmp_path / "x/zarr.json"
    elif opened == "hdf5":
        data = h5py.File(path := netcdf(tmp_path / "x.h5", ROWS))["v"]
    else:
        np.save(path := tmp_path / "x.npy", ROWS)
        data = np.load(path, mmap_mode="r")
        data = np.asarray(data)[2:] if opened == "view" else data
    for write in prinax.fit(data, 2).save, lambda path: prinax.compress(data, path):
        with pytest.raises(prinax.InputError, match="would replace the input"):
            write(path)


@pytest.mark.parametrize("form", [np.ma.asarray, list])
def test_masked_cells_are_missing_on_every_route(form):
    pca, kernel = prinax.PCA(2).fit(ROWS), prinax.KernelPCA(2).fit(ROWS)
    routes = prinax.PCA(2).fit, prinax.PCA(2).partial_fit, pca.transform, kernel.transform
    for route in *routes, kernel.fit, prinax.fit, lambda rows: prinax.fit(iter(rows)):
        with pytest.raises(ValueError, match="NaN"):
            route(form(MASKED))


@pytest.mark.parametrize(("dtype", "fill"), [("i2", -32767), ("u4", 2**32 - 1)])
def test_the_default_fill_of_whole_numbers_in_netcdf_is_missing(tmp_path, dtype, fill):
    path = netcdf(tmp_path / "x.nc", np.array([[1, fill], [3, 4]], dtype), fillvalue=fill)
    assert_array_equal(prinax.read(path).to_numpy(), [[1, np.nan], [3, 4]])
    assert prinax.read(path).names is None


def test_named_columns_are_matched_by_name(tmp_path):
    model, rows = prinax.fit(FRAME, 2), [row for _id, row in REVERSED.iterrows()]
    xr.DataArray(REVERSED, dims=["t", "x"], name="v").to_zarr(tmp_path / "x.zarr", zarr_format=2)
    table = prinax.Table(REVERSED.to_numpy(), FRAME.index, list("dcba"))
    stored = netcdf(tmp_path / "x.nc", REVERSED.to_numpy(), list("dcba")), tmp_path / "x.zarr"
    for data in rows, [*map(xr.DataArray, rows)], table, *stored:
        assert_allclose(model.transform(data), model.transform(ROWS), atol=1e-12)
    mixed = [FRAME.iloc[0], *rows[1:]]
    for found in prinax.fit(mixed, 2), prinax.fit(iter(mixed), 2), prinax.PCA(2).fit(mixed).model_:
        assert_allclose(found.components, model.components, atol=1e-12)


def test_labelled_weights_and_masks_are_matched_by_name():
    weights = pd.Series(np.arange(30) + 1, FRAME.index)
    expected = prinax.fit(ROWS, sample_weight=weights.to_numpy()).explained_variance
    for data in FRAME, dd.from_pandas(FRAME, 2), xr.DataArray(ROWS, {"t": FRAME.index}, ["t", "x"]):
        for given in weights[::-1], xr.DataArray(weights[::-1]):
            assert_allclose(prinax.fit(data, sample_weight=given).explained_variance, expected)
    by_column = xr.DataArray(pd.Series([9, 3, 2, 1], list("dcba")))
    expected = prinax.fit(ROWS, column_weight=[1, 2, 3, 9]).explained_variance
    assert_allclose(prinax.fit(FRAME, column_weight=by_column).explained_variance, expected)
    assert set(prinax.fit(FRAME, columns=by_column > 2).feature_names) == {"c", "d"}


def test_long_integers_beside_floats_are_refused():
    frame = FRAME.assign(t=17 * 10**17 + np.arange(30) ** 2)
    with pytest.raises(prinax.InputError, match=r"t has whole numbers.*label="):
        prinax.fit(frame)
    assert prinax.fit(frame, label="t").n_features == 4


def test_the_true_cause_is_named(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [list("abc"), *([a, b, "=A2*B2"] for a, b in ROWS[:, :2])]:
        workbook.active.append(row)
    workbook.save(tmp_path / "x.xlsx")
    assert "formulas" in prinax.read(tmp_path / "x.xlsx").notes[-1]


def test_what_memory_cannot_hold_is_refused_first(tmp_path):
    rows = np.tile(ROWS, (4000, 1))
    path = netcdf(tmp_path / "x.h5", rows, chunks=rows.shape, compression="lzf")
    with pytest.raises(prinax.MemoryLimitError, match=r"chunks takes about 7\.7 MB"):
        prinax.fit(path, memory="5MB")
    with pytest.raises(prinax.MemoryLimitError, match="A report on 120,000 rows takes"):
        prinax.report(prinax.fit(ROWS, 2), rows, tmp_path / "x.html", memory="5MB")
    wide = sparse.eye_array(3, 50_000_000, format="csr")
    tracemalloc.start()
    with pytest.raises(prinax.MemoryLimitError):
        prinax.fit(wide, 2, memory="50MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.filterwarnings("ignore")  # anndata says that the layout is old
def test_every_matrix_of_an_old_anndata_file_is_found(tmp_path):
    with h5py.File(path := tmp_path / "old.h5ad", "w") as file:
        file["X"], file["raw.X"] = ROWS[:, :2], ROWS
        for name, index in {"obs": map(str, range(30)), "var": "ab", "raw.var": "abcd"}.items():
            file[name] = np.array([(each,) for each in index], [("index", "S2")])
        file["obsm"] = np.array([(row,) for row in ROWS[:, 1:]], [("X_pca", "f8", 3)])
    for key in "raw/X", "raw.X":
        assert prinax.read(path, key=key).names == tuple("abcd")
    assert_array_equal(prinax.read(path, key="obsm/X_pca").to_numpy(), ROWS[:, 1:])


def test_a_missing_label_of_a_cell_is_written_as_an_empty_cell(command):
    kinds = pd.DataFrame({"kind": pd.Categorical(["a", None, "b"])}, index=["p", "q", "r"])
    anndata.AnnData(np.eye(3), obs=kinds).write_h5ad("cells.h5ad")
    command("fit", "cells.h5ad", "-k", "1", "--scores", "scores.csv")
    assert pd.read_csv("scores.csv", keep_default_na=False)["kind"].tolist() == ["a", "", "b"]
