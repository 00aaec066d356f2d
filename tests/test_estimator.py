"""A scikit-learn user changes one import."""

import pickle

import numpy as np
import pytest
import sklearn
from exact import falling, planted
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

import prinax

DATA = falling(200, 9)
ATTRIBUTES = [
    *("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_"),
    *("mean_", "noise_variance_", "n_components_", "n_samples_", "n_features_in_"),
]


@checks.parametrize_with_checks([prinax.PCA(), prinax.PCA(1, whiten=True, scale=True)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
        checks.check_dataframe_column_names_consistency,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_get_feature_names_out_error,
    ],
)
def test_output_and_feature_name_checks(check):
    check("PCA", prinax.PCA())


@pytest.mark.parametrize("k", [None, 0, 3, 0.8, "mle"])
@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "arpack", "randomized"])
def test_same_answers(k, solver):
    ours = prinax.PCA(k, svd_solver=solver, n_oversamples=3, random_state=1).fit(DATA)
    theirs = decomposition.PCA(k, svd_solver="full").fit(DATA)
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    for name in ("transform", "score_samples", "score"):
        assert_allclose(getattr(ours, name)(DATA), getattr(theirs, name)(DATA), atol=1e-8)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-8)
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_whitening_and_scaling_leave_the_gaussian_alone():
    pca = prinax.PCA(whiten=True, scale=True).fit(DATA * np.arange(1, 10))
    plain = prinax.PCA().fit(DATA * np.arange(1, 10))
    assert_allclose(pca.get_covariance(), np.cov((DATA * np.arange(1, 10)).T))
    assert_allclose(pca.score_samples(DATA), plain.score_samples(DATA))


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_mle_finds_the_rank_in_any_units(unit):
    exact = planted(300, 10, [4, 3, 2, 1]) + 5
    noisy = exact + 0.05 * np.random.default_rng(1).standard_normal(exact.shape)
    assert [prinax.PCA("mle").fit(data * unit).n_components_ for data in (exact, noisy)] == [4, 4]


@pytest.mark.parametrize("seed", range(6))
def test_mle_agrees_with_scikit_learn_where_that_is_sound(seed):
    data = planted(60, 12, 0.8 ** np.arange(6), seed)
    data += 0.3 * np.random.default_rng(seed + 9).standard_normal(data.shape)
    assert (
        prinax.PCA("mle").fit(data).n_components_
        == decomposition.PCA("mle").fit(data).n_components_
    )


def test_edited_attributes_take_effect():
    pca = prinax.PCA(2).fit(DATA)
    before = pca.transform(DATA)
    pca.components_[0] *= -1
    assert_allclose(pca.transform(DATA), before * [-1, 1])
    pca.mean_ = np.zeros(9)
    assert_allclose(pca.transform(DATA), DATA @ pca.components_.T)
    assert_allclose(pca.fit(DATA).transform(DATA), before)


def test_grid_search_pickling_and_routed_weights(wine):
    rows, kinds = wine.iloc[:, 2:], wine["cultivar"]
    pipeline = make_pipeline(prinax.PCA(scale=True), LogisticRegression())
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 5]}).fit(rows, kinds)
    assert search.best_params_ == {"pca__n_components": 5}
    assert pickle.loads(pickle.dumps(search)).score(rows, kinds) > 0.95
    weights = np.arange(178) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        pca = prinax.PCA(2).set_fit_request(sample_weight=True)
        final = LogisticRegression(max_iter=2000).set_fit_request(sample_weight=False)
        make_pipeline(pca, final).fit(rows, kinds, sample_weight=weights)
    assert_allclose(pca.mean_, np.average(rows, axis=0, weights=weights))
    assert pca.model_.feature_names == tuple(rows.columns)
