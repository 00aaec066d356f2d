"""The commands that make, use and describe a model."""

import os
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from prinax._util.files import check_outputs
from prinax._util.words import counted, listing
from prinax.cli.options import (
    Data,
    Json,
    ModelPath,
    Output,
    Progress,
    Scale,
    file_option,
    option,
    shows_progress,
    takes,
)
from prinax.cli.printing import note
from prinax.cli.results import print_archive, print_model
from prinax.options import ReadOptions

if TYPE_CHECKING:
    from prinax.io.dataset import Dataset
    from prinax.model.model import Model


@takes(ReadOptions)
def fit(
    context: Context,
    data: Data,
    reading: dict[str, Any],
    k: Annotated[
        str | None,
        Option(
            "-k",
            "--components",
            metavar="K",
            help="A count, a share of the variance (0.95 or 95%), or a rule: kaiser, parallel, "
            "gavish-donoho, mle or cv. All by default.",
        ),
    ] = None,
    scale: Scale = False,
    center: Annotated[bool, Option(help="Subtract each column's mean.")] = True,
    whiten: Annotated[bool, Option("--whiten", help="Give each score unit variance.")] = False,
    weights: Annotated[str | None, option("COL", "Counts for the rows.")] = None,
    missing: Annotated[str, option("WHAT", "error, drop, drop-columns or impute.")] = "error",
    output: Annotated[str | None, file_option("Save the model (.npz).", "--output", "-o")] = None,
    scores: Annotated[str | None, file_option("Write the rows' scores.")] = None,
    loadings: Annotated[str | None, file_option("Write the axes times deviations.")] = None,
    axes: Annotated[str | None, file_option("Write the unit axes.")] = None,
    reconstruction: Annotated[str | None, file_option("Write the rows, rebuilt.")] = None,
    completed: Annotated[str | None, file_option("Write the table with gaps filled.")] = None,
    report: Annotated[str | None, file_option("Write a report: one offline .html page.")] = None,
    choose_k: Annotated[bool, Option("--choose-k", help="Show what each rule for k says.")] = False,
    json: Json = False,
    ddof: Annotated[float, option("N", "Variances divide by n - ddof.")] = 1,
    solver: Annotated[
        str, option("NAME", "auto, covariance, gram, svd, krylov or power.")
    ] = "auto",
    tol: Annotated[float | None, option("E", "Allow this relative error.")] = None,
    scheduler: Annotated[
        str | None,
        option("ADDRESS", "Run on this Dask cluster, which must see the files."),
    ] = None,
    progress: Progress = None,
) -> None:
    """Find the principal components of a table, whose rows are observations."""
    from prinax.fitting import fit_with_rows
    from prinax.io.inputs import as_dataset
    from prinax.io.request import ReadRequest
    from prinax.io.writer import table_format, write_table

    tables = [scores, loadings, axes, reconstruction, completed]
    check_outputs([output, report, *tables], [*data, reading.get("samples")])
    for path in filter(None, tables):
        table_format(path)
    if report:
        from prinax.charts.chart import chart_format

        chart_format(report, (".html", ".htm"))
    wanted = _parse_k(k)
    keeps_labels = any([report, scores, reconstruction, completed])
    options = ReadRequest.from_keywords(reading | {"weights": weights}, keep_labels=keeps_labels)
    if scheduler is None:
        table = as_dataset(data, options)
    else:
        from prinax.io.cluster import connect, read_on_cluster

        table = read_on_cluster(context.with_resource(connect(scheduler)), data, options)
    check_outputs([output, report, *tables], table.files)
    note(*table.notes)
    how: Any = {"center": center, "scale": scale, "whiten": whiten, "ddof": ddof, "tol": tol}
    how |= {"missing": missing, "solver": solver, "memory": reading.get("memory")}
    model, used = fit_with_rows(table, wanted, how | {"progress": shows_progress(progress)})
    note(*model.info.notes[len(table.notes) :], _describe_use(used), *_advice(model))
    if output:
        model.save(output)
    if scores:
        write_table(scores, used, model._component_names, model.transform)
    if loadings:
        model.loadings.save(loadings)
    if axes:
        model.axes.save(axes)
    if reconstruction:
        names = model._variable_names
        write_table(reconstruction, used, names, partial(_rebuilt, model))
    if completed:
        write_table(completed, used, model._variable_names)
    if report:
        from prinax.charts.report import report as write_report

        write_report(model, used, report, title=f"PCA of {listing(data, os.path.basename)}")
    choices = None
    if choose_k:
        from prinax.fitting import choose_k as compare

        choices = compare(used, center=center, scale=scale, ddof=ddof, memory=reading.get("memory"))
    print_model(model, json, with_notes=False, choices=choices)


