"""Outputs never replace an input, and fail cleanly."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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


def tables_and_charts(model, rows):
    analysis, charts = prinax.analyze(model, rows), prinax.charts
    names = "correlations variable_cos2 variable_contributions scores row_cos2 row_contributions"
    yield from (getattr(analysis, name) for name in [*names.split(), "distances", "odd_rows"])
    yield from (*analysis.explain(0), *analysis.categories(["x", "y"] * 10))
    yield analysis.supplementary(np.arange(20))
    yield from (draw(model, rows) for draw in (charts.scores, charts.biplot, charts.distances))
    for draw in (charts.scree, charts.error_curve, charts.loadings, charts.correlation_circle):
        yield draw(analysis)
    yield charts.loadings(analysis, kind="line")


@on_posix
@pytest.mark.parametrize("read_by", ["fit", "analyze", "rotation", "mds"])
def test_no_table_or_chart_replaces_a_file_that_it_came_from(read_by, tmp_path):
    FRAME.to_csv(path := tmp_path / "t.csv")
    os.symlink(path, picture := tmp_path / "t.svg")
    before, model = path.read_bytes(), prinax.fit(path, 2)
    rotations, scaling = (
        (prinax.varimax(model), prinax.promax(model)),
        prinax.mds(path, metric="euclidean"),
    )
    results = {
        "fit": [*tables_and_charts(model, FRAME), prinax.charts.scree(model.truncate(1))],
        "analyze": tables_and_charts(prinax.fit(FRAME, 2), path),
        "rotation": [table for each in rotations for table in (each.loadings, each.correlations)],
        "mds": [scaling.table, scaling.chart()],
    }
    for result in results[read_by]:
        with pytest.raises(InputError, match="would replace the input"):
            result.save(path if isinstance(result, prinax.Table) else picture)
    assert path.read_bytes() == before


def test_a_file_in_a_folder_that_was_read_is_an_input(tmp_path):
    (part := tmp_path / "part.npz").write_bytes(b"kept")
    rows = replace(prinax.read(DATA), files=(str(tmp_path), str(tmp_path / "gone")))
    with pytest.raises(InputError, match="would replace the input"):
        prinax.fit(rows).save(part)
    assert part.read_bytes() == b"kept"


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
        from prinax._util import tuning
        tuning.BATCH_ENTRIES = 4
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
