"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="CSV, TSV or spaced text (also .gz, or - for standard input), Excel, Parquet, .npy, "
        ".npz, .mtx, HDF5, Zarr or .h5ad. Several files, or a quoted glob, are stacked.",
        show_default=False,
    ),
]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model that `prinax fit -o` wrote.")]
Output = Annotated[
    str, Option("--output", "-o", metavar="FILE", help=".csv, .tsv, .parquet or .npy.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
Scale = Annotated[bool, Option("--scale", help="Give each column the same variance first.")]
Progress = Annotated[
    bool | None, Option("--progress/--no-progress", help="A bar for long jobs. On in a terminal.")
]


def optional_text(*flags: str, metavar: str, help: str) -> Any:
    return Annotated[str | None, Option(*flags, metavar=metavar, help=help)]


def _repeatable(metavar: str, help: str) -> Any:
    return Annotated[list[str] | None, Option(metavar=metavar, help=help)]


_READING: dict[str, tuple[Any, Any]] = {
    "columns": (
        _repeatable("A,B", "Use only these: names, positions from 1, or ranges A:D."),
        None,
    ),
    "exclude": (_repeatable("A,B", "Leave out these columns."), None),
    "id": (optional_text("--id", metavar="COL", help="The column that names the rows."), None),
    "label": (_repeatable("COL", "Columns that describe the rows, such as a group."), None),
    "transpose": (Annotated[bool, Option("--transpose", help="Observations are columns.")], False),
    "samples": (optional_text(metavar="FILE", help="A table of labels, joined by ID."), None),
    "sheet": (optional_text(metavar="NAME", help="The sheet of a workbook."), None),
    "key": (optional_text(metavar="NAME", help="The array in a file that holds several."), None),
    "header": (Annotated[bool | None, Option(help="Whether the first row holds names.")], None),
    "separator": (optional_text(metavar="CHAR", help="A character, tab or space."), None),
    "decimal": (optional_text(metavar="CHAR", help="The decimal mark: . or ,"), None),
    "encoding": (optional_text(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."), None),
    "na": (_repeatable("TEXT", "Another spelling of a missing value."), None),
    "keep_totals": (Annotated[bool, Option("--keep-totals", help="Keep rows of totals.")], False),
    "memory": (optional_text(metavar="SIZE", help="Working memory, such as 2GB."), None),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the table options. It gets those that were set as its `reading` argument."""

    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _READING}
        reading = {name: value for name, value in given.items() if value not in (None, [])}
        command(reading=reading, **arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in _READING.items()
    ]
    with_reading.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_reading.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return with_reading
