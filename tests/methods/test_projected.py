"""Projected rows are scored and drawn, and change nothing that a fit learns."""

import zipfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from drawn import Drawn
from numpy.testing import assert_allclose
from scipy import sparse

import prinax
from prinax import charts

QC = {"class": "QC"}
PEAKS = [f"peak{number}" for number in "ABCDEF"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(size=(40, 2)) @ rng.normal(size=(2, 6)) / 2 + rng.random((40, 6)))
    frame = pd.DataFrame(values, columns=PEAKS)
    frame.insert(0, "sample", [f"s{number}x" for number in range(40)])
    frame.insert(1, "class", ["case", "control", "QC", "case", "control"] * 8)
    frame.loc[frame["class"] == "QC", PEAKS] *= 3
    return frame


def expected_scores(table, is_fitted, axes, weights=None):
    """Logs and Pareto scaling, learnt from the fitted rows alone, with the signs of `axes`."""
    logs = np.log(table[PEAKS].to_numpy())
    fitted = np.repeat(logs[is_fitted], 1 if weights is None else weights[is_fitted], axis=0)
    mean, divisors = fitted.mean(axis=0), np.sqrt(fitted.std(axis=0, ddof=1))
    exact = np.linalg.svd((fitted - mean) / divisors)[2][:2]
    return (logs - mean) / divisors @ exact.T * np.sign(np.sum(exact * axes, axis=1))


@pytest.mark.parametrize("layout", ["plain", "samples", "transposed", "weights"])
def test_scores_hold_every_row_in_order(command, table, layout):
    weights, flags = None, []
    if layout in ("samples", "transposed"):
        table[["sample", "class"]][::-1].to_csv("sheet.csv", index=False)
        flags = ["--samples", "sheet.csv"]
    if layout == "weights":  # a projected row needs no weight
        weights, flags = np.arange(40) % 3 + 1, ["--weights", "times"]
        table["times"] = np.where(table["class"] == "QC", np.nan, weights)
    data = table.set_index("sample").drop(columns=["class"] * ("--samples" in flags))
    (data.T if layout == "transposed" else data).to_csv("data.csv")
    flags += ["--transpose"] * (layout == "transposed") + ["--prep", "log,pareto", "-k", 2]
    flags += ["--scores", "s.csv", "-o", "m.npz", "--project", "class=QC", "--json"]
    result = command("fit", "data.csv", *flags)
    scores, is_fitted = pd.read_csv("s.csv"), (table["class"] != "QC").to_numpy()
    assert result.json["n_samples"] == 32
    assert "8 rows, whose class is 'QC'" in result.err
    assert list(scores["sample"]) == list(table["sample"])
    assert list(scores["projected"]) == list(~is_fitted)
    expected = expected_scores(table, is_fitted, prinax.load("m.npz").components, weights)
    assert_allclose(scores[["PC1", "PC2"]], expected, atol=1e-10)


@pytest.mark.parametrize(
    "project",
    [
        {"class": ["QC", "case"], "sample": "s1x"},
        ["class=QC,case", "sample=s1x"],
        ["class=QC", "Sample = s1x", "class=case"],
    ],
)
def test_several_values_and_labels(table, project):
    model = prinax.fit(table, 2, prep="log,pareto", project=project)
    is_fitted = ((table["class"] == "control") & (table["sample"] != "s1x")).to_numpy()
    expected = expected_scores(table, is_fitted, model.components)
    assert_allclose(model.transform(table)[["PC1", "PC2"]], expected, atol=1e-10)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, lambda rows: iter([rows, rows])])
def test_a_column_of_numbers_as_the_label(table, kind):
    rows = np.column_stack([np.arange(40) % 4, table[PEAKS]])
    model = prinax.fit(kind(rows), 2, label=0, project={"V1": 3}, ddof=0)
    variances = np.linalg.eigvalsh(np.cov(rows[rows[:, 0] != 3, 1:].T, ddof=0))
    assert_allclose(model.explained_variance, variances[:-3:-1])


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_missing_cells(command, table, missing):
    table.loc[[0, 2], "peakB"] = np.nan  # a fitted row and a projected one
    table.to_csv("all.csv", index=False)
    table[table["class"] != "QC"].to_csv("fitted.csv", index=False)
    flags = ["--prep", "log", "-k", 2, "--missing", missing]
    command("fit", "fitted.csv", *flags, "--scores", "alone.csv", "-o", "m.npz")
    said = command("fit", "all.csv", *flags, "--scores", "s.csv", "--project", "class=QC").err
    command("transform", "m.npz", "all.csv", "--missing", missing, "-o", "new.csv")
    scores, alone, new = (pd.read_csv(f"{n}.csv", index_col=0) for n in ("s", "alone", "new"))
    assert ("not scored, for missing values: s2x" in said) == (missing == "drop")
    assert list(scores.index) == list(new.index)
    assert_allclose(scores[["PC1", "PC2"]], new[["PC1", "PC2"]], atol=1e-10)
    assert_allclose(scores[~scores.projected][["PC1", "PC2"]], alone[["PC1", "PC2"]], atol=1e-5)


