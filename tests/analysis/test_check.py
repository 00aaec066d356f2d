"""The rows that are beyond chance, and the verdict on a batch."""

import json

import numpy as np
import pandas as pd
import pytest
from kinds import FILES, IN_MEMORY, maker
from numpy.testing import assert_allclose
from scipy import stats

import prinax
from prinax.analysis.limits import _weighted_chi2

NOISES = {"even": lambda p: np.ones(p), "falling": lambda p: 3 / np.arange(1, p + 1)}


def population(p, noise="even", seed=0):
    """A source of Gaussian rows with three strong components."""
    random = np.random.default_rng(seed)
    mixing = np.linalg.qr(random.normal(size=(p, p)))[0] * np.r_[40, 30, 20, NOISES[noise](p - 3)]
    return lambda n: random.normal(size=(n, p)) @ mixing.T + 100


def table(values):
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(id=[f"s{row}" for row in range(len(values))])


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("n", "p"), [(30, 8), (400, 20), (40, 120)])
def test_about_one_clean_batch_in_a_hundred_fails(n, p, noise):
    draw, fitted, new = population(p, noise), [], []
    for _ in range(60):
        model = prinax.fit(rows := draw(n), 3)
        fitted.append(len(prinax.analyze(model, rows).outliers) > 0)
        new += [not prinax.check(model, draw(size)).fits for size in (1, 20, 1000)]
    assert sum(fitted) <= 3
    assert sum(new) <= 6


def test_the_chance_limits_are_not_lax():
    draw = population(12)
    model = prinax.fit(draw(2000), 3)
    distances = prinax.analyze(model, draw(400_000)).distances.values
    is_beyond = distances > prinax.analyze(model, draw(20)).chance_limits
    assert is_beyond.reshape(-1, 40).any(axis=1).mean() == pytest.approx(0.01, abs=0.004)


def test_the_far_tail_of_a_weighted_sum():
    chances = np.array([0.02, 1e-4, 1e-9])
    found = _weighted_chi2(np.array([3.0, 3.0]), np.array([1.0, 4.0]), chances)
    assert_allclose(found, 3 * stats.chi2.isf(chances, 5), rtol=0.005)
    # Two χ² of two degrees are exponentials, whose sum has a tail in closed form.
    found = _weighted_chi2(np.array([1.0, 0.25]), np.array([2.0, 2.0]), chances)
    assert_allclose((4 * np.exp(-found / 2) - np.exp(-2 * found)) / 3, chances, rtol=0.1)


@pytest.mark.parametrize("kind", [*IN_MEMORY, *FILES])
def test_one_bad_cell_is_found_among_many_rows(kind, tmp_path):
    draw = population(20)
    model, batch = prinax.fit(draw(500), 3), draw(300)
    batch[123, 7] += 15
    result = prinax.check(model, maker(kind, batch, tmp_path)())
    assert not result.fits
    assert np.flatnonzero(result.verdicts == "outlier").tolist() == [123]
    assert next(iter(result.causes[123])) == "V8"
    assert 15 < np.count_nonzero(result.verdicts == "unusual") < 50


def test_a_batch_that_is_noisier_fails_though_no_row_is_beyond_chance():
    draw, random = population(40), np.random.default_rng(1)
    model = prinax.fit(draw(1000), 3)
    result = prinax.check(model, draw(300) + random.normal(size=(300, 40)) * 0.45)
    assert len(result.analysis.outliers) == 0
    assert not result.fits
    assert "exceed the 95% limit of Q" in result.reasons[0]


def test_a_small_shift_of_one_column_is_named():
    draw = population(40)
    model, batch = prinax.fit(draw(1000), 3), draw(300)
    assert prinax.check(model, batch).shifted_columns == {}
    batch[:, 4] += 1
    result = prinax.check(model, batch)
    assert result.fits
    assert next(iter(result.shifted_columns)) == "V5"
    assert "mean has moved, most in V5" in repr(result)


def test_the_command(command, capsys):
    draw = population(10)
    table(draw(200)).to_csv("good.csv", index=False)
    batch = table(draw(30)).assign(verdict="theirs")
    batch.to_csv("clean.csv", index=False)
    batch.loc[4, "x2"] += 20
    batch.loc[4, "id"] = "=1+1\x1b[2J"
    batch[batch.columns[::-1]].to_csv("bad.csv", index=False)
    command("fit", "good.csv", "-k", "3", "-o", "m.npz")
    assert command("check", "m.npz", "clean.csv").out.startswith("The batch fits")
    assert command("check", "m.npz", "clean.csv", "--json").json["fits"]

    printed = command("check", "m.npz", "bad.csv", "-o", "rows.csv", status=3).out
    assert "1 of 30 rows is beyond chance" in printed
    assert "\x1b" not in printed
    written = pd.read_csv("rows.csv")
    found = json.loads(command("check", "m.npz", "bad.csv", "--json", status=3).out)
    assert written.id[4].startswith("'=")
    assert written.verdict[4] == found["rows"][4]["verdict"] == "outlier"
    assert written["columns"][4].startswith("x2 (")
    assert set(written.verdict_) == {"theirs"}

    model = prinax.load("m.npz")
    centred = batch[list(model.feature_names)].to_numpy() - model.mean
    scores = centred @ model.components.T
    assert_allclose(written.T2, (scores**2 / model.explained_variance).sum(axis=1))
    assert_allclose(written.Q, (centred**2).sum(axis=1) - (scores**2).sum(axis=1))
    assert_allclose([row["q"] for row in found["rows"]], written.Q)
    assert_allclose(written.Q_chance_limit, found["chance_limits"]["q"])


