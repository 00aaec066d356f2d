import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from kinds import FILES, IN_MEMORY, maker, on_host
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import prinax


@pytest.fixture(params=["formed", "in passes"])
def route(request, monkeypatch):
    passes = 10**9 if request.param == "formed" else 0
    monkeypatch.setattr("prinax.methods.sparse_pca._TYPICAL_PASSES", passes)


def planted(n, p, size, deviations, seed=0):
    """Noise, plus factors that each load on `size` columns of their own; and those columns."""
    random = np.random.default_rng(seed)
    rows = random.standard_normal((n, p))
    supports = random.permutation(p)[: size * len(deviations)].reshape(-1, size)
    for support, deviation in zip(supports, deviations, strict=True):
        axis = random.choice([-1, 1], size) / size**0.5
        rows[:, support] += deviation * np.outer(random.standard_normal(n), axis)
    return rows, set(map(frozenset, supports.tolist()))


def supports_of(result):
    return {frozenset(np.flatnonzero(axis).tolist()) for axis in result.components}


def adjusted_shares(Z, components):
    """Zou, Hastie and Tibshirani's definition, from a QR of the scores."""
    return np.linalg.qr(Z @ components.T, mode="r").diagonal() ** 2 / np.square(Z).sum()


def assert_same(found, expected, atol=1e-8):
    assert_array_equal(found.components != 0, expected.components != 0)
    assert_allclose(found.components, expected.components, atol=atol)
    assert_allclose(found.explained_variance_ratio, expected.explained_variance_ratio, atol=atol)


def test_pitprops(shared, route):
    correlations = pd.read_csv(shared / "reference" / "pitprops.csv", index_col=0).to_numpy()
    noise = np.random.default_rng(0).standard_normal((180, 13))
    rows = np.linalg.qr(noise - noise.mean(axis=0))[0] @ np.linalg.cholesky(correlations).T
    result = prinax.sparse_loadings(rows, nonzeros=[7, 4, 4, 1, 1, 1], scale=True)
    assert result.nonzeros.tolist() == [7, 4, 4, 1, 1, 1]
    assert_allclose(result.explained_variance_ratio, adjusted_shares(rows, result.components))
    assert result.explained_variance_ratio.sum() >= 0.755


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("deviations", [(6, 5, 4), (4, 4, 4, 4)])
@pytest.mark.parametrize("shape", [(600, 100), (150, 800)])
def test_planted_columns_are_found(shape, deviations, scale, route):
    rows, supports = planted(*shape, 10, deviations)
    result = prinax.sparse_loadings(rows, len(deviations), nonzeros=10, scale=scale)
    assert supports_of(result) == supports


def test_a_group_is_found_behind_a_larger_diffuse_component():
    rows, supports = planted(2000, 300, 5, [3])
    rows += 0.4 * np.random.default_rng(1).standard_normal((2000, 1))
    assert supports_of(prinax.sparse_loadings(rows, 1, nonzeros=5, scale=True)) == supports


@pytest.mark.parametrize("count", [1, 2, 3, 4, 6])
def test_the_first_component_is_the_best_of_all_subsets(wine, count):
    matrix = wine.iloc[:, 2:].corr().to_numpy()
    blocks = [matrix[np.ix_(subset, subset)] for subset in combinations(range(13), count)]
    result = prinax.sparse_loadings(wine.iloc[:, 2:], 1, nonzeros=count, scale=True)
    assert_allclose(result.explained_variance, np.linalg.eigvalsh(blocks).max())


def test_with_every_column_it_is_pca(wine, route):
    result = prinax.sparse_loadings(wine.iloc[:, 2:], 6, nonzeros=13)
    assert_same(result, result.dense)
    assert_allclose(result.loadings, result.dense.loadings, atol=1e-7)


