"""Classical MDS, kernel PCA and column selection."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import falling, signs_towards
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import decomposition
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

import prinax
from prinax.estimators import mds


def assert_same_axes(found, expected, **tolerance):
    assert_allclose(found * signs_towards(found, expected), expected, **tolerance)


def test_eurodist_matches_cmdscale(shared, reference):
    expected = reference("eurodist")[2]["cmdscale"]["result"]
    found = prinax.mds(shared / "reference" / "eurodist.csv")
    assert_same_axes(found.coordinates, expected["points"], atol=1e-7)
    assert_allclose(found.all_eigenvalues, expected["eig"], atol=1e-6)
    assert_allclose(found.goodness_of_fit, expected["gof"])
    assert (len(found.negative_eigenvalues), found.ids[0]) == (9, "Athens")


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
    monkeypatch.setattr(mds, "_WHOLE_SPECTRUM_POINTS", 0)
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


@parametrize_with_checks(
    [prinax.KernelPCA(), prinax.KernelPCA(2, kernel="rbf", fit_inverse_transform=True)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "cosine", "precomputed"])
@pytest.mark.parametrize(("n", "storage"), [(80, sparse.csr_array), (700, np.asarray)])
def test_kernel_pca_matches_the_exact_solver(kernel, n, storage):
    data, new = np.split(falling(n + 9, 6) / 2, [n])
    if kernel == "precomputed":
        data, new = rbf_kernel(data), rbf_kernel(new, data)
    inverts = kernel in ("rbf", "poly")
    ours = prinax.KernelPCA(4, kernel=kernel, fit_inverse_transform=inverts)
    theirs = decomposition.KernelPCA(
        4, kernel=kernel, fit_inverse_transform=inverts, eigen_solver="dense"
    )
    assert_allclose(ours.fit_transform(storage(data)), theirs.fit_transform(data), atol=1e-8)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-9)
    assert_allclose(scores := ours.transform(storage(new)), theirs.transform(new), atol=1e-8)
    if inverts:
        assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-7)


def test_a_linear_kernel_is_pca_even_far_from_the_origin():
    data = falling(500, 5) + 1e7
    assert_same_axes(
        prinax.KernelPCA().fit_transform(data), prinax.fit(data).transform(data), atol=1e-7
    )


def test_a_kernel_over_the_budget_is_computed_again():
    data = falling(5000, 5)
    expected = prinax.KernelPCA(3, kernel="rbf").fit_transform(data)
    tracemalloc.start()
    found = prinax.KernelPCA(3, kernel="rbf", memory="10MB").fit_transform(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found, expected, atol=1e-8)
    assert peak < 5000**2 * 8 / 3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("noise", [0, 0.1])
def test_selection_finds_planted_columns(seed, noise):
    random = np.random.default_rng(seed)
    sources = random.standard_normal((500, 4))
    data = sources @ random.dirichlet(np.ones(4), 30).T + noise * random.standard_normal((500, 30))
    data[:, [3, 11, 17, 29]] = sources
    assert sorted(prinax.select_columns(prinax.fit(data, 4)).indices) == [3, 11, 17, 29]


def test_selection_reports_what_a_regression_explains(wine):
    rows = wine.iloc[:, 2:].to_numpy()
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)

    def explained(columns):
        return 1 - np.linalg.lstsq(rows[:, list(columns)], rows)[1].sum() / rows.size

    whole = prinax.fit(wine, scale=True)
    found = prinax.select_columns(whole, 3)
    assert found.explained == pytest.approx(explained(found.indices))
    assert found.explained > 0.99 * max(map(explained, itertools.combinations(range(13), 3)))
    assert found.names == tuple(whole.feature_names[column] for column in found.indices)
    measured = prinax.select_columns(whole.truncate(2), 5, wine)
    assert measured.explained == pytest.approx(explained(measured.indices))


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
    monkeypatch.setattr(mds, "_WHOLE_SPECTRUM_POINTS", 0 if is_estimated else 500)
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


def test_a_kernel_with_no_positive_eigenvalue_is_refused():
    with pytest.raises(prinax.InputError, match="no positive eigenvalue"):
        prinax.KernelPCA(2, kernel="precomputed").fit(squareform(pdist(falling(50, 4))))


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
