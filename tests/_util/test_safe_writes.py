"""Outputs never replace an input, read back as they were written, and fail cleanly."""

import csv
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import prinax
from prinax import InputError

DATA = np.random.default_rng(0).normal(size=(20, 3))
FRAME = pd.DataFrame(DATA, pd.Index([f"s{row}" for row in range(20)], name="id"), list("abc"))
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, links and limits")


def test_no_command_replaces_a_sample_sheet(command):
    FRAME.to_csv("t.csv")
    FRAME.assign(group="x")[["group"]].to_csv("sheet.csv")
    before = Path("sheet.csv").read_bytes()
    command("fit", "t.csv", "-o", "m.npz", "--scores", "s.csv")
    for start in (["inverse", "m.npz", "s.csv"], ["transform", "m.npz", "t.csv"], ["fit", "t.csv"]):
        done = command(*start, "--samples", "sheet.csv", "-o", "sheet.csv", status=1)
        assert "would replace the input" in done.err
    assert Path("sheet.csv").read_bytes() == before
    assert (
        "Two outputs"
        in command("fit", "t.csv", "--scores", "x.csv", "--axes", "./x.csv", status=1).err
    )


@on_posix
@pytest.mark.parametrize("target", ["t.csv", "sheet.csv", "soft.csv", "hard.csv"])
def test_no_library_writer_replaces_a_file_that_was_read(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.T.to_csv("t.csv")
    FRAME.assign(group="x")[["group"]].to_csv("sheet.csv")
    os.symlink("t.csv", "soft.csv")
    os.link("t.csv", "hard.csv")
    rows, before = (
        prinax.read("t.csv", transpose=True, samples="sheet.csv"),
        Path(target).read_bytes(),
    )
    model = prinax.fit(rows, 2)
    writers = [model.save, model.loadings.save, prinax.analyze(model, rows).scores.save]
    for write in [*writers, lambda path: prinax.compress(rows, path)]:
        with pytest.raises(InputError, match="would replace the input"):
            write(target)
    assert Path(target).read_bytes() == before


def test_a_file_in_a_folder_that_was_read_is_an_input(tmp_path):
    (part := tmp_path / "part.npz").write_bytes(b"kept")
    rows = replace(prinax.read(DATA), files=(str(tmp_path), str(tmp_path / "gone")))
    with pytest.raises(InputError, match="would replace the input"):
        prinax.fit(rows).save(part)
    assert part.read_bytes() == b"kept"


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
@pytest.mark.parametrize("fast_bytes", [2**18, 0])
def test_ids_come_back_as_they_were_written(name, fast_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr("prinax.io.text.body._FAST_BYTES", fast_bytes)
    monkeypatch.setattr("prinax.io.text.body._SHORT_COLUMN", fast_bytes)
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


@on_posix
@pytest.mark.parametrize("name", ["s.parquet", "s.csv", "s.npy"])
def test_a_limit_on_file_size_gets_a_short_message(command, name):
    import resource

    np.save("t.npy", np.random.default_rng(0).normal(size=(20_000, 4)))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, before[1]))
    try:
        said = command("fit", "t.npy", "--scores", name, status=1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert said.endswith(f"prinax: {name}: File too large.\n")
    assert os.listdir() == ["t.npy"]


@on_posix
@pytest.mark.parametrize("name", ["s.parquet", "s.npy"])
def test_sigterm_during_a_write_leaves_nothing(name, tmp_path):
    script = """if True:
        import os, signal, sys, time, numpy, prinax
        from prinax.io import writer
        writer._BLOCK_CELLS = 4
        def compute(rows):
            if rows.to_numpy()[0, 0]:
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(60)
            return rows.to_numpy()
        writer.write_table(sys.argv[1], prinax.read(numpy.arange(20.0)[:, None]), ["a"], compute)
    """
    done = subprocess.run([sys.executable, "-c", script, tmp_path / name], timeout=50, check=False)
    assert (done.returncode, os.listdir(tmp_path)) == (-signal.SIGTERM, [])


@on_posix
@pytest.mark.parametrize("is_closed", [True, False])
def test_standard_output_that_is_closed_or_not_read(is_closed, wine_csv, tmp_path):
    unread, pipe = os.pipe()
    os.close(unread)
    words = [sys.executable, "-m", "prinax", "fit", wine_csv, "-o", tmp_path / "m.npz"]
    words = ["sh", "-c", '"$@" >&-', "sh", *words] if is_closed else words
    done = subprocess.run(words, stdout=pipe, stderr=subprocess.PIPE, text=True, check=False)
    os.close(pipe)
    assert "Error" not in done.stderr
    assert done.returncode == (0 if is_closed else 1)
    assert prinax.load(tmp_path / "m.npz").n_samples == 178


def test_many_columns_of_text_are_all_written(command):
    labels = {f"t{column}": [f"={column}", "w"] * 10 for column in range(300)}
    pd.concat([FRAME, pd.DataFrame(labels, FRAME.index)], axis=1).to_csv("t.csv")
    command("fit", "t.csv", "--scores", "s.csv")
    assert {name: cells.tolist() for name, cells in prinax.read("s.csv").labels.items()} == labels
