"""Varimax and promax."""

import numpy as np
import pytest
from exact import planted
from numpy.testing import assert_allclose

import prinax


@pytest.mark.parametrize("rotate", [prinax.varimax, prinax.promax])
def test_rotation_finds_planted_groups_and_keeps_the_fit(rotate):
    random = np.random.default_rng(0)
    data = np.repeat(
        random.standard_normal((3000, 3)), [4, 3, 2], axis=1
    ) + 0.3 * random.standard_normal((3000, 9))
    model = prinax.fit(data, 3, whiten=True)
    rotation, scores = rotate(model), model.transform(data)
    assert_allclose(rotation.loadings, np.repeat(np.eye(3), [4, 3, 2], axis=0), atol=0.08)
    rotated = rotation.rotate_scores(scores)
    assert_allclose(
        rotated @ rotation.loadings.values.T + model.mean,
        model.inverse_transform(scores),
        atol=1e-9,
    )
    assert_allclose(np.cov(rotated.T), rotation.correlations, atol=1e-9)


def test_rotating_degenerate_models():
    with pytest.raises(prinax.InputError, match=r"truncate\(2\)"):
        prinax.promax(prinax.fit(planted(30, 4, [2, 1])))
    random = np.random.default_rng(0)
    three = (random.normal(size=(40, 6)) @ random.normal(size=(6, 6)))[:3]
    matrix = prinax.varimax(prinax.fit(three, 2, scale=True)).matrix
    assert_allclose(matrix.T @ matrix, np.eye(2), atol=1e-12)
