"""A PCA in plain language. Everything here is text; the page escapes it."""

import numpy as np

from prinax._util.words import counted, listing
from prinax.analysis.batch import Check
from prinax.analysis.tables import Analysis
from prinax.charts.coloring import Coloring
from prinax.model.model import Model

Section = tuple[str, list[str]]

_DESCRIBED_COMPONENTS, _DESCRIBED_ROWS = 5, 5


def plain_summary(analysis: Analysis, colorings: list[Coloring], why_k: str) -> list[Section]:
    """The report's opening: headings, each with its sentences."""
    model = analysis.model
    size = f"{counted(model.n_samples, 'row')} and {counted(model.n_features, 'column')}"
    used = [f"{size}: {listing(model._variable_names)}.", *model.info.notes]
    if not analysis.fitted:
        rows = counted(analysis.rows.shape[0], "row")
        used.append(f"The charts show {rows} placed in that model.")
    return [
        ("What was used", used),
        ("What was done", _preparation(model)),
        ("How much is kept", [_kept(model), *filter(None, [why_k])]),
        ("What drives each component", _drivers(analysis) + _separations(analysis, colorings)),
        ("Which rows stand out", _odd_rows(analysis)),
        *([("The projected rows", _projected(analysis.projected))] if analysis.projected else []),
    ]


def _preparation(model: Model) -> list[str]:
    centring = "Each column's mean was subtracted."
    chain = model._preparation.chain
    lines = [step.describe() for step in chain.steps] if chain else []
    if model.levels:
        lines.append(
            f"Each level of {listing(list(model.levels))} became a column of zeros and ones, "
            "divided by the root of the level's share of the rows."
        )
    lines.append(centring if model.centered else "The columns were not centred.")
    if model.levels:
        mixed = "Numeric columns were scaled. This is a factor analysis of mixed data (FAMD)."
        alone = (
            "All were divided by the root of the number of categorical columns. This is a multiple "
            "correspondence analysis (MCA)."
        )
        lines.append(mixed if model._preparation.n_numeric else alone)
    elif model.scaled:
        lines.append("Each was divided by its standard deviation, so that its units do not matter.")
    elif not (model._weighted_columns or "zscore" in model.prep or "pareto" in model.prep):
        lines.append("The columns were not scaled, so those with a larger spread count for more.")
    if model._weighted_columns:
        lines.append(
            "The columns were weighted: each one's variance was multiplied by its column_weight, "
            "so those with more weight count for more."
        )
    if model.robust:
        lines.append("The fit is robust: it describes the bulk of the rows, and not the outliers.")
    if model.total_weight != model.n_samples:
        lines.append("The rows were weighted.")
    if constant := model.info.constant_columns:
        lines.append(f"These columns are constant, and add nothing: {listing(constant)}.")
    return lines


def _kept(model: Model) -> str:
    n_components, sums = model.n_components, model.cumulative_variance_ratio
    verb = "keeps" if n_components == 1 else "keep"
    text = f"{counted(n_components, 'component')} {verb} {sums[-1]:.1%} of the variance."
    if n_components > 2:
        text += f" The first two, which the charts start on, show {sums[1]:.1%}."
    return text


def _drivers(analysis: Analysis) -> list[str]:
    model, lines = analysis.model, []
    for at, axis in enumerate(model.components[:_DESCRIBED_COMPONENTS]):
        sides = []
        for verb, entries in (("rises with", axis), ("falls with", -axis)):
            largest = np.argsort(-entries, kind="stable")[:4]
            if names := [model._variable_names[c] for c in largest if entries[c] >= axis.max() / 2]:
                sides.append(f"{verb} {listing(names)}")
        share = model.explained_variance_ratio[at]
        lines.append(f"PC{at + 1} ({share:.1%}) {'; it '.join(sides)}.")
        if model.levels:
            table = analysis.by_variable.contributions
            tops = np.argsort(-table.values[:, at], kind="stable")[:3]
            parts = ", ".join(f"{table.index[c]} ({table.values[c, at]:.0%})" for c in tops)
            lines[-1] += f" The variables that give it most are {parts}."
    return lines


