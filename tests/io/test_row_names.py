"""A row has one name in every message, table and chart."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prinax
from prinax import charts

ODD = 9  # its position, which is line 11 of a file with a header


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(24, 2)) @ rng.normal(size=(2, 4)) + 0.05 * rng.normal(size=(24, 4))
    values[2, 1] = np.nan
    values[ODD, 3] += 2
    return values


def saved(values, path, index=False):
    names = pd.Index([f"s{row}" for row in range(len(values))], name="name")
    pd.DataFrame(values, names, list("abcd")).to_csv(path, index=index)
    return path


def charted_rows(chart):
    return [point["name"] for point in chart.spec["datasets"]["rows"]]


@pytest.mark.parametrize(
    ("kind", "dropped", "name", "in_words"),
    [
        ("array", "row 2", ODD, "Row 9"),
        ("frame", "row 2", ODD, "Row 9"),
        ("file", "line 4", "line 11", "Line 11"),
        ("file with IDs", "row 's2'", "s9", "Row &#x27;s9&#x27;"),
        ("files", "line 4 of a.csv", "line 6 of b.csv", "Line 6 of b.csv"),
        ("transposed array", "row 2", ODD, "Row 9"),
        ("transposed file", "column 3", "column 10", "Column 10"),
    ],
)
def test_a_name_survives_dropped_rows(values, kind, dropped, name, in_words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("turned.csv", values.T, delimiter=",")
    data = {
        "array": values,
        "frame": pd.DataFrame(values, columns=list("abcd")),
        "file": saved(values, "plain.csv"),
        "file with IDs": saved(values, "named.csv", index=True),
        "files": [saved(values[:5], "a.csv"), saved(values[5:], "b.csv")],
        "transposed array": values.T,
        "transposed file": "turned.csv",
    }[kind]
    options = {"missing": "drop", "transpose": kind.startswith("transposed")}
    model = prinax.fit(data, 2, **options)
    assert f"Dropped 1 of 24 rows, for missing values: {dropped}." in model.info.notes
    with pytest.raises(prinax.InputError, match=f"at {dropped}"):
        prinax.fit(data, 2, transpose=options["transpose"])

    analysis = prinax.analyze(model, data, **options)
    assert analysis.odd_rows.index[0] == analysis.scores.index[ODD - 1] == name
    assert np.allclose(analysis.scores.values[ODD - 1], model.transform(values[ODD]))
    shares = analysis.explain(name).q
    residual = values[ODD] - model.inverse_transform(model.transform(values[ODD]))
    assert list(shares.index) == [name]
    assert np.allclose(shares.values[0], residual**2 / (residual @ residual))
    assert charted_rows(charts.scores(analysis))[ODD - 1] == str(name)

    prinax.report(model, data, "report.html", **options)
    page = Path("report.html").read_text(encoding="utf-8")
    assert f"{in_words} does not follow" in page


def test_a_dropped_row_cannot_be_explained(values):
    analysis = prinax.analyze(prinax.fit(values, 2, missing="drop"), values, missing="drop")
    with pytest.raises(prinax.InputError, match="no row 2 among"):
        analysis.explain(2)


def test_mds_names_points_by_line(values, tmp_path):
    result = prinax.mds(saved(values[3:], tmp_path / "t.csv"), metric="euclidean")
    lines = [f"line {number}" for number in range(2, 23)]
    assert list(result.table.index) == charted_rows(result.chart()) == lines
    (tmp_path / "d.csv").write_text("0,1.5,2.5\n1.5,0,-1.5\n2.5,-1.5,0\n")
    with pytest.raises(prinax.InputError, match="at line 2, column"):
        prinax.mds(tmp_path / "d.csv")


@pytest.mark.parametrize("scores", ["scores.csv", "scores.parquet"])
def test_scores_give_their_lines_only_if_rows_were_left_out(values, command, scores):
    read = pd.read_csv if scores.endswith(".csv") else pd.read_parquet
    command("fit", saved(values[3:], "whole.csv"), "--scores", scores)
    assert list(read(scores)) == ["PC1", "PC2", "PC3", "PC4"]

    command("fit", saved(values, "t.csv"), "--missing", "drop", "--scores", scores, "-o", "m.npz")
    assert list(read(scores)["line"]) == [2, 3, *range(5, 26)]
    command("inverse", "m.npz", scores, "-o", "back.csv")
    back = pd.read_csv("back.csv", index_col="line")
    assert np.allclose(back, values[back.index - 2])


def test_scores_of_an_array_give_positions(values, command):
    np.save("t.npy", values)
    command("fit", "t.npy", "--missing", "drop", "--scores", "scores.csv", "-o", "m.npz")
    command("inverse", "m.npz", "scores.csv", "-o", "back.csv")
    back = pd.read_csv("back.csv", index_col="row")
    assert list(back.index) == [0, 1, *range(3, 24)]
    assert np.allclose(back, values[back.index])


def test_empty_rows_are_named(values, command):
    values[2] = np.nan
    fitted = command("fit", saved(values, "t.csv", True), "--missing", "impute")
    assert "Left out 1 row with no values: row 's2'." in fitted.err
    counts = np.abs(values[3:])
    counts[[3, 5]] = 0
    refused = command("mds", saved(counts, "c.csv", True), "--metric", "braycurtis", status=1)
    assert "from row 's3' to row 's5'" in refused.err


def test_mds_and_compress_say_what_they_used(values, command):
    path = saved(values[3:], "t.csv", index=True)
    said = ("Took 'name' as the rows' IDs.", "Used 21 rows and 4 columns: a, b, c, d.")
    assert prinax.mds(path, metric="euclidean").notes == said
    assert prinax.compress(path, "t.pcz", 1.0).input_notes == said
    scaled = command("mds", path, "--metric", "euclidean", "--json")
    assert tuple(scaled.err.splitlines()) == tuple(json.loads(scaled.out)["notes"]) == said
    assert tuple(command("compress", path, "-o", "t.pcz").err.splitlines()[:2]) == said


def test_the_advice_on_a_dominant_row_can_be_followed(values, command):
    values[2], values[ODD] = 0, 500
    assert "comes from line 11. Check" in command("fit", saved(values, "t.csv")).err
    again = command("fit", "t.csv", "--exclude-rows", "line 11", "--scores", "scores.csv")
    assert "Nearly all" not in again.err
    assert list(pd.read_csv("scores.csv")["line"]) == [*range(2, 11), *range(12, 26)]
