"""Preparing genotypes as plink2's --pca meanimpute does, and another cohort for such a model.

A count g of an allele whose frequency is p becomes (g − 2p) / √(2p(1 − p)), and a missing call 0.
"""

from dataclasses import dataclass, replace

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, listing, naming_rows
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.genotypes import DOSAGES, MISSING, GenotypeMatrix
from prinax.messages import advice, option
from prinax.options import FitOptions
from prinax.prep.absent import LEAST_OVERLAP

#: A sample that lacks more of its calls than this is never scored as the fit saw it.
_MOST_TOLERATED = 0.05
#: A sample needs this share of the calls to be placed at all.
_FEWEST_CALLS = 0.01
_UNKNOWN_ALLELES = ("0", ".")
_PLAIN_OPTIONS = {"prep": None, "center": True, "scale": False, "robust": False}
_PLAIN_OPTIONS |= {"column_weight": None}


@dataclass(frozen=True, eq=False)
class Reference:
    """What a model keeps of the cohort that it was fitted on."""

    #: A row for each variant: the allele that is counted, and the other.
    alleles: Array
    #: Each variant's mean count, 2p.
    means: Array
    #: The share of its calls that a sample may lack and still be scored as the fitted ones were.
    tolerated: float

    @property
    def column_weights(self) -> Array:
        return np.asarray(1 / (self.means * (1 - self.means / 2)))


@dataclass(frozen=True, eq=False)
class Cohort:
    """New samples on a model's variants. An absent variant or a missing call has the value 0."""

    rows: Dataset
    matrix: GenotypeMatrix
    is_absent: Array
    #: How much of its reconstruction each of a sample's missing calls is to be given.
    excess: Array


def check_options(options: FitOptions, dataset: Dataset) -> None:
    given = [name for name, plain in _PLAIN_OPTIONS.items() if options.get(name) is not plain]
    given += ["missing"] * (options["missing"] not in ("error", "impute"))
    given += ["sample_weight"] * (dataset.weights is not None) + ["categorical"] * bool(
        dataset.categorical
    )
    if given:
        named = option(center=False) if given[0] == "center" else option(given[0])
        raise InputError(
            named + " does not apply to genotypes, which are centred and scaled by their allele "
            "frequencies, with the mean for a missing call. Leave it out, and filter with plink2."
        )


def learn_reference(dataset: Dataset) -> tuple[Dataset, Reference]:
    """The autosomal variants that vary, less their means."""
    assert dataset.variants is not None
    counts, is_autosomal = _matrix_of(dataset).calls.counts, dataset.variants.is_autosomal
    n_called = counts.sum(axis=1) - counts[:, MISSING]
    means = counts @ np.nan_to_num(DOSAGES) / np.maximum(n_called, 1)
    is_monomorphic = is_autosomal & ((means == 0) | (means == 2))
    if not len(kept := np.flatnonzero(is_autosomal & ~is_monomorphic)):
        raise InputError("No autosomal variant has both its alleles among these samples.")
    notes = []
    if len(others := dataset.variants.chromosomes[~is_autosomal]):
        count, where = counted(len(others), "variant"), listing(np.unique(others))
        notes.append(f"Left out {count} not on an autosome: chromosome {where}.")
    if len(constant := np.flatnonzero(is_monomorphic)):
        count = counted(len(constant), "monomorphic variant")
        notes.append(f"Left out {count}: {listing(constant, dataset.column_name)}.")
    if n_missing := int(counts[kept, MISSING].sum()):
        share = n_missing / (len(kept) * dataset.shape[0])
        notes.append(
            f"Imputed {counted(n_missing, 'missing call')} ({share:.1%}) by their variants' means."
        )
    notes.append(
        f"plink2's eigenvalues are the squared singular values over {is_autosomal.sum():,}."
    )
    dataset = dataset.take_columns(kept.tolist()).noting(*notes)
    matrix, means = _matrix_of(dataset), means[kept]
    worst = matrix.calls.missing_by_sample().max() / len(kept) if n_missing else 0.0
    assert dataset.variants is not None
    reference = Reference(dataset.variants.alleles, means, float(min(worst, _MOST_TOLERATED)))
    centred = GenotypeMatrix(matrix.calls, np.nan_to_num(DOSAGES - means[:, None]))
    return replace(dataset, matrix=centred), reference


