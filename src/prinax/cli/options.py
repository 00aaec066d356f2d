"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option


def option(metavar: str, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help)


def file_option(help: str, *flags: str) -> Any:
    return option("FILE", help, *flags)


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
Output = Annotated[str, file_option(".csv, .tsv, .parquet or .npy.", "--output", "-o")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
Scale = Annotated[bool, Option("--scale", help="Give each column the same variance first.")]
Progress = Annotated[
    bool | None, Option("--progress/--no-progress", help="A bar for long jobs. On in a terminal.")
]


def _text(metavar: str, help: str, *flags: str) -> Any:
    return Annotated[str | None, option(metavar, help, *flags)], None


def _texts(metavar: str, help: str) -> Any:
    return Annotated[list[str] | None, option(metavar, help)], None


def _switch(flag: str, help: str) -> Any:
    return Annotated[bool, Option(flag, help=help)], False


#: The annotation and the default of each table option.
_READING: dict[str, tuple[Any, Any]] = {
    "columns": _texts("A,B", "Use only these: names, positions from 1, or ranges A:D."),
    "exclude": _texts("A,B", "Leave out these columns."),
    "id": _text("COL", "The column that names the rows.", "--id"),
    "label": _texts("COL", "Columns that describe the rows, such as a group."),
    "transpose": _switch("--transpose", "Observations are columns."),
    "samples": _text("FILE", "A table of labels, joined by ID."),
    "sheet": _text("NAME", "The sheet of a workbook."),
    "key": _text("NAME", "The array in a file that holds several."),
    "header": (Annotated[bool | None, Option(help="Whether the first row holds names.")], None),
    "separator": _text("CHAR", "A character, tab or space."),
    "decimal": _text("CHAR", "The decimal mark: . or ,"),
    "encoding": _text("NAME", "If not UTF-8, UTF-16 or Windows-1252."),
    "na": _texts("TEXT", "Another spelling of a missing value."),
    "keep_totals": _switch("--keep-totals", "Keep rows of totals."),
    "memory": _text("SIZE", "Working memory, such as 2GB."),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the table options. It gets those that were set as its `reading` argument."""

    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _READING}
        reading = {name: value for name, value in given.items() if value not in (None, [])}
        if not reading["keep_totals"]:  # its default differs between fitted rows and new ones
            del reading["keep_totals"]
        command(reading=reading, **arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in _READING.items()
    ]
    with_reading.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_reading.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return with_reading
