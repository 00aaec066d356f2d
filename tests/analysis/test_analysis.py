"""The tables of `analyze`."""

import numpy as np
import pytest
from exact import falling
from numpy.testing import assert_allclose
from scipy import sparse

import prinax


def test_tables_against_their_definitions_for_sparse_rows():
    data = np.maximum(falling(200, 8), 0)
    analysis = prinax.analyze(prinax.fit(data, 3), sparse.csr_array(data))
    scores = analysis.scores.values
    assert_allclose(analysis.correlations, np.corrcoef(data.T, scores.T)[:8, 8:], atol=1e-12)
    assert_allclose(analysis.supplementary(data[:, 2]).values[0], analysis.correlations.values[2])
    assert_allclose(
        analysis.distances["T2"], np.square(scores / scores.std(axis=0, ddof=1)).sum(axis=1)
    )
    assert_allclose(analysis.row_contributions.values.sum(axis=0), 1)
    halves = analysis.categories(np.where(scores[:, 0] > 0, "group 10", "group 2"))
    assert halves.centres.index == ["group 2", "group 10"]
    assert halves.eta2.values[0, 0] == pytest.approx(
        np.corrcoef(scores[:, 0] > 0, scores[:, 0])[0, 1] ** 2
    )