def matched(dataset: Dataset, reference: Reference, names: tuple[str, ...]) -> Cohort:
    """Find the model's variants by ID, and count the alleles that it counted."""
    if dataset.variants is None:
        raise InputError("The model was fitted on genotypes, so it takes a PLINK .bed file.")
    columns = _columns_of(names, dataset)
    found, own = dataset.variants.alleles[columns], reference.alleles
    is_unknown = np.isin(found, _UNKNOWN_ALLELES)
    is_same, is_swapped = (
        ((found == each) | is_unknown).all(axis=1) for each in (own, own[:, ::-1])
    )
    is_named = columns >= 0
    is_absent = ~(is_named & (is_same | is_swapped))
    is_swapped &= ~is_same & ~is_absent
    notes = _overlap_notes(np.array(names, object), is_named, is_absent, is_swapped)
    values = np.nan_to_num(
        np.where(is_swapped[:, None], 2 - DOSAGES, DOSAGES) - reference.means[:, None]
    )
    values[is_absent] = 0
    calls, present = _matrix_of(dataset).calls, columns[~is_absent]
    shares = calls.take(None, present).missing_by_sample() / len(present)
    if len(empty := np.flatnonzero(shares > 1 - _FEWEST_CALLS)):
        raise InputError(
            f"Fewer than {_FEWEST_CALLS:.0%} of the calls are there for "
            f"{listing(empty, dataset.row_name)}. "
            + advice("Leave such samples out with {exclude_rows}.")
        )
    # Filling this much leaves any sample as near the origin as the tolerated share would.
    excess = np.maximum(shares - reference.tolerated, 0) / (1 - reference.tolerated)
    excess /= np.where(shares > 0, shares, 1)
    if len(poor := np.flatnonzero(shares > _MOST_TOLERATED)):
        notes.append(
            "Placed by the calls that they have, being short of many: "
            + naming_rows(poor, dataset.row_name)
            + "."
        )
    # An absent variant reads the calls of the one before it, which keeps the reads in order.
    nearest = np.maximum.accumulate(np.where(is_absent, is_absent.argmin(), np.arange(len(names))))
    matrix = GenotypeMatrix(calls.take(None, columns[nearest]), values)
    rows = replace(dataset, matrix=matrix, names=names, variants=None).noting(*notes)
    return Cohort(rows, matrix, is_absent, excess)


def _matrix_of(dataset: Dataset) -> GenotypeMatrix:
    if not isinstance(dataset.matrix, GenotypeMatrix):
        raise InputError(
            advice("Genotypes are taken as they are, so leave out {na} and {transpose=True}.")
        )
    return dataset.matrix


def _columns_of(names: tuple[str, ...], dataset: Dataset) -> Array:
    """Each name's column, or −1. A name that is a place matches whatever the ID there is."""
    assert dataset.variants is not None
    known = {name: column for column, name in enumerate(dataset.names or ())}
    if any(":" in name and name not in known for name in names):
        known = {
            place: column for column, place in enumerate(dataset.variants.places.tolist())
        } | known
    return np.array([known.get(name, -1) for name in names])


def _overlap_notes(names: Array, is_named: Array, is_absent: Array, is_swapped: Array) -> list[str]:
    """Raises if too few variants are shared."""
    n_shared, unlike = int((~is_absent).sum()), names[is_named & is_absent]
    overlap = f"has {n_shared:,} of the model's {len(names):,} variants"
    differing = f" {len(unlike):,} more have the same ID but other alleles: {listing(unlike)}."
    differing *= bool(len(unlike))
    if n_shared < LEAST_OVERLAP * len(names):
        raise InputError(
            f"The cohort {overlap}, and needs a third of them.{differing} Check that both use the "
            "same IDs and strand, or fit again on the variants that they share."
        )
    notes = [f"The cohort {overlap}, and is placed by those.{differing}"] * bool(is_absent.any())
    swapped = f"Put right the swapped alleles of {counted(int(is_swapped.sum()), 'variant')}."
    return notes + [swapped] * bool(is_swapped.any())
