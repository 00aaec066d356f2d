"""The mathematics of docs/mathematics.md."""

import numpy as np
import pytest
from exact import falling, planted
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import prinax

problems = given(
    seed=st.integers(0, 10**6),
    n=st.integers(4, 40),
    p=st.integers(2, 12),
    center=st.booleans(),
    scale=st.booleans(),
    ddof=st.sampled_from([0, 1]),
)


def table(seed, n, p):
    random = np.random.default_rng(seed)
    return random.standard_normal((n, p)) @ random.standard_normal((p, p)) + random.standard_normal(
        p
    )


@problems
def test_axes_codes_and_errors(seed, n, p, center, scale, ddof):
    data = table(seed, n, p)
    whole = prinax.fit(data, center=center, scale=scale, ddof=ddof)
    k = 1 + seed % (min(n - 1, p) - 1)
    model = prinax.fit(data, k, center=center, scale=scale, ddof=ddof)
    centring = np.eye(n) - center * np.ones((n, n)) / n
    standardized = centring @ data / (data.std(axis=0, ddof=ddof) if scale else 1)
    covariance = standardized.T @ standardized / (n - ddof)
    axes, close = model.components.T, {"atol": 1e-8 * np.trace(covariance)}

    assert_allclose(covariance @ axes, axes * model.explained_variance, **close)
    assert_allclose(model.total_variance, np.trace(covariance))
    assert_allclose(model.singular_values**2 / (n - ddof), model.explained_variance)
    dual = np.linalg.eigvalsh(standardized @ standardized.T)[::-1] / (n - ddof)
    assert_allclose(dual[:k], model.explained_variance, **close)

    scores = model.transform(data)
    assert_allclose(scores, np.linalg.lstsq(axes, standardized.T)[0].T, **close)
    assert_allclose(scores.T @ scores / (n - ddof), np.diag(model.explained_variance), **close)
    lost = np.square((data - model.inverse_transform(scores)) / model.scale).sum(axis=1)
    assert_allclose(model.row_errors(data), lost, **close)
    assert_allclose(model.reconstruction_error, lost.mean(), **close)
    assert_allclose(lost.mean(), whole.explained_variance[k:].sum() * (n - ddof) / n, **close)
    assert_allclose(model.relative_error, 1 - model.explained_variance_ratio.sum(), atol=1e-12)
    assert_allclose(
        whole.error_curve[[0, k]], [np.square(standardized).sum() / n, lost.mean()], **close
    )

    rival = np.linalg.qr(np.random.default_rng(seed).standard_normal((p, k)))[0]
    assert np.square(standardized @ rival).sum() <= np.square(scores).sum()
    assert np.square(standardized - standardized @ rival @ rival.T).sum() >= lost.sum()


@problems
def test_weights_are_repeated_rows(seed, n, p, center, scale, ddof):
    data, counts = table(seed, n + p, p), np.random.default_rng(seed).integers(0, 4, n + p)
    counts[: p + 1] += 1
    options = {"center": center, "scale": scale, "ddof": ddof, "whiten": True}
    weighted = prinax.fit(data, 1, sample_weight=counts, **options)
    repeated = prinax.fit(np.repeat(data, counts, axis=0), 1, **options)
    assert_allclose(weighted.transform(data), repeated.transform(data), atol=1e-7)
    assert_allclose(weighted.reconstruction_error, repeated.reconstruction_error, rtol=1e-7)


@problems
def test_truncating_equals_fitting_fewer(seed, n, p, center, scale, ddof):
    data, options = table(seed, n, p), {"center": center, "scale": scale, "ddof": ddof}
    whole = prinax.fit(data, **options)
    for k in (1, 0.8):
        cut, direct = whole.truncate(k), prinax.fit(data, k, solver="svd", **options)
        assert_allclose(cut.components, direct.components, atol=1e-7)
        assert_allclose(cut.noise_variance, direct.noise_variance, atol=1e-10)
        assert_allclose(cut.residual_dimensions, direct.residual_dimensions, rtol=1e-5)
    shares = whole.cumulative_variance_ratio
    assert cut.n_components == np.count_nonzero(shares < 0.8) + 1


@pytest.mark.parametrize("solver", ["auto", "covariance", "gram", "svd", "krylov", "power"])
def test_one_sign_in_any_row_order(solver):
    random = np.random.default_rng(0)
    data = random.standard_normal((50, 2)) @ [[1, 0.5], [0, 1]]
    for _ in range(10):
        model = prinax.fit(random.permutation(data), scale=True, solver=solver)
        assert_allclose(model.components, np.array([[1, 1], [1, -1]]) / 2**0.5, atol=1e-7)


def test_the_same_call_gives_the_same_bits():
    data = falling(3000, 700)
    first, second = (prinax.fit(data, 5, solver="krylov") for _ in range(2))
    np.testing.assert_array_equal(first.components, second.components)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("n", [50, 30_000])
def test_whitening_scores_a_redundant_component_zero(dtype, n):
    data = (planted(n, 8, [4, 3, 2, 1]) + 5).astype(dtype)
    model, plain = prinax.fit(data, whiten=True), prinax.fit(data)
    scores = model.transform(data)
    assert scores.dtype == dtype
    assert_allclose(scores.std(axis=0, ddof=1), [1, 1, 1, 1, 0, 0, 0, 0], atol=1e-4)
    assert_allclose(model.inverse_transform(scores), data, atol=1e-4)
    np.testing.assert_array_equal(model.explained_variance, plain.explained_variance)
    assert prinax.fit(data, 1.0).n_components == 4


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_constant_column_adds_nothing_and_is_named(dtype):
    data = np.column_stack([falling(40_000, 3), np.full(40_000, 0.1)]).astype(dtype)
    model = prinax.fit(data, scale=True)
    assert model.total_variance == pytest.approx(3)
    assert model.explained_variance[3] < 1e-20
    assert model.info.constant_columns == (3,)
    assert "Constant columns: 3" in repr(model)
