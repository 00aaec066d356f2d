"""Summaries merge, save and resume to the answer of one fit."""

import numpy as np
import pytest
from exact import assert_contract
from numpy.testing import assert_allclose

import prinax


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
        (lambda: whole.update(wine.assign(ash=np.nan)), "row 'W001'.*'ash'"),
        (lambda: whole.solve("cv"), "no longer has its rows"),
        (lambda: prinax.fit(iter([])), "no rows"),
        (lambda: prinax.fit(iter([np.ones((3, 2)), np.ones((3, 4))])), "Block 1 has 4 columns"),
    ]:
        with pytest.raises(prinax.InputError, match=message):
            call()
    assert_contract(whole.solve(), wine.iloc[:, 2:].to_numpy())


def test_summaries_match_other_spellings_of_a_name(wine):
    rows = wine.iloc[:, 2:4].set_axis(["428", "430"], axis=1)
    other = rows[90:].iloc[:, ::-1].set_axis(["430.0", "428.0"], axis=1)
    assert_contract((prinax.Summary(rows[:90]) + prinax.Summary(other)).solve(), rows.to_numpy())
