"""The commands for compressed files."""

import math
import os
import re
import warnings
from typing import Annotated, Any

from typer import Argument, Option

import prinax
from prinax._util.files import check_outputs
from prinax._util.words import counted, format_bytes, numbered
from prinax.cli.options import Data, Json, Output, Progress, file_option, option, takes
from prinax.cli.results import print_archive
from prinax.cli.wording import note
from prinax.errors import InputError
from prinax.options import ReadOptions

_SCALE_HELP = "Give each column the same variance first."
_CENTER_HELP = "Without centring, the codes' dot products follow the rows', for a search."
_ROWS_HELP = "Only rows A to B-1, or those in a list such as 5,99,1000. They count from 0."


@takes(ReadOptions)
def compress(
    data: Data,
    output: Annotated[str, file_option("The .pcz file to write.", "--output", "-o")],
    options: dict[str, Any],
    keep: Annotated[float | None, option("SHARE", "The variance to keep. 0.98 by default.")] = None,
    rmse: Annotated[float | None, option("E", "Or the error to allow in a cell.")] = None,
    size: Annotated[str | None, option("SIZE", "Or the file's size: 2MB.", "--size")] = None,
    k: Annotated[int | None, option("K", "Or exactly K float codes a row.", "-k")] = None,
    scale: Annotated[bool, Option("--scale", help=_SCALE_HELP)] = False,
    center: Annotated[bool, Option("--center/--no-center", help=_CENTER_HELP)] = True,
    fast: Annotated[
        bool, Option("--fast", help="Look for no clusters, for a larger file.")
    ] = False,
    json: Json = False,
    progress: Progress = None,
) -> None:
    """Store data in one small file that meets a target."""
    check_outputs([output], [*data, options.get("samples")])
    table = prinax.read(data, **options)
    how: Any = {"scale": scale, "memory": options.get("memory"), "progress": progress}
    how |= {"center": center, "fast": fast}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # they are its notes
        archive = prinax.compress(table, output, keep, rmse=rmse, size=size, n_components=k, **how)
    note(*archive.input_notes, *("Warning: " + loss for loss in archive.notes))
    print_archive(archive, json)
    before = sum(map(os.path.getsize, data)) if all(map(os.path.isfile, data)) else math.inf
    if before <= archive.size:
        note(f"The result is no smaller than the input, which takes {format_bytes(before)}.")


def decompress(
    file: Annotated[str, Argument(metavar="FILE", help="A file that `prinax compress` wrote.")],
    output: Output,
    rows: Annotated[str | None, option("A:B|A,B", _ROWS_HELP)] = None,
    codes: Annotated[bool, Option("--codes", help="Write scores, not rebuilt rows.")] = False,
    model: Annotated[str | None, file_option("Also save the codes' model.")] = None,
) -> None:
    """Write out the data of a compressed file."""
    from prinax.io.writer import write_table

    check_outputs([output, model], [file])
    archive = prinax.Archive(file)
    table = archive.dataset(codes)
    if rows is not None and re.fullmatch(r"-?\d{1,18}(, ?-?\d{1,18})*", rows):
        table = archive._listed([*map(int, rows.split(","))], codes)
    elif rows is not None:
        table = table.take_rows(_row_range(rows, archive.shape[0]))
    names = table.names or numbered("V", table.shape[1])
    write_table(
        output,
        table,
        names,
        row_shape=table.row_shape,
        dtypes=table.column_dtypes,
        vectors=table.vectors,
    )
    if model:
        archive.model.save(model)
    note(f"Wrote {counted(table.shape[0], 'row')} to {output}.")


def _row_range(text: str, length: int) -> slice:
    found = re.fullmatch(r"(-?\d+)?:(-?\d+)?", text)
    bounds = [bound and int(bound) for bound in found.groups()] if found else [0, 0]
    start, stop, _step = slice(*bounds).indices(length)
    if start >= stop:
        raise InputError(
            f"--rows {text} names no rows. Give START:STOP within 0:{length}, "
            "or positions such as 5,99."
        )
    return slice(start, stop)
