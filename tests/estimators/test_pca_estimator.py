"""A scikit-learn user changes one import."""

import pickle

import numpy as np
import pytest
import sklearn
from exact import falling, planted
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks
from sklearn.utils.validation import check_is_fitted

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


def test_weights_routed_to_a_later_step_pass_by():
    kinds, weights, answers = DATA[:, 0] > DATA[:, 0].mean(), np.arange(200) % 4, []
    with sklearn.config_context(enable_metadata_routing=True):
        for pca in (prinax.PCA(2), decomposition.PCA(2)):
            final = LogisticRegression().set_fit_request(sample_weight=True)
            pipeline = make_pipeline(pca, final).fit(DATA, kinds, sample_weight=weights)
            answers.append(pipeline.predict_proba(DATA))
    assert_allclose(*answers, atol=1e-8)


@pytest.mark.parametrize("scale", [False, True])
def test_the_attributes_give_the_scores(scale):
    pca = prinax.PCA(3, scale=scale).fit(DATA)
    assert_allclose(pca.scale_, DATA.std(axis=0, ddof=1) if scale else np.ones(9))
    for _ in range(2):
        assert_allclose((DATA - pca.mean_) / pca.scale_ @ pca.components_.T, pca.transform(DATA))
        pca.scale_[0] *= 3


@pytest.mark.parametrize(
    "mixing", [np.eye(5)[:2], np.eye(5)[1:], -np.eye(5)[[4, 0]], [[0.6, 0.8, 0, 0, 0]]]
)
def test_other_attributes_follow_the_components(mixing):
    pca = prinax.PCA(5, whiten=True).fit(DATA)
    pca.components_ = mixing @ pca.components_
    count, total = len(mixing), DATA.var(axis=0, ddof=1).sum()
    scores = (DATA - DATA.mean(axis=0)) @ pca.components_.T
    variances = scores.var(axis=0, ddof=1)
    assert pca.n_components_ == len(pca.get_feature_names_out()) == count
    assert_allclose(pca.explained_variance_, variances)
    assert_allclose(pca.explained_variance_ratio_, variances / total)
    assert_allclose(pca.singular_values_, np.linalg.norm(scores, axis=0))
    assert_allclose(pca.noise_variance_, (total - variances.sum()) / (9 - count))
    assert_allclose(pca.set_output(transform="pandas").transform(DATA), scores / variances**0.5)
    pca.components_ = pca.components_[:, :4]
    with pytest.raises(prinax.InputError, match="9 columns"):
        pca.transform(DATA)


@pytest.mark.parametrize("rows", [DATA[:1], DATA[:2], DATA[[0] * 5]])
def test_rows_that_have_no_answer_yet_are_not_fitted(rows):
    pca = prinax.PCA(3).partial_fit(rows)
    assert [name for name in ATTRIBUTES if hasattr(pca, name)] == ["n_features_in_"]
    for call in (lambda: check_is_fitted(pca), lambda: pca.transform(DATA)):
        with pytest.raises(NotFittedError):
            call()
    assert pca.partial_fit(DATA).components_.shape == (3, 9)


@pytest.mark.parametrize("method", ["fit", "fit_transform", "partial_fit"])
def test_a_series_of_weights_is_matched_by_its_index(wine, method):
    rows, weights, pca = wine.iloc[:, 2:], wine["hue"], prinax.PCA(2)
    getattr(pca, method)(rows, sample_weight=weights[::-1])
    assert_allclose(pca.mean_, np.average(rows, axis=0, weights=weights))
    with pytest.raises(prinax.InputError, match="index"):
        getattr(pca, method)(rows, sample_weight=weights.set_axis(weights.index + 500))


def test_named_scores_are_matched_by_name():
    pca = prinax.PCA().set_output(transform="pandas")
    scores = pca.fit_transform(DATA)
    assert_allclose(pca.inverse_transform(scores.iloc[:, ::-1]), DATA)
    assert_allclose(pca.inverse_transform(scores.set_axis(list("abcdefghi"), axis=1)), DATA)
