"""Every pair of features, on every kind of input, gives the array's answer or names the clash."""

import re
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from exact import assert_contract, falling
from kinds import FILES, IN_MEMORY, maker, on_host
from numpy.testing import assert_allclose

import prinax

pytestmark = pytest.mark.usefixtures("small_windows")

COMPLETE = falling(90, 7) * np.arange(1, 8)
GAPPY = COMPLETE.copy()
GAPPY[[3, 50, 51], [2, 2, 5]] = np.nan
WEIGHTS = 1.0 + np.arange(90) % 3
FEATURES = {
    "scale": {"scale": True},
    "no centring": {"center": False},
    "row weights": {"sample_weight": WEIGHTS},
    "column weights": {"column_weight": np.arange(1.0, 8)},
    "whiten": {"whiten": True},
    "share": {"n_components": 0.8},
    "rule": {"n_components": "cv"},
    "drop": {"missing": "drop"},
    "drop columns": {"missing": "drop-columns"},
    "impute": {"missing": "impute"},
}
PAIRS = [
    (a, b) for a, b in combinations(FEATURES, 2) if not FEATURES[a].keys() & FEATURES[b].keys()
]
SPARSE_OR_REMOTE = "csr|csc|npz|mtx|sparse|dask|array api|as a device|gpu|cupy"


def options_of(pair):
    return {"n_components": 2, **FEATURES[pair[0]], **FEATURES[pair[1]]}


def values_of(pair):
    return GAPPY if "missing" in options_of(pair) else COMPLETE


def results(data, pair, folder):
    """What a saved model of the data says about it."""
    options = options_of(pair)
    prinax.fit(data(), **options).save(folder / "model.npz")
    model = prinax.load(folder / "model.npz")
    missing = "drop" if "drop" in pair else None
    weights = options.get("sample_weight")
    analysis = prinax.analyze(model, data(), missing=missing, sample_weight=weights)
    return {
        "variances": model.explained_variance,
        "scores": on_host(model.transform(data(), missing=missing)),
        "distances": analysis.distances.values,
        "limits": analysis.limits,
        "fitted": analysis.fitted,
    }


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    return cache(lambda pair: results(lambda: values_of(pair), pair, folder))


@pytest.mark.parametrize("pair", PAIRS, ids=" and ".join)
def test_an_array_gets_the_exact_answer(pair, expected):
    options, values = options_of(pair), values_of(pair)
    model = prinax.fit(values, **options)
    weights, column_weights = options.get("sample_weight"), options.get("column_weight", np.ones(7))
    if "impute" in pair:
        values = prinax.impute(values, **{k: v for k, v in options.items() if k != "missing"})
    rows = ~np.isnan(values).any(axis=1) if "drop" in pair else slice(None)
    columns = ~np.isnan(values[rows]).any(axis=0)
    values, weights = values[rows][:, columns], None if weights is None else weights[rows]
    if "scale" in pair:
        repeated = np.repeat(values, 1 if weights is None else weights.astype(int), axis=0)
        values = values / repeated.std(axis=0, ddof=1)
    values = values * np.sqrt(column_weights[columns])
    assert_contract(model, values, center="no centring" not in pair, sample_weight=weights)
    assert expected(pair)["fitted"]


@pytest.mark.parametrize("kind", [*FILES, *IN_MEMORY])
def test_every_kind_of_input_agrees(kind, expected, tmp_path):
    makers = {}
    for name, values in (("complete", COMPLETE), ("gappy", GAPPY)):
        (tmp_path / name).mkdir()
        makers[id(values)] = maker(kind, values, tmp_path / name)
    for pair in PAIRS:
        data = makers[id(values_of(pair))]
        if "impute" in pair and re.search(SPARSE_OR_REMOTE, kind):
            with pytest.raises(prinax.InputError, match=r"'impute'.* needs dense data"):
                results(data, pair, tmp_path)
            continue
        for name, found in results(data, pair, tmp_path).items():
            assert_allclose(found, expected(pair)[name], 1e-6, 1e-6, err_msg=f"{pair}: {name}")