@pytest.mark.parametrize("center", [True, False])
def test_variances_and_scores(wine, center, route):
    table = wine.iloc[:, 2:]
    Z = ((table - center * table.mean()) / table.std()).to_numpy()
    options = {"nonzeros": [5, 3, 3, 2], "scale": True, "center": center}
    result = prinax.sparse_loadings(table, **options)
    axes, scores = result.components, result.transform(table)
    assert_allclose(np.linalg.norm(axes, axis=1), 1)
    assert_array_equal(axes.max(axis=1), np.abs(axes).max(axis=1))
    assert_allclose(result.explained_variance_ratio, adjusted_shares(Z, axes))
    assert_allclose(np.square(result.loadings).sum(axis=0), result.explained_variance)
    assert (result.cumulative_variance_ratio <= result.dense.cumulative_variance_ratio).all()
    assert list(scores.columns) == ["PC1", "PC2", "PC3", "PC4"]
    assert_allclose(scores, Z @ axes.T, atol=1e-10)
    assert_allclose(result.transform(table.iloc[:, ::-1]), scores)
    assert_allclose(pickle.loads(pickle.dumps(result)).transform(table), scores)
    unit = scores / np.linalg.norm(scores, axis=0)
    assert_allclose(result.correlations, unit.T @ unit)
    whitened = prinax.sparse_loadings(table, **options, whiten=True).transform(table)
    assert_allclose(whitened, unit * 177**0.5, atol=1e-10)


@pytest.mark.parametrize("kind", [*IN_MEMORY, *FILES])
def test_every_kind_of_input(kind, route, tmp_path, small_windows):
    rows = planted(120, 20, 4, [5, 3])[0] + 3
    make = maker(kind, rows, tmp_path)
    expected = prinax.sparse_loadings(rows, 2, nonzeros=4, scale=True)
    found = prinax.sparse_loadings(make(), 2, nonzeros=4, scale=True)
    assert_same(found, expected)
    assert_allclose(on_host(found.transform(make())), expected.transform(rows), atol=1e-8)


@pytest.mark.parametrize("center", [True, False])
def test_weights_summaries_order_and_units_change_nothing(route, center):
    rows = planted(60, 80, 4, [5, 3])[0]
    weights = np.arange(60) % 4
    repeated = np.repeat(rows, weights, axis=0)
    options = {"nonzeros": [4, 1, 2], "center": center}
    for scale in (False, True):
        options["scale"] = scale
        expected = prinax.sparse_loadings(repeated, **options)
        assert_same(prinax.sparse_loadings(rows, sample_weight=weights, **options), expected)
        for same in (prinax.Summary(repeated), repeated[::-1], repeated * 1e200, repeated * 1e-200):
            assert_same(prinax.sparse_loadings(same, **options), expected)


def test_offsets_and_float32(route):
    rows = np.round(planted(200, 30, 4, [5, 3])[0] * 64) / 64
    expected = prinax.sparse_loadings(rows, 2, nonzeros=4)
    assert_same(prinax.sparse_loadings(rows + 2.0**40, 2, nonzeros=4), expected)
    single = prinax.sparse_loadings(np.float32(rows), 2, nonzeros=4)
    assert_same(single, expected, atol=1e-6)
    assert single.components.dtype == single.transform(np.float32(rows)).dtype == np.float32


def test_a_huge_column_leaves_no_rounding_behind(route):
    rows, supports = planted(300, 20, 4, [5])
    huge = np.random.default_rng(1).standard_normal(300) * 1e12
    result = prinax.sparse_loadings(np.column_stack([rows, huge]), nonzeros=[1, 4])
    assert supports_of(result) == supports | {frozenset([20])}


def test_prep_column_weights_and_missing_cells(wine, route):
    table = wine.iloc[:, 2:]
    logged, weights = np.log(table), np.arange(1.0, 14)
    found = prinax.sparse_loadings(table, 3, nonzeros=3, prep="log", column_weight=weights)
    expected = prinax.sparse_loadings(logged * weights**0.5, 3, nonzeros=3)
    assert_same(found, expected)
    assert_allclose(found.transform(table), expected.transform(logged * weights**0.5), atol=1e-9)
    holed = table.mask(np.random.default_rng(0).random(table.shape) < 0.02)
    options = {"nonzeros": 3, "scale": True}
    dropped = prinax.sparse_loadings(holed, 3, missing="drop", **options)
    assert_same(dropped, prinax.sparse_loadings(holed.dropna(), 3, **options))
    completed = prinax.impute(holed, 3, scale=True)
    imputed = prinax.sparse_loadings(holed, 3, missing="impute", **options)
    expected = prinax.sparse_loadings(completed, 3, **options)
    assert_same(imputed, expected)
    assert_allclose(imputed.transform(holed), expected.transform(completed), atol=1e-4)


