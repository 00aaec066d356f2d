"""The stage between reading and standardising, which runs once on any rows.

Fitted rows and new rows both leave it as `Prepared`, which a model takes as it is.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array
from prinax._util.memory import memory_limit
from prinax._util.progress import Progress
from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset, Placement
from prinax.io.grid import Grid
from prinax.matrix.base import Matrix
from prinax.messages import advice, option
from prinax.options import FitOptions
from prinax.prep import missing
from prinax.prep.categories import Categories, noting_unused_words, without_empty_cells
from prinax.prep.chain import Chain, count_before_missing
from prinax.prep.genotypes import Reference, check_options, learn_reference
from prinax.prep.grids import latitude_weights, split_weighting, without_unobserved
from prinax.prep.learning import keeping_sparse, learn
from prinax.prep.missing import MissingCells
from prinax.prep.step import Step
from prinax.prep.step_names import parse_steps
from prinax.prep.stepped import SteppedMatrix, kept_names, stepped
from prinax.prep.weights import column_weights
from prinax.standardize.factor import Summarized


@dataclass(frozen=True, eq=False)
class Preparation:
    """What a model keeps of this stage, to do the same to new rows."""

    #: The columns that are read, before any step leaves some out.
    input_names: tuple[str, ...] | None
    n_inputs: int
    #: If the table had no names: where the fitted columns stood in it, and how many it had.
    placement: Placement | None = None
    #: What the fit was told stands for a missing value. It does so in new rows too.
    na: tuple[str, ...] = ()
    chain: Chain | None = None
    #: Their indicators follow the numeric columns, which are all that the fields above count.
    categories: Categories | None = None
    #: Where the columns that are read lie in an image or a map, and whether coslat weights them.
    grid: Grid | None = None
    weights_latitude: bool = False
    #: The layer of an AnnData that `add_pca` read.
    layer: str | None = None
    #: For genotypes: their alleles and frequencies.
    reference: Reference | None = None

    @property
    def text(self) -> str:
        """The steps, as they would be typed."""
        steps = [self.chain.text] if self.chain else []
        return ",".join(steps + ["coslat"] * self.weights_latitude)

    @cached_property
    def fitted_grid(self) -> Grid | None:
        """Where the columns that come out lie."""
        return self.grid.take(self.chain.kept) if self.grid and self.chain else self.grid

    @property
    def column_weights(self) -> Array | None:
        """Those that the kind of data brings with it."""
        if self.categories:
            return self.categories.column_weights(self.n_numeric + len(self.categories.shares))
        if self.reference:
            return self.reference.column_weights
        return latitude_weights(self.fitted_grid) if self.weights_latitude else None

    @cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        """The columns that come out."""
        if self.fitted_grid and self.fitted_grid.dims:
            return None
        names = kept_names(self.input_names, self.chain) if self.chain else self.input_names
        return self.categories.names_after(names, self.n_numeric) if self.categories else names

    @property
    def n_numeric(self) -> int:
        """How many of the columns that come out are not indicators."""
        return len(self.chain.kept) if self.chain else self.n_inputs

    @property
    def n_redundant(self) -> int:
        """A categorical column's indicators add up to 1, so one of them adds no dimension."""
        return len(self.categories.levels) if self.categories else 0

    @property
    def origin(self) -> Array | None:
        """What prepared rows lack of their values, so that sparse ones stay sparse."""
        if self.reference:
            return self.reference.means
        origin = self.chain.origin if self.chain else None
        if origin is None or self.categories is None:
            return origin
        return np.pad(origin, (0, len(self.categories.shares)))

    def replay(self, rows: Dataset, drops_missing: bool, imputes: bool = False) -> Dataset:
        """Do to new rows, which have the input columns, what was done to the fitted ones."""
        chain = self.chain
        if self.categories:
            rows = self.categories.with_marks_emptied(rows)
            rows = without_empty_cells(rows) if drops_missing else rows
        if drops_missing and self.n_inputs:
            early = chain and chain.steps[: count_before_missing(chain.steps)]
            rows = _without_incomplete_rows(rows, Chain(self.n_inputs, early or ()))
        rows = stepped(rows, chain) if chain else rows
        return self.categories.encoded(rows, imputes) if self.categories else rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared(Dataset):
    """Rows with exactly a model's columns, ready to be standardised."""

    preparation: Preparation
    column_weights: Array | None = None
    #: The cells that the fit is to impute.
    missing: MissingCells | None = None

    @classmethod
    def of(cls, dataset: Dataset, preparation: Preparation, **more: Any) -> Prepared:
        return cls(**{**vars(dataset), "preparation": preparation, **more})

    def prepared_values(self) -> Array:
        """A copy of all the values, in the prepared units."""
        values, origin = np.array(self.to_numpy()), self.preparation.origin
        return values if origin is None else np.add(values, origin, out=values)


