import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from eofs.standard import Eof
from exact import assert_contract, falling
from fields import ocean
from numpy.testing import assert_allclose, assert_array_equal

import prinax
from prinax import InputError

# netCDF4 says this of NumPy's newer arrays as it is imported.
pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
IMAGES = falling(40, 30).reshape(40, 5, 6)


def weights_of(field):
    return np.sqrt(np.cos(np.radians(field.lat.values.astype(float))).clip(0))[:, None]


@pytest.mark.parametrize(("n_times", "dtype", "error"), [(48, "f8", 1e-7), (400, "f4", 2e-4)])
def test_a_weighted_masked_field_matches_eofs(n_times, dtype, error):
    field = ocean(n_times, dtype)
    model, peer = (
        prinax.fit(field, 4, prep="coslat"),
        Eof(field.values.astype(float), weights_of(field)),
    )
    assert_allclose(model.explained_variance, peer.eigenvalues(4), rtol=error)
    assert_allclose(model.explained_variance_ratio, peer.varianceFraction(4), rtol=error)
    signs = np.sign(np.nansum(model.patterns.values * peer.eofs(neofs=4), axis=(1, 2)))
    assert_allclose(model.patterns * signs[:, None, None], peer.eofs(neofs=4), atol=error)
    scores = model.transform(field)
    assert_allclose(scores * signs, peer.pcs(npcs=4), atol=error)
    assert model.patterns.dims == ("component", "lat", "lon")
    assert_array_equal(model.patterns.lat, field.lat)

    rebuilt = model.inverse_transform(scores, shaped=True)
    assert rebuilt.dims == field.dims
    assert_array_equal(rebuilt.time, field.time)
    mean = field.values.astype(float).mean(axis=0)
    assert_allclose(rebuilt[:, 1:-1], (peer.reconstructedField(4) + mean)[:, 1:-1], atol=error)
    assert_allclose(rebuilt[0, [0, -1]], mean[[0, -1]], atol=error)  # a pole has no weight


def test_scaling_does_not_undo_the_weights():
    field = ocean()
    standardised = ((field - field.mean("time")) / field.std("time", ddof=1)).values
    expected = Eof(standardised, weights_of(field)).eigenvalues(3)
    assert_allclose(prinax.fit(field, 3, scale=True, prep="coslat").explained_variance, expected)


def stored(images, path):
    with h5py.File(path, "w") as file:
        file["images"] = images
    return path


@pytest.mark.parametrize(
    "form",
    [
        lambda images, _: images,
        lambda images, _: np.asfortranarray(images),
        lambda images, _: da.from_array(images, chunks=(7, 2, 3)),
        lambda images, _: xr.DataArray(images),
        lambda images, path: stored(images, path / "a.h5"),
        lambda images, path: h5py.File(stored(images, path / "a.h5"))["images"],
        lambda images, path: np.save(path / "a.npy", images) or path / "a.npy",
        lambda images, path: np.savez(path / "a.npz", images) or path / "a.npz",
    ],
)
def test_a_stack_of_images_in_any_form(form, tmp_path, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.COPIED_DENSE_ENTRIES", 0)
    data, flat = form(IMAGES, tmp_path), IMAGES.reshape(40, 30)
    model = prinax.fit(data, 3)
    assert_contract(model, flat)
    assert_array_equal(model.patterns, model.components.reshape(3, 5, 6))
    scores = model.transform(flat)
    assert_allclose(np.asarray(model.transform(data)), scores, atol=1e-12)
    rebuilt = model.inverse_transform(scores, shaped=True)
    assert_array_equal(rebuilt, model.inverse_transform(scores).reshape(40, 5, 6))
    assert model.inverse_transform(scores[0], shaped=True).shape == (5, 6)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC", "packed", "zarr", "two files"])
@pytest.mark.parametrize("memory", [None, "220kB"])
def test_a_file_gives_what_its_array_does(kind, memory, tmp_path):
    field = ocean().round(3)
    variables = field.transpose("lon", "time", "lat").to_dataset()
    variables["time_bounds"] = ("time", "side"), np.zeros((48, 2))
    path = tmp_path / "sea.nc"
    if kind == "zarr":
        variables.to_zarr(path := tmp_path / "sea.zarr", consolidated=False)
    elif kind == "two files":
        variables.isel(time=slice(20)).to_netcdf(tmp_path / "a.nc")
        variables.isel(time=slice(20, None), lat=slice(None, None, -1)).to_netcdf(tmp_path / "b.nc")
        path = str(tmp_path / "?.nc")
    elif kind == "packed":
        packing = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 15, "_FillValue": -32768}
        variables.to_netcdf(path, encoding={"sst": packing})
    else:
        variables.to_netcdf(path, format=kind)
    rows = prinax.read(path, memory=memory)
    model, expected = prinax.fit(rows, 3, prep="coslat"), prinax.fit(field, 3, prep="coslat")
    assert rows.ids[1] == "2001-02-01"
    assert_allclose(model.explained_variance, expected.explained_variance)
    assert_allclose(np.abs(model.transform(field)), np.abs(expected.transform(field)), atol=1e-9)


