"""`partial_fit` gives the answer of one fit."""

import pickle

import numpy as np
import pytest
from exact import assert_contract, falling, planted

import prinax


def test_partial_fit_one_row_at_a_time_with_drift(monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.BATCH_ENTRIES", 1)
    data = planted(400, 10, np.logspace(0, -11, 10)) + 3
    data, pca, buffer = data[np.argsort(data[:, 0])], prinax.PCA(), np.empty((1, 10))
    for row in data:
        buffer[0] = row
        pca.partial_fit(buffer)
    assert "model_" not in vars(pca)
    assert_contract(pca.model_, data)
    assert pca.partial_fit(data).n_samples_ == 800


def test_partial_fit_after_fit():
    data = falling(300, 5)
    pca = prinax.PCA(2).fit(data[:100])
    assert data[:100].tobytes() not in pickle.dumps(pca)
    assert_contract(pca.partial_fit(data[100:]).model_, data)
    with pytest.raises(prinax.InputError, match="partial_fit for the first batch"):
        pca.fit(falling(20_000, 5)).partial_fit(data)