def prepare(
    dataset: Dataset, n_components: int | None, options: FitOptions, progress: Progress
) -> Prepared:
    """Ready rows for a fit: run the steps, and drop or find the missing cells."""
    if rounded := [name for name in dataset.rounded if name in (dataset.names or ())]:
        raise InputError(
            f"{listing(rounded)} has whole numbers of over 16 digits, which cannot stand beside "
            "floats exactly. Subtract a starting value, convert it to floats, or keep it out with "
            + option(label=rounded)
            + "."
        )
    if isinstance(dataset, Prepared) and (own := dataset.preparation.column_weights) is not None:
        return replace(dataset, column_weights=own)
    if dataset.variants:
        check_options(options, dataset)
        dataset, reference = learn_reference(dataset)
        known = Preparation(dataset.names, dataset.shape[1], reference=reference)
        return Prepared.of(dataset, known, column_weights=known.column_weights)
    steps, weights_latitude = split_weighting(parse_steps(options["prep"]))
    if weights_latitude:
        latitude_weights(dataset.grid)  # data with no latitudes is refused before any pass
    data = _prepare_table(dataset, steps, n_components, options, progress)
    if not weights_latitude:
        return data
    known = replace(data.preparation, weights_latitude=True)
    given = 1 if data.column_weights is None else data.column_weights
    return replace(
        data, preparation=known, column_weights=given * latitude_weights(known.fitted_grid)
    )


def _prepare_table(
    dataset: Dataset,
    steps: tuple[Step, ...],
    n_components: int | None,
    options: FitOptions,
    progress: Progress,
) -> Prepared:
    if dataset.categorical:
        dataset = _checked_for_categories(dataset, options)
    elif dataset.words:
        dataset = noting_unused_words(dataset)
    weights = column_weights(dataset, options["column_weight"])
    if dataset.grid:
        dataset, observed = without_unobserved(dataset, progress)
        weights = weights if weights is None or observed is None else weights[observed]
    policy, chain, to_impute = options["missing"], None, None
    if isinstance(dataset.matrix, Summarized):  # its rows went through the steps on their way in
        chain = Chain(dataset.shape[1], steps) if steps else None
        return Prepared.of(dataset, _preparation(dataset, chain), column_weights=weights)
    policy = policy if dataset.matrix.dtype.kind == "f" and dataset.shape[1] else "error"
    n_early = count_before_missing(steps)
    if policy == "drop-columns" and n_early:
        steps = (*steps[:n_early], *parse_steps("present:1"), *steps[n_early:])
    elif policy == "drop-columns" and len((found := missing.find_missing(dataset, progress)).rows):
        dataset, kept = missing.complete_columns(dataset, found)
        weights = None if weights is None else weights[kept]
    if steps or policy == "drop":
        chain = learn(Chain(dataset.shape[1]), steps[:n_early], dataset, progress)
        if policy == "drop":
            dataset = _without_incomplete_rows(dataset, chain, progress)
        chain = learn(chain, steps[n_early:], dataset, progress) if steps else None
    if chain and dataset.matrix.sparse and options["center"]:
        chain = keeping_sparse(chain)
    preparation = _preparation(dataset, chain)
    if chain:
        dataset = stepped(dataset, chain)
        matrix = _copied_if_small(dataset.matrix, options["memory"], progress)
        dataset = replace(dataset, matrix=matrix)
        weights = None if weights is None else weights[chain.kept]
    if dataset.categorical:
        categories, policy = Categories.learn(dataset), options["missing"]
        preparation = replace(preparation, categories=categories)
        dataset = categories.encoded(dataset, policy == "impute").noting(*categories.notes())
        weights = preparation.column_weights
    if policy == "impute" and dataset.matrix.dtype.kind == "f":
        missing.require_room_to_impute(dataset.matrix, n_components, options["memory"])
        if len((found := missing.find_missing(dataset, progress)).rows):
            dataset, to_impute = missing.without_empty_rows(dataset, found)
    return Prepared.of(dataset, preparation, column_weights=weights, missing=to_impute)


def _checked_for_categories(dataset: Dataset, options: FitOptions) -> Dataset:
    """Refuse what FAMD and MCA have no place for, and drop for empty cells if that is asked."""
    if not options["center"] or options["column_weight"] is not None:
        clash = option("column_weight") if options["center"] else option(center=False)
        raise InputError(
            advice("{categorical} centres and weights the columns itself, so leave out ")
            + clash
            + "."
        )
    if not dataset.matrix.is_local:
        raise InputError(advice("{categorical} does not apply to Dask or device arrays."))
    if options["prep"] and not dataset.shape[1]:
        raise InputError(advice("{prep} works on numeric columns, and all are categorical."))
    if options["missing"] in ("drop", "drop-columns"):
        return without_empty_cells(dataset, by_columns=options["missing"] == "drop-columns")
    return dataset


def _preparation(raw: Dataset, chain: Chain | None) -> Preparation:
    return Preparation(raw.names, raw.shape[1], raw.placement, raw.na, chain, grid=raw.grid)


def _without_incomplete_rows(
    raw: Dataset, chain: Chain, progress: Progress | None = None
) -> Dataset:
    """The raw rows that have no missing cell after these steps."""
    return missing.without_incomplete_rows(raw, missing.find_missing(stepped(raw, chain), progress))


def _copied_if_small(matrix: Matrix, memory: int | str | None, progress: Progress) -> Matrix:
    """Running the steps once is quicker than in each pass, but large data is never copied."""
    assert isinstance(matrix, SteppedMatrix)
    size = matrix.stored_bytes
    most = min(matrix.inner.stored_bytes // 2, tuning.MOST_COPIED_PREPARED_BYTES)
    is_small = size <= max(most, tuning.COPIED_PREPARED_BYTES) and matrix.is_local
    if not (is_small and matrix.shape[0]) or 4 * size > memory_limit(memory, 4 * size):
        return matrix.filled_if_crowded()
    return matrix.copied(matrix.blocks_of(tuning.CACHED_ENTRIES, progress))
