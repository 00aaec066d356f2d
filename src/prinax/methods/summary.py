"""A mergeable summary of rows, from which their exact PCA can be found."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self, Unpack

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, DType
from prinax._util.files import check_not_read
from prinax._util.memory import memory_limit, require_memory
from prinax._util.progress import Progress
from prinax._util.words import counted, listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.inputs import as_dataset
from prinax.io.recognize import has_names
from prinax.io.request import PLAIN_REQUEST, ReadRequest
from prinax.matrix.base import BlockPlan, Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.messages import advice
from prinax.methods.dispatch import fit_prepared
from prinax.methods.summary_file import Stored, read_summary, write_summary
from prinax.model.components import parse_components
from prinax.model.model import Model
from prinax.options import FitOptions, NComponents, checked_fit_options
from prinax.prep.chain import Chain
from prinax.prep.prepared import prepare
from prinax.prep.step import steps_text
from prinax.prep.step_names import parse_steps, refuse_learning
from prinax.prep.stepped import stepped
from prinax.standardize.extremes import NonFiniteError, require_finite
from prinax.standardize.factor import Factored, Summarized, factor_rows

_WORKING_COPIES = 6  # of the root, while two are merged


class Summary:
    """What PCA needs to know of any number of rows, in at most p x p numbers.

    Summaries of separate shards merge into that of all their rows, in any order. The choices of
    `fit`, such as centring and scaling, are made only when it is solved.

    Parameters
    ----------
    data, sample_weight
        The first rows, if any.
    prep
        Steps that prepare the rows, as in `fit`. Those that must learn from all the rows first,
        such as "top:500", are refused.
    memory
        The working memory to stay within. Rows too wide to summarise exactly in it are refused.
    allow_rows
        Let the summary be saved or pickled even while it `reveals_rows`.

    Examples
    --------
    >>> first, second = Summary([[0, 0], [1, 2]]), Summary([[2, 4.5]])
    >>> first.merge(second).solve(1).explained_variance_ratio.round(3)
    array([0.999])
    """

    def __init__(
        self,
        data: Any = None,
        sample_weight: Any = None,
        *,
        prep: str | Sequence[str] | None = None,
        memory: int | str | None = None,
        allow_rows: bool = False,
    ) -> None:
        self._steps = parse_steps(prep)
        refuse_learning(self._steps, "a summary takes each row once", "Fit the rows themselves")
        self.n_samples = self.n_features = 0
        self.allow_rows = allow_rows
        self._files: tuple[str, ...] = ()
        # A mark for each distinct row, until there are too many for the summary to give away.
        self._marks: set[object] = set()
        self.feature_names: tuple[str, ...] | None = None
        self.notes: tuple[str, ...] = ()
        self._memory, self._dtype = memory, FLOAT64
        self._factored: Factored | None = None
        # Small batches wait here, since one large batch is far quicker than many small ones.
        self._waiting: list[tuple[Array, Array | None]] = []
        self._waiting_rows = 0
        if data is not None:
            self.update(data, sample_weight)

    @classmethod
    def of_checked_rows(cls, rows: Array, weights: Array | None) -> Self:
        """The summary of a small array that a fit has just accepted, at the cost of a copy."""
        summary = cls()
        summary.n_samples, summary.n_features = rows.shape
        summary._dtype, summary._waiting_rows = rows.dtype, len(rows)
        summary._waiting = [(rows.copy(), None if weights is None else weights.copy())]
        return summary

    @property
    def prep(self) -> str:
        """The steps that prepare the rows, as they would be typed."""
        return steps_text(self._steps)

    @property
    def reveals_rows(self) -> bool:
        """Whether the distinct rows are so few that their mean and scatter can give them away.

        Up to p rows lie in a flat that hardly any other row lies in, and two rows are the mean
        plus and minus one vector. Repeating a row only gives it a weight.
        """
        self._settled()
        return 0 < len(self._marks) <= max(self.n_features, 2)

    def update(self, data: Any, sample_weight: Any = None) -> Self:
        """Add rows, in any form that `fit` takes. After an error, none of them has been added."""
        by_name = ReadRequest(expected=self.feature_names).with_options(memory=self._memory)
        request = by_name if has_names(data) else PLAIN_REQUEST
        dataset = as_dataset(data, request).weighted(sample_weight)
        length, width = dataset.matrix.exact_length(), dataset.shape[1]
        self._check_width(width, "The new rows have")
        dataset = stepped(dataset, Chain.of(width, self._steps))
        matrix, weights = dataset.matrix, dataset.weights
        self._check_memory(self.n_samples + length, width)
        try:
            self._add(matrix, weights)
        except NonFiniteError as error:
            raise dataset.explain(error, "Remove such rows, or fill them in.") from None
        self._count(length, width, matrix.dtype, dataset.names)
        self._files = tuple(dict.fromkeys(self._files + dataset.files))
        return self

    def merge(self, *others: Summary) -> Summary:
        """A new summary of all the rows. Named columns are matched by name."""
        parts = (self, *others)
        used = [part for part in parts if part.n_samples] or [self]
        if len({(tuple((s.name, s.arguments) for s in part._steps)) for part in used}) > 1:
            preps = listing(sorted({repr(part.prep) for part in used}))
            raise InputError(f"The summaries were prepared differently: {preps}. Use one prep.")
        merged = Summary(prep=used[0].prep, memory=self._memory)
        merged.allow_rows = all(part.allow_rows for part in used)
        for other in parts:
            if (factored := other._settled()) is None:
                continue
            merged._check_width(other.n_features, "One summary has")
            merged._check_memory(merged.n_samples + other.n_samples, other.n_features)
            merged._include(factored.reordered(merged._order_of(other.feature_names)))
            merged._count(other.n_samples, other.n_features, other._dtype, other.feature_names)
            merged._files += other._files
            if len(merged._marks) <= max(merged.n_features, 2):
                merged._marks |= other._marks
        return merged

    __add__ = merge

    def solve(self, n_components: NComponents = None, **options: Unpack[FitOptions]) -> Model:
        """The model of all the rows. The options are those of `fit` that do not need the rows."""
        wanted, options = parse_components(n_components), checked_fit_options(options)
        prepared = prepare(self._as_dataset(options), None, options, Progress())
        return fit_prepared(prepared, wanted, options, Progress()).model

    def save(self, path: str | PathLike[str], *, allow_rows: bool = False) -> None:
        """Write the summary atomically, as an .npz archive with no pickle.

        One that `reveals_rows` is refused, unless `allow_rows` is true here or on the summary.
        """
        check_not_read(path, self._files)
        if not allow_rows:
            self._check_private("save it with allow_rows=True")
        factored = self._required().canonical()
        stored = Stored(factored, self.n_samples, self._dtype, self.feature_names, self._steps)
        write_summary(path, stored)

    @classmethod
    def load(cls, path: str | PathLike[str], *, memory: int | str | None = None) -> Self:
        """Read a saved summary, to merge, to solve, or to go on adding rows to."""
        factored, length, dtype, names, steps = read_summary(path)
        summary = cls(prep=steps_text(steps), memory=memory)
        summary._include(factored)
        summary._count(length, len(factored.origin), dtype, names)
        summary._marks = _blank_marks(min(length, summary.n_features + 2))
        return summary

    def canonical(self) -> Summary:
        """A copy that holds the count, the mean and the scatter, and no other trace of the rows."""
        factored, copy = self._settled(), self.__copy__()
        copy._factored = factored and factored.canonical()
        copy._marks, copy._files = _blank_marks(len(self._marks)), ()
        return copy

    def _as_dataset(self, options: FitOptions) -> Dataset:
        """The rows for a fit with these options, which take on the summary's own budget."""
        if options["sample_weight"] is not None or options["weights"] is not None:
            raise InputError("A summary no longer has its rows. Give weights to Summary.update.")
        if options["categorical"] is not None:
            raise InputError("A summary holds only numbers. Fit categorical columns from rows.")
        if not ReadRequest.from_options(options).is_plain:
            raise InputError(
                "A summary no longer has its rows, so it takes no options for reading. Give them "
                "to prinax.read, and pass its result to Summary.update."
            )
        if options["project"] is not None:
            raise InputError(
                advice("A summary no longer has its rows, so it cannot take {project}.")
            )
        if options["robust"]:
            raise InputError(advice("A summary no longer has its rows, which {robust=True} needs."))
        if steps_text(parse_steps(options["prep"])) not in ("", self.prep):
            raise InputError("A summary no longer has its rows. Give prep to Summary itself.")
        options["memory"], options["prep"] = options["memory"] or self._memory, self.prep or None
        return self._outline()

    def _outline(self) -> Dataset:
        matrix = Summarized(self._required(), self.n_samples, self._dtype)
        return Dataset(matrix, self.feature_names, notes=self.notes, files=self._files)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise InputError("a summary no longer has its rows")

    def __getstate__(self) -> dict[str, Any]:
        self._check_private("make it with Summary(..., allow_rows=True)")
        return vars(self.canonical())

    def __copy__(self) -> Summary:
        copy = Summary()
        vars(copy).update(vars(self), _waiting=list(self._waiting), _marks=set(self._marks))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Summary:
        return self.__copy__()  # no array is ever changed in place

    def __repr__(self) -> str:
        size = f"{counted(self.n_samples, 'row')} x {counted(self.n_features, 'column')}"
        return f"Summary of {size}" + f", prepared by {self.prep}" * bool(self._steps)

    def _add(self, matrix: Matrix, weights: Array | None) -> None:
        length, width = matrix.shape
        budget = tuning.STREAM_BYTES if self._memory is None else memory_limit(self._memory)
        affordable = max(budget // (64 * width), 1)
        batch_rows = min(max(tuning.BATCH_ENTRIES // width, 4 * width), affordable)
        if length >= batch_rows // 4:
            self._factor(matrix, weights)
        elif length:
            rows = np.array(matrix.read(slice(0, length)).dense())
            require_finite(DenseMatrix(rows), BlockPlan(length))
            if self._waiting and self._waiting[0][0].dtype != rows.dtype:
                self._settled()
            self._waiting.append((rows, None if weights is None else weights.copy()))
            self._waiting_rows += length
            if self._waiting_rows >= batch_rows or len(self._waiting) >= tuning.WAITING_BATCHES:
                self._settled()

    def _settled(self) -> Factored | None:
        if self._waiting:
            self._factor(*_joined(self._waiting))
            self._waiting, self._waiting_rows = [], 0
        return self._factored

    def _required(self) -> Factored:
        if (factored := self._settled()) is None:
            raise InputError("There are no rows yet. A generator can be read only once.")
        return factored

    def _factor(self, matrix: Matrix, weights: Array | None) -> None:
        self._include(factor_rows(matrix, weights))
        length, width = matrix.shape
        start, step = 0, width + 2  # most data has enough distinct rows in this first step
        while start < length and len(self._marks) <= max(width, 2):
            span = slice(start, min(start + step, length))
            rows = np.add(matrix.read(span).dense(), 0.0, order="C")  # -0.0 becomes 0.0
            rows = rows if weights is None else rows[weights[span] > 0]
            self._marks.update(map(hash, rows.view(f"V{rows.itemsize * width}").ravel().tolist()))
            start, step = span.stop, matrix.rows_holding(tuning.SCANNED_ENTRIES)

    def _include(self, factored: Factored) -> None:
        self._factored = factored if self._factored is None else self._factored.merge(factored)

    def _count(self, length: int, width: int, dtype: DType, names: tuple[str, ...] | None) -> None:
        self._dtype = np.result_type(self._dtype, dtype) if self.n_samples else dtype
        self.n_samples, self.n_features = self.n_samples + length, width
        self.feature_names = self.feature_names or names

    def _check_private(self, remedy: str) -> None:
        if not self.allow_rows and self.reveals_rows:
            raise InputError(
                f"A summary of {counted(len(self._marks), 'distinct row')} in "
                f"{counted(self.n_features, 'column')} can give those rows away. Add rows until "
                f"there are over {max(self.n_features, 2):,}, or {remedy}."
            )

    def _check_width(self, width: int, subject: str) -> None:
        if self.n_features not in (0, width):
            raise InputError(
                f"{subject} {counted(width, 'column')}, where the rows so far have "
                f"{self.n_features:,}. All need the same columns."
            )

    def _order_of(self, names: tuple[str, ...] | None) -> list[int] | slice:
        if names is None or self.feature_names in (None, names):
            return slice(None)
        from prinax.io.header import Header

        assert self.feature_names is not None
        found = Header(names, len(names)).match(self.feature_names)
        order = [column for column in found if column is not None]
        if len(order) == len(names) and any(step.reach() for step in self._steps):
            raise InputError(
                f"The summaries' columns differ in order, which matters to {self.prep}."
            )
        if len(order) < len(names):
            ours = [name for name, at in zip(self.feature_names, found, strict=True) if at is None]
            theirs = [names[column] for column in set(range(len(names))).difference(order)]
            different = listing(sorted(ours + theirs))
            raise InputError(f"The summaries' columns disagree: only one has {different}.")
        return order

    def _check_memory(self, length: int, width: int) -> None:
        require_memory(
            _WORKING_COPIES * 8 * min(length, width) * width,
            self._memory,
            f"A stream of {width:,} columns is too wide to summarise exactly: that",
            "Allow more memory, or pass it through prinax.read, which keeps it on disk.",
        )


def _blank_marks(count: int) -> set[object]:
    """Marks that only count, since a row's hash would confirm a guess at it."""
    return {object() for _ in range(count)}


def _joined(batches: list[tuple[Array, Array | None]]) -> tuple[Matrix, Array | None]:
    matrix = DenseMatrix(np.concatenate([rows for rows, _weights in batches]))
    if all(weights is None for _rows, weights in batches):
        return matrix, None
    parts = [np.ones(len(rows)) if weights is None else weights for rows, weights in batches]
    return matrix, np.concatenate(parts)
