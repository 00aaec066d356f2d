from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import assert_contract, planted
from numpy.testing import assert_allclose
from scipy import sparse

import prinax
from prinax.methods import imputation

RANDOM = np.random.default_rng(5)
WHOLE = planted(400, 12, [9, 6, 4]) + 0.1 * RANDOM.standard_normal((400, 12)) + 50
HIDDEN = RANDOM.random(WHOLE.shape) < 0.1
HIDDEN[:, :2] = False
GAPPY = np.where(HIDDEN, np.nan, WHOLE)


def test_the_default_is_an_error_with_counts_and_remedies():
    pattern = (
        rf"{HIDDEN.sum()} cells are missing, in columns 2 \({HIDDEN[:, 2].sum()}\).*drop.*impute"
    )
    with pytest.raises(prinax.InputError, match=pattern):
        prinax.fit(GAPPY)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_dropping_rows_or_columns(storage):
    weights, kept = np.arange(400) % 3 + 1, ~HIDDEN.any(axis=1)
    model = prinax.fit(storage(GAPPY), 3, missing="drop", sample_weight=weights)
    assert_contract(model, WHOLE[kept], sample_weight=weights[kept])
    assert f"Dropped {400 - kept.sum()} of 400 rows" in model.info.notes[0]
    assert len(model.transform(storage(GAPPY), missing="drop")) == kept.sum()
    assert_contract(prinax.fit(storage(GAPPY), missing="drop-columns"), WHOLE[:, :2])


@pytest.mark.parametrize("k", [3, None, 0.95])
@pytest.mark.parametrize("scale", [False, True])
def test_imputation_recovers_hidden_cells(k, scale):
    completed = prinax.impute(GAPPY, k, scale=scale)
    np.testing.assert_array_equal(completed[~HIDDEN], WHOLE[~HIDDEN])
    assert np.std((completed - WHOLE)[HIDDEN]) < 0.2
    model = prinax.fit(GAPPY, k, scale=scale, missing="impute")
    assert_contract(model, completed, scale=scale)
    assert_allclose(model.transform(GAPPY), model.transform(completed), atol=1e-5)


@pytest.mark.parametrize("data", [GAPPY, GAPPY.T, GAPPY.astype("f4")])
def test_large_data_is_filled_block_by_block(monkeypatch, data):
    expected = prinax.impute(data, 2)
    monkeypatch.setattr("prinax._util.tuning.COPIED_FILLED_ENTRIES", 0)
    assert_allclose(prinax.impute(data, 2), expected, rtol=1e-6)


def test_weights_count_in_imputation():
    weights = np.r_[np.zeros(100), np.ones(300)]
    spoilt = GAPPY + (weights == 0)[:, None] * 1e3 * np.arange(12)
    assert (
        np.std((prinax.impute(spoilt, 3, sample_weight=weights) - WHOLE)[100:][HIDDEN[100:]]) < 0.2
    )


def test_new_rows_get_the_gaussians_expected_values():
    model, row, lacking = prinax.fit(WHOLE), WHOLE[0].copy(), [1, 5, 6]
    known = np.setdiff1d(range(12), lacking)
    covariance, mean = np.cov(WHOLE.T), WHOLE.mean(axis=0)
    pull = np.linalg.solve(covariance[np.ix_(known, known)], (row - mean)[known])
    expected = mean[lacking] + covariance[np.ix_(lacking, known)] @ pull
    row[lacking] = np.nan
    assert_allclose(
        model.inverse_transform(model.transform(row, missing="impute"))[lacking], expected
    )
    assert np.isnan(model.truncate(2).transform(np.full(12, np.nan), missing="impute")).all()


def test_what_cannot_be_imputed_is_named(monkeypatch):
    with pytest.raises(prinax.InputError, match="no value to impute from in column 12"):
        prinax.impute(np.column_stack([GAPPY, np.full(400, np.nan)]))
    with pytest.raises(prinax.InputError, match="needs dense data"):
        prinax.fit(sparse.csr_array(GAPPY), missing="impute")
    monkeypatch.setattr(imputation, "MAX_ITERATIONS", 2)
    with pytest.raises(prinax.ConvergenceError, match="fewer components"):
        prinax.impute(GAPPY, 3)


def test_dropped_columns_take_their_weights_along_and_are_skipped_later():
    data = np.column_stack([GAPPY[:, 2], WHOLE[:, :2]])
    model = prinax.fit(data, missing="drop-columns", column_weight=[5, 2, 3])
    assert_allclose(
        model.transform(data),
        prinax.fit(WHOLE[:, :2], column_weight=[2, 3]).transform(WHOLE[:, :2]),
    )


def test_weights_are_repeated_rows_in_imputation():
    counts = np.arange(400) % 4
    repeated = prinax.impute(np.repeat(GAPPY, counts, axis=0), 2)
    assert_allclose(
        np.repeat(prinax.impute(GAPPY, 2, sample_weight=counts), counts, axis=0),
        repeated,
        rtol=1e-7,
    )


