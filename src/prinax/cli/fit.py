"""The command that fits a model."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from typer import Context, Option

import prinax
from prinax._util.words import listing
from prinax.cli.charts import ChartFile, ChartRequest, Color, Ellipses, Kind, Names, Pcs, Shape
from prinax.cli.options import Data, Json, Progress, file_option, option, takes
from prinax.cli.outputs import Outputs
from prinax.cli.results import print_model, print_sparse
from prinax.cli.wording import as_typed, for_command, note
from prinax.options import FitOptions, ReadOptions, checked_fit_options, declared

_K_HELP = (
    "A count, a share of the variance (0.95 or 95%), or a rule: kaiser, parallel, "
    "gavish-donoho, mle or cv. All by default."
)
_NONZEROS_HELP = "Sparse loadings: each component uses N columns. Give one N, or one for each."


@takes(FitOptions)
def fit(
    context: Context,
    data: Data,
    options: Any,
    k: Annotated[str | None, option("K", _K_HELP, "-k", "--components")] = None,
    nonzeros: Annotated[str | None, option("N[,N...]", _NONZEROS_HELP)] = None,
    output: Annotated[str | None, file_option("Save the model (.npz).", "--output", "-o")] = None,
    scores: Annotated[str | None, file_option("Write the rows' scores.")] = None,
    loadings: Annotated[str | None, file_option("Write the axes times deviations.")] = None,
    axes: Annotated[str | None, file_option("Write the unit axes.")] = None,
    reconstruction: Annotated[str | None, file_option("Write the rows, rebuilt.")] = None,
    completed: Annotated[str | None, file_option("Write the table with gaps filled.")] = None,
    contributions: Annotated[str | None, file_option("Write columns' shares of each PC.")] = None,
    by_variable: Annotated[
        str | None, file_option("Write contributions, with a column's levels taken together.")
    ] = None,
    cos2: Annotated[str | None, file_option("Write PCs' shares of each column.")] = None,
    row_contributions: Annotated[str | None, file_option("Write rows' shares of PCs.")] = None,
    row_cos2: Annotated[str | None, file_option("Write PCs' shares of each row.")] = None,
    associations: Annotated[str | None, file_option("Write each label against each PC.")] = None,
    report: Annotated[str | None, file_option("Write a report: one offline .html page.")] = None,
    chart: ChartFile = None,
    chart_kind: Kind = None,
    color: Color = None,
    shape: Shape = None,
    pcs: Pcs = None,
    names: Names = None,
    ellipses: Ellipses = None,
    choose_k: Annotated[bool, Option("--choose-k", help="Show what each rule for k says.")] = False,
    json: Json = False,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run on this Dask cluster, which must see the files.")
    ] = None,
    progress: Progress = None,
) -> None:
    """Find the principal components of a table, whose rows are observations."""
    from prinax.fitting import all_rows, fit_with_rows
    from prinax.io.projected import marking_projected, parse_projected
    from prinax.methods.sparse_pca import sparse_pca
    from prinax.prep.step_names import parse_steps

    outputs = Outputs(**{name: context.params[name] for name in Outputs._fields})
    outputs.check([*data, options.get("samples")], is_sparse=nonzeros is not None)
    charting = ChartRequest.of(context)
    counts, wanted = _parse_nonzeros(nonzeros, _parse_k(k))
    parse_steps(options.get("prep"))  # a mistyped step need not wait for the table
    project = options.pop("project", [])
    keeps_labels = bool(parse_projected(project)) or outputs.needs_all_rows
    table = _read(context, data, options, keeps_labels, scheduler)
    outputs.check(table.files)
    table = marking_projected(table, project)
    note(*table.notes)

    # The table has been read, so only the options of the fit itself are left to apply.
    spent = declared(ReadOptions).keys() - {"memory"} | {"categorical"}
    fitting: Any = {name: value for name, value in options.items() if name not in spent}
    fitting["progress"] = progress
    fitted = fit_with_rows(table, wanted, fitting)
    model, used = _in_command_words(fitted.model), fitted.rows
    note(*(added for added in used.notes if added not in table.notes), used.use_note)
    note(*(added for added in fitted.model.info.notes if added not in used.notes))
    rows = all_rows(fitted, table, options["missing"]) if outputs.needs_all_rows else used
    note(*_unscored_notes(table, rows))
    sparse = sparse_pca(fitted, counts, checked_fit_options(fitting)) if counts else None

    if chart:  # first, since it may yet be refused
        charting.draw(model, rows).save(chart)
    outputs.write_tables(model, sparse or model, used, rows)
    shown = {"color": None if color == "none" else color, "shape": shape}
    typed, memory = as_typed(context.obj), options.get("memory")
    outputs.write_report(model, rows, data, command=typed, memory=memory, **shown)
    choices = None
    if choose_k:
        shared = ("center", "scale", "ddof", "memory")
        choices = prinax.choose_k(used, **{name: options[name] for name in options.keys() & shared})
    if sparse:
        print_sparse(sparse, json, choices)
    else:
        print_model(model, json, with_notes=False, choices=choices)


def _read(
    context: Context, data: list[str], options: Any, keeps_labels: bool, scheduler: str | None
) -> prinax.Dataset:
    from prinax.io.inputs import as_dataset
    from prinax.io.request import ReadRequest

    request = ReadRequest.from_options(checked_fit_options(options), keep_labels=keeps_labels)
    if scheduler is None:
        return as_dataset(data, request)
    from prinax.io.cluster import connect, read_on_cluster

    return read_on_cluster(context.with_resource(connect(scheduler)), data, request)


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


def _parse_nonzeros(text: str | None, n_components: Any) -> tuple[list[int], Any]:
    """The counts of non-zeros, which are none for a dense fit, and how many components to fit."""
    from prinax.methods.sparse_pca import parse_nonzeros

    if text is None:
        return [], n_components
    counts = [int(word) if word.strip().isdecimal() else 0 for word in text.split(",")]
    if 0 in counts:
        return parse_nonzeros(text, n_components)  # refused, in the words that were typed
    return parse_nonzeros(counts if len(counts) > 1 else counts[0], n_components)


def _unscored_notes(table: prinax.Dataset, rows: prinax.Dataset) -> list[str]:
    if table.is_projected is None or rows.is_projected is None:
        return []
    scored = set(rows.row_names(rows.is_projected.nonzero()[0]))
    lost = [name for name in table.row_names(table.is_projected.nonzero()[0]) if name not in scored]
    return [f"Projected, but not scored, for missing values: {listing(lost)}."] if lost else []


def _in_command_words(model: prinax.Model) -> prinax.Model:
    """The model with its notes as the command words them, for its file, report and JSON."""
    notes = tuple(map(for_command, model.info.notes))
    return replace(model, info=replace(model.info, notes=notes))