def test_categories(wine, route):
    table = wine.iloc[:, 1:]
    result = prinax.sparse_loadings(table, 2, nonzeros=4, categorical=["cultivar"])
    factor = np.linalg.qr(result.transform(table), mode="r")
    degrees = result.dense.total_weight - result.dense.ddof
    assert_allclose(result.explained_variance, factor.diagonal() ** 2 / degrees)


def test_sparse_input_stays_sparse():
    random = np.random.default_rng(0)
    counts = sparse.random_array((4000, 20_000), density=1e-3, rng=random, format="lil")
    counts[:400, 100:108] = 3
    counts = counts.tocsr()
    tracemalloc.start()
    try:
        result = prinax.sparse_loadings(counts, 1, nonzeros=8)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert supports_of(result) == {frozenset(range(100, 108))}
    assert peak < 8 * 4000 * 20_000 / 5


def test_columns_with_nothing_to_add_are_not_used(route):
    rows = np.random.default_rng(0).standard_normal((30, 2))
    rows = np.column_stack([np.full(30, 0.1), rows[:, 0] * 3, rows, rows[:, 0] * 3])
    assert prinax.sparse_loadings(rows, 1, nonzeros=5).nonzeros.tolist() == [4]
    assert_array_equal(prinax.sparse_loadings(rows, 2, nonzeros=1).components, np.eye(5)[[1, 3]])
    with pytest.raises(prinax.InputError, match=r"left after 2 sparse components\. Use n_comp"):
        prinax.sparse_loadings(rows, 3, nonzeros=1)


@pytest.mark.parametrize(
    ("k", "nonzeros", "said"),
    [
        *[(2, bad, "whole number of columns") for bad in (0, 2.5, True, "3", None, [], [2, -1])],
        (2, 14, "nonzeros=14 is impossible: the fit has 13 columns"),
        (None, 3, "Say how many"),
        (3, [2, 2], "lists 2 components, which disagrees with n_components=3"),
    ],
)
def test_bad_counts(wine_csv, k, nonzeros, said):
    with pytest.raises(prinax.InputError, match=said):
        prinax.sparse_loadings(wine_csv, k, nonzeros=nonzeros)


def test_the_command(command, wine_csv, wine):
    expected = prinax.sparse_loadings(wine_csv, nonzeros=[4, 3], scale=True)
    outputs = "--scores", "s.csv", "--loadings", "l.csv", "--axes", "a.csv"
    out = command("fit", wine_csv, "--scale", "--nonzeros", "4,3", *outputs).out
    assert repr(expected).startswith(out)
    assert f"Dense PCA keeps {expected.dense.cumulative_variance_ratio[-1]:.2%}" in out
    assert_allclose(pd.read_csv("s.csv")[["PC1", "PC2"]], expected.transform(wine_csv))
    for path, table in ("l.csv", expected.loadings), ("a.csv", expected.axes):
        pd.testing.assert_frame_equal(pd.read_csv(path, index_col=0), table.to_pandas())
    found = command("fit", wine_csv, "--scale", "-k", "kaiser", "--nonzeros", "4", "--json").json
    assert found["nonzeros"] == [4, 4, 4]
    assert found["variables"]["PC1"] == pytest.approx(expected.variables["PC1"])
    assert_allclose(found["explained_variance"][0], expected.explained_variance[0])
    dense = np.linalg.eigvalsh(wine.iloc[:, 2:].corr())[:-4:-1]
    assert_allclose(found["dense"]["explained_variance"], dense)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("3,2 -o m.npz", "--output cannot be used with --nonzeros"),
        ("3,2 --report r.html", "--report cannot be used with --nonzeros"),
        ("3,2 --reconstruction r.csv", "--reconstruction cannot be used with --nonzeros"),
        ("3,x", "--nonzeros 3,x is impossible"),
        ("3", "to find with -k"),
        ("3,2 -k 3", "disagrees with -k 3"),
    ],
)
def test_what_the_command_refuses(command, wine_csv, tmp_path, arguments, said):
    assert said in command("fit", wine_csv, "--nonzeros", *arguments.split(), status=1).err
    assert not list(tmp_path.iterdir())
