"""Files of every released format version still open, whole. The fixtures never change."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import prinax

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_model_and_summary_version_1(wine):
    expected = prinax.fit(wine, 3, scale=True, whiten=True)
    solved = prinax.Summary.load(FIXTURES / "summary-1.npz").solve(3, scale=True, whiten=True)
    for model in (prinax.load(FIXTURES / "model-1.npz"), solved):
        assert_allclose(model.transform(wine), expected.transform(wine), atol=1e-10)
        assert_allclose(prinax.analyze(model).limits, prinax.analyze(expected).limits)
        assert (model.feature_names, model.n_samples) == (expected.feature_names, 178)


@pytest.mark.parametrize("name", ["table", "images", "plain", "lossless"])
def test_compressed_version_1(name, wine):
    found = prinax.decompress(FIXTURES / f"{name}-1.pcz")
    if name in ("table", "plain"):
        assert found.iloc[:, :2].equals(wine.iloc[: len(found), :2])
        found = found.iloc[:, 2:].to_numpy()
    expected = np.load(FIXTURES / "decompressed.npz")[name]
    # Another BLAS may round a whole number that lies on the fence the other way.
    differs = ~np.isclose(found.reshape(expected.shape), expected, rtol=1e-9, atol=0)
    assert differs.sum() <= (2 if name == "images" else 0)


@pytest.mark.parametrize("name", ["runs", "local"])
@pytest.mark.parametrize("is_compiled", [False, True])
def test_compressed_version_2(name, is_compiled, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.COMPILED_SYMBOLS", 0 if is_compiled else np.inf)
    found = prinax.decompress(FIXTURES / f"{name}-2.pcz", slice(None, None, 40))
    assert_allclose(found, np.load(FIXTURES / "decompressed-2.npz")[name], atol=1e-9)