def test_new_fields_match_by_their_coordinates(tmp_path):
    field = ocean()
    prinax.fit(field, 3, prep="top:100,coslat").save(tmp_path / "m.npz")
    model = prinax.load(tmp_path / "m.npz")
    assert model.prep == "top:100,coslat"
    assert model.patterns[0].count() == 100
    turned = field.transpose("lon", "lat", "time").sortby("lat").roll(lon=4, roll_coords=True)
    assert_allclose(model.transform(turned), model.transform(field.values))
    for other, message in [
        (field.assign_coords(lon=field.lon + 5), "lon lacks 0.0, 20.0"),
        (field.assign_attrs(units="K"), "is in K, where degC is needed"),
        (field.rename(lat="y"), "the axes y, lon"),
        (field.values.transpose(0, 2, 1), r"shape \(18, 13\)"),
    ]:
        with pytest.raises(InputError, match=message):
            model.transform(other)


def test_a_cell_that_is_sometimes_missing_is_named_or_imputed():
    field = ocean()
    field[5, 8, 1] = np.nan
    with pytest.raises(InputError, match="'2001-06-01', column 'lat=-30 lon=20'"):
        prinax.fit(field, 2)
    assert prinax.impute(field, 2).count() == ocean().count()
    assert prinax.fit(field, 2, missing="drop-columns").patterns[0].count() == field[5].count()


@pytest.mark.parametrize(
    ("data", "prep", "message"),
    [
        (IMAGES, "coslat", "needs a grid with latitudes"),
        (ocean().assign_coords(lat=np.arange(13) * 100), "coslat", "in degrees"),
        (ocean(), "coslat,zscore", "put it last"),
        (xr.Dataset({"a": ocean(), "b": ocean()}), None, "Its variables are: a, b"),
    ],
)
def test_refusals(data, prep, message):
    with pytest.raises(InputError, match=message):
        prinax.fit(data, 2, prep=prep)


def test_a_classic_file_that_is_cut_short_is_refused(tmp_path):
    ocean().to_netcdf(path := tmp_path / "sea.nc", format="NETCDF3_CLASSIC")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match="cut short"):
        prinax.fit(path)


def test_the_command_draws_maps_with_scores_against_time(command):
    (field := ocean()).to_netcdf("sea.nc")
    outputs = "--chart", "c.svg", "--chart-kind", "patterns", "--scores", "s.csv"
    command("fit", "sea.nc", "--prep", "coslat", "-k", "2", *outputs)
    with open("c.svg", encoding="utf-8") as file:
        assert file.read().count(">Latitude<") == 2
    scores = pd.read_csv("s.csv", index_col="time").to_numpy()
    expected = Eof(field.values, weights_of(field)).pcs(npcs=2)
    assert_allclose(scores * np.sign((scores * expected).sum(axis=0)), expected, atol=1e-7)


def test_a_map_holds_the_change_in_each_cell_for_one_deviation_of_the_score():
    field = ocean()
    model = prinax.fit(field, 2, prep="coslat")
    cells = pd.DataFrame(prinax.charts.patterns(model, components=(2,)).spec["datasets"]["PC2"])
    (value,) = cells.query("left == 10 and high < -30 < low")["x"]
    scores = model.transform(field).values[:, 1]
    slope = np.polyfit(scores, field.sel(lat=-30, lon=20), 1)[0]
    assert value == pytest.approx(slope * scores.std(ddof=1), 1e-6)


def test_one_map_and_other_spellings_of_its_coordinates():
    model = prinax.fit(field := ocean(), 3)
    scores = model.transform(field)
    shifted = field.assign_coords(lon=field.lon - 360, lat=field.lat.astype(float) + 1e-6)
    for one in (field[5], field.values[5], shifted[5]):
        assert_allclose(model.transform(one), scores[5])
    square = scores[:3]
    assert_allclose(*(model.inverse_transform(each, shaped=True) for each in (square, square.T)))


def test_time_is_the_observation_in_two_axes_too(tmp_path):
    zonal = ocean().mean("lon")
    zonal.T.to_netcdf(tmp_path / "z.nc")
    expected = Eof(zonal.values, weights_of(zonal)[:, 0]).eigenvalues(2)
    for data in (zonal, zonal.T, tmp_path / "z.nc"):
        assert_allclose(prinax.fit(data, 2, prep="coslat").explained_variance, expected)