def test_a_projected_row_drops_no_column(command, table):
    table.loc[[0, 2], "peakB"] = np.nan
    table.to_csv("a.csv", index=False)
    flags = ["--missing", "drop-columns", "--project", "class=QC", "--scores", "s.csv", "--json"]
    assert command("fit", "a.csv", *flags).json["n_features"] == 5
    table.loc[7, "peakC"] = np.nan
    table.to_csv("a.csv", index=False)
    assert "row 's7x' (line 9), column 'peakC'" in command("fit", "a.csv", *flags, status=1).err


def test_impute_fills_projected_rows_from_the_others(table):
    table.loc[2, "peakB"] = np.nan
    model = prinax.fit(table[table["class"] != "QC"], 2)
    filled = prinax.impute(table, 2, project=QC)
    assert_allclose(
        model.transform(filled)[["PC1", "PC2"]],
        model.transform(table, missing="impute")[["PC1", "PC2"]],
    )


def test_tables_keep_the_projected_rows_apart(table):
    model, is_qc = prinax.fit(table, 2, project=QC), table["class"] == "QC"
    analysis, alone = prinax.analyze(model, table, project=QC), prinax.analyze(model, table[~is_qc])
    assert analysis.fitted
    assert alone.projected is None
    assert analysis.limits == alone.limits
    assert_allclose(analysis.row_contributions.values.sum(axis=0), 1)
    assert list(analysis.categories("class").centres.index) == ["case", "control"]
    assert list(analysis.projected.scores.index) == list(table["sample"][is_qc])
    assert analysis.projected.limits == prinax.analyze(model, table[is_qc]).limits
    assert_allclose(analysis.projected.scores.values, model.transform(table[is_qc])[["PC1", "PC2"]])


@pytest.mark.parametrize("draw", [charts.scores, charts.biplot, charts.distances])
def test_charts_ring_the_projected_rows(table, draw):
    analysis = prinax.analyze(prinax.fit(table, 2, project=QC), table, project=QC)
    drawn = Drawn(draw(analysis, color="class"))
    is_control = (table["class"] == "QC").to_numpy()
    assert drawn.places("projected").tolist() == drawn.places("points")[is_control].tolist()
    assert "Ringed: projected" in drawn.caption


def test_the_report_counts_them_apart(command, table):
    table.to_csv("a.csv", index=False)
    command("fit", "a.csv", "--project", "class=QC", "--report", "r.html", "--choose-k")
    page = Path("r.html").read_text(encoding="utf-8")
    for text in ("32 rows and 6 columns", "among 32", "ring 8 projected", "among 8"):
        assert text in page


def test_a_saved_model_names_no_projected_row(table, tmp_path):
    model = prinax.fit(table, 2, project={"sample": ["s17x", "s3x"]})
    assert "s17x" in str(model)
    model.save(tmp_path / "m.npz")
    with zipfile.ZipFile(tmp_path / "m.npz") as archive:
        stored = b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")
    assert b"left out of the fit: 2 rows." in stored
    assert b"s17x" not in stored


@pytest.mark.parametrize(
    ("project", "message"),
    [
        ({"class": "qc"}, "'class' is never 'qc'. Its values are 'QC', 'case', 'control'"),
        ({"class": ["QC", "blank"]}, "never 'blank'"),
        ({"kind": "QC"}, "The labels are: sample, class"),
        ({"peakA": 1}, "is a measurement. Make it a label with label='peakA'"),
        ("class=QC,case,control", "leaves none to fit"),
        ("QC", "takes a label and its value"),
        ([1, 2], "takes a label and its value"),
    ],
)
def test_refusals(table, project, message):
    with pytest.raises(prinax.InputError, match=message):
        prinax.fit(table, project=project)


def test_a_summary_and_dask_are_refused(table):
    with pytest.raises(prinax.InputError, match="project= needs labels"):
        prinax.fit(dd.from_pandas(table, 2), project=QC)
    with pytest.raises(prinax.InputError, match="cannot take project="):
        prinax.Summary(table).solve(project=QC)
