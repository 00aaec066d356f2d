"""Tables read back as they were written."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import prinax

DATA = np.random.default_rng(0).normal(size=(20, 3))
FRAME = pd.DataFrame(DATA, pd.Index([f"s{row}" for row in range(20)], name="id"), list("abc"))


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
@pytest.mark.parametrize("fast_bytes", [2**18, 0])
def test_ids_come_back_as_they_were_written(name, fast_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.FAST_TABLE_BYTES", fast_bytes)
    monkeypatch.setattr("prinax._util.tuning.SHORT_COLUMN_CELLS", fast_bytes)
    ids = ["a", " a", "a ", "=b", "'=b", "''=b", " =b", "'a '", "' a'", "'", "''", "'a", "-3"]
    ids += ["'-3", "\t@c", " ", "=b ", "a\u00a0", 'q"r,s', "+x'"]
    names = [" x", "x", "'=x"]
    prinax.Table(DATA, ids, names).save(path := tmp_path / name)
    back = prinax.read(path)
    assert (back.ids.tolist(), list(back.names)) == (ids, names)
    with path.open(encoding="utf-8", newline="") as file:
        cells = [row[0] for row in csv.reader(file, delimiter="," if name == "t.csv" else "\t")]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == ["-3"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("names", [("*", "^a$", "a", "^g.*$"), ("^a$", "a", "b", "*")])
def test_names_that_polars_would_take_for_patterns(command, suffix, names):
    frame = pl.DataFrame(dict(zip(names, [*DATA.T, ["=x", "y"] * 10], strict=True)))
    model = prinax.fit(frame)
    assert model.transform(frame).shape == (20, 3)
    assert tuple(model.inverse_transform(model.transform(frame)).columns) == names[:3]
    assert prinax.Table(DATA, range(20), names[:3]).to_polars().shape == (20, 4)
    Path("t.csv").write_text(frame.write_csv())
    command("fit", "t.csv", "--reconstruction", f"r.{suffix}")
    back = prinax.read(f"r.{suffix}")
    assert back.column_order == names
    assert back.labels[names[3]].tolist() == ["=x", "y"] * 10
    assert_allclose(back.to_numpy(), DATA)
    prinax.compress(frame, "t.pcz")
    assert tuple(prinax.decompress("t.pcz").columns) == names


def test_vectors_under_a_name_like_a_pattern():
    rows = prinax.read(pl.DataFrame({"^v$": DATA.tolist()}))
    assert_allclose(rows.to_numpy(), DATA)


def test_many_columns_of_text_are_all_written(command):
    labels = {f"t{column}": [f"={column}", "w"] * 10 for column in range(300)}
    pd.concat([FRAME, pd.DataFrame(labels, FRAME.index)], axis=1).to_csv("t.csv")
    command("fit", "t.csv", "--scores", "s.csv")
    assert {name: cells.tolist() for name, cells in prinax.read("s.csv").labels.items()} == labels
