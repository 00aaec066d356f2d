"""The note on a row or a column that holds nearly all the variance."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import prinax


def noise(length, width=4):
    return np.random.default_rng(0).normal(size=(length, width))


def share_of_row(values, row, weights):
    def squares(rows, weights):
        return weights @ np.square(rows - np.average(rows, 0, weights)).sum(axis=1)

    return 1 - squares(np.delete(values, row, 0), np.delete(weights, row)) / squares(
        values, weights
    )


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, sparse.csc_array, da.from_array])
@pytest.mark.parametrize("length", [10, 150, 60_000])
@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_row_is_named_with_its_share(kind, length, row, is_weighted):
    values = noise(length)
    values[row] = 4.5 * length**0.5
    weights = 1.0 + (np.arange(length) % 3 == 2) * is_weighted
    model = prinax.fit(kind(values), 2, sample_weight=weights if is_weighted else None)
    (note,) = model.info.notes
    assert f"({share_of_row(values, row, weights):.1%}) comes from row {row}. Check" in note
    assert "exclude_rows=" in note


def test_one_wrong_cell_is_not_put_down_to_units(tmp_path):
    frame = pd.DataFrame(noise(30), [f"patient{row}" for row in range(30)], list("abcd"))
    frame.loc["patient7", "c"] = 9999
    model = prinax.fit(frame)
    (note,) = model.info.notes
    assert "from row 'patient7', in column 'c'." in note
    assert "scale" not in note
    model.save(tmp_path / "m.npz")
    for stored in (prinax.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model))):
        assert "from 1 row, in column 'c'." in stored.info.notes[0]


@pytest.mark.parametrize(
    ("name", "column", "remedy"),
    [
        ("income", np.sort(np.round(50_000 + 9000 * noise(40)[:, 0])), "scale=True"),
        ("dose", np.arange(40) * 10, "scale=True"),
        ("n", np.random.default_rng(0).permutation(40) + 101, "a count of the rows"),
        ("n", np.delete(np.arange(43), [5, 20, 31]), "a count of the rows"),
        ("when", 199001 + 100 * np.arange(40), "a date"),
        ("when", 1_700_000_000 + 3600 * np.arange(40), "a time stamp"),
        ("zip_code", np.round(50_000 + 9000 * noise(40)[:, 0]), "a code"),
        ("subject_id", np.arange(40) // 2 * 77, "an ID"),
    ],
)
def test_scaling_is_advised_only_for_a_measurement(name, column, remedy):
    frame = pd.DataFrame(noise(40), columns=list("abcd")).assign(**{name: column})
    note = prinax.fit(frame, columns=list(frame)).info.notes[-1]
    share = frame.var()[name] / frame.var().sum()
    assert note.startswith(f"Column {name!r} alone holds {share:.1%}")
    assert remedy in note
    assert ("scale" in note) != (f"exclude=[{name!r}]" in note)
    scaled = prinax.fit(frame, columns=list(frame), scale=True)
    assert not any("alone" in note for note in scaled.info.notes)


def test_a_stream_names_its_column():
    values = noise(200) * [1, 1, 50, 1]
    assert prinax.fit(iter([values[:100], values[100:]])).info.notes[0].startswith("Column 2 alone")


@pytest.mark.parametrize("length", [150, 60_000])
@pytest.mark.parametrize("center", [True, False])
def test_a_strong_component_takes_no_note_and_no_further_pass(length, center):
    weak = noise(length)
    strong = weak + 10 * np.sort(noise(length, 1), axis=0)
    model = prinax.fit(strong, 2, center=center)
    assert model.explained_variance_ratio[0] > 0.95
    assert not model.info.notes
    assert model.info.passes == prinax.fit(weak, 2, center=center).info.passes
