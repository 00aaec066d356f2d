"""Power iteration with deflation: one axis at a time."""

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import ConvergenceError
from prinax.messages import advice
from prinax.solvers.operators import Operator
from prinax.solvers.spectrum import Request, Spectrum, discarded_size

MAX_ITERATIONS = 20_000


def power(operator: Operator, request: Request) -> Spectrum:
    """Repeat v ← Sv / ‖Sv‖ until v is an eigenvector, remove it from S, and start again."""
    random = np.random.default_rng(0)
    found = np.zeros((operator.size, 0))
    values: list[float] = []
    residuals: list[float] = []
    while request.wanted(np.array(values)) is None:
        start = random.standard_normal((operator.size, 1))
        value, vector, residual = _dominant(operator, request, found, start, max(values, default=0))
        found = np.hstack([found, vector])
        values.append(value)
        residuals.append(residual)
    order = np.argsort(values, kind="stable")[::-1]
    errors = np.array(residuals)[order]
    probes = random.standard_normal((operator.size, operator.width))
    rest = discarded_size(probes, operator.times(probes), found)
    return Spectrum(np.array(values)[order], found[:, order], errors, errors, (), rest)


def _dominant(
    operator: Operator, request: Request, found: Array, vector: Array, largest: float
) -> tuple[float, Array, float]:
    """The largest eigenpair in the space that `found` leaves, with its residual."""
    vector = _deflated(vector, found)
    for iteration in range(MAX_ITERATIONS):
        vector = _deflated(vector / np.linalg.norm(vector), found)
        vector /= np.linalg.norm(vector)
        image = _deflated(operator.times(vector), found)
        value = max(float(np.vdot(vector, image)), 0.0)
        residual = float(np.linalg.norm(image - value * vector))
        # An axis's error passes to every later one, so each must meet the floor of the contract.
        floor = request.contract.sigma_floor * max(largest, value) ** 0.5
        limit = 0.3 * floor * max(value**0.5, floor)
        if residual <= limit and (iteration or not residual):
            return value, vector, residual
        vector = image
    raise ConvergenceError(
        f"Power iteration did not converge on component {found.shape[1] + 1} in {MAX_ITERATIONS:,} "
        f"iterations: its residual is {residual / limit:.2g} times the limit. Its variance is too "
        "close to the next one. " + advice("Use {solver='auto'}, or a larger {tol}.")
    )


def _deflated(vector: Array, found: Array) -> Array:
    """The vector without its part along `found`: as if S lost λvvᵀ, but with no rounding of λ."""
    for _ in range(2):
        vector = vector - found @ (found.T @ vector)
    return vector
