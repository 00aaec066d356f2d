import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prinax


def test_fit_says_what_it_understood(command, wine_csv):
    result = command("fit", wine_csv, "-k", "2")
    assert "PC1   314.96     99202  99.81%" in result.out
    for said in (
        "'wine' as the rows' IDs",
        "labels: cultivar",
        "178 rows and 13 columns",
    ):
        assert said in result.err
    assert "'proline' alone holds 99.8%" in result.err
    assert "--scale" not in command("fit", wine_csv, "--scale").err


@pytest.mark.parametrize(("k", "count"), [("3", 3), ("0.8", 5), ("80%", 5), ("1.0", 13), ("1", 1)])
def test_json_and_info(command, wine_csv, wine, k, count):
    found = command("fit", wine_csv, "--scale", "-k", k, "--json", "-o", "model.npz").json
    assert (found["n_samples"], found["feature_names"]) == (178, list(wine.columns[2:]))
    expected = np.linalg.eigvalsh(wine.iloc[:, 2:].corr())[::-1][:count]
    assert_allclose(found["explained_variance"], expected)
    assert command("info", "model.npz", "--json").json == found


def test_options_reach_the_fit(command, wine_csv, wine):
    flags = ["--no-center", "--whiten", "--ddof", "0", "--weights", "hue", "--solver", "svd"]
    command(
        "fit", wine_csv, *flags, "--columns", "alcohol:ash", "--columns", "15", "--scores", "s.npy"
    )
    rows = wine[["alcohol", "malic_acid", "ash", "proline"]]
    model = prinax.fit(rows, center=False, whiten=True, ddof=0, sample_weight=wine["hue"])
    assert_allclose(np.load("s.npy"), model.transform(rows), atol=1e-8)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "parquet", "npy"])
def test_round_trip(command, wine_csv, wine, suffix, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.BATCH_ENTRIES", 500)
    command("fit", wine_csv, "--scale", "-o", "m.npz", "--loadings", f"loadings.{suffix}")
    wine[wine.columns[::-1]].to_csv("reordered.csv", index=False)
    command("transform", "m.npz", "reordered.csv", "-o", f"scores.{suffix}")
    command("inverse", "m.npz", f"scores.{suffix}", "-o", f"back.{suffix}")
    back = prinax.read(f"back.{suffix}")
    assert_allclose(back.to_numpy(), wine.iloc[:, 2:])
    assert_allclose(prinax.read(f"loadings.{suffix}").to_numpy(), prinax.load("m.npz").loadings)
    if suffix != "npy":
        assert (list(back.ids), list(back.labels["cultivar"])) == (
            list(wine["wine"]),
            list(wine["cultivar"]),
        )


def test_a_table_with_no_header_is_matched_by_position(command, wine):
    wine.assign(wine=1.5).drop(columns="cultivar").to_csv("a.csv", header=False, index=False)
    wine.iloc[:, 2:].to_csv("b.csv", header=False, index=False)
    command("fit", "a.csv", "--label", "1", "-k", "2", "-o", "m.npz", "--scores", "fit.npy")
    for name in ("a.csv", "b.csv"):
        command("transform", "m.npz", name, "-o", "again.npy")
        assert_allclose(np.load("again.npy"), np.load("fit.npy"))


def test_gaps(command, wine):
    wine.loc[[3, 9], "ash"] = np.nan
    wine.to_csv("gaps.csv", index=False)
    refusal = command("fit", "gaps.csv", status=1).err
    assert "row 'W004' (line 5), column 'ash'" in refusal
    assert "--missing drop" in refusal
    assert (
        "Dropped 2 of 178"
        in command("fit", "gaps.csv", "--missing", "drop", "--scores", "s.csv").err
    )
    assert "W004" not in set(pd.read_csv("s.csv")["wine"])
    command("fit", "gaps.csv", "--missing", "impute", "--scale", "-k", "3", "--completed", "c.csv")
    assert pd.read_csv("c.csv")["ash"][[3, 9]].between(2, 3).all()


def test_users_text_stays_text(command):
    labels = ["=1+1", "+cmd", "-x", "@a", "-3", "\x1b[2J"]
    rows = "".join(f"{label},{i},{i * i % 5}.5,a\n" for i, label in enumerate(labels))
    Path("in.csv").write_text("name,=SUM(A1),b,\x1b[31m[red]\n" + rows)
    result = command("fit", "in.csv", "--reconstruction", "out.csv")
    assert "\x1b" not in result.out + result.err
    assert r"\x1b[31m[red]" in result.err
    written = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert [row[0] for row in written[1:6]] == ["'=1+1", "'+cmd", "'-x", "'@a", "-3"]
    assert written[0][1] == "'=SUM(A1)"
    again = prinax.read("out.csv")
    assert (list(again.ids), again.names) == (labels, ("=SUM(A1)", "b"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "in.csv", "--scores", "./in.csv"], "would replace the input"),
        (["fit", "in.csv", "-o", "link.npz"], "would replace the input"),
        (["fit", "in.csv", "--scores", "a.csv", "--loadings", "a.csv"], "Two outputs"),
        (["fit", "in.csv", "-o", "a.npz", "--scores", "a.doc"], ".csv, .tsv, .parquet or .npy"),
        (["fit", "in.csv", "-o", "nowhere/a.npz"], "folder does not exist"),
        (["fit", "absent.csv"], "absent.csv: No such file"),
        (["fit", "in.csv", "-k", "14"], "-k 14 is impossible"),
        (["info", "in.csv"], "not a prinax model"),
    ],
)
def test_refusals_write_nothing(command, wine_csv, arguments, message):
    shutil.copy(wine_csv, "in.csv")
    Path("link.npz").symlink_to("in.csv")
    assert message in command(*arguments, status=1).err
    assert Path("in.csv").read_bytes() == wine_csv.read_bytes()
    assert len(list(Path().iterdir())) == 2


@pytest.mark.parametrize("suffix", ["csv", "parquet", "npy"])
def test_an_error_in_a_late_block_leaves_the_earlier_output(command, wine, suffix, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.BATCH_ENTRIES", 500)
    prinax.fit(wine).save("m.npz")
    wine.loc[170, "ash"] = np.inf
    wine.to_csv("new.csv", index=False)
    Path(f"out.{suffix}").write_text("earlier")
    assert (
        "line 172" in command("transform", "m.npz", "new.csv", "-o", f"out.{suffix}", status=1).err
    )
    assert Path(f"out.{suffix}").read_text() == "earlier"


@pytest.mark.parametrize(("content", "status"), [(b"a;b\n1,5;2\n2,5;7\n", 0), (b"a,b\n1,2\n", 1)])
def test_standard_input_in_a_real_process(content, status):
    done = subprocess.run(
        [sys.executable, "-m", "prinax", "fit", "-"], input=content, capture_output=True
    )
    assert done.returncode == status
    assert b"Traceback" not in done.stderr
    assert (b"PCA of 2 rows" in done.stdout) == (not status)
