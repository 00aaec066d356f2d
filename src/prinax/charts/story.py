"""A PCA in plain language. Everything here is text; the page escapes it."""

import numpy as np

from prinax.analysis.tables import Analysis
from prinax.charts.cloud import Coloring
from prinax.model import Model
from prinax.text import counted, listing

Section = tuple[str, list[str]]

_DESCRIBED_COMPONENTS, _DESCRIBED_ROWS = 5, 5


def tell(analysis: Analysis, colorings: list[Coloring], why_k: str) -> list[Section]:
    model = analysis.model
    used = (
        f"{counted(model.n_samples, 'row')} and {counted(model.n_features, 'column')}: "
        f"{listing(model.variable_names)}."
    )
    new = (
        []
        if analysis.fitted
        else [f"The charts show {counted(analysis.rows.shape[0], 'row')} placed in that model."]
    )
    return [
        ("What was used", [used, *model.info.notes, *new]),
        ("What was done", _treatment(model)),
        ("How much is kept", [_kept(model), *filter(None, [why_k])]),
        ("What drives each component", _drivers(analysis) + _separations(analysis, colorings)),
        ("Which rows stand out", _odd_rows(analysis)),
    ]


def _treatment(model: Model) -> list[str]:
    lines = [
        "Each column's mean was subtracted." if model.centered else "The columns were not centred."
    ]
    if model.scaled:
        lines.append("Each was divided by its standard deviation, so that its units do not matter.")
    else:
        lines.append("The columns were not scaled, so those with a larger spread count for more.")
    if dominant := model.dominant_column():
        lines.append(
            f"{dominant[0]} alone holds {dominant[1]:.1%} of the variance. "
            "If the units differ, scale the columns."
        )
    if model.total_weight != model.n_samples:
        lines.append("The rows were weighted.")
    if model.info.constant_columns:
        lines.append(
            f"These columns are constant, and add nothing: {listing(model.info.constant_columns)}."
        )
    return lines


def _kept(model: Model) -> str:
    count, sums = model.n_components, model.cumulative_variance_ratio
    text = f"{counted(count, 'component')} keep{'s' * (count == 1)} {sums[-1]:.1%} of the variance."
    return text + (
        f" The first two, which the charts start on, show {sums[1]:.1%}." if count > 2 else ""
    )


def _drivers(analysis: Analysis) -> list[str]:
    model, lines = analysis.model, []
    for at, axis in enumerate(model.components[:_DESCRIBED_COMPONENTS]):
        sides = []
        for verb, entries in (("rises with", axis), ("falls with", -axis)):
            top = [
                c for c in np.argsort(-entries, kind="stable")[:4] if entries[c] >= axis.max() / 2
            ]
            sides += [f"{verb} {listing([model.variable_names[c] for c in top])}"] if top else []
        lines.append(
            f"PC{at + 1} ({model.explained_variance_ratio[at]:.1%}) {'; it '.join(sides)}."
        )
    return lines


def _separations(analysis: Analysis, colorings: list[Coloring]) -> list[str]:
    count = min(analysis.model.n_components, _DESCRIBED_COMPONENTS)
    leading, lines = Analysis(analysis.model.leading(count), analysis.rows), []
    for coloring in colorings:
        if coloring.groups is None:
            correlations = leading.supplementary(coloring.values).values[0]
            at = int(np.abs(correlations).argmax())
            lines.append(
                f"{coloring.name} goes most with PC{at + 1} (correlation {correlations[at]:.2f})."
            )
        elif len(coloring.groups) < len(coloring.values) / 2:
            shares = leading.categories(coloring.values).eta2.values[0]
            lines.append(
                f"The groups of {coloring.name} account for {shares.max():.0%} of the variance of "
                f"PC{shares.argmax() + 1}."
            )
    return lines


def _odd_rows(analysis: Analysis) -> list[str]:
    tests = int(np.isfinite(analysis.limits).sum())
    if not tests:
        return ["There are too few rows for this many components to tell."]
    oddness, table = analysis.oddness, analysis.distances
    odd = np.flatnonzero(oddness > 1)
    expected = len(oddness) * (1 - analysis.level**tests)
    lines = [
        f"{len(odd):,} of {len(oddness):,} rows pass a {analysis.level:.0%} limit; "
        f"chance alone would give about {expected:,.0f}."
    ]
    for row in odd[np.argsort(-oddness[odd], kind="stable")[:_DESCRIBED_ROWS]].tolist():
        kind = int(np.argmax(table.values[row] / analysis.limits))
        shares = analysis.explain(row)[kind].values[0]
        causes = [
            f"{analysis.model.variable_names[c]} ({shares[c]:.0%})"
            for c in np.argsort(-shares)[:2]
            if shares[c] >= 0.05
        ]
        how = ("lies far out along the components (T²", "does not follow the components (Q")[kind]
        name = (
            table.index[row]
            if analysis.rows.ids is not None
            else analysis.rows.place(row).capitalize()
        )
        through = (
            f", most of all through {' and '.join(causes)}"
            if causes
            else ", through many columns a little"
        )
        lines.append(f"{name} {how} is {oddness[row]:.1f} times the limit){through}.")
    return lines
