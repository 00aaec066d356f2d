"""The tables of `analyze`."""

import numpy as np
import pytest
from exact import falling, signs_towards
from numpy.testing import assert_allclose
from scipy import sparse

import prinax


@pytest.mark.parametrize("case", ["", "_unscaled", "_row_weights", "_col_weights", "_ind_sup"])
def test_factominer(reference, case):
    frame, data, cases = reference("decathlon")
    params, expected = cases[f"factominer{case}"]["params"], cases[f"factominer{case}"]["result"]
    fitted, weights = data[: params.get("n_train")], params.get("row_weights")
    options = {"sample_weight": weights, "column_weight": params.get("col_weights")}
    model = prinax.fit(fitted, scale=params["scale"], ddof=0, **options)
    analysis = prinax.analyze(model, fitted, sample_weight=weights)
    signs = signs_towards(analysis.scores, expected["ind_coord"])
    assert analysis.fitted
    assert_allclose(model.explained_variance, np.array(expected["eig"])[:, 0])
    found = {
        "ind_coord": analysis.scores.values * signs,
        "ind_cos2": analysis.row_cos2,
        "ind_contrib": 100 * analysis.row_contributions.values,
        "var_coord": model.loadings.values
        * signs
        / np.sqrt(params.get("col_weights", [1]))[:, None],
        "var_cor": analysis.correlations.values * signs,
        "var_cos2": analysis.variable_cos2,
        "var_contrib": 100 * analysis.variable_contributions.values,
    }
    if case == "_ind_sup":
        extra = prinax.analyze(model, data[28:])
        found |= {"ind_sup_coord": extra.scores.values * signs, "ind_sup_cos2": extra.row_cos2}
    if not case:
        groups = analysis.categories(frame["Competition"])
        found |= {
            "quanti_sup_coord": analysis.supplementary(frame["Rank"], frame["Points"]).values
            * signs,
            "quali_sup_coord": groups.centres.values * signs,
            "quali_sup_vtest": groups.v_tests.values * signs,
            "quali_sup_eta2": groups.eta2,
        }
    for name, values in found.items():
        assert_allclose(values, expected[name], atol=1e-8, err_msg=name)


@pytest.mark.parametrize("name", ["USArrests", "gasoline"])
def test_distances_match_r(reference, name):
    _, data, cases = reference(name)
    params, expected = cases["distances"]["params"], cases["distances"]["result"]
    found = prinax.analyze(prinax.fit(data, params["k"], scale=params["scale"]), data).distances
    assert_allclose(np.sqrt(found["T2"]), expected["score_distance"], rtol=1e-7)
    assert_allclose(np.sqrt(found["Q"]), expected["orthogonal_distance"], rtol=1e-7)


def test_tables_against_their_definitions_for_sparse_rows():
    data = np.maximum(falling(200, 8), 0)
    analysis = prinax.analyze(prinax.fit(data, 3), sparse.csr_array(data))
    scores = analysis.scores.values
    assert_allclose(analysis.correlations, np.corrcoef(data.T, scores.T)[:8, 8:], atol=1e-12)
    assert_allclose(analysis.supplementary(data[:, 2]).values[0], analysis.correlations.values[2])
    assert_allclose(
        analysis.distances["T2"], np.square(scores / scores.std(axis=0, ddof=1)).sum(axis=1)
    )
    assert_allclose(analysis.row_contributions.values.sum(axis=0), 1)
    halves = analysis.categories(np.where(scores[:, 0] > 0, "group 10", "group 2"))
    assert halves.centres.index == ["group 2", "group 10"]
    assert halves.eta2.values[0, 0] == pytest.approx(
        np.corrcoef(scores[:, 0] > 0, scores[:, 0])[0, 1] ** 2
    )
