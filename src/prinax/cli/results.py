"""Models, checks, archives and scalings, as text or as one JSON object."""

import math
from typing import Any

import prinax

_VARIANCES = ("explained_variance", "explained_variance_ratio")
_SHARES = (*_VARIANCES, "cumulative_variance_ratio")
_FIT = (
    *("n_samples", "n_features", "n_components", "feature_names"),
    *("prep", "levels", "centered", "scaled", "whiten", "robust", "total_variance"),
)
_MODEL = (*_FIT, *_SHARES, "singular_values", "reconstruction_error", "relative_error")
_ARCHIVE = (
    *("shape", "n_features", "size", "raw_size", "ratio", "mode", "n_components"),
    *("kept", "rmse", "scaled", "worst_column", "worst_rmse", "notes"),
)
_SCALING = ("eigenvalues", "explained_variance_ratio", "least_eigenvalue", "ids", "coordinates")
_WHOLE_SPECTRUM = ("negative_eigenvalues", "goodness_of_fit")


def print_model(
    model: prinax.Model, as_json: bool, with_notes: bool, choices: prinax.Choices | None = None
) -> None:
    if as_json:
        rules = {"rules": choices.counts} if choices else {}
        _print_json(_fields(model, _MODEL) | {"info": vars(model.info)} | rules)
    else:
        print(model._summary().as_text(with_notes) + (f"\n\n{choices}" if choices else ""))


def print_check(check: prinax.Check, as_json: bool) -> None:
    if not as_json:
        print(check)
        return
    analysis = check.analysis
    t2s, qs = analysis.distances.values.T.tolist()
    columns = analysis.rows.row_names().tolist(), t2s, qs, check.verdicts, check.causes
    keys = ("id", "t2", "q", "verdict", "columns")
    _print_json(
        _fields(check, ("fits", "reasons", "shifted_columns"))
        | {"level": analysis.level, "limits": analysis.limits._asdict()}
        | {"chance_limits": analysis.chance_limits._asdict(), "notes": analysis.rows.notes}
        | {"rows": [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]}
    )


def print_sparse(
    sparse: prinax.SparseLoadings, as_json: bool, choices: prinax.Choices | None
) -> None:
    if not as_json:
        print(sparse._as_text() + (f"\n\n{choices}" if choices else ""))
        return
    dense = sparse.dense
    result = _fields(dense, _FIT)
    result |= _fields(sparse, (*_SHARES, "nonzeros", "variables"))
    result["dense"] = _fields(dense, _SHARES) | {"info": vars(dense.info)}
    _print_json(result | ({"rules": choices.counts} if choices else {}))


def print_archive(archive: prinax.Archive, as_json: bool) -> None:
    if not as_json:
        print(archive)
        return
    model = None if archive.mode == "lossless" else archive.model
    result = _fields(archive, _ARCHIVE) | {name: getattr(model, name, []) for name in _VARIANCES}
    result.update(n_samples=archive.shape[0], dtype=archive.dtype.name, feature_names=archive.names)
    _print_json(result)


def print_scaling(scaling: prinax.Scaling, as_json: bool) -> None:
    if not as_json:
        print(scaling)
        return
    result = _fields(scaling, _SCALING + _WHOLE_SPECTRUM if scaling.is_small else _SCALING)
    length, width = scaling.dataset.shape
    result.update(n_samples=length, n_features=width, feature_names=scaling.dataset.names)
    result.update(shares_are_estimated=scaling.shares_are_estimated, notes=scaling.notes)
    _print_json(result | {"explained_variance": scaling.eigenvalues / (length - 1)})


def _fields(result: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def _print_json(result: dict[str, Any]) -> None:
    import json

    print(json.dumps(_as_json(result), allow_nan=False, default=str))


def _as_json(value: Any) -> Any:
    """The value in JSON's types. JSON has no infinity, so a variance that overflows is null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {name: _as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
