"""One offline page: a summary in plain language, charts to explore, and a methods paragraph."""

from os import PathLike
from typing import Any, Unpack

from prinax._util.files import atomic_write, check_not_read, check_outputs
from prinax._util.memory import require_memory
from prinax._util.words import counted
from prinax.analysis.tables import Analysis, AnalysisOptions
from prinax.charts.chart import chart_format
from prinax.charts.coloring import Coloring, first_to_show
from prinax.charts.heat_map import heat_map
from prinax.charts.page.document import document, script_json, sources
from prinax.charts.report import markup
from prinax.charts.report.methods import methods_paragraph
from prinax.charts.report.odd_rows import outside_bulk
from prinax.charts.report.payload import payload
from prinax.charts.report.story import plain_summary
from prinax.charts.rows import cloud_of
from prinax.charts.subject import Subject
from prinax.charts.variance import error_curve_of, scree_of
from prinax.io.dataset import Dataset
from prinax.io.recognize import kind_of
from prinax.messages import advice
from prinax.model.model import Model

#: The page offers this many components, or more while its scores and its loadings are this few.
_USUAL_COMPONENTS, _MOST_NUMBERS = 50, 300_000
_RULES_BYTES = 250_000_000  # about the most that the whole spectrum and the rules take


def report(
    model: Model,
    data: Any,
    path: str | PathLike[str],
    *,
    title: str = "Principal component analysis",
    color: str | None = None,
    shape: str | None = None,
    command: str | None = None,
    **options: Unpack[AnalysisOptions],
) -> None:
    """Write one HTML page about the model and these rows, which needs no network.

    The page holds the rows' IDs, labels and scores, and the values that explain odd rows.

    Parameters
    ----------
    color, shape
        The labels that the charts open with. By default the first that suits gives the colours.
    command
        The command or the code that made the model, to be quoted with the methods paragraph.
    **options
        Those of `analyze`, such as `label` for columns to colour by.
    """
    chart_format(path, (".html", ".htm"))
    check_outputs([path], data if kind_of(data) == "paths" else [])
    subject = Subject(Analysis(model, data, **options))
    check_not_read(path, subject.files)
    length, width = subject.analysis.all_rows.shape
    needed = length * (200 + 40 * model.n_components) + min(8 * length * width, _RULES_BYTES)
    remedy = advice("Raise {memory}, or report on a sample of the rows.")
    require_memory(needed, options.get("memory"), f"A report on {length:,} rows", remedy)
    page = _page(subject, title, color, shape, command)
    with atomic_write(path) as file:
        file.write(page.encode())


def _page(
    subject: Subject, title: str, color: str | None, shape: str | None, command: str | None
) -> str:
    analysis, judged, rows = subject.analysis, subject.judged, subject.analysis.all_rows
    n_resolved = int(subject.model.resolved.sum())
    n_offered = min(n_resolved, max(_USUAL_COMPONENTS, _MOST_NUMBERS // max(rows.shape)))
    colorings = [Coloring(label, rows.label(label.name)[1]) for label in analysis._labels]
    marking = _marking(colorings, rows, color, shape)
    is_aside = outside_bulk(judged)
    cloud = cloud_of(subject, n_offered, colorings, is_aside)
    links = analysis._associations(n_offered)
    n_kept = judged.model.n_components
    fixed = {"scree": scree_of(subject, n_kept), "error": error_curve_of(subject, n_kept)}
    data = payload(subject, cloud, fixed | ({"heat": heat_map(links)} if len(links) else {}))
    hints = _glossary(n_kept, any(each.kind == "groups" for each in colorings))
    if n_offered < n_resolved:
        hints.append(
            f"To stay small, the page has the first {n_offered:,} of {n_resolved:,} components."
        )
    body = markup.summary(title, plain_summary(subject, links, is_aside))
    body += markup.explorer(cloud, data["charts"], hints, marking) + markup.how_many(
        subject.choices
    )
    body += markup.methods(methods_paragraph(subject, is_aside, command), command)
    body += f'<script type="application/json" id="data">{script_json(data)}</script>'
    return document(title, body, sources(__package__, "data.js", "table.js", "report.js"))


def _marking(
    colorings: list[Coloring], rows: Dataset, color: str | None, shape: str | None
) -> markup.Marking:
    """A variable that is named joins the colourings."""

    def named(name: str) -> Coloring:
        if name not in rows.labels:
            colorings.append(Coloring.among(rows, name))
            return colorings[-1]
        return next(each for each in colorings if each.label.name == name)

    shaping = None if shape is None else named(shape).for_shapes()
    return first_to_show(colorings) if color is None else named(color), shaping


def _glossary(n_kept: int, has_groups: bool) -> list[str]:
    kept = counted(n_kept, "component")
    lines = [
        f"T² is how far out a row lies along the {kept}: a large one is an extreme case of the "
        "usual pattern.",
        f"Q is how much of a row is left over after the {kept}: a large one breaks the pattern.",
    ]
    ellipses = (
        "An ellipse shows where about 95% of a group’s rows would lie if the group were Gaussian. "
        "It is no confidence region for the mean, and no test."
    )
    return lines + [ellipses] * has_groups
