"""Each error names the cause, the place and the remedy."""

import numpy as np
import pytest
from exact import falling
from scipy import sparse

import prinax

DATA = falling(30, 5)


def poked(value, shape=(30, 5)):
    data = falling(*shape)
    data[7, 3] = value
    return data


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (poked(np.nan), {}, r"NaN\) at row 7, column 3.*missing='drop'.*missing='impute'"),
        (poked(-np.inf), {"missing": "drop"}, r"infinity \(-inf\) at row 7, column 3"),
        (poked(np.nan, (9, 40)), {}, "row 7, column 3"),
        (poked(np.nan, (40_000, 5)).astype("f4"), {"solver": "krylov"}, "row 7, column 3"),
        (sparse.csc_array(poked(np.inf)), {}, "row 7, column 3"),
        (poked(np.nan), {"sample_weight": np.arange(30) != 7}, "row 7, column 3"),
        (poked(np.inf, (40_000, 90)), {"sample_weight": np.arange(40_000) > 30_000}, "row 7, col"),
        (iter([poked(np.inf, (10**6, 5))]), {"sample_weight": np.arange(10**6) != 7}, "row 7, col"),
        (np.ma.masked_equal(poked(9), 9), {}, "row 7, column 3"),
        (DATA[:1], {}, "1 row, and variance needs at least 2"),
        (DATA[:0], {}, "0 rows"),
        (DATA[:, :0], {}, "no columns"),
        (DATA[0], {}, r"2-D.*reshape\(-1, 1\)"),
        (np.full((9, 3), 0.1), {}, "no variance"),
        (np.full((9, 3), 0.1), {"scale": True, "sample_weight": np.arange(9) / 7}, "no variance"),
        (np.zeros((9, 3)), {"center": False}, "Every value is zero"),
        (DATA + 1j, {}, "complex"),
        ([[1, 2], [3]], {}, "not a table of numbers"),
        (np.array([["a", "b"]]), {}, "not numbers"),
        (DATA, {"n_components": 6}, "n_components=6 is impossible.*1 to 5"),
        (DATA, {"n_components": 0}, "n_components=0 is impossible"),
        (DATA, {"n_components": 1.5}, "share of the variance"),
        (DATA, {"n_components": True}, "impossible"),
        (DATA, {"n_components": "elbow"}, "kaiser"),
        (DATA, {"sample_weight": np.r_[1, -1, np.ones(28)]}, "-1.0 at row 1.*not negative"),
        (DATA, {"sample_weight": np.ones(29)}, "each of the 30 rows"),
        (DATA, {"sample_weight": np.full(30, 1 / 60)}, "ddof=0"),
        (DATA, {"sample_weight": np.zeros(30)}, "0 rows with a weight"),
        (DATA, {"column_weight": [1, 0, 1, 1, 1]}, "exclude"),
        (DATA, {"solver": "fast"}, "covariance, gram"),
        (DATA, {"missing": "skip"}, "drop"),
        (DATA, {"scale": "no"}, "True or False"),
        (DATA, {"tol": -1}, "tol=-1"),
        (DATA, {"memory": "lots", "solver": "svd"}, "2GB"),
    ],
)
def test_fit_refuses(data, options, message):
    with pytest.raises(prinax.InputError, match=message):
        prinax.fit(data, **options)


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="scaled"):
        prinax.fit(DATA, scaled=True)


def test_a_sparse_index_outside_the_shape_is_refused():
    data = sparse.csr_array(DATA)
    data.indices[3] = 99
    with pytest.raises(prinax.InputError, match="index outside"):
        prinax.fit(data)


def test_a_model_refuses():
    model = prinax.fit(DATA, 2)
    large = np.tile(DATA, (9000, 1))
    large[200_007, 3] = np.nan
    for call, message in [
        (lambda: model.transform(DATA[:, :4]), "4 columns, but the model was fitted on 5"),
        (lambda: model.transform(poked(np.inf)), "row 7, column 3"),
        (lambda: model.transform(large), "row 200007, column 3.*missing='impute'"),
        (lambda: model.row_errors(poked(np.nan)), "row 7, column 3"),
        (lambda: model.inverse_transform(DATA), "5 columns, but the model has 2"),
        (lambda: model.inverse_transform([[0, np.nan]]), "row 0, column 1"),
        (lambda: model.truncate(3), "Fit again"),
        (lambda: model.truncate(0.99), "less than the 99.00%"),
    ]:
        with pytest.raises(prinax.InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("option", "message"),
    [("exlude", "did you mean 'exclude'"), ("triangle", "unknown option 'triangle'")],
)
def test_what_is_built_on_a_fit_refuses_unknown_and_private_options(option, message, tmp_path):
    rows = np.random.default_rng(0).random((9, 3))
    model, scaling = prinax.fit(rows), prinax.mds(rows, metric="euclidean")
    for function, *arguments in [
        (prinax.analyze, model),
        (prinax.Analysis, model, rows),
        (prinax.report, model, rows, tmp_path / "r.html"),
        (prinax.compress, rows, tmp_path / "a.pcz"),
        (prinax.mds, np.ones(6)),
        (scaling.transform, rows),
    ]:
        with pytest.raises(prinax.InputError, match=message):
            function(*arguments, **{option: True})
    assert not list(tmp_path.iterdir())
