import numpy as np
import pandas as pd
import pytest
from exact import assert_contract, planted
from numpy.testing import assert_allclose
from scipy import sparse

import prinax
from prinax import gaps, missing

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
    monkeypatch.setattr(gaps, "_COPIED_ENTRIES", 0)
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
    assert_allclose(
        model.truncate(2).transform(np.full(12, np.nan), missing="impute"), 0, atol=1e-9
    )


def test_what_cannot_be_imputed_is_named(monkeypatch):
    with pytest.raises(prinax.InputError, match="no value to impute from in column 12"):
        prinax.impute(np.column_stack([GAPPY, np.full(400, np.nan)]))
    with pytest.raises(prinax.InputError, match="needs dense data"):
        prinax.fit(sparse.csr_array(GAPPY), missing="impute")
    monkeypatch.setattr(missing, "MAX_ITERATIONS", 2)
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
