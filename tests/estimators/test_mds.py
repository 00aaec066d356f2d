"""Classical MDS, from distances in any form or from a metric."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import falling, signs_towards
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist, squareform

import prinax


def assert_same_axes(found, expected, **tolerance):
    assert_allclose(found * signs_towards(found, expected), expected, **tolerance)


@pytest.mark.parametrize("n", [40, 700])
@pytest.mark.parametrize("form", ["square", "condensed", "metric"])
def test_mds_on_euclidean_distances_is_pca(n, form):
    data, new = np.split(falling(n + 5, 4), [n])
    given = {"square": squareform(pdist(data)), "condensed": pdist(data), "metric": data}[form]
    found, model = (
        prinax.mds(given, 6, metric="euclidean" if form == "metric" else None),
        prinax.fit(data),
    )
    placed = found.transform(new if form == "metric" else cdist(new, data))
    both = np.vstack([found.coordinates, placed])
    assert_same_axes(both[:, :4], model.transform(np.vstack([data, new])), atol=1e-8)
    assert not both[:, 4:].any()
    assert_allclose(found.explained_variance_ratio[:4], model.explained_variance_ratio)
    assert (found.least_eigenvalue, found.goodness_of_fit) == (0, pytest.approx((1, 1)))


def test_mds_takes_the_algebraically_largest_eigenvalues(monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.WHOLE_SPECTRUM_POINTS", 0)
    distances = squareform(pdist(falling(600, 3), "cityblock"))
    centring = np.eye(600) - 1 / 600
    spectrum = np.linalg.eigvalsh(-centring @ distances**2 @ centring / 2)[::-1]
    found = prinax.mds(distances, 8, memory="1MB")
    assert -spectrum[-1] > spectrum[7]
    assert_allclose(found.eigenvalues, spectrum[:8], rtol=1e-9)
    assert found.least_eigenvalue == pytest.approx(spectrum[-1], abs=1e-3 * spectrum[0])
    assert "not Euclidean" in repr(found)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "braycurtis"])
def test_a_metric_is_the_same_for_fitted_and_new_rows(metric):
    data = np.abs(falling(50, 4))
    found = prinax.mds(data, metric=metric)
    assert_allclose(found.eigenvalues, prinax.mds(pdist(data, metric)).eigenvalues)
    assert_allclose(found.transform(data[:3]), found.coordinates[:3], atol=1e-9)


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        ([[0, 1, 2], [1, 0, 3], [2, 4, 0]], "not symmetric: row 1, column 2"),
        ([[0, 1, 2], [1, 1, 3], [2, 3, 0]], "diagonal is not zero: row 1"),
        ([[0, -1, 2], [-1, 0, 3], [2, 3, 0]], "row 0, column 1 is negative"),
        ([[0, np.nan, 2], [np.nan, 0, 3], [2, 3, 0]], "missing"),
        (np.ones((4, 3)), "square.*metric="),
        (np.ones(4), "Condensed"),
        (np.zeros((5, 5)), "Every row is the same"),
        ([[0, 1], [1, 0]], "n_components=2 is impossible"),
    ],
)
def test_mds_refuses_by_name(distances, message):
    with pytest.raises(prinax.InputError, match=message):
        prinax.mds(distances)


@pytest.mark.parametrize(
    "rows",
    [
        "A,,,\nB,3,,\nC,4,5,",
        "A,,3,4\nB,,,5\nC,,,",
        "A,0\nB,3,0\nC,4,5,0",
        "A,-,3,4\nB,3,-,5\nC,4,5,-",
    ],
)
def test_triangles_as_people_write_them(rows, tmp_path):
    (tmp_path / "d.csv").write_text(f",A,B,C\n{rows}\n")
    assert_allclose(pdist(prinax.mds(tmp_path / "d.csv").coordinates), [3, 4, 5])


def test_the_mds_command_keeps_labels(command):
    Path("d.csv").write_text(",a,b,c,d\na,0,,,\nb,3,0,,\nc,4,5,0,\nd,5,4,3,0\n")
    assert_allclose(
        command("mds", "d.csv", "--json", "-o", "out.csv", "--chart", "c.svg").json["eigenvalues"],
        [16, 9],
    )
    placed = pd.read_csv("out.csv", index_col=0)
    assert list(placed.index) == list("abcd")
    assert_allclose(pdist(placed), [3, 4, 5, 5, 4, 3])
    assert "MDS1 (64.0%)" in Path("c.svg").read_text()


def centred_spectrum(condensed):
    squares = -(squareform(condensed) ** 2) / 2
    squares -= squares.mean(axis=0)
    return np.linalg.eigvalsh(squares - squares.mean(axis=1, keepdims=True))[::-1]


def counts(n, p=30):
    random = np.random.default_rng(3)
    return random.poisson(np.exp(random.standard_normal((n, 3)) @ falling(3, p) / 2).clip(0, 50))


@pytest.mark.parametrize("metric", ["cosine", "braycurtis", "cityblock", "jaccard", "minkowski"])
@pytest.mark.parametrize("is_estimated", [False, True])
def test_shares_are_of_the_positive_eigenvalues(metric, is_estimated, monkeypatch):
    data = counts(500) + np.eye(1, 30)
    monkeypatch.setattr("prinax._util.tuning.WHOLE_SPECTRUM_POINTS", 0 if is_estimated else 500)
    spectrum = centred_spectrum(pdist(data > 0 if metric == "jaccard" else data, metric))
    found, is_estimated = prinax.mds(data, 3, metric=metric), is_estimated and metric != "minkowski"
    expected = spectrum[:3] / spectrum[spectrum > 0].sum()
    assert_allclose(found.explained_variance_ratio, expected, rtol=0.02 if is_estimated else 1e-9)
    assert found.shares_are_estimated == ("estimate" in repr(found)) == is_estimated


@pytest.mark.parametrize(
    "metric", ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
)
def test_boolean_metrics_take_counts_as_presence(metric):
    data = counts(40)
    found = prinax.mds(data, metric=metric)
    assert_allclose(found.eigenvalues, centred_spectrum(pdist(data > 0, metric))[:2])
    assert_allclose(found.transform(data[:3]), found.transform(7 * data[:3]))
    with pytest.raises(prinax.InputError, match=r"presence and absence.*negative"):
        prinax.mds(data - 1, metric=metric)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("braycurtis", r"from row 2 to row 5 is not finite"),
        (lambda u, v: (u - v).sum(), "is negative"),
        (lambda u, v: u @ v, "diagonal is not zero"),
        (lambda u, v: np.maximum(u - v, 0).sum(), "not symmetric"),
    ],
)
def test_computed_distances_are_checked(metric, message):
    data = counts(8)
    data[[2, 5]] = 0
    with pytest.raises(prinax.InputError, match=message):
        prinax.mds(data, metric=metric)


def test_too_many_points_are_refused():
    data = np.arange(400_000.0)[:, None]
    with pytest.raises(prinax.InputError, match="400,000 points, and the limit"):
        prinax.mds(data, metric="cityblock")
    with pytest.raises(prinax.InputError, match="400,000 points, and the limit"):
        prinax.KernelPCA(2).fit(data)


@pytest.mark.parametrize(("row", "column"), [("{}", "{}.0"), ("Site {}", "site_{}")])
def test_a_matrix_is_ordered_by_its_names_in_either_spelling(row, column):
    matrix, order = squareform(pdist(falling(6, 3))), [2, 0, 5, 1, 4, 3]
    rows, columns = [row.format(at) for at in range(6)], [column.format(at) for at in order]
    found = prinax.mds(pd.DataFrame(matrix[:, order], rows, columns))
    assert_allclose(found.coordinates, prinax.mds(matrix).coordinates)
    new = pd.DataFrame(matrix[:2], columns=rows)
    assert_allclose(found.transform(new), found.coordinates[:2])


@pytest.mark.parametrize("metric", [None, "cityblock", "seuclidean"])
def test_a_result_can_be_pickled(metric):
    rows = abs(np.subtract.outer(*[np.arange(6.0) ** 2] * 2))
    result = prinax.mds(rows, 1, metric=metric)
    back = pickle.loads(pickle.dumps(result))
    assert np.array_equal(back.transform(rows[:2]), result.transform(rows[:2]))
