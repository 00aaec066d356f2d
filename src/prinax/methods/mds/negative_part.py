"""The sum of a large matrix's negative eigenvalues, from a few products with it."""

import numpy as np

from prinax.methods.mds.centring import DoubleCentred

_PROBES, _STEPS = 16, 12


def negative_sum(operator: DoubleCentred) -> float:
    """An estimate, by block Lanczos quadrature from random probes.

    Each Ritz value stands for as many eigenvalues as its share of the probes suggests. One that
    has converged stands for itself alone, so the largest eigenvalues add no sampling error.
    """
    size, width = operator.size, _PROBES * _STEPS
    basis, projected = np.empty((size, width), order="F"), np.zeros((width, width))
    block = np.random.default_rng(0).standard_normal((size, _PROBES))
    for start in range(0, width, _PROBES):
        earlier, stop = basis[:, :start], start + _PROBES
        block = np.linalg.qr(block)[0]
        basis[:, start:stop] = block = np.linalg.qr(block - earlier @ (earlier.T @ block))[0]
        block = operator.times(block)
        projected[:stop, start:stop] = overlaps = basis[:, :stop].T @ block
        block -= basis[:, :stop] @ overlaps
    values, vectors = np.linalg.eigh(projected, "U")
    counts = np.square(vectors[:_PROBES]).sum(axis=0) * size / _PROBES
    residuals = np.linalg.norm(np.linalg.qr(block, mode="r") @ vectors[-_PROBES:], axis=0)
    counts[(residuals < 0.05 * np.abs(values)) & (counts < 3)] = 1
    is_negative = values < -1e-10 * values[-1]
    return float(values[is_negative] @ counts[is_negative])
