"""The commands that make, use and describe a model."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from prinax.cli.archives import print_archive
from prinax.cli.options import Data, Json, ModelPath, Output, Progress, Scale, reads_tables
from prinax.cli.printing import note, print_json, shows_progress
from prinax.storage.atomic import check_outputs
from prinax.text import counted, listing

if TYPE_CHECKING:
    from prinax.dataset import Dataset
    from prinax.model import Model


def _file(help: str, *flags: str) -> Any:
    return Option(*flags, metavar="FILE", help=help)


@reads_tables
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
    weights: Annotated[str | None, Option(metavar="COL", help="Counts for the rows.")] = None,
    missing: Annotated[
        str, Option(metavar="WHAT", help="error, drop (rows), drop-columns or impute.")
    ] = "error",
    output: Annotated[str | None, _file("Save the model (.npz).", "--output", "-o")] = None,
    scores: Annotated[str | None, _file("Write the rows' scores.")] = None,
    loadings: Annotated[str | None, _file("Write the axes times their deviations.")] = None,
    axes: Annotated[str | None, _file("Write the unit axes.")] = None,
    reconstruction: Annotated[str | None, _file("Write the rows rebuilt from k scores.")] = None,
    completed: Annotated[str | None, _file("Write the table with its gaps filled.")] = None,
    report: Annotated[str | None, _file("Write a report: one offline .html page.")] = None,
    choose_k: Annotated[bool, Option("--choose-k", help="Show what each rule for k says.")] = False,
    json: Json = False,
    ddof: Annotated[float, Option(metavar="N", help="Variances divide by n - ddof.")] = 1,
    solver: Annotated[
        str, Option(metavar="NAME", help="auto, covariance, gram, svd, krylov or power.")
    ] = "auto",
    tol: Annotated[float | None, Option(metavar="E", help="Allow this relative error.")] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Dask cluster, which must see the files."),
    ] = None,
    progress: Progress = None,
) -> None:
    """Find the principal components of a table, whose rows are observations."""
    from prinax.fitting import fit_and_keep
    from prinax.inputs import as_dataset
    from prinax.tables.reading import Reading
    from prinax.tables.writer import table_format, write_table

    tables = [scores, loadings, axes, reconstruction, completed]
    check_outputs([output, report, *tables], [*data, reading.get("samples")])
    for path in filter(None, tables):
        table_format(path)
    if report:
        from prinax.charts.chart import chart_format

        chart_format(report, (".html", ".htm"))
    wanted = parse_k(k)
    keeps_labels = any([report, scores, reconstruction, completed])
    options = Reading(weights=weights, keep_labels=keeps_labels, **reading)
    if scheduler is None:
        table = as_dataset(data, options)
    else:
        from prinax.cluster import connect, read_on_cluster

        table = read_on_cluster(context.with_resource(connect(scheduler)), data, options)
    note(*table.notes)
    model, used = fit_and_keep(
        table,
        wanted,
        center=center,
        scale=scale,
        whiten=whiten,
        ddof=ddof,
        missing=missing,
        solver=solver,
        tol=tol,
        memory=reading.get("memory"),
        progress=shows_progress(progress),
    )
    note(*model.info.notes[len(table.notes) :], describe_use(used), *_advice(model))
    if output:
        model.save(output)
    if scores:
        write_table(scores, used, model.component_names, model.transform)
    if loadings:
        model.loadings.save(loadings)
    if axes:
        model.axes.save(axes)
    if reconstruction:
        names = model.variable_names
        write_table(
            reconstruction, used, names, lambda rows: model.inverse_transform(model.transform(rows))
        )
    if completed:
        write_table(completed, used, model.variable_names)
    if report:
        from prinax.charts.report import report as write_report

        write_report(
            model,
            used,
            report,
            title=f"PCA of {listing([os.path.basename(path) for path in data])}",
        )
    choices = None
    if choose_k:
        from prinax.explore import choose_k as compare

        choices = compare(used, center=center, scale=scale, ddof=ddof, memory=reading.get("memory"))
    print_model(model, json, with_notes=False, choices=choices)


@reads_tables
def transform(
    model: ModelPath,
    data: Data,
    output: Output,
    reading: dict[str, Any],
    missing: Annotated[
        str | None,
        Option(metavar="WHAT", help="error, drop, or impute from the row's other cells."),
    ] = None,
) -> None:
    """Write the scores of new rows. Columns are matched by name."""
    from prinax.model import load
    from prinax.tables.writer import write_table

    check_outputs([output], [model, *data, reading.get("samples")])
    fitted = load(model)
    rows = fitted.prepare(data, missing, **reading)
    note(*rows.notes)
    write_table(
        output, rows, fitted.component_names, lambda part: fitted.transform(part, missing="error")
    )
    note(f"Wrote the scores of {counted(rows.shape[0], 'row')} to {output}.")


@reads_tables
def inverse(model: ModelPath, scores: Data, output: Output, reading: dict[str, Any]) -> None:
    """Rebuild rows from their scores. With fewer scores than components, the first are used."""
    from prinax.inputs import as_dataset
    from prinax.model import load
    from prinax.tables.reading import Reading
    from prinax.tables.writer import write_table

    check_outputs([output], [model, *scores])
    fitted = load(model)
    rows = as_dataset(scores, Reading(scores=True, **{**reading, "keep_totals": True}))
    if rows.shape[1] < fitted.n_components:
        fitted = fitted.truncate(rows.shape[1])
        note(f"Used the first {counted(fitted.n_components, 'component')} of the model.")
    write_table(output, rows, fitted.variable_names, fitted.inverse_transform)
    note(f"Wrote {counted(rows.shape[0], 'rebuilt row')} to {output}.")


def info(
    file: Annotated[str, Argument(help="A model or a compressed file.")], json: Json = False
) -> None:
    """Describe a model or a compressed file."""
    from prinax.compression.container import MAGIC
    from prinax.model import load

    with open(file, "rb") as stream:
        is_compressed = stream.read(len(MAGIC)) == MAGIC or file.lower().endswith(".pcz")
    if is_compressed:
        from prinax.compression.archive import Archive

        print_archive(Archive(file), json)
    else:
        print_model(load(file), json, with_notes=True)


def parse_k(text: str | None) -> int | float | str | None:
    from prinax.options import parse_wanted

    wanted: int | float | str | None = None if text in (None, "all") else text
    if text is not None and wanted is not None:
        try:
            wanted = int(text) if text.lstrip("-").isdecimal() else float(text.removesuffix("%"))
            wanted = wanted / 100 if text.endswith("%") else wanted
        except ValueError:
            pass
    parse_wanted(wanted)
    return wanted


def describe_use(dataset: "Dataset") -> str:
    length, width = dataset.shape
    names = f": {listing(dataset.names)}" if dataset.names else ""
    return f"Used {counted(length, 'row')} and {counted(width, 'column')}{names}."


def _advice(model: "Model") -> list[str]:
    dominant = model.dominant_column()
    if dominant is None:
        return []
    name, share = dominant
    return [
        f"Column {name!r} alone holds {share:.1%} of the variance, so PC1 mostly repeats it. "
        "If the columns have different units, use --scale."
    ]


def model_summary(model: "Model") -> dict[str, Any]:
    names = (
        *(
            "n_samples",
            "n_features",
            "n_components",
            "feature_names",
            "centered",
            "scaled",
            "whiten",
        ),
        *("explained_variance", "explained_variance_ratio", "cumulative_variance_ratio"),
        *("singular_values", "total_variance", "reconstruction_error", "relative_error"),
    )
    return {name: getattr(model, name) for name in names} | {"info": asdict(model.info)}


def print_model(model: "Model", as_json: bool, with_notes: bool, choices: Any = None) -> None:
    if as_json:
        print_json(model_summary(model) | ({"rules": choices.counts} if choices else {}))
    else:
        print(model.summary().as_text(with_notes) + (f"\n\n{choices}" if choices else ""))