def test_a_row_of_totals_does_not_fail_a_batch(command):
    draw = population(10)
    table(draw(200)).to_csv("good.csv", index=False)
    batch = table(draw(30))
    batch.loc[30] = batch.sum(numeric_only=True).to_dict() | {"id": "Total"}
    batch.to_csv("new.csv", index=False)
    command("fit", "good.csv", "-k", "3", "-o", "m.npz")
    assert "Left out as totals" in command("check", "m.npz", "new.csv").err
    assert prinax.check(prinax.load("m.npz"), "new.csv").fits
    assert prinax.check(prinax.load("m.npz"), "new.csv", fitted=False).fits
    command("check", "m.npz", "new.csv", "--keep-totals", status=3)


def test_what_cannot_be_checked_is_an_error_and_no_verdict(command):
    table(population(10)(6)).to_csv("few.csv", index=False)
    command("fit", "few.csv", "-o", "m.npz")
    assert "smaller -k" in command("check", "m.npz", "few.csv", status=1).err
    assert ".parquet" in command("check", "m.npz", "few.csv", "-o", "a.npy", status=1).err


def test_hbk_hides_ten_outliers_from_all_but_a_robust_fit(shared):
    rows = pd.read_csv(shared / "reference" / "hbk.csv", index_col=0).to_numpy()
    for k in (2, 3):
        plain, robust = (prinax.fit(rows, k, robust=robust) for robust in (False, True))
        assert len(prinax.analyze(plain, rows).outliers) <= 4
        assert sorted(prinax.analyze(robust, rows).outliers.index) == list(range(14))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("usual", "changed"), [(0.001, 0.002), (0, 0.001), (1e6, 1.01e6)])
def test_a_constant_column_that_changes_fails_in_any_units(usual, changed, dtype):
    draw = population(6)
    good, batch = (np.column_stack([draw(n), np.full(n, usual)]) for n in (200, 20))
    model = prinax.fit(good, 3, scale=True)
    assert prinax.check(model, batch.astype(dtype))
    batch[7, 6] = changed
    assert not (result := prinax.check(model, batch.astype(dtype)))
    assert np.flatnonzero(result.verdicts == "outlier").tolist() == [7]
    assert list(result.causes[7]) == ["V7"]


def test_no_share_of_the_blame_exceeds_the_whole():
    draw = population(10)
    model, batch = prinax.fit(draw(200), 9), draw(300) * 3
    result = prinax.check(model, batch)
    assert not result.is_by_q.all()
    assert max(sum(causes.values()) for causes in result.causes) <= 1 + 1e-12


def test_one_row_by_itself_is_a_batch():
    frame = table(population(10)(200)).set_index("id")
    model = prinax.fit(frame, 3)
    expected = prinax.check(model, frame[:1]).analysis.distances.values
    for row in (frame.iloc[0], frame.to_numpy()[0]):
        assert_allclose(prinax.check(model, row).analysis.distances.values, expected)
    with pytest.raises(prinax.InputError, match="estimator's model_"):
        prinax.check(prinax.PCA(3).fit(frame), frame)


def test_gaps_and_words_in_a_batch_are_told(command):
    draw = population(10)
    table(draw(200)).to_csv("good.csv", index=False)
    command("fit", "good.csv", "-k", "3", "-o", "m.npz")
    batch = table(draw(30)).drop(columns="id")
    batch.assign(x2=np.nan).to_csv("dead.csv", index=False)
    said = command("check", "m.npz", "dead.csv", "--missing", "impute", "-o", "rows.csv").err
    assert "Imputed the missing cells of 30 rows, in 'x2'." in said
    assert pd.read_csv("rows.csv").id[0] == "line 2"
    batch.assign(x2=[*batch.x2[:29], "off"]).to_csv("word.csv", index=False)
    assert "--label" not in command("check", "m.npz", "word.csv", status=1).err


def test_odd_rows_come_by_oddness_whatever_their_grade():
    draw = population(30)
    analysis = prinax.analyze(prinax.fit(draw(300), 3), 100 + (draw(300) - 100) * 1.4)
    oddness = (analysis.odd_rows.values / analysis.limits).max(axis=1)
    assert (np.diff(oddness) <= 0).all()
    assert list(analysis.odd_rows.index) != analysis.oddest.tolist()
