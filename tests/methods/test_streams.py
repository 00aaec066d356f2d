"""A stream of blocks gives the answer of one fit."""

from itertools import pairwise

import numpy as np
import pytest
from exact import assert_contract, falling
from generate import hard_problem
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import prinax


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(6, 3), (900, 12), (4000, 30), (30, 200)]),
    batches=st.integers(1, 30),
    buffered=st.sampled_from([1, 2**22]),
)
def test_any_batches_of_hard_data(seed, shape, batches, buffered):
    data, standardization = hard_problem(seed, *shape)
    rows = data.tocsr() if hasattr(data, "tocsr") else data
    edges = [0, *np.sort(np.random.default_rng(seed).integers(0, shape[0], batches)), shape[0]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prinax._util.tuning.BATCH_ENTRIES", buffered)
        model = prinax.fit((rows[a:b] for a, b in pairwise(edges)), **standardization)
    assert model.n_components == min(shape)
    assert_contract(model, data, **standardization)


def test_a_stream_too_wide_for_the_budget_is_refused_and_can_be_kept_on_disk():
    data = falling(900, 700)
    with pytest.raises(
        prinax.MemoryLimitError, match=r"too wide to summarise exactly.*prinax\.read"
    ):
        prinax.fit(iter(np.split(data, 9)), 3, memory="3MB")
    assert_contract(
        prinax.fit(prinax.read(iter(np.split(data, 9)), memory="3MB"), 3, memory="3MB"), data
    )


def test_a_stream_can_be_imputed_and_compressed(tmp_path):
    data = falling(90, 6)
    assert prinax.compress(iter(np.split(data, 9)), tmp_path / "a.pcz").shape == (90, 6)
    data[5, 2] = np.nan
    assert_allclose(prinax.impute(iter(np.split(data, 9)), 2), prinax.impute(data, 2))


def test_a_gap_in_a_transformed_stream_is_placed_by_its_block():
    values = falling(60, 4)
    model = prinax.fit(values)
    values[45, 1] = np.nan
    with pytest.raises(prinax.InputError, match=r"Block 2: .* row 5, column 1"):
        list(model.transform(iter(np.split(values, 3))))
