"""PCA of an AnnData, written where scanpy's own `pp.pca` writes it."""

from dataclasses import replace
from types import EllipsisType
from typing import Any, Unpack

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.fitting import all_rows, fit_with_rows
from prinax.io.inputs import as_dataset
from prinax.io.projected import marking_projected
from prinax.io.recognize import kind_of
from prinax.io.request import ReadRequest
from prinax.messages import bad_option
from prinax.model.model import Model
from prinax.options import FitOptions, NComponents, checked_fit_options, spelling_out
from prinax.prep.column_steps import with_mask
from prinax.prep.step_names import parse_steps

_USUAL_COMPONENTS = 50
_HIGHLY_VARIABLE = "highly_variable"


@spelling_out(FitOptions)
def add_pca(
    adata: Any,
    n_components: NComponents = None,
    *,
    layer: str | None = None,
    mask_var: Any | EllipsisType = ...,
    **options: Unpack[FitOptions],
) -> Model:
    """Fit an AnnData, and fill in `obsm["X_pca"]`, `varm["PCs"]` and `uns["pca"]` as scanpy does.

    The model is returned, to project other cells. `X` and the layers are never changed.

    Parameters
    ----------
    adata
        In memory or backed. Every cell gets its scores.
    n_components
        As for `fit`. By default it is 50, or one fewer than the cells or the genes allow.
    layer
        The layer to use in place of `X`.
    mask_var
        The genes to use: the name of a boolean column of `var`, a mask, or None for all. By default
        it is "highly_variable", if `var` has that. Steps such as `total` still see every gene.
    **options
    """
    if kind_of(adata) != "anndata":
        raise InputError(f"add_pca takes an AnnData, not a {type(adata).__name__}. Use fit.")
    checked = checked_fit_options(options)
    for name in (
        "columns",
        "exclude",
        "exclude_rows",
        "transpose",
        "samples",
        "categorical",
        "key",
    ):
        if checked.get(name) not in (None, False):
            raise bad_option(
                name,
                checked.get(name),
                "does not apply here. Use layer or mask_var, or slice adata.",
            )
    if mask_var is ...:
        mask_var = _HIGHLY_VARIABLE if _HIGHLY_VARIABLE in adata.var else None
    request = ReadRequest.from_options(checked | {"key": layer and f"layers/{layer}"})
    genes = table = marking_projected(as_dataset(adata, request), options.pop("project", None))
    mask, steps = _mask(adata, mask_var), parse_steps(checked["prep"])
    if steps and mask_var is not None:
        options["prep"] = with_mask(steps, mask)  # type: ignore[typeddict-item]
    elif mask_var is not None:
        table = table.take_columns(np.flatnonzero(mask).tolist())
    if n_components is None:
        n_components = max(min(_USUAL_COMPONENTS, table.shape[0] - 1, int(mask.sum()) - 1), 1)
    fitted = fit_with_rows(table, n_components, options | {"label": None, "weights": None})
    model, rows = fitted.model, all_rows(fitted, table, checked["missing"])
    if rows.shape[0] != adata.n_obs:
        raise InputError("Some cells have missing values and got no scores. Remove those first.")
    scores = rows.matrix.fetch(model.transform(rows))
    column_of = {name: column for column, name in enumerate(genes.names or ())}
    axes = np.zeros((adata.n_vars, model.n_components))
    axes[[column_of[name] for name in model.feature_names or ()]] = model.components.T
    parameters = {
        "zero_center": model.centered,
        "mask_var": mask_var if mask_var is None or isinstance(mask_var, str) else mask,
    }
    parameters |= {name: value for name, value in (("layer", layer), ("prep", model.prep)) if value}
    adata.obsm["X_pca"], adata.varm["PCs"] = scores.astype(np.float32), axes
    adata.uns["pca"] = {
        "params": parameters,
        "variance": model.explained_variance,
        "variance_ratio": model.explained_variance_ratio,
    }
    return replace(model, _preparation=replace(model._preparation, layer=layer))


def _mask(adata: Any, mask_var: Any) -> Array:
    if mask_var is None:
        return np.ones(adata.n_vars, bool)
    if isinstance(mask_var, str) and mask_var not in adata.var:
        raise InputError(f"mask_var names {mask_var!r}, which is not a column of adata.var.")
    given = adata.var[mask_var] if isinstance(mask_var, str) else mask_var
    if kind_of(given) == "series" and not given.index.equals(adata.var_names):
        given = given.reindex(adata.var_names)
    mask = np.asarray(given)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise InputError(
            f"mask_var needs True or False for each of the {adata.n_vars:,} genes, and at least "
            "one True. A Series is matched by its index."
        )
    return mask
