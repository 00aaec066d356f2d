"""Numbers ready for a pass, with the names and labels that belong to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, SupportsIndex

import numpy as np

from prinax._util.arrays import Array, DType
from prinax._util.words import counted, listing
from prinax.errors import InputError
from prinax.io.arrays import as_matrix, checked_weights, on_host
from prinax.io.grid import Grid
from prinax.io.places import Places
from prinax.io.recognize import (
    InputKind,
    as_series,
    files_behind,
    has_default_index,
    kind_of,
    library_of,
)
from prinax.io.variants import Variants
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.selected import select
from prinax.messages import advice, option
from prinax.standardize.extremes import NonFiniteError

if TYPE_CHECKING:
    from prinax.io.evidence import Evidence
_POSITIONS = Places()


class Placement(NamedTuple):
    """Where some columns stood in a table that had no names, and how many columns it had."""

    positions: tuple[int, ...]
    #: None in a model file that does not record it.
    width: int | None

    def fits(self, width: int | None) -> bool:
        """Whether a table of this width is laid out like that one, and not already cut to size."""
        if self.width is None and width is not None:
            return width > max(*self.positions, len(self.positions))
        return width == self.width


@dataclass(frozen=True, eq=False)
class Dataset:
    """Measurements that are ready to fit, with what was learnt about them on the way in.

    `prinax.read` makes one, and everything that takes data takes one.

    Attributes
    ----------
    names
        The measurements' column names, or None.
    ids, id_name
        A name for each row, or None, and the column that they came from.
    labels
        Columns that describe the rows but take no part in the fit, by name.
    weights
        The rows' weights, if a column gave them.
    notes
        What was used, what was left out, and why.
    """

    matrix: Matrix
    names: tuple[str, ...] | None = None
    ids: Any = None
    id_name: str = "id"
    labels: dict[str, Any] = field(default_factory=dict)
    weights: Array | None = None
    notes: tuple[str, ...] = ()
    #: Says where a row came from. Messages name a row by `row_name`, which prefers its ID.
    place: Callable[[int], str] = _POSITIONS
    #: False if the names were made up, for a table that had none.
    has_header: bool = True
    #: Where the measurements stood in such a table. None also for a whole array.
    placement: Placement | None = None
    #: The names of all the table's columns, as they stood.
    column_order: tuple[str, ...] = ()
    #: Rows of words below the header, by title and then by column. Transposed, they are labels.
    subheaders: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Where the rows stood that were left out as totals.
    totals: tuple[str, ...] = ()
    #: The further spellings of a missing value that it was read with.
    na: tuple[str, ...] = ()
    #: Each measurement's own dtype, where some differ from the matrix's.
    column_dtypes: tuple[DType, ...] = ()
    #: Columns of whole numbers that lost digits to float64, beside columns of floats.
    rounded: tuple[str, ...] = ()
    #: The length of each column of vectors that the table had, by its name.
    vectors: dict[str, int] = field(default_factory=dict)
    #: The shape of one row before it was flattened, for a stack of images.
    row_shape: tuple[int, ...] | None = None
    #: Where the columns lie in an image or a map, or which variants they are.
    grid: Grid | None = None
    variants: Variants | None = None
    #: Every file and folder that was read for it. No output may replace one.
    files: tuple[str, ...] = ()
    #: The caller's kind of frame, if the data came in one.
    frame: FrameStyle | None = None
    #: Which rows are to be scored without a part in the fit, if any are.
    is_projected: Array | None = None
    #: Which rows a robust fit set aside, where that is known.
    is_set_aside: Array | None = None
    #: The same cells before the missing ones were imputed.
    incomplete: Matrix | None = None
    #: The labels that a fit is to use as categories.
    categorical: tuple[str, ...] = ()
    #: The columns of words that the user gave no role by name.
    words: tuple[str, ...] = ()
    #: Only between reading a file and judging it.
    evidence: "Evidence | None" = None  # noqa: UP037 (inspect.signature would look the name up)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def is_named(self) -> bool:
        """Whether the columns came with names of their own."""
        return self.names is not None and self.has_header

    @property
    def weighted_rows(self) -> int:
        """How many rows have a weight above zero."""
        return self.shape[0] if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def places(self) -> Places:
        return Places.of(self.place)

    @property
    def use_note(self) -> str:
        """Says how many rows and which columns were used."""
        length, width = self.shape
        names = f": {listing(self.names)}" if self.names else ""
        return f"Used {counted(length, 'row')} and {counted(width, 'column')}{names}."

    def to_numpy(self) -> Array:
        """All the measurements as one array."""
        return self.matrix.read(slice(0, self.shape[0])).dense()

    def take_rows(self, rows: slice | Array) -> Self:
        """These rows only. A slice has a start and a stop; an array of positions is sorted."""
        return replace(
            self,
            matrix=select(self.matrix, rows, None),
            ids=None if self.ids is None else self.ids[rows],
            labels={name: values[rows] for name, values in self.labels.items()},
            weights=None if self.weights is None else self.weights[rows],
            is_projected=None if self.is_projected is None else self.is_projected[rows],
            is_set_aside=None if self.is_set_aside is None else self.is_set_aside[rows],
            incomplete=self.incomplete and select(self.incomplete, rows, None),
            place=self.places.take(rows, self.shape[0]),
            frame=self.frame and self.frame.take_rows(rows),
        )

    def take_columns(self, columns: Sequence[int]) -> Dataset:
        if list(columns) == list(range(self.shape[1])):
            return self
        names = self.names and tuple(self.names[column] for column in columns)
        dtypes = self.column_dtypes and tuple(self.column_dtypes[column] for column in columns)
        matrix: Matrix = DenseMatrix(np.zeros((self.shape[0], 0)))
        matrix = select(self.matrix, None, np.array(columns)) if len(columns) else matrix
        placement = None
        if not self.is_named and self.grid is None:
            positions, width = self.placement or (range(self.shape[1]), self.shape[1])
            placement = Placement(tuple(positions[column] for column in columns), width)
        return replace(
            self,
            matrix=matrix,
            names=names,
            placement=placement,
            column_dtypes=dtypes,
            row_shape=None,
            grid=self.grid and self.grid.take(np.array(columns, int)),
            variants=self.variants and self.variants.take(np.array(columns, int)),
        )

    def weighted(self, sample_weight: Any) -> Self:
        """With these weights or else its own, checked."""
        weights = self.weights if sample_weight is None else sample_weight
        if weights is None:
            return self
        name = "The column of weights" if sample_weight is None else "sample_weight"
        weights, length = self.aligned(weights, name), self.matrix.exact_length()
        return replace(self, weights=checked_weights(weights, length, name, "row", self.row_name))

    def aligned(self, values: Any, name: str) -> Any:
        """Values for the rows. A pandas Series is matched by its index, where rows have names."""
        if kind_of(values := as_series(values)) != "series":
            return on_host(values)
        indexes = list(self.frame.indexes) if self.frame else []
        if not indexes and (self.ids is None or has_default_index(values)):
            return values
        # Row numbers and numeric IDs may look alike, and then the index's name tells them apart.
        indexes.sort(key=lambda index: index.name != values.index.name)
        if indexes and values.index.equals(indexes[0]):
            return values
        keys = values.index.map(str)
        for index in indexes or [self.ids[:]]:
            wanted = [str(row) for row in index]
            if list(keys) == wanted:
                return values
            are_distinct = keys.is_unique and len(set(wanted)) == len(wanted)
            if are_distinct and (found := keys.get_indexer(wanted)).min(initial=0) >= 0:
                return values.iloc[found]
        raise InputError(
            f"{name} is a Series whose index ({listing(keys)}) does not match the rows' "
            f"({listing(wanted)}). Give it their index, or pass its to_numpy() to match by order."
        )

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def like_input(self, result: Any, names: Sequence[str] | None) -> Any:
        """A result with a row for each row here, as a frame if the data came in one."""
        return result if self.frame is None else self.frame.build(self, result, names)

    def label(self, label: Any) -> tuple[str, Array]:
        """A name and a value for each row, from a label's or column's name, or from the values."""
        if not isinstance(label, str):
            name = str(getattr(label, "name", None) or "label")
            values = np.asarray(self.aligned(label, "The label"))
            if values.shape != (self.shape[0],):
                raise InputError(f"A label needs one value for each of the {self.shape[0]:,} rows.")
            return name, values
        if label in self.labels:
            return label, np.asarray(self.labels[label])
        if self.names and label in self.names:
            return label, self.take_columns([self.names.index(label)]).to_numpy()[:, 0]
        known = listing(list(self.labels)) or "none"
        raise InputError(
            f"There is no label {label!r}; the labels are: {known}. "
            + advice("Add it with {label}.")
        )

    def in_table_order(self, names: Iterable[str]) -> list[str]:
        """As the columns stood. Names that the table lacked come first."""
        places = {name: place for place, name in enumerate(self.column_order)}
        return sorted(names, key=lambda name: places.get(name, -1))

    def row_names(self, rows: Array | None = None) -> Array:
        """What these rows, or all, are called in every table, chart and message.

        That is the ID. Without IDs it is the place in the file, such as "line 11", or the position
        from 0 in the array or frame. Leaving out some rows does not rename the others.
        """
        if self.ids is not None:
            return np.asarray(self.ids if rows is None else self.ids[rows])
        places, rows = self.places, np.arange(self.shape[0]) if rows is None else rows
        return places.texts(rows) if places.unit else places.find(rows)

    def row_name(self, row: int) -> str:
        """A row's name as a sentence gives it: row 's4', line 11, row 9."""
        name = None if self.ids is None else self.ids[row]
        if name is None or not str(name).strip():
            return self.place(row)
        return f"row {name}" if isinstance(name, int | np.integer) else f"row {str(name)!r}"

    def row_and_place(self, row: int) -> str:
        """Its name, with the place at which to find it in a file: row 's4' (line 5)."""
        name, place = self.row_name(row), self.place(row)
        return f"{name} ({place})" if self.places.unit and name != place else name

    def column_name(self, column: SupportsIndex) -> str:
        if self.grid and self.grid.dims:
            return repr(self.grid.cell_names(np.array([column]))[0])
        return repr(self.names[column]) if self.names else str(column)

    def explain(self, error: NonFiniteError, nan_remedy: str) -> InputError:
        """The error with this data's own names for the place."""
        row = self.row_and_place(error.row)
        is_nan = np.isnan(error.value)
        found = "a missing value (NaN)" if is_nan else f"infinity ({error.value})"
        message = f"The data has {found} at {row}, column {self.column_name(error.column)}."
        if error.counts is not None and error.counts.sum() > 1:
            columns = np.flatnonzero(error.counts)
            counts = [
                f"{self.column_name(column)} ({error.counts[column]:,})" for column in columns
            ]
            kind = "missing" if is_nan else "missing or infinite"
            message += f" {error.counts.sum():,} cells are {kind}, in columns {listing(counts)}."
        remedy = nan_remedy if is_nan else "Replace it with a number, or with NaN if it is missing."
        if self.files and not is_nan:
            remedy = "Replace it, or call it missing with " + option(na=str(error.value)) + "."
        return InputError(f"{message} " + remedy)


def array_dataset(data: Any, kind: InputKind) -> Dataset:
    """An array with no names on its columns. A DataArray may still have some on its rows."""
    matrix = as_matrix(data, kind)
    index = data.indexes.get(data.dims[0]) if library_of(data) == "xarray" else None
    return Dataset(
        matrix, ids=None if index is None else index.to_numpy(object), files=files_behind(data)
    )


class FrameStyle(ABC):
    """A kind of frame, and what is needed to give results back in it."""

    library: ClassVar[str]

    def take_rows(self, rows: slice | Array) -> FrameStyle:
        return self

    @property
    def indexes(self) -> tuple[Any, ...]:
        """The pandas indexes that name the rows, the frame's own first."""
        return ()

    @abstractmethod
    def build(self, dataset: Dataset, result: Array, names: Sequence[str] | None) -> Any: ...
