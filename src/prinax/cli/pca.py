"""The commands that make, use and describe a model."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Argument, Context, Option

import prinax
from prinax._util.files import check_outputs
from prinax._util.words import counted, listing
from prinax.cli.options import Data, Json, ModelPath, Output, Progress, file_option, option, takes
from prinax.cli.results import print_archive, print_model
from prinax.cli.wording import for_command, note
from prinax.errors import InputError
from prinax.messages import advice
from prinax.options import FitOptions, NewRowOptions, ReadOptions, checked_fit_options, declared

_K_HELP = (
    "A count, a share of the variance (0.95 or 95%), or a rule: kaiser, parallel, "
    "gavish-donoho, mle or cv. All by default."
)


@takes(FitOptions)
def fit(
    context: Context,
    data: Data,
    options: Any,
    k: Annotated[str | None, option("K", _K_HELP, "-k", "--components")] = None,
    output: Annotated[str | None, file_option("Save the model (.npz).", "--output", "-o")] = None,
    scores: Annotated[str | None, file_option("Write the rows' scores.")] = None,
    loadings: Annotated[str | None, file_option("Write the axes times deviations.")] = None,
    axes: Annotated[str | None, file_option("Write the unit axes.")] = None,
    reconstruction: Annotated[str | None, file_option("Write the rows, rebuilt.")] = None,
    completed: Annotated[str | None, file_option("Write the table with gaps filled.")] = None,
    contributions: Annotated[str | None, file_option("Write each column's share of each PC.")] = None,
    cos2: Annotated[str | None, file_option("Write each PC's share of each column.")] = None,
    row_contributions: Annotated[str | None, file_option("Write each row's share of each PC.")] = None,
    row_cos2: Annotated[str | None, file_option("Write each PC's share of each row.")] = None,
    associations: Annotated[str | None, file_option("Write each label against each PC.")] = None,
    report: Annotated[str | None, file_option("Write a report: one offline .html page.")] = None,
    choose_k: Annotated[bool, Option("--choose-k", help="Show what each rule for k says.")] = False,
    json: Json = False,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run on this Dask cluster, which must see the files.")
    ] = None,
    progress: Progress = None,
) -> None:
    """Find the principal components of a table, whose rows are observations."""
    from prinax.fitting import all_rows, fit_with_rows
    from prinax.io.inputs import as_dataset
    from prinax.io.projected import marking_projected, parse_projected, with_projected_label
    from prinax.io.request import ReadRequest
    from prinax.io.writer import table_format, write_table
    from prinax.prep.prepared import Prepared
    from prinax.prep.step_names import parse_steps

    analyzed = {
        "variable_contributions": contributions,
        "variable_cos2": cos2,
        "row_contributions": row_contributions,
        "row_cos2": row_cos2,
        "associations": associations,
    }
    tables = [scores, loadings, axes, reconstruction, completed, *analyzed.values()]
    check_outputs([output, report, *tables], [*data, options.get("samples")])
    for path in filter(None, tables):
        table_format(path)
    if report:
        from prinax.charts.chart import chart_format

        chart_format(report, (".html", ".htm"))
    wanted = _parse_k(k)
    parse_steps(options.get("prep"))  # a mistyped step need not wait for the table
    project = options.pop("project", [])
    writes_rows = any([report, scores, reconstruction, completed])
    keeps_labels = bool(parse_projected(project)) or writes_rows or bool(associations)
    request = ReadRequest.from_options(checked_fit_options(options), keep_labels=keeps_labels)
    if scheduler is None:
        table = as_dataset(data, request)
    else:
        from prinax.io.cluster import connect, read_on_cluster

        table = read_on_cluster(context.with_resource(connect(scheduler)), data, request)
    check_outputs([output, report, *tables], table.files)
    table = marking_projected(table, project)
    note(*table.notes)
    # The table has been read, so only the options of the fit itself are left to apply.
    spent = declared(ReadOptions).keys() - {"memory"} | {"categorical"}
    fitting: Any = {name: value for name, value in options.items() if name not in spent}
    fitted = fit_with_rows(table, wanted, fitting | {"progress": progress})
    model, used = fitted.model, fitted.rows
    note(*(added for added in used.notes if added not in table.notes), used.use_note)
    note(*(added for added in model.info.notes if added not in used.notes))
    rows = all_rows(fitted, table, options["missing"]) if writes_rows else used
    note(*_unscored_notes(table, rows))
    model = _in_command_words(model)
    results = _analyzed_tables(model, used, analyzed)
    if output:
        model.save(output)
    for path, result in results.items():
        result.save(path)
    if scores:
        write_table(scores, with_projected_label(rows), model._component_names, model.transform)
    if loadings:
        model.loadings.save(loadings)
    if axes:
        model.axes.save(axes)
    if reconstruction:
        write_table(reconstruction, rows, model._variable_names, partial(_rebuilt, model))
        note(*_units_notes(model))
    if completed:
        values: Any = Prepared.prepared_values
        write_table(completed, rows, model._variable_names, values)
    if report:
        title = f"PCA of {listing(data, os.path.basename)}"
        prinax.report(model, rows, report, title=title, memory=options.get("memory"))
    choices = None
    if choose_k:
        shared = ("center", "scale", "ddof", "memory")
        choices = prinax.choose_k(used, **{name: options[name] for name in options.keys() & shared})
    print_model(model, json, with_notes=False, choices=choices)


@takes(NewRowOptions)
def transform(model: ModelPath, data: Data, output: Output, options: Any) -> None:
    """Write the scores of new rows. Columns are matched by name."""
    from prinax.analysis.misfit import misfit_note
    from prinax.io.writer import write_table

    check_outputs([output], [model, *data, options.get("samples")])
    fitted = prinax.load(model)
    rows = fitted._prepare(options, data, drops_empty=True)
    note(*rows.notes)
    write_table(output, rows, fitted._component_names, fitted.transform)
    note(f"Wrote the scores of {counted(rows.shape[0], 'row')} to {output}.")
    if warning := misfit_note(fitted, rows):
        note(warning)


@takes(ReadOptions)
def inverse(model: ModelPath, scores: Data, output: Output, options: Any) -> None:
    """Rebuild rows from their scores. With fewer scores than components, the first are used."""
    from prinax.io.inputs import as_dataset
    from prinax.io.request import ReadRequest
    from prinax.io.writer import write_table

    check_outputs([output], [model, *scores, options.get("samples")])
    fitted = prinax.load(model)
    rows = as_dataset(scores, ReadRequest.from_keywords(options, scores=True))
    note(*rows.notes)
    if rows.shape[1] < fitted.n_components:
        fitted = fitted.truncate(rows.shape[1])
        note(f"Used the first {counted(fitted.n_components, 'component')} of the model.")
    write_table(output, rows, fitted._variable_names, fitted.inverse_transform)
    note(f"Wrote {counted(rows.shape[0], 'rebuilt row')} to {output}.", *_units_notes(fitted))


def _analyzed_tables(
    model: "prinax.Model", rows: "prinax.Dataset", paths: dict[str, str | None]
) -> dict[str, "prinax.Table"]:
    """The tables of an `Analysis` that have a path, by that path."""
    if not any(paths.values()):
        return {}
    analysis = prinax.analyze(model, rows, fitted=True)
    if paths["associations"] and not len(analysis.associations):
        raise InputError(
            advice("{associations} needs a label that varies and does not just name the rows. ")
            + advice("Name one with {label}, or join a sheet with {samples}.")
        )
    return {path: getattr(analysis, name) for name, path in paths.items() if path}


def _unscored_notes(table: "prinax.Dataset", rows: "prinax.Dataset") -> list[str]:
    if table.is_projected is None or rows.is_projected is None:
        return []
    scored = set(rows.row_names(rows.is_projected.nonzero()[0]))
    lost = [name for name in table.row_names(table.is_projected.nonzero()[0]) if name not in scored]
    return [f"Projected, but not scored, for missing values: {listing(lost)}."] if lost else []


def _units_notes(model: "prinax.Model") -> list[str]:
    notes = [f"Rebuilt rows are in the units that {model.prep} gives."] * bool(model.prep)
    return notes + ["Each level has a column, near 1 if the row has it."] * bool(model.levels)


def info(
    file: Annotated[str, Argument(help="A model or a compressed file.")], json: Json = False
) -> None:
    """Describe a model or a compressed file."""
    from prinax.compression.container import MAGIC

    with open(file, "rb") as stream:
        is_compressed = stream.read(len(MAGIC)) == MAGIC or file.lower().endswith(".pcz")
    if is_compressed:
        print_archive(prinax.Archive(file), json)
    else:
        print_model(prinax.load(file), json, with_notes=True)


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


def _in_command_words(model: "prinax.Model") -> "prinax.Model":
    """The model with its notes as the command words them, for its file, report and JSON."""
    notes = tuple(map(for_command, model.info.notes))
    return replace(model, info=replace(model.info, notes=notes))


def _rebuilt(model: "prinax.Model", rows: "prinax.Dataset") -> Any:
    return model.inverse_transform(model.transform(rows))
