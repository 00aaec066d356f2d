"""The commands for compressed files."""

import os
import re
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prinax.cli.options import Data, Json, Output, Progress, Scale, reads_tables
from prinax.cli.printing import note, print_json, shows_progress
from prinax.errors import InputError
from prinax.storage.atomic import check_outputs
from prinax.text import counted, format_bytes

if TYPE_CHECKING:
    from prinax.compression.archive import Archive


@reads_tables
def compress(
    data: Data,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="The .pcz file to write.")
    ],
    reading: dict[str, Any],
    keep: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of variance to keep. 0.98 by default."),
    ] = None,
    rmse: Annotated[
        float | None, Option(metavar="E", help="Or the error to allow in a cell.")
    ] = None,
    size: Annotated[
        str | None, Option("--size", metavar="SIZE", help="Or the file's size: 2MB.")
    ] = None,
    k: Annotated[
        int | None, Option("-k", metavar="K", help="Or exactly K float codes a row.")
    ] = None,
    scale: Scale = False,
    json: Json = False,
    progress: Progress = None,
) -> None:
    """Store data in one small file that meets a target."""
    from prinax.compression.writer import compress
    from prinax.inputs import read

    check_outputs([output], [*data, reading.get("samples")])
    table = read(data, **reading)
    note(*table.notes)
    options: dict[str, Any] = {
        "memory": reading.get("memory"),
        "progress": shows_progress(progress),
    }
    archive = compress(
        table, output, keep, rmse=rmse, size=size, n_components=k, scale=scale, **options
    )
    print_archive(archive, json)
    if (
        all(map(os.path.isfile, data))
        and (before := sum(map(os.path.getsize, data))) <= archive.size
    ):
        note(f"The result is no smaller than the input, which takes {format_bytes(before)}.")


def decompress(
    file: Annotated[str, Argument(metavar="FILE", help="A file that `prinax compress` wrote.")],
    output: Output,
    rows: Annotated[
        str | None, Option(metavar="A:B", help="Only rows A to B-1, counted from 0 as in Python.")
    ] = None,
    codes: Annotated[
        bool, Option("--codes", help="Write the scores, not the rebuilt rows.")
    ] = False,
    model: Annotated[str | None, Option(metavar="FILE", help="Also save the codes' model.")] = None,
) -> None:
    """Write out the data of a compressed file."""
    from prinax.compression.archive import Archive
    from prinax.tables.writer import write_table

    check_outputs([output, model], [file])
    archive = Archive(file)
    table = archive.dataset(codes)
    if rows is not None:
        table = table.take_rows(_row_range(rows, archive.shape[0]))
    names = table.names or [f"V{number + 1}" for number in range(table.shape[1])]
    write_table(output, table, names, row_shape=None if codes else archive.shape[1:])
    if model:
        archive.model.save(model)
    note(f"Wrote {counted(table.shape[0], 'row')} to {output}.")


def _row_range(text: str, length: int) -> slice:
    found = re.fullmatch(r"(-?\d+)?:(-?\d+)?", text)
    bounds = (
        [None if bound is None else int(bound) for bound in found.groups()] if found else [0, 0]
    )
    start, stop, _step = slice(*bounds).indices(length)
    if start >= stop:
        raise InputError(f"--rows {text} names no rows. Give START:STOP within 0:{length}.")
    return slice(start, stop)


def print_archive(archive: "Archive", as_json: bool) -> None:
    if not as_json:
        print(archive)
        return
    names = (
        *("shape", "size", "raw_size", "ratio", "mode", "n_components"),
        *("kept", "rmse", "scaled", "worst_column", "worst_rmse"),
    )
    model = None if archive.mode == "lossless" else archive.model
    print_json(
        {name: getattr(archive, name) for name in names}
        | {"dtype": archive.dtype.name, "feature_names": archive.names}
        | {"n_samples": archive.shape[0], "n_features": archive.n_features}
        | {
            name: getattr(model, name, [])
            for name in ("explained_variance", "explained_variance_ratio")
        }
    )
