"""The shortcut for small tables gives the model that the general path gives."""

import inspect

import numpy as np
import pandas as pd
import pytest
from exact import planted
from numpy.testing import assert_allclose

import prinax

# These say how a fit was made, so they differ between the paths.
ROUTE = {"reason", "passes", "accuracy", "residual"}


def public_values(thing):
    names = [name for name in dir(thing) if not name.startswith("_")]
    values = {name: getattr(thing, name) for name in names}
    return {name: value for name, value in values.items() if not inspect.isroutine(value)}


def assert_same(found, expected, tolerance, where):
    assert type(found) is type(expected), where
    if isinstance(expected, np.ndarray | np.generic | float):
        found, expected = np.asarray(found), np.asarray(expected)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), where
        size = float(np.abs(expected).max(initial=0))
        assert_allclose(found, expected, rtol=0, atol=tolerance * size, err_msg=where)
    elif isinstance(expected, prinax.Model | prinax.FitInfo | prinax.Table):
        for name, value in public_values(expected).items():
            if name not in ROUTE:
                assert_same(getattr(found, name), value, tolerance, f"{where}.{name}")
    else:
        assert found == expected, where


@pytest.mark.parametrize("seed", range(40))
def test_every_public_attribute_agrees(seed):
    random = np.random.default_rng(seed)
    p = int(random.integers(1, 25))
    n, k = p + int(random.integers(2, 300)), random.choice([None, 1, (p + 1) // 2])
    values = planted(n, p, 100 * 0.85 ** np.arange(p), seed) + random.normal(0, 300, p)
    data = values.astype(random.choice(["f8", "f4", "i8"]), order=random.choice(["C", "F"]))
    if seed % 2:
        data = pd.DataFrame(data, columns=[f"size {column}" for column in range(p)])
    scale, whiten, ddof = random.integers(0, 2, 3).tolist()
    options = {"scale": bool(scale), "whiten": bool(whiten), "ddof": ddof}

    short, general = (prinax.fit(data, k, solver=s, **options) for s in ("auto", "covariance"))

    assert short.info.reason == "the data is small" != general.info.reason
    tolerance = 1e-4 if general.components.dtype == np.float32 else 1e-9
    assert_same(short, general, tolerance, "model")
    assert_same(*(np.asarray(m.transform(data)) for m in (short, general)), tolerance, "scores")
