"""What a reader is asked for: the user's options, and the use that prinax has for the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import is_, itemgetter
from typing import TYPE_CHECKING, Any, Unpack, cast

from prinax.io.column_spec import plain_spec, row_spec
from prinax.io.dataset import Placement
from prinax.options import ReadOptions, with_defaults

if TYPE_CHECKING:
    from prinax.io.header import Header

_DEFAULTS: ReadOptions = with_defaults(ReadOptions, {})
_DEFAULT_VALUES, _values_in = tuple(_DEFAULTS.values()), itemgetter(*_DEFAULTS)
_COLUMN_OPTIONS = ("columns", "exclude", "id", "label", "weights")


@dataclass(frozen=True)
class ReadRequest:
    """A user sets only `options`. The other fields are the purposes that prinax adds."""

    #: Every option, checked, with each choice of columns in its plain form.
    options: ReadOptions = field(default_factory=_DEFAULTS.copy)
    #: The columns of a fitted model: exactly these are wanted, in this order.
    expected: tuple[str, ...] | None = None
    #: Where those columns stood, if they were fitted from a table with no names.
    placement: Placement | None = None
    #: The rows are for a fitted model, so by default each gets a result, whatever it is called.
    new_rows: bool = False
    #: Those of the expected columns that the table has will do.
    allows_absent: bool = False
    #: The table holds scores: where it has columns PC1, PC2 and so on, exactly those are wanted.
    scores: bool = False
    #: IDs and labels take memory for each row, so they are kept only when they will be used.
    keep_labels: bool = True
    #: The table may be one triangle of a matrix, with short rows and empty columns.
    triangle: bool = False
    #: Read every column as a label.
    as_text: bool = False
    #: The header of a sample sheet: a label or weights that it has need not be in the table.
    elsewhere: Header | None = None
    #: The columns to fit as categories, as a plain choice. For new rows, their exact names.
    categorical: Any = None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], **purposes: Any) -> ReadRequest:
        """From a user's keywords, each of which must be one of `ReadOptions`."""
        if not keywords:
            return cls(**purposes) if purposes else PLAIN_REQUEST
        return cls.from_options(with_defaults(ReadOptions, keywords), **purposes)

    @classmethod
    def from_options(cls, options: ReadOptions, **purposes: Any) -> ReadRequest:
        """From options that `with_defaults` has checked. They may be those of a whole fit."""
        values = _values_in(options)
        if (chosen := options.get("categorical")) is not None and (
            spec := plain_spec(chosen, "categorical")
        ) != ():
            purposes |= {"categorical": spec, "keep_labels": True}
        if not purposes and all(map(is_, values, _DEFAULT_VALUES, strict=True)):
            return PLAIN_REQUEST
        own = dict(zip(_DEFAULTS, values, strict=True))
        for name in _COLUMN_OPTIONS:
            own[name] = plain_spec(own[name], name)
        if (rows := own["exclude_rows"]) is not None:
            own["exclude_rows"] = row_spec(rows)
        return cls(cast("ReadOptions", own), **purposes)

    def with_options(self, **changes: Unpack[ReadOptions]) -> ReadRequest:
        return replace(self, options=self.options | changes)

    @property
    def is_plain(self) -> bool:
        """Whether it asks for the table as it is. A budget of memory changes nothing in it."""
        return self is PLAIN_REQUEST or (
            self.options["samples"] is None and self.with_options(memory=None) == PLAIN_REQUEST
        )

    @property
    def chooses_columns(self) -> bool:
        return any(self.options.get(name) is not None for name in _COLUMN_OPTIONS)

    @property
    def drops_totals(self) -> bool:
        keep = self.options["keep_totals"]
        return not (self.scores or (self.new_rows if keep is None else keep))


PLAIN_REQUEST = ReadRequest()