@takes(ReadOptions)
def transform(
    model: ModelPath,
    data: Data,
    output: Output,
    reading: dict[str, Any],
    missing: Annotated[
        str | None,
        option("WHAT", "error, drop, or impute from the row's other cells."),
    ] = None,
) -> None:
    """Write the scores of new rows. Columns are matched by name."""
    from prinax.analysis.misfit import misfit_note
    from prinax.io.writer import write_table
    from prinax.model.model import load

    check_outputs([output], [model, *data, reading.get("samples")])
    fitted = load(model)
    options: Any = reading | {"missing": missing}
    rows = fitted._prepare(options, data, drops_empty=True)
    note(*rows.notes)
    write_table(output, rows, fitted._component_names, fitted.transform)
    note(f"Wrote the scores of {counted(rows.shape[0], 'row')} to {output}.")
    if warning := misfit_note(fitted, rows):
        note(warning)


@takes(ReadOptions)
def inverse(model: ModelPath, scores: Data, output: Output, reading: dict[str, Any]) -> None:
    """Rebuild rows from their scores. With fewer scores than components, the first are used."""
    from prinax.io.inputs import as_dataset
    from prinax.io.request import ReadRequest
    from prinax.io.writer import write_table
    from prinax.model.model import load

    check_outputs([output], [model, *scores, reading.get("samples")])
    fitted = load(model)
    rows = as_dataset(scores, ReadRequest.from_keywords(reading, scores=True))
    note(*rows.notes)
    if rows.shape[1] < fitted.n_components:
        fitted = fitted.truncate(rows.shape[1])
        note(f"Used the first {counted(fitted.n_components, 'component')} of the model.")
    write_table(output, rows, fitted._variable_names, fitted.inverse_transform)
    note(f"Wrote {counted(rows.shape[0], 'rebuilt row')} to {output}.")


def info(
    file: Annotated[str, Argument(help="A model or a compressed file.")], json: Json = False
) -> None:
    """Describe a model or a compressed file."""
    from prinax.compression.container import MAGIC
    from prinax.model.model import load

    with open(file, "rb") as stream:
        is_compressed = stream.read(len(MAGIC)) == MAGIC or file.lower().endswith(".pcz")
    if is_compressed:
        from prinax.compression.archive import Archive

        print_archive(Archive(file), json)
    else:
        print_model(load(file), json, with_notes=True)


def _parse_k(text: str | None) -> int | float | str | None:
    from prinax.model.components import parse_components

    if text is None or text == "all":
        return None
    wanted: int | float | str = text
    with suppress(ValueError):  # then it names a rule
        if text.endswith("%"):
            wanted = float(text[:-1]) / 100
        else:
            wanted = int(text) if text.lstrip("-").isdecimal() else float(text)
    parse_components(wanted)
    return wanted


def _rebuilt(model: "Model", rows: "Dataset") -> Any:
    return model.inverse_transform(model.transform(rows))


def _describe_use(dataset: "Dataset") -> str:
    length, width = dataset.shape
    names = f": {listing(dataset.names)}" if dataset.names else ""
    return f"Used {counted(length, 'row')} and {counted(width, 'column')}{names}."


def _advice(model: "Model") -> list[str]:
    from prinax.analysis.dominance import dominant_column

    dominant = dominant_column(model)
    if dominant is None:
        return []
    name, share = dominant
    return [
        f"Column {name!r} alone holds {share:.1%} of the variance, so PC1 mostly repeats it. "
        "If the columns have different units, use --scale."
    ]
