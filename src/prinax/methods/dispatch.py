"""Choosing the method that a fit's options call for."""

from prinax._util.progress import Progress
from prinax.methods.assembly import Fit
from prinax.methods.imputed_fit import imputed_pca
from prinax.methods.pca import pca
from prinax.methods.rules import choose_by_rule
from prinax.model.components import ComponentChoice
from prinax.options import FitOptions
from prinax.prep.prepared import Prepared


def fit_prepared(
    data: Prepared, wanted: ComponentChoice, options: FitOptions, progress: Progress
) -> Fit:
    if wanted.rule is not None:
        whole, rows, _scores = fit_prepared(data, ComponentChoice(), options, progress)
        k, note = choose_by_rule(wanted.rule, whole, rows)
        if whole.shrinkage is None or not whole.shrinkage[k:].any():
            return Fit(whole._leading(k)._noting(note), rows)
        # The missing cells were filled from more components than the rule keeps.
        model, rows, _scores = fit_prepared(data, ComponentChoice(k), options, progress)
        return Fit(model._noting(note), rows)
    if data.missing is not None:
        return Fit(*imputed_pca(data, wanted, options, progress))
    return pca(data, wanted, options, progress)
