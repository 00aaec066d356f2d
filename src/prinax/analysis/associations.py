"""How closely the labels of the rows go with their scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

import numpy as np

from prinax._util.arrays import Array, quiet
from prinax._util.words import numbered
from prinax.analysis.labels import Label
from prinax.io.dataset import Dataset
from prinax.matrix.dense import DenseMatrix
from prinax.model.table import Table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Associations(Table):
    """Each label against each component: η² for groups, and the correlation r for numbers.

    Attributes
    ----------
    p_values
        From the F test of no association, for each pair by itself.
    measures
        "eta2" or "r" for each label.
    """

    p_values: Table
    measures: dict[str, str]
    #: For each label: the rows that were tested, and its number of groups less one, or else 1.
    _sizes: Array

    @property
    def _chance_shares(self) -> Array:
        """The share that each label would account for on average, if it had no link."""
        return np.asarray(self._sizes[:, 1:] / (self._sizes[:, :1] - 1))

    @property
    def shares(self) -> Array:
        """The share of each component's variance that each label accounts for: η² or r²."""
        powers = [1 + (measure == "r") for measure in self.measures.values()]
        return np.asarray(self.values ** np.reshape(powers, (-1, 1)))

    def _as_dataset(self) -> Dataset:
        """A row for each pair, so that a value stands beside its measure and its p-value."""
        labels = np.array(list(self.measures.items()), object).reshape(-1, 2)
        names, measures = np.repeat(labels, len(self.columns), axis=0).T
        values = np.column_stack([self.values.ravel(), self.p_values.values.ravel()])
        words = {"component": np.tile(self.columns, len(self)), "measure": measures}
        matrix, columns = DenseMatrix(values), ("value", "p_value")
        return Dataset(matrix, columns, names, self.index_name, words, files=self.files)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a row for each label and component, with its measure, value and p-value."""
        from prinax.io.writer import write_table

        pairs = self._as_dataset()
        write_table(path, pairs, pairs.names or ())

    def _cell(self, row: int, column: int) -> str:
        symbol = "r" if self.measures[self.index[row]] == "r" else "η²"
        return f"{symbol} {self.values[row, column]:.2f} (p {self.p_values[row, column]:.1g})"


class GroupMeans(NamedTuple):
    centres: Array
    v_tests: Array
    eta2: Array


def associate(
    labels: list[Label], scores: Array, weights: Array, files: tuple[str, ...]
) -> Associations:
    """Test each label that varies, on the rows that have it."""
    tests = [*_tests(labels, scores.astype(float, copy=False), weights)]
    names, shape = [test.label for test in tests], (len(tests), scores.shape[1])
    values = np.reshape([test.values for test in tests], shape)
    p_values = np.reshape([test.p_values for test in tests], shape)
    frame = names, numbered("PC", scores.shape[1]), "label", files
    measures = {test.label: test.measure for test in tests}
    sizes = np.reshape([test.sizes for test in tests], (-1, 2))
    return Associations(
        values, *frame, p_values=Table(p_values, *frame), measures=measures, _sizes=sizes
    )


class _Test(NamedTuple):
    label: str
    measure: str
    values: Array
    p_values: Array
    sizes: tuple[int, int]


def _tests(labels: list[Label], scores: Array, weights: Array) -> Iterator[_Test]:
    from scipy.special import betainc

    for label in labels:
        is_known = (weights > 0) & label.is_known
        label = label.take(is_known)
        if len(label.values) < 3 or not label.is_informative:
            continue
        known = (scores, weights) if is_known.all() else (scores[is_known], weights[is_known])
        if label.groups is None:
            values = correlations(label.values, *known)
            measure, shares, n_terms = "r", np.square(values), 1
        else:
            groups, members = np.unique(label.values, return_inverse=True)
            values = shares = group_means(members, *known).eta2
            measure, n_terms = "eta2", len(groups) - 1
        spare = _as_counts(known[1]).sum() - 1 - n_terms
        p_values = betainc(spare / 2, n_terms / 2, (1 - shares).clip(0, 1))
        yield _Test(label.name, measure, values, p_values, (len(label.values), n_terms))


@quiet
def correlations(numbers: Array, scores: Array, weights: Array) -> Array:
    """Pearson's r with each component, or 0 where either is constant."""
    both = np.column_stack([numbers, scores])
    both -= np.average(both, axis=0, weights=weights)
    norms = np.sqrt(weights @ np.square(both))
    return np.asarray(np.nan_to_num(weights * both[:, 0] @ both[:, 1:] / norms[0] / norms[1:]))


@quiet
def group_means(members: Array, scores: Array, weights: Array) -> GroupMeans:
    """The groups' mean scores, those in standard errors, and their share of each variance."""
    weights = _as_counts(weights)
    sizes, total = np.bincount(members, weights)[:, None], weights.sum()
    sums = np.column_stack([np.bincount(members, weights * score) for score in scores.T])
    centres, mean = sums / sizes, sums.sum(axis=0) / total
    apart = (centres - mean) / np.sqrt(weights @ np.square(scores - mean) / total)
    v_tests = apart * np.sqrt(sizes * (total - 1) / (total - sizes))
    return GroupMeans(centres, v_tests, np.nansum(sizes * np.square(apart), axis=0) / total)


def _as_counts(weights: Array) -> Array:
    """Weights count as repeated rows, unless they are so small that they must be shares."""
    return np.asarray(weights * max(np.count_nonzero(weights) / weights.sum(), 1))
