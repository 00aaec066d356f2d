"""An independent PCA in extended precision, and the accuracy contract as an assertion."""

from dataclasses import dataclass

import numpy as np

LIMITS = {
    "double": {"sigma": (1e-8, 1e-13), "residual": (1e-6, 1e-12), "orthogonality": 1e-10},
    "single": {"sigma": (1e-5, 1e-6), "residual": (1e-4, 1e-5), "orthogonality": 1e-5},
}


@dataclass
class Exact:
    """`standardized` and `sigmas` are in units of `unit`, so that any magnitude fits float64."""

    standardized: np.ndarray
    sigmas: np.ndarray
    axes: np.ndarray
    unit: np.longdouble
    degrees: float

    @property
    def variances(self):
        return ((self.sigmas * self.unit) ** 2 / self.degrees).astype(float)


def dense(data):
    return data.toarray() if hasattr(data, "toarray") else np.asarray(data)


def exact_pca(data, center=True, scale=False, ddof=1, sample_weight=None):
    values = dense(data).astype(np.longdouble)
    weights = np.ones(len(values)) if sample_weight is None else sample_weight
    weights = np.asarray(weights, np.longdouble)[:, None]
    deviations = values - values[np.argmax(weights)]
    deviations -= (weights * deviations).sum(axis=0) / weights.sum()
    degrees = weights.sum() - ddof
    standardized = (deviations if center else values) * np.sqrt(weights)
    if scale:
        deviation = np.sqrt((weights * deviations**2).sum(axis=0) / degrees)
        standardized /= np.where(deviation > 0, deviation, 1)
    unit = np.abs(standardized).max()
    standardized = (standardized / unit).astype(float)
    order = np.argsort(-np.abs(standardized).max(axis=0))
    _, sigmas, axes = np.linalg.svd(standardized[:, order], full_matrices=False)
    return Exact(standardized, sigmas, axes[:, np.argsort(order)], unit, float(degrees))


def contract_ratios(model, exact, dtype):
    """Each kind of error over its limit, at its worst component."""
    dtype = np.dtype(dtype)
    limits = LIMITS["single" if dtype.kind == "f" and dtype.itemsize <= 4 else "double"]
    axes = np.asarray(model.components, float)
    count = len(axes)
    true, found = exact.sigmas[:count], (model.singular_values / exact.unit).astype(float)
    own, floor = limits["sigma"]
    sigma = np.abs(found - true) / (own * true + floor * true[0])
    images = exact.standardized.T @ (exact.standardized @ axes.T)
    own, floor = limits["residual"]
    residual = np.linalg.norm(images - axes.T * found**2, axis=0)
    return {
        "sigma": sigma.max(),
        "residual": (residual / (own * true**2 + floor * true[0] ** 2)).max(),
        "orthogonality": np.abs(axes @ axes.T - np.eye(count)).max() / limits["orthogonality"],
    }


def assert_contract(model, data, **standardization):
    exact = exact_pca(data, **standardization)
    ratios = contract_ratios(model, exact, data.dtype)
    assert all(ratio <= 1 for ratio in ratios.values()), (ratios, model.info)
    shares = exact.sigmas**2 / (exact.sigmas**2).sum()
    tolerance = 3e-5 if model.components.dtype == np.float32 else 3e-8
    np.testing.assert_allclose(
        model.explained_variance_ratio, shares[: len(model.components)], rtol=0, atol=tolerance
    )
    return exact


def assert_stated_accuracy(model, exact):
    # A stated error may be below the SVD's own. The length of Zv errs only to second order.
    axes = exact.axes[: model.n_components].T
    images, lengths = (
        np.square(part, dtype=np.longdouble).sum(axis=0)
        for part in (exact.standardized @ axes, axes)
    )
    sigmas = (np.sqrt(images / lengths) * exact.unit).astype(float)
    assert (sigmas[model.resolved] > 1e-14 * sigmas[0]).all(), model.info
    errors = np.abs(model.singular_values - sigmas) - 4e-16 * sigmas[0]  # less the reference's own
    assert (errors <= model.info.accuracy * sigmas)[model.resolved].all(), model.info


def planted(n, p, deviations, seed=0):
    """Centred n x p data with exactly these principal standard deviations."""
    random = np.random.default_rng(seed)
    scores = random.standard_normal((n, len(deviations)))
    scores = np.linalg.qr(scores - scores.mean(axis=0))[0]
    axes = np.linalg.qr(random.standard_normal((p, len(deviations))))[0]
    return scores * (np.asarray(deviations) * np.sqrt(n - 1)) @ axes.T


def falling(n, p, seed=0):
    """Variances that fall as 1/i, about a mean that is not zero."""
    return planted(n, p, np.arange(1, min(n - 1, p) + 1) ** -0.5, seed) + np.linspace(-1, 2, p)


def signs_towards(found, expected):
    """The sign of each column of `found` that makes it point as `expected` does."""
    return np.sign((np.asarray(found) * np.asarray(expected)).sum(axis=0))