@pytest.mark.parametrize("data", [GAPPY, WHOLE])
def test_a_row_with_no_values_is_named_and_left_out(data):
    padded = np.insert(data, [3, 50], np.nan, axis=0)
    model, expected = (prinax.fit(rows, 3, missing="impute") for rows in (padded, data))
    assert model.n_samples == 400
    assert "Left out 2 rows with no values: row 3, row 51." in model.info.notes
    assert_allclose(model.explained_variance, expected.explained_variance)
    scores = np.insert(expected.transform(data), [3, 50], np.nan, axis=0)
    assert_allclose(model.transform(padded), scores, atol=1e-9)
    assert np.flatnonzero(np.isnan(model.row_errors(padded))).tolist() == [3, 51]
    assert prinax.analyze(model, padded).fitted
    completed = np.insert(prinax.impute(data, 3), [3, 50], expected.mean, axis=0)
    assert_allclose(prinax.impute(padded, 3), completed)
    with pytest.raises(prinax.InputError, match="missing value"):
        model.transform(padded, missing="error")


def test_the_command_names_a_row_with_no_values(command):
    frame = pd.DataFrame(GAPPY[:30, :4].copy(), [f"s{at}" for at in range(30)], list("abcd"))
    frame.loc["s4"] = np.nan
    frame.to_csv("d.csv", index_label="name")
    options = ("-k", 2, "--missing", "impute", "-o", "m.npz", "--scores", "s.csv")
    assert "no values: row 's4'" in command("fit", "d.csv", *options).err
    assert "s4," not in Path("s.csv").read_text()
    assert "Left out 1 row with no values: 1 row." in prinax.load("m.npz").info.notes
    assert "'s4'" in command("transform", "m.npz", "d.csv", "-o", "s.csv").err
    assert "s4," not in Path("s.csv").read_text()


def yield_curves():
    """Whole curves, and the same with the longer terms starting later."""
    random, terms = np.random.default_rng(0), np.array([1, 2, 3, 5, 7, 10, 20, 30, 40])
    factors = np.cumsum(random.standard_normal((400, 3)) * [0.05, 0.03, 0.02], axis=0)
    shapes = [np.ones(9), np.exp(-terms / 8), terms / 8 * np.exp(-terms / 8)]
    whole = 5 + factors @ shapes + 1e-3 * random.standard_normal((400, 9))
    starts = [0, 0, 0, 0, 0, 100, 200, 280, 330]
    return whole, np.where(np.arange(400)[:, None] < starts, np.nan, whole)


@pytest.mark.parametrize(
    "options", [{}, {"scale": True}, {"center": False}, {"sample_weight": np.arange(400) % 3}]
)
def test_columns_that_start_late_converge(options):
    whole, gappy = yield_curves()
    completed = prinax.impute(gappy, 3, **options)
    assert np.std((completed - whole)[np.isnan(gappy)]) < 0.02 * whole.std()
    model = prinax.fit(gappy, 3, missing="impute", **options)
    assert_allclose(model.transform(gappy), model.transform(completed), atol=1e-5)


def test_tol_reaches_the_imputation():
    gappy = yield_curves()[1]
    exact, loose = (prinax.fit(gappy, 3, missing="impute", tol=tol) for tol in (None, 1e-3))
    counts = [int(model.info.notes[0].split()[-2]) for model in (exact, loose)]
    assert counts[1] < counts[0] < 60
    # Values that are off by tol of their spread move no singular value by more than this.
    assert_allclose(loose.singular_values, exact.singular_values, atol=1e-3 * exact.total_norm)


def test_the_notes_count_imputed_values_outside_their_columns_range():
    floored = np.maximum(GAPPY - 50, 0)
    completed = prinax.impute(floored, 3)
    negative = (completed < 0).sum()
    outside = negative + (completed > np.nanmax(floored, axis=0)).sum()
    note = prinax.fit(floored, 3, missing="impute").info.notes[-1]
    assert f" {outside} imputed values" in note
    assert f" {negative} negative values" in note


def test_imputing_beyond_the_budget_is_refused_with_what_it_needs():
    with pytest.raises(prinax.MemoryLimitError, match=rf"{HIDDEN.sum()} missing cells takes about"):
        prinax.fit(GAPPY, 3, missing="impute", memory="50kB")


def refilled_plainly(gappy, rank):
    """The iteration of Josse and Husson, or None if it does not settle soon."""
    is_missing, (n, p) = np.isnan(gappy), gappy.shape
    rows = np.where(is_missing, np.nanmean(gappy, axis=0), gappy)
    for _ in range(4000):
        u, s, vt = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        noise = min(n * (s[rank:] ** 2).sum() / (n - 1 - rank) / (p - rank), s[rank] ** 2)
        rebuilt = (u * (s - noise / s))[:, :rank] @ vt[:rank] + rows.mean(axis=0)
        rows, last = np.where(is_missing, rebuilt, rows), rows
        if abs(rows - last).max() < 1e-8:
            return rows
    return None


@pytest.mark.parametrize("seed", [0, 5, 9])
def test_imputation_ends_where_plain_refilling_does(seed):
    random = np.random.default_rng(seed)
    whole = random.standard_normal((60, 6)) @ (np.eye(6) + 0.3) * [9, 4, 3, 2, 2, 1]
    gappy = np.where(random.random(whole.shape) < [0.45, 0, 0.3, 0.05, 0.05, 0], np.nan, whole)
    assert_allclose(prinax.impute(gappy, 3), refilled_plainly(gappy, 3), atol=1e-3)
