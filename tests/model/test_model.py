"""What a model promises about itself."""

import dataclasses
import pickle

import numpy as np
import pytest
from exact import falling
from numpy.testing import assert_allclose
from scipy import sparse

import prinax


def test_noise_variance_of_wide_data_is_spread_over_all_discarded_directions():
    data = np.random.default_rng(0).standard_normal((30, 400))
    model = prinax.fit(data, 3)
    leftover = data.var(axis=0, ddof=1).sum() - model.explained_variance.sum()
    assert model.noise_variance == pytest.approx(leftover / 397)


def test_row_errors_of_sparse_rows_on_and_off_the_plane():
    data = sparse.random_array((300, 50), density=0.1, random_state=0).toarray()
    model = prinax.fit(data, 5, scale=True)
    rows = np.vstack([data, model.inverse_transform(1e3 * np.ones((1, 5)))])
    assert_allclose(model.row_errors(sparse.csr_array(rows)), model.row_errors(rows), atol=1e-15)


def test_one_row_may_be_flat():
    data = falling(20, 4)
    model = prinax.fit(data)
    assert_allclose(model.transform(list(data[3])), model.transform(data)[3])
    assert_allclose(model.inverse_transform(model.transform(data[3])), data[3])
    assert model.transform(data[:0]).shape == (0, 4)


def test_a_model_is_immutable_also_after_pickling():
    data = falling(5000, 4)
    model = prinax.fit(data)
    scores = model.transform(data)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.transform(data), scores)
    with pytest.raises(dataclasses.FrozenInstanceError):
        copy.whiten = True
    for array in (copy.components, copy.mean, copy.singular_values):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_model_prints_as_a_table(wine):
    wine["<b>\x1b[31m"] = 1.0
    model = prinax.fit(wine, 2, scale=True)
    assert "PC1   2.1693    4.7059  36.20%      36.20%" in repr(model)
    assert "\x1b" not in repr(model)
    assert "<td>55.41%</td>" in model._repr_html_()
    assert "&lt;b&gt;" in model._repr_html_()
    assert len(repr(prinax.fit(falling(300, 200))).splitlines()) < 30
