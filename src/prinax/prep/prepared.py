"""The stage between reading and standardising, which runs once on any rows.

Fitted rows and new rows both leave it as `Prepared`, which a model takes as it is.
"""

from dataclasses import dataclass
from typing import Any

from prinax._util.arrays import Array
from prinax._util.progress import Progress
from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset, Placement
from prinax.messages import option
from prinax.options import FitOptions
from prinax.prep import missing
from prinax.prep.missing import MissingCells
from prinax.prep.weights import column_weights
from prinax.standardize.factor import Summarized


@dataclass(frozen=True, eq=False)
class Preparation:
    """What a model keeps of this stage, to do the same to new rows."""

    feature_names: tuple[str, ...] | None
    n_features: int
    #: If the table had no names: where the fitted columns stood in it, and how many it had.
    placement: Placement | None = None
    #: What the fit was told stands for a missing value. It does so in new rows too.
    na: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared(Dataset):
    """Rows with exactly a model's columns, ready to be standardised."""

    preparation: Preparation
    column_weights: Array | None = None
    #: The cells that the fit is to impute.
    missing: MissingCells | None = None

    @classmethod
    def of(cls, dataset: Dataset, preparation: Preparation, **more: Any) -> "Prepared":
        return cls(**{**vars(dataset), "preparation": preparation, **more})


def prepare(
    dataset: Dataset, n_components: int | None, options: FitOptions, progress: Progress
) -> Prepared:
    """Ready rows for a fit: settle the columns' weights, and drop or find their missing cells."""
    if rounded := [name for name in dataset.rounded if name in (dataset.names or ())]:
        raise InputError(
            f"{listing(rounded)} has whole numbers of over 16 digits, which cannot stand beside "
            "floats exactly. Subtract a starting value, convert it to floats, or keep it out with "
            + option(label=rounded)
            + "."
        )
    weights = column_weights(dataset, options["column_weight"])
    policy, to_impute = options["missing"], None
    may_be_missing = dataset.matrix.dtype.kind == "f" and not isinstance(dataset.matrix, Summarized)
    if policy != "error" and may_be_missing:
        if policy == "impute":
            missing.require_room_to_impute(dataset.matrix, n_components, options["memory"])
        found = missing.find_missing(dataset, progress)
        if len(found.rows) and policy == "impute":
            dataset, to_impute = missing.without_empty_rows(dataset, found)
        elif len(found.rows) and policy == "drop":
            dataset = missing.without_incomplete_rows(dataset, found)
        elif len(found.rows):
            dataset, kept = missing.complete_columns(dataset, found)
            weights = None if weights is None else weights[kept]
    preparation = Preparation(dataset.names, dataset.shape[1], dataset.placement, dataset.na)
    return Prepared.of(dataset, preparation, column_weights=weights, missing=to_impute)
