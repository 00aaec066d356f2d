"""What was done to the data, as the summary's list and as a paragraph for a paper."""

import re

import numpy as np

import prinax
from prinax._util.arrays import Array
from prinax._util.words import counted
from prinax.charts.subject import Subject
from prinax.model.model import Model
from prinax.prep.grids import CosineOfLatitude

#: The notes that say what was taken out of the table or put into it.
_CHANGES = re.compile(r"Dropped|Imputed|Left out|Projected|The robust fit")
_IMPUTATION = "Missing cells were imputed by regularised iterative PCA."


def methods_paragraph(subject: Subject, is_aside: Array | None, command: str | None) -> str:
    model, judged = subject.model, subject.judged
    size = f"{counted(model.n_samples, 'observation')} of {counted(model.n_features, 'variable')}"
    divisor = "n" if model.ddof == 0 else f"n − {model.ddof:g}"
    sentences = [
        f"A principal component analysis of {size} was made with prinax {prinax.__version__}.",
        *(_statement(note) for note in model.info.notes if _CHANGES.match(note)),
        *[_IMPUTATION] * (model.shrinkage is not None),
        *(done for done, _why in preparation(model)),
        f"Variances have the divisor {divisor}, and the largest entry of each axis is positive.",
        _kept(subject),
    ]
    if not subject.analysis.fitted and not model.robust:
        rows = counted(subject.analysis.rows.shape[0], "observation")
        sentences.append(f"The model was then applied to {rows}.")
    if np.isfinite(judged.limits).any() and not model.levels:
        sentences.append(
            "Observations were screened by Hotelling’s T² and the squared residual Q on "
            f"{counted(judged.model.n_components, 'component')}, against {judged.level:.0%} limits "
            "and against limits for a chance of 1% among all of them (Šidák)"
            + ", and by a robust fit" * (is_aside is not None)
            + (". No more were removed." if model.robust else ". This screening removed none.")
        )
    return " ".join(sentences + ["The command was:"] * bool(command))


def preparation(model: Model) -> list[tuple[str, str]]:
    """A sentence for each thing that was done, with what follows from it for a reader."""
    chain = model._preparation.chain
    lines = [(step.describe(), "") for step in chain.steps] if chain else []
    if model.levels:
        coded = f"Each level of {', '.join(model.levels)} became a column of zeros and ones, "
        lines.append((coded + "divided by the root of the level's share of the rows.", ""))
    centring = "Each column's mean was subtracted."
    lines.append((centring if model.centered else "The columns were not centred.", ""))
    if model._preparation.reference:
        scaled = "Each variant's allele count was divided by √(2p(1 − p)), for its frequency p."
        lines.append((scaled, ""))
    elif model.levels:
        mixed = "Numeric columns were scaled. This is a factor analysis of mixed data (FAMD)."
        alone = (
            "All were divided by the root of the number of categorical columns. This is a multiple "
            "correspondence analysis (MCA)."
        )
        lines.append((mixed if model._preparation.n_numeric else alone, ""))
    elif model.scaled:
        spread = "standard deviation" if model.centered else "root mean square"
        lines.append((f"Each column was divided by its {spread}.", "So its units do not matter."))
    elif not (model._weighted_columns or "zscore" in model.prep or "pareto" in model.prep):
        lines.append(
            ("The columns were not scaled.", "So those with a larger spread count for more.")
        )
    if model._preparation.weights_latitude:
        lines.append((CosineOfLatitude("coslat").describe(), "So each counts by its area."))
    if model._weighted_columns:
        weighted = "The columns were weighted: each one's variance was multiplied by its weight."
        lines.append((weighted, "So those with more weight count for more."))
    if model.robust:
        lines.append(
            ("The fit is robust: it describes the bulk of the rows, and not the outliers.", "")
        )
    if model.total_weight != model.n_samples:
        lines.append(("The rows were weighted, with weights that count as repeated rows.", ""))
    return lines


def _kept(subject: Subject) -> str:
    model = subject.judged.model
    count, total = model.n_components, model.cumulative_variance_ratio[-1]
    shares = enumerate(model.explained_variance_ratio[:5], 1)
    each = f" ({', '.join(f'PC{number} {share:.1%}' for number, share in shares)})" * (count > 1)
    which = (
        "The first component accounts" if count == 1 else f"The first {count:,} components account"
    )
    return f"{which} for {total:.1%} of the variance{each}."


def _statement(note: str) -> str:
    """A note without the advice that may follow it, or the names of rows."""
    statement = re.split(r"(?<=\.) (?=To |Use |That is )", note)[0]
    return re.sub(r"^([^:]*\d rows?\b[^:]*): .*", r"\1.", statement)