def _separations(analysis: Analysis, colorings: list[Coloring]) -> list[str]:
    n_components = min(analysis.model.n_components, _DESCRIBED_COMPONENTS)
    bulk = np.flatnonzero(analysis.is_in_bulk)
    rows = analysis.rows.take_rows(bulk) if analysis.model.robust else analysis.rows
    leading, lines = Analysis(analysis.model._leading(n_components), rows, fitted=False), []
    for coloring in (each for each in colorings if each.name not in analysis.model.levels):
        if coloring.groups is None:
            correlations = leading.supplementary(coloring.values[bulk]).values[0]
            at = int(np.abs(correlations).argmax())
            closest = f"PC{at + 1} (correlation {correlations[at]:.2f})"
            lines.append(f"{coloring.name} goes most with {closest}.")
        elif coloring.distinct < len(coloring.values) / 2 and not coloring.is_merged:
            shares = leading.categories(coloring.values[bulk]).eta2.values[0]
            share = f"{shares.max():.0%} of the variance of PC{shares.argmax() + 1}"
            lines.append(f"The groups of {coloring.name} account for {share}.")
    return lines


def _projected(projected: Analysis) -> list[str]:
    model, length = projected.model, projected.rows.shape[0]
    lines = [f"The charts ring {counted(length, 'projected row')}, which nothing above counts."]
    if length > 2:
        leading = min(int(model.resolved.sum()), 2)
        spreads = projected.leading_scores(leading).std(axis=0, ddof=1) * model._whitening[:leading]
        shares = " and ".join(f"{share:.0%} on PC{at + 1}" for at, share in enumerate(spreads))
        lines.append(f"Their standard deviation, as a share of the fitted rows', is {shares}.")
    return lines + _odd_rows(projected)


def _odd_rows(analysis: Analysis) -> list[str]:
    if np.isinf(analysis.limits).all():
        return ["There are too few rows for this many components to tell."]
    if analysis.model.levels:
        names = listing(analysis.rows.row_names(np.argsort(-analysis.oddness)[:_DESCRIBED_ROWS]))
        return [f"The rows farthest out are {names}. A rare level is enough to put a row there."]
    check, outliers = Check(analysis), analysis.oddest[analysis.is_outlier[analysis.oddest]]
    among = f"what chance allows among {len(analysis.oddness):,}"
    lead = f"No row is beyond {among}."
    if count := len(outliers):
        names = listing(analysis.rows.row_names(outliers))
        lead = f"{counted(count, 'row')} {'is' if count == 1 else 'are'} beyond {among}: {names}."
    described = outliers[:_DESCRIBED_ROWS] if count else analysis.oddest[:1]
    pairs = zip(described.tolist(), check.causes_at(described), strict=True)
    lines = [_odd_row(check, row, causes) for row, causes in pairs]
    note = analysis.odd_rows_note
    return [lead, *lines, note] if count else [lead, note, *lines]


def _odd_row(check: Check, row: int, causes: dict[str, float]) -> str:
    analysis, kind = check.analysis, int(check.is_by_q[row])
    name, times = analysis.rows.row_name(row), analysis.distances[row, kind] / analysis.limits[kind]
    how = ("lies far out along the components", "does not follow the components")[kind]
    excess = f"{('T²', 'Q')[kind]} is {times:,.1f} times the {analysis.level:.0%} limit"
    largest = [f"{column} ({share:.0%})" for column, share in causes.items() if share >= 0.05][:2]
    through = "through many columns a little"
    if largest:
        through = f"most of all through {' and '.join(largest)}"
    return f"{name[0].upper()}{name[1:]} {how} ({excess}), {through}."
