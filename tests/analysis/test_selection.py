"""Choosing the columns that stand in for the components."""

import itertools

import numpy as np
import pytest

import prinax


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
