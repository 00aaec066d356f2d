"""A PCA in plain language. Everything here is text; the page escapes it."""

from collections.abc import Container

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, listing
from prinax.analysis.associations import Associations
from prinax.analysis.tables import Analysis
from prinax.charts.heat_map import strong_links
from prinax.charts.picture import has_picture
from prinax.charts.points import largest
from prinax.charts.report.methods import preparation
from prinax.charts.report.odd_rows import hidden_rows, odd_rows
from prinax.charts.spectrum import Spectrum
from prinax.charts.subject import Subject
from prinax.model.model import Model

Section = tuple[str, list[str]]

_DESCRIBED_COMPONENTS, _NAMED_VARIABLES = 6, 6
#: A variable drives a component if its loading is at least this share of the largest.
_DRIVING = 0.5


def plain_summary(subject: Subject, links: Associations, is_aside: Array | None) -> list[Section]:
    """The report's opening: headings, each with its sentences."""
    judged = subject.judged
    model = judged.model
    size = f"{counted(model.n_samples, 'row')} and {counted(model.n_features, 'column')}"
    used = [f"{size}: {listing(model._variable_names)}.", *model.info.notes]
    if (grid := model._preparation.grid) is not None:
        used[0] = f"{size}, on a grid of {' by '.join(f'{n:,}' for n in grid.shape)}."
    if not judged.fitted:
        used.append(f"The charts show {counted(judged.rows.shape[0], 'row')} placed in that model.")
    done = [f"{step} {consequence}".strip() for step, consequence in preparation(model)]
    if constant := model.info.constant_columns:
        done.append(f"These columns are constant, and add nothing: {listing(constant)}.")
    sections = [
        ("What was used", used),
        ("What was done", done),
        (
            "How much is kept",
            [_kept(model), *([subject.why_fewer] if judged is not subject.analysis else [])],
        ),
        ("What drives each component", _drivers(judged)),
        ("What the labels go with", _links(links, model.levels, model.n_samples)),
        ("Which rows stand out", odd_rows(judged) + hidden_rows(judged, is_aside)),
        ("The projected rows", _projected(judged.projected) if judged.projected else []),
    ]
    return [(heading, lines) for heading, lines in sections if lines]


def _kept(model: Model) -> str:
    n_components, sums = model.n_components, model.cumulative_variance_ratio
    verb = "keeps" if n_components == 1 else "keep"
    text = f"{counted(n_components, 'component')} {verb} {sums[-1]:.1%} of the variance."
    if n_components > 2:
        text += f" The first two, which the charts start on, show {sums[1]:.1%}."
    return text


def _drivers(analysis: Analysis) -> list[str]:
    model, lines = analysis.model, []
    if has_picture(model):
        shares = enumerate(model.explained_variance_ratio[:_DESCRIBED_COMPONENTS], 1)
        listed = ", ".join(f"PC{number} {share:.1%}" for number, share in shares)
        return [f"Each is a pattern, drawn below. Their shares of the variance are {listed}."]
    is_spectrum = Spectrum.of(model) is not None
    for at, axis in enumerate(model.components[model.resolved][:_DESCRIBED_COMPONENTS]):
        drivers = _driving(axis, model._variable_names, is_spectrum)
        lines.append(f"PC{at + 1} ({model.explained_variance_ratio[at]:.1%}) {drivers}")
        if model.levels:
            table = analysis.by_variable.contributions
            tops = largest(table.values[:, at], 3)
            parts = ", ".join(f"{table.index[c]} ({table.values[c, at]:.0%})" for c in tops)
            lines[-1] += f" The variables that give it most are {parts}."
    if model.resolved.sum() > _DESCRIBED_COMPONENTS:
        lines.append("For a later component, choose it in the menus and see its loadings.")
    return lines


def _driving(axis: Array, names: tuple[str, ...], is_spectrum: bool) -> str:
    """Names the strongest variables of either sign. In a spectrum each band counts once."""
    sizes = np.abs(axis)
    strong = np.flatnonzero(sizes >= _DRIVING * sizes.max())
    if is_spectrum:
        bands = np.split(
            strong, 1 + np.flatnonzero((np.diff(strong) > 1) | np.diff(axis[strong] > 0))
        )
        strong = np.array([band[sizes[band].argmax()] for band in bands])
    named = strong[largest(sizes[strong], _NAMED_VARIABLES)]
    relation = "with the values around" if is_spectrum else "with"
    sides = [
        f"{verb} {relation} {', '.join(names[column] for column in side)}"
        for verb, side in (("rises", named[axis[named] > 0]), ("falls", named[axis[named] < 0]))
        if len(side)
    ]
    text = "; it ".join(sides) + "."
    if rest := len(strong) - len(named):
        others = counted(rest, "weaker band" if is_spectrum else "weaker variable")
        text += f" It has {others} with at least half the largest loading."
    return text


def _links(table: Associations, fitted: Container[str], n_rows: int) -> list[str]:
    """`fitted` are the categorical columns, which are told of among the variables."""
    lines = []
    for row, (name, is_strong) in enumerate(zip(table.index, strong_links(table), strict=True)):
        strong, values = np.flatnonzero(is_strong), table.values[row]
        if name in fitted:
            continue
        if not len(strong):
            lines.append(f"{name} has no clear, strong link with any component.")
            continue
        if table.measures[name] == "r":
            parts = [f"PC{at + 1} (correlation {values[at]:.2f})" for at in strong]
            line = f"{name} goes with {', '.join(parts)}."
        else:
            parts = [f"{values[at]:.0%} of PC{at + 1}" for at in strong]
            parts[0] = parts[0].replace(" of", " of the variance of")
            line = f"The groups of {name} account for {', '.join(parts)}."
        (n_tested, n_terms), chance = table._sizes[row], table._chance_shares[row, 0]
        if n_tested != n_rows:
            line += f" That is among {counted(n_tested, 'row')}."
        if n_terms > 1 and chance > 0.1:
            line += f" Chance alone gives {n_terms + 1:,} groups about {chance:.0%}."
        lines.append(line)
    return lines


def _projected(projected: Analysis) -> list[str]:
    model, length = projected.model, projected.rows.shape[0]
    lines = [f"The charts ring {counted(length, 'projected row')}, which nothing above counts."]
    if length > 2:
        leading = min(int(model.resolved.sum()), 2)
        spreads = projected.leading_scores(leading).std(axis=0, ddof=1) * model._whitening[:leading]
        shares = " and ".join(f"{share:.0%} on PC{at + 1}" for at, share in enumerate(spreads))
        lines.append(f"Their standard deviation, as a share of the fitted rows', is {shares}.")
    return lines + odd_rows(projected)
