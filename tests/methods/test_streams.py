"""Streams, partial_fit and summaries give the answer of one fit."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from exact import assert_contract, falling, planted
from generate import hard_problem
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import prinax
from prinax.methods import summary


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
        patch.setattr(summary, "_BATCH_ENTRIES", buffered)
        model = prinax.fit((rows[a:b] for a, b in pairwise(edges)), **standardization)
    assert model.n_components == min(shape)
    assert_contract(model, data, **standardization)


def test_partial_fit_one_row_at_a_time_with_drift(monkeypatch):
    monkeypatch.setattr(summary, "_BATCH_ENTRIES", 1)
    data = planted(400, 10, np.logspace(0, -11, 10)) + 3
    data, pca, buffer = data[np.argsort(data[:, 0])], prinax.PCA(), np.empty((1, 10))
    for row in data:
        buffer[0] = row
        pca.partial_fit(buffer)
    assert "model_" not in vars(pca)
    assert_contract(pca.model_, data)
    assert pca.partial_fit(data).n_samples_ == 800


def test_partial_fit_after_fit():
    data = falling(300, 5)
    pca = prinax.PCA(2).fit(data[:100])
    assert data[:100].tobytes() not in pickle.dumps(pca)
    assert_contract(pca.partial_fit(data[100:]).model_, data)
    with pytest.raises(prinax.InputError, match="partial_fit for the first batch"):
        pca.fit(falling(20_000, 5)).partial_fit(data)


def test_shards_are_saved_merged_and_resumed(wine, tmp_path):
    prinax.Summary(wine[:50]).save(tmp_path / "first")
    second = prinax.Summary(wine[50:120].iloc[:, ::-1])
    merged = (prinax.Summary.load(tmp_path / "first") + prinax.Summary() + second).update(
        wine[120:]
    )
    model, expected = (
        merged.solve(0.9, scale=True, whiten=True),
        prinax.fit(wine, 0.9, scale=True, whiten=True),
    )
    assert_allclose(model.transform(wine), expected.transform(wine), atol=1e-9)
    assert (model.feature_names, second.n_samples) == (expected.feature_names, 70)
    assert model.reconstruction_error == pytest.approx(expected.reconstruction_error)


def test_refusals_leave_a_summary_as_it_was(wine):
    whole = prinax.Summary(wine)
    for call, message in [
        (
            lambda: whole + prinax.Summary(wine.rename(columns={"ash": "dust"})),
            "only one has ash, dust",
        ),
        (lambda: whole.update(np.ones((3, 2))), "2 columns, where the rows so far have 13"),
        (lambda: whole.update(wine.assign(ash=np.nan)), "row 0.*'ash'"),
        (lambda: whole.solve("cv"), "no longer has its rows"),
        (lambda: prinax.fit(iter([])), "no rows"),
        (lambda: prinax.fit(iter([np.ones((3, 2)), np.ones((3, 4))])), "Block 1 has 4 columns"),
    ]:
        with pytest.raises(prinax.InputError, match=message):
            call()
    assert_contract(whole.solve(), wine.iloc[:, 2:].to_numpy())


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


def test_summaries_match_other_spellings_of_a_name(wine):
    rows = wine.iloc[:, 2:4].set_axis(["428", "430"], axis=1)
    other = rows[90:].iloc[:, ::-1].set_axis(["430.0", "428.0"], axis=1)
    assert_contract((prinax.Summary(rows[:90]) + prinax.Summary(other)).solve(), rows.to_numpy())
