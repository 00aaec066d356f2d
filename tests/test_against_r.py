"""R's answers on real data."""

import numpy as np
import pytest
from exact import signs_towards
from numpy.testing import assert_allclose

import prinax

NAMES = ["USArrests", "iris", "mtcars", "state_x77", "airquality", "decathlon", "gasoline"]


def assert_matches(model, result, rows=None, scores="scores_head"):
    count = min(np.shape(result["rotation"])[1], int(model.resolved.sum()))
    rotation = np.array(result["rotation"])[:, :count]
    signs = signs_towards(model.components[:count].T, rotation)
    assert_allclose(model.standard_deviations[:count], result["sdev"][:count], rtol=1e-8)
    assert_allclose(model.components[:count].T * signs, rotation, atol=1e-7)
    found = np.asarray(model.transform(rows))[:, :count] * signs
    assert_allclose(found, np.array(result[scores])[:, :count], rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scale", [False, True])
def test_prcomp(reference, name, scale):
    _, data, cases = reference(name)
    result = cases["prcomp_scaled" if scale else "prcomp_unscaled"]["result"]
    model = prinax.fit(data, scale=scale, missing="drop")
    assert_matches(model, result, data.dropna()[:5])
    assert_allclose(model.mean, result["center"])
    assert_allclose(model.scale, result["scale"] or 1)


def test_uncentred_princomp_and_predict(reference):
    _, data, cases = reference("USArrests")
    assert_matches(prinax.fit(data, center=False), cases["prcomp_uncentered"]["result"], data[:5])
    assert_matches(prinax.fit(data, scale=True, ddof=0), cases["princomp_cor"]["result"], data[:5])
    held_out = cases["predict_heldout"]["result"]
    assert_matches(prinax.fit(data[:40], scale=True), held_out, data[40:], "scores_new")


def test_weighted_covariance(reference):
    _, data, cases = reference("state_x77")
    weights, result = np.array(cases["cov_wt"]["params"]["row_weights"]), cases["cov_wt"]["result"]
    shares = weights / weights.sum()
    model = prinax.fit(data, sample_weight=shares, ddof=0)
    assert_allclose(
        model.explained_variance / (1 - shares @ shares), result["eigenvalues"], rtol=1e-6
    )
    assert_allclose(model.mean, result["center"])
    scaled = prinax.fit(data, sample_weight=weights, scale=True)
    assert_allclose(scaled.explained_variance, result["eigenvalues_cor"])


@pytest.mark.parametrize("case", ["missmda_regularized", "missmda_regularized_k1"])
def test_regularised_imputation(reference, case):
    _, data, cases = reference("airquality")
    k, result = cases[case]["params"]["k"], cases[case]["result"]
    rows, columns = np.array(result["missing_cells_1based"]).T - 1
    completed = prinax.impute(data, k, scale=True)
    assert_allclose(completed.to_numpy()[rows, columns], result["imputed"], atol=1e-4)
    model = prinax.fit(data, k, scale=True, missing="impute")
    assert_allclose(model.standard_deviations, result["sdev"][:k], rtol=1e-6)
