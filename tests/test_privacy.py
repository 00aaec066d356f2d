"""A fitted estimator, a model and a summary can be shared without the rows."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from exact import assert_contract
from numpy.testing import assert_allclose

import prinax

WIDE = np.random.default_rng(0).standard_normal((60, 1000)) + 3


def arrays_in(value):
    if isinstance(value, np.ndarray):
        return [value]
    inner = vars(value).values() if hasattr(value, "__dict__") else value
    is_nested = hasattr(value, "__dict__") or isinstance(value, list | tuple)
    return [array for item in inner for array in arrays_in(item)] if is_nested else []


def through_joblib(value, folder):
    joblib.dump(value, folder / "dumped")
    return joblib.load(folder / "dumped")


COPIERS = [
    lambda value, _folder: pickle.loads(pickle.dumps(value)),
    lambda value, _folder: copy.deepcopy(value),
    through_joblib,
]


@pytest.mark.filterwarnings("ignore:The copy can transform")
@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("method", ["fit", "fit_transform", "partial_fit"])
def test_wide_rows_are_not_in_the_span_of_what_is_kept(method, copier, tmp_path):
    pca = prinax.PCA(2)
    getattr(pca, method)(WIDE)
    copied = copier(pca, tmp_path)
    kept = np.vstack([a for a in arrays_in(copied) if a.shape[-1] == 1000 and a.dtype == float])
    nearest = np.linalg.lstsq(kept.T, WIDE.T)[0].T @ kept
    assert np.linalg.norm(WIDE - nearest, axis=1).min() > 20
    assert_allclose(copied.transform(WIDE), pca.transform(WIDE))
    with pytest.raises(prinax.InputError, match="allow_rows=True"):
        copied.partial_fit(WIDE)
    assert pca.partial_fit(WIDE).n_samples_ == 120


def test_a_checkpoint_that_cannot_resume_says_so_at_once():
    with pytest.warns(UserWarning, match="cannot take more rows"):
        pickle.dumps(prinax.PCA(2).partial_fit(WIDE))
    with pytest.raises(prinax.InputError, match="allow_rows=True"):
        pickle.dumps(prinax.PCA(2).partial_fit(WIDE[:1]))
    resumed = pickle.loads(pickle.dumps(prinax.PCA(2, allow_rows=True).partial_fit(WIDE[:1])))
    assert_contract(resumed.partial_fit(WIDE[1:]).model_, WIDE)


def tall_with_constant_columns():
    rows = np.random.default_rng(1).standard_normal((30, 20)) + 3
    rows[:, :4] = 0
    return rows


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_tall_rows_resume_from_their_mean_and_scatter_alone(method, copier, tmp_path):
    """Other rows with the same mean and scatter leave the same numbers behind."""
    rows = tall_with_constant_columns()
    basis = np.linalg.qr(np.c_[np.ones(30), np.random.default_rng(2).random((30, 29))])[0]
    twins = rows.mean(axis=0) + basis[:, :0:-1] @ basis[:, 1:].T @ rows
    first, second = (copier(getattr(prinax.PCA(2), method)(x), tmp_path) for x in (rows, twins))
    for ours, theirs in zip(arrays_in(first), arrays_in(second), strict=True):
        assert_allclose(ours, theirs, atol=1e-10)
    assert_contract(first.partial_fit(rows[:7] * 2).model_, np.vstack([rows, rows[:7] * 2]))


def test_a_stored_summary_does_not_depend_on_which_row_came_first(tmp_path):
    rows, stored = tall_with_constant_columns(), []
    for ordered in (rows, rows[::-1]):
        summary = prinax.Summary().merge(*(prinax.Summary(row[None]) for row in ordered))
        summary.save(tmp_path / "s.npz")
        with np.load(tmp_path / "s.npz") as file:
            stored.append([file[name] for name in ("origin", "offset", "root")])
        stored[-1] += arrays_in(pickle.loads(pickle.dumps(summary)))
    for ours, theirs in zip(*stored, strict=True):
        assert_allclose(ours, theirs, atol=1e-10)
    assert_contract(prinax.Summary.load(tmp_path / "s.npz").solve(), rows)


@pytest.mark.parametrize("spreads", [1, np.logspace(-100, 100, 5), np.logspace(0, -11, 5)])
def test_pickled_shards_merge_exactly(spreads):
    rows = (np.random.default_rng(0).standard_normal((90, 5)) + 1e9) * spreads
    shards = [pickle.loads(pickle.dumps(prinax.Summary(part))) for part in np.split(rows, 3)]
    assert_contract(prinax.Summary().merge(*shards).solve(scale=True), rows, scale=True)


@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        (WIDE, None),
        (WIDE[:2, :1], None),
        (WIDE[:, :5], np.arange(60) < 3),
        (np.tile(WIDE[:2, :50], (30, 1)), None),
        (np.repeat(WIDE[:5, :8], 20_000, axis=0), None),
    ],
)
def test_a_summary_of_few_rows_is_stored_only_on_request(rows, weights, tmp_path):
    summary = prinax.Summary() + prinax.Summary(rows, weights)
    for store in (lambda: summary.save(tmp_path / "s.npz"), lambda: pickle.dumps(summary)):
        with pytest.raises(prinax.InputError, match=r"give those rows away.*allow_rows=True"):
            store()
    assert not list(tmp_path.iterdir())
    summary.save(tmp_path / "s.npz", allow_rows=True)
    allowed = pickle.loads(pickle.dumps(prinax.Summary(rows, weights, allow_rows=True)))
    expected = prinax.fit(rows, 1, sample_weight=weights).components
    for back in (prinax.Summary.load(tmp_path / "s.npz"), allowed, copy.deepcopy(summary)):
        assert_allclose(back.solve(1).components, expected, atol=1e-10)


def test_repeated_rows_count_once_across_batches_and_shards():
    rows = WIDE[:3, :8]
    assert prinax.Summary().merge(*(prinax.Summary(rows) for _ in range(9))).reveals_rows
    assert "_summary" not in vars(pickle.loads(pickle.dumps(prinax.PCA(1).fit([*rows] * 9))))


def test_many_rows_with_constant_and_collinear_columns_are_stored(tmp_path):
    rows = np.column_stack([WIDE[:, :2] @ WIDE[:2, :9], np.ones(60)]).repeat(50, axis=0)
    prinax.Summary(rows).save(tmp_path / "s.npz")
    for back in prinax.Summary.load(tmp_path / "s.npz"), prinax.Summary(rows):
        assert not pickle.loads(pickle.dumps(back)).reveals_rows


def test_a_summary_and_its_model_keep_their_input(tmp_path):
    np.savez(path := tmp_path / "x.npz", WIDE[:, :3])
    summary = prinax.Summary() + prinax.Summary(path)
    for result in summary, summary.solve(2), prinax.fit(summary):
        with pytest.raises(prinax.InputError, match="would replace the input"):
            result.save(path)
    assert b"x.npz" not in pickle.dumps(summary)


def test_an_estimator_keeps_no_index():
    frame = pd.DataFrame(WIDE[:, :3], [f"patient{row}" for row in range(60)], list("abc"))
    pca = prinax.PCA(2).set_output(transform="pandas")
    pca.fit_transform(frame)
    assert b"patient" not in pickle.dumps(pca)


def test_a_stored_model_counts_the_rows_that_its_notes_name(tmp_path):
    names = [f"patient{row}" for row in range(9)]
    table = pd.DataFrame(WIDE[:4, :8], list("abcd"), names[:8])
    table.loc["b", "patient7"] = np.nan
    table.to_csv(tmp_path / "genes.csv", index_label="gene")
    sheet = pd.DataFrame({"sample": names[1:], "group": ["patient", "control"] * 4})
    model = prinax.fit(tmp_path / "genes.csv", 2, transpose=True, samples=sheet, missing="drop")
    assert all(name in repr(model) for name in ("patient0", "patient1", "patient7", "patient8"))
    model.save(tmp_path / "model.npz")
    for stored in (pickle.dumps(model), (tmp_path / "model.npz").read_bytes()):
        assert b"patient" not in stored
        assert b"In the sheet but not in the data: 1 row." in stored
