"""R's answers, which r_answers/make.R stores. Each kind of case has one comparison here."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import signs_towards
from numpy.testing import assert_allclose

import prinax

ANSWERS = Path(__file__).parent / "r_answers"
WINE = Path(__file__).parents[1] / "examples" / "wine.csv"


@dataclass
class Case:
    """A table, its measurements and its other columns, with what R was asked and what it gave."""

    name: str
    path: Path
    data: pd.DataFrame
    others: pd.DataFrame
    params: dict
    result: dict


def cases_in(folder):
    for file in sorted(folder.glob("*.json")):
        answers = json.loads(file.read_text())
        path = WINE if file == ANSWERS / "wine.json" else file.with_suffix(".csv")
        frame = pd.read_csv(path, index_col=0)
        is_measured = frame.columns.isin(answers["columns"])
        data, others = frame.loc[:, is_measured], frame.loc[:, ~is_measured]
        for name, case in answers["cases"].items():
            yield Case(name, path, data, others, case["params"], case["result"])


def assert_matches(model, result, rows, scores="scores_head"):
    k = min(np.shape(result["rotation"])[1], int(model.resolved.sum()))
    rotation = np.array(result["rotation"])[:, :k]
    signs = signs_towards(model.components[:k].T, rotation)
    assert_allclose(model.standard_deviations[:k], result["sdev"][:k], rtol=1e-8)
    assert_allclose(model.components[:k].T * signs, rotation, atol=1e-7)
    found = np.asarray(model.transform(rows))[:, :k] * signs
    assert_allclose(found, np.array(result[scores])[:, :k], rtol=1e-7, atol=1e-8)


def prcomp(case):
    model = prinax.fit(case.data, scale=case.name == "prcomp_scaled", missing="drop")
    assert_matches(model, case.result, case.data.dropna()[:5])
    assert_allclose(model.mean, case.result["center"])
    assert_allclose(model.scale, case.result["scale"] or 1)


def uncentred(case):
    assert_matches(prinax.fit(case.data, center=False), case.result, case.data[:5])


def princomp(case):
    assert_matches(prinax.fit(case.data, scale=True, ddof=0), case.result, case.data[:5])


def held_out_rows(case):
    n = case.params["n_train"]
    assert_matches(prinax.fit(case.data[:n], scale=True), case.result, case.data[n:], "scores_new")


def weighted_covariance(case):
    weights = np.array(case.params["row_weights"])
    shares = weights / weights.sum()
    model = prinax.fit(case.data, sample_weight=shares, ddof=0)
    unbiased = model.explained_variance / (1 - shares @ shares)
    assert_allclose(unbiased, case.result["eigenvalues"], rtol=1e-6)
    assert_allclose(model.mean, case.result["center"])
    scaled = prinax.fit(case.data, sample_weight=weights, scale=True)
    assert_allclose(scaled.explained_variance, case.result["eigenvalues_cor"])


def imputation(case):
    k, result = case.params["k"], case.result
    rows, columns = np.array(result["missing_cells_1based"]).T - 1
    completed = prinax.impute(case.data, k, scale=True)
    assert_allclose(completed.to_numpy()[rows, columns], result["imputed"], atol=1e-4)
    model = prinax.fit(case.data, k, scale=True, missing="impute")
    assert_allclose(model.standard_deviations, result["sdev"][:k], rtol=1e-6)


def factominer(case):
    params, expected = case.params, case.result
    fitted, weights = case.data[: params.get("n_train")], params.get("row_weights")
    options = {"sample_weight": weights, "column_weight": params.get("col_weights")}
    model = prinax.fit(fitted, scale=params["scale"], ddof=0, **options)
    analysis = prinax.analyze(model, fitted, sample_weight=weights)
    signs = signs_towards(analysis.scores, expected["ind_coord"])
    assert analysis.fitted
    assert_allclose(model.explained_variance, np.array(expected["eig"])[:, 0])
    column_roots = np.sqrt(params.get("col_weights", [1]))[:, None]
    found = {
        "ind_coord": analysis.scores.values * signs,
        "ind_cos2": analysis.row_cos2,
        "ind_contrib": 100 * analysis.row_contributions.values,
        "var_coord": model.loadings.values * signs / column_roots,
        "var_cor": analysis.correlations.values * signs,
        "var_cos2": analysis.variable_cos2,
        "var_contrib": 100 * analysis.variable_contributions.values,
    }
    if case.name == "factominer_ind_sup":
        extra = prinax.analyze(model, case.data[len(fitted) :])
        found |= {"ind_sup_coord": extra.scores.values * signs, "ind_sup_cos2": extra.row_cos2}
    if case.name == "factominer":
        *numbers, label = (column for _, column in case.others.items())
        groups = analysis.categories(label)
        found |= {
            "quanti_sup_coord": analysis.supplementary(*numbers).values * signs,
            "quali_sup_coord": groups.centres.values * signs,
            "quali_sup_vtest": groups.v_tests.values * signs,
            "quali_sup_eta2": groups.eta2,
        }
    for name, values in found.items():
        assert_allclose(values, expected[name], atol=1e-8, err_msg=name)


def rotation(case):
    model = prinax.fit(case.data, case.params["k"], scale=True)
    if case.name == "promax":  # R's promax starts from a varimax that stopped early
        found, tolerance = prinax.promax(model), 5e-3
    else:
        found, tolerance = prinax.varimax(model, normalize="raw" not in case.name), 1e-5
    expected = np.array(case.result["loadings"])
    expected *= np.sign(expected.sum(axis=0))
    order = np.argsort(-np.square(expected).sum(axis=0))
    assert_allclose(found.loadings, expected[:, order], atol=tolerance)


def distances(case):
    model = prinax.fit(case.data, case.params["k"], scale=case.params["scale"])
    found = prinax.analyze(model, case.data).distances
    assert_allclose(np.sqrt(found["T2"]), case.result["score_distance"], rtol=1e-7)
    assert_allclose(np.sqrt(found["Q"]), case.result["orthogonal_distance"], rtol=1e-7)


def t2_limits(case):
    model = prinax.fit(case.data, case.params["k"])
    assert_allclose(prinax.analyze(model, case.data).limits.t2, case.result["fitted"])
    assert_allclose(prinax.analyze(model, case.data[:9]).limits.t2, case.result["new"])


def cmdscale(case):
    found, expected = prinax.mds(case.path, metric=case.params.get("metric")), case.result
    signs = signs_towards(found.coordinates, expected["points"])
    assert_allclose(found.coordinates * signs, expected["points"], atol=1e-7)
    assert_allclose(found.all_eigenvalues, expected["eig"], atol=1e-6)
    assert_allclose(found.goodness_of_fit, expected["gof"])
    assert len(found.negative_eigenvalues) == sum(value < -1e-6 for value in expected["eig"]) > 0
    assert list(found.ids) == list(case.data.index)


COMPARISONS = {
    "prcomp_unscaled": prcomp,
    "prcomp_scaled": prcomp,
    "prcomp_uncentered": uncentred,
    "princomp_cor": princomp,
    "predict_heldout": held_out_rows,
    "cov_wt": weighted_covariance,
    "missmda_regularized": imputation,
    "missmda_regularized_k1": imputation,
    "factominer": factominer,
    "factominer_unscaled": factominer,
    "factominer_row_weights": factominer,
    "factominer_col_weights": factominer,
    "factominer_ind_sup": factominer,
    "varimax_converged": rotation,
    "varimax_raw_converged": rotation,
    "promax": rotation,
    "distances": distances,
    "t2_limits": t2_limits,
    "cmdscale": cmdscale,
    "vegan_bray": cmdscale,
    "vegan_jaccard": cmdscale,
}
CASES = list(cases_in(ANSWERS))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.path.stem}-{case.name}")
def test_we_agree_with_r(case):
    COMPARISONS[case.name](case)


def test_every_comparison_has_stored_answers():
    assert {case.name for case in CASES} == set(COMPARISONS)


def test_real_data_that_the_project_may_not_ship(shared):
    cases = [case for case in cases_in(shared / "reference") if case.name in COMPARISONS]
    assert cases
    for case in cases:
        print(case.path.stem, case.name)  # shown if it fails
        COMPARISONS[case.name](case)


def test_limits_on_the_gasoline_spectra(shared):
    data = next(c.data for c in cases_in(shared / "reference") if c.path.stem == "gasoline")
    model = prinax.fit(data, 4)
    assert prinax.analyze(model, data).limits.t2 == pytest.approx(9.045, abs=1e-3)
    assert prinax.analyze(model, data[:9]).limits.t2 == pytest.approx(10.868, abs=1e-3)
    analysis = prinax.analyze(model.truncate(3), data)
    assert np.count_nonzero(analysis.distances["Q"] > analysis.limits.q) == 2
