"""Choosing the original columns that best stand in for a model's components."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.messages import advice
from prinax.model.model import Model
from prinax.standardize.standardized import Standardized

_SWEEPS = 5


@dataclass(frozen=True)
class Selection:
    """`explained` is the share of all the variance that a regression on these columns gives.

    It is exact if the model has every component, or if the data was given. Otherwise it treats
    what the model discarded as unrelated from column to column.
    """

    indices: tuple[int, ...]
    names: tuple[str, ...]
    explained: float


def select_columns(model: Model, count: int | None = None, data: Any = None) -> Selection:
    """The `count` columns, by default as many as components, that explain the most variance.

    Pivoted QR on the axes gives a start, and columns are then swapped while that gains variance.
    `data` is the fitted rows, which make `explained` exact at the cost of one pass.
    """
    from scipy.linalg import qr

    count = model.n_components if count is None else count
    if not (isinstance(count, int | np.integer) and 1 <= count <= model.n_features):
        raise InputError(f"count={count!r} is impossible. Choose from 1 to {model.n_features}.")
    covariance = _Covariance(model)
    leading = model.components[: min(count, int(model.resolved.sum()))]
    chosen: list[int] = qr(leading, mode="r", pivoting=True)[1][: len(leading)].tolist()
    while len(chosen) < count:
        chosen.append(int(covariance.gains(chosen).argmax()))
    for _ in range(_SWEEPS):
        before = list(chosen)
        for place in range(count):
            gains = covariance.gains(chosen[:place] + chosen[place + 1 :])
            if gains.max() > gains[chosen[place]] + 1e-9:
                chosen[place] = int(gains.argmax())
        if chosen == before:
            break
    explained = covariance.explained(chosen) if data is None else _measured(model, chosen, data)
    names = tuple(model._variable_names[column] for column in chosen)
    return Selection(tuple(chosen), names, min(explained, 1.0))


class _Covariance:
    """LᵀL + diag(own), as shares of the total: the components, and each column's own remainder."""

    def __init__(self, model: Model) -> None:
        sizes = model.singular_values / model.total_norm
        spreads = model._columns.spread / model.scale
        self.loadings = (model.components * sizes[:, None])[model.resolved]
        self.variances = np.square(spreads * (model.total_weight**0.5 / model.total_norm))
        self.own = np.maximum(self.variances - np.square(self.loadings).sum(axis=0), 0)
        self.inner = self.loadings @ self.loadings.T

    def gains(self, chosen: list[int]) -> Array:
        """The variance that each other column would add to what the chosen ones explain."""
        known, rest = self._given(chosen)
        unknown = self.loadings - known @ self.loadings
        left = np.einsum("ij,ij->j", unknown, self.loadings)
        reach = np.einsum("ij,ij->j", unknown, rest @ unknown) + self.own * (2 * left + self.own)
        is_new = left + self.own > 1e-10 * self.variances
        gains = np.divide(reach, left + self.own, out=np.zeros(len(left)), where=is_new)
        gains[chosen] = -1
        return np.asarray(gains)

    def explained(self, chosen: list[int]) -> float:
        known, rest = self._given(chosen)
        return float(self.variances[chosen].sum() + np.vdot(known, rest))

    def _given(self, chosen: list[int]) -> tuple[Array, Array]:
        """How much of the components the chosen columns reveal, and the other columns' LLᵀ."""
        picked = self.loadings[:, chosen]
        among = picked.T @ picked + np.diag(self.own[chosen])
        return picked @ _inverse(among) @ picked.T, self.inner - picked @ picked.T


def _inverse(covariance: Array) -> Array:
    norms = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    correlations = covariance / norms / norms[:, None]
    return np.asarray(np.linalg.pinv(correlations, 1e-12, hermitian=True) / norms / norms[:, None])


def _measured(model: Model, chosen: list[int], data: Any) -> float:
    rows = model._prepare({"keep_totals": False}, data, drops_empty=True)  # as the fit read them
    picks = np.zeros((model.n_features, len(chosen)))
    picks[chosen, range(len(chosen))] = 1 / model.total_norm
    weights = None if rows.weights is None else np.sqrt(rows.weights)
    total_weight = rows.matrix.exact_length() if weights is None else weights @ weights
    if not np.isclose(total_weight, model.total_weight):
        raise InputError(
            advice("data must be the fitted rows. Give their weights to prinax.read, as {weights}.")
        )
    standardized = Standardized(rows.matrix, model._columns, weights)
    products = standardized.normal_times(picks) / model.total_norm
    return float(np.vdot(products @ _inverse(products[chosen]), products))
