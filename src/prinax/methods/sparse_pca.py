"""Sparse loadings: from a dense fit and its rows to components that each use a few columns."""

from collections.abc import Iterable
from contextlib import closing
from numbers import Integral
from typing import Any

from prinax._util.memory import memory_limit, require_memory
from prinax._util.progress import Progress
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.messages import advice, bad_option, option
from prinax.methods.assembly import Fit, fix_signs
from prinax.methods.problem import Problem
from prinax.methods.truncated_power import N_STARTS, sparse_axes
from prinax.model.components import ComponentChoice, parse_components
from prinax.model.sparse_loadings import SparseLoadings
from prinax.options import FitOptions, NComponents
from prinax.standardize.scatter import scatter_of

_TYPICAL_PASSES = 20  # for each component


def parse_nonzeros(nonzeros: Any, n_components: NComponents) -> tuple[list[int], NComponents]:
    """The counts of non-zeros, one for all components or one for each, and how many to fit."""
    is_listed = isinstance(nonzeros, Iterable) and not isinstance(nonzeros, str)
    counts = list(nonzeros) if is_listed else [nonzeros]
    if not counts or not all(map(_is_count, counts)):
        complaint = (
            "is impossible. Give a whole number of columns from 1, or one for each component."
        )
        raise bad_option("nonzeros", nonzeros, complaint)
    if n_components is None and not is_listed:
        raise InputError(
            advice("Say how many sparse components to find with {n_components}, or give ")
            + advice("{nonzeros} a number for each.")
        )
    is_repeated = len(counts) > 1 and n_components is not None
    if is_repeated and parse_components(n_components).count != len(counts):
        raise InputError(
            option("nonzeros")
            + f" lists {len(counts)} components, which disagrees with "
            + option(n_components=n_components)
            + ". Give one number for all the components, or one for each."
        )
    return [int(count) for count in counts], len(counts) if n_components is None else n_components


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def sparse_pca(fit: Fit, counts: list[int], options: FitOptions) -> SparseLoadings:
    """As many sparse components as the fit has dense ones, of the same standardised rows."""
    dense, rows, most = fit.model, fit.rows, max(counts)
    if most > dense.n_features:
        raise InputError(
            option(nonzeros=most)
            + f" is impossible: the fit has {counted(dense.n_features, 'column')}. "
            f"Choose from 1 to {dense.n_features}."
        )
    counts = counts * (dense.n_components // len(counts))
    job = f"A component of {most:,} columns"
    require_memory(40 * most**2, options["memory"], job, "Ask for fewer, or allow more memory.")
    with closing(Progress(options["progress"])) as progress:
        options = options | {"scale": dense.scaled}  # categories turn it on
        how = Problem(rows, ComponentChoice(), options, progress).standardization
        passes, memory = _TYPICAL_PASSES * len(counts), memory_limit(options["memory"])
        scatter = scatter_of(rows.matrix, how, passes, N_STARTS, memory, progress)
        axes, factor = sparse_axes(scatter, dense.components, counts)
    if len(axes) < len(counts):
        raise InputError(
            f"No variance is left after {counted(len(axes), 'sparse component')}. Use "
            + option(n_components=len(axes))
            + "."
        )
    factor = factor * fix_signs(axes)
    return SparseLoadings(axes.astype(dense.components.dtype), dense, factor)
