"""The options that settle how a table is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from prinax.errors import InputError
from prinax.io.column_spec import ColumnSpec, plain_spec
from prinax.io.dataset import Placement


@dataclass(frozen=True)
class ReadRequest:
    """`prinax.read` documents these. Those with a comment are set by prinax itself."""

    columns: ColumnSpec = None
    exclude: ColumnSpec = None
    id: str | int | None = None
    label: ColumnSpec = None
    weights: str | int | None = None
    transpose: bool = False
    samples: str | PathLike[str] | Any = None
    sheet: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    na: str | Sequence[str] = ()
    keep_totals: bool = False
    key: str | None = None
    memory: int | str | None = None
    #: The columns of a fitted model: exactly these are wanted, in this order.
    expected: tuple[str, ...] | None = None
    #: Where those columns stood, if they were fitted from a table with no names.
    placement: Placement | None = None
    #: The rows are for a fitted model, so each gets a result, whatever it is called.
    new_rows: bool = False
    #: The table holds scores: where it has columns PC1, PC2 and so on, exactly those are wanted.
    scores: bool = False
    #: IDs and labels take memory for each row, so they are kept only when they will be used.
    keep_labels: bool = True
    #: The table may be one triangle of a matrix, with short rows and empty columns.
    triangle: bool = False
    #: Read every column as a label.
    as_text: bool = False
    #: The header of a sample sheet: a label or weights that it has need not be in the table.
    elsewhere: Any = None

    @property
    def is_default(self) -> bool:
        return self.samples is None and self == ReadRequest(memory=self.memory)

    @property
    def drops_totals(self) -> bool:
        return not (self.keep_totals or self.new_rows or self.scores)

    def with_totals(self) -> "ReadRequest":
        """For data that must come through whole, where no last row may be taken for a total."""
        return replace(self, keep_totals=True)

    def __post_init__(self) -> None:
        for option in ("columns", "exclude", "id", "label", "weights"):
            if (spec := getattr(self, option)) is not None:
                object.__setattr__(self, option, plain_spec(spec, option))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
