"""Labels against components, beside SciPy's tests."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import prinax

LABELS = ["age", "batch", "site"]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 5)) * [9, 5, 1, 0.5, 0.2], columns=[*"abcde"])
    frame["batch"], frame["site"] = np.arange(120) % 15, random.choice([*"xyz"], 120)
    frame["age"] = 50 + frame.b + random.normal(size=120) * 5
    frame["c"] += frame.batch % 2 * 4
    frame.loc[:9, "age"], frame.loc[100:, "site"] = np.nan, None
    return frame.assign(lab="one", barcode=[f"b{row}" for row in range(120)])


def expected(frame, scores):
    """The value and the p-value for each label and component."""
    found = {}
    for at, score in enumerate(scores.T):
        known = frame.age.notna()
        found["age", f"PC{at + 1}"] = tuple(stats.pearsonr(frame.age[known], score[known]))
        for label in ("batch", "site"):
            groups = [score[rows] for rows in frame.groupby(label).indices.values()]
            within, both = sum(len(each) * each.var() for each in groups), np.concatenate(groups)
            eta2 = 1 - within / both.var() / len(both)
            found[label, f"PC{at + 1}"] = eta2, stats.f_oneway(*groups).pvalue
    return found


def test_values_and_p_values(frame):
    analysis = prinax.analyze(prinax.fit(frame, 4, columns=[*"abcde"]), frame, label=LABELS)
    found = analysis.associations
    assert found.measures == {"age": "r", "batch": "eta2", "site": "eta2"}
    for pair, wanted in expected(frame, analysis.scores.values).items():
        assert_allclose([found[pair], found.p_values[pair]], wanted, rtol=1e-8)
    assert found["batch", "PC3"] > 0.7
    assert "η² 0.8" in repr(found)


def test_weights_count_as_repeated_rows(frame):
    weights = np.arange(120) % 4
    model = prinax.fit(frame, 3, columns=[*"abcde"], sample_weight=weights)
    weighted = prinax.analyze(model, frame, label=LABELS, sample_weight=weights).associations
    repeated = frame.loc[frame.index.repeat(weights)].reset_index(drop=True)
    for pair, wanted in expected(repeated, np.asarray(model.transform(repeated))).items():
        assert_allclose([weighted[pair], weighted.p_values[pair]], wanted, rtol=1e-8)


def test_the_command_writes_each_table(frame, command):
    frame.to_csv("t.csv", index=False)
    names = ["associations", "contributions", "cos2", "row-contributions", "row-cos2"]
    flags = [word for name in names for word in (f"--{name}", f"{name}.csv")]
    command("fit", "t.csv", "--label", "age", "--scores", "s.csv", *flags)
    written = pd.read_csv("associations.csv").set_index(["label", "component"])
    wanted = expected(frame, pd.read_csv("s.csv").filter(like="PC").to_numpy())
    assert set(written.index) == set(wanted)
    assert_allclose(written.loc[[*wanted], ["value", "p_value"]], [*wanted.values()], rtol=1e-7)
    for name, axis in zip(names[1:], (0, 1, 0, 1), strict=True):
        assert_allclose(pd.read_csv(f"{name}.csv").filter(like="PC").sum(axis=axis), 1)


def test_a_table_with_no_label_is_refused_before_anything_is_written(frame, command, tmp_path):
    frame[[*"abc", "lab"]].to_csv("t.csv", index=False)
    said = command("fit", "t.csv", "-o", "m.npz", "--associations", "a.csv", status=1).err
    assert "--label" in said
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("kind", ["pandas", "csv"])
def test_dates_are_tested_as_numbers(kind, frame, tmp_path):
    days = np.argsort(np.argsort(frame.a + 3 * frame.b))
    data = frame[[*"abcde"]].assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    if kind == "csv":
        data.to_csv(data := tmp_path / "a.csv", index=False)
    analysis = prinax.analyze(prinax.fit(data, 2, label="when"), data, label="when")
    expected = stats.pearsonr(days, analysis.scores.values[:, 0])[0]
    assert analysis.associations["when", "PC1"] == pytest.approx(expected)
