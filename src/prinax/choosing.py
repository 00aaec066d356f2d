import numpy as np

from prinax.rules import minka


def apply_rule(rule, model, dataset):
    variances = np.sort(model.explained_variance_ratio * model.resolved)[::-1]
    return model.truncate(minka(variances, model.total_weight))
