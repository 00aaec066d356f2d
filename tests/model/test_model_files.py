import dataclasses
import errno
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import falling

import prinax


@pytest.fixture
def saved(wine, tmp_path):
    wine.loc[3, "ash"] = np.nan
    model = prinax.fit(
        wine, 3, scale=True, whiten=True, missing="impute", sample_weight=wine["hue"]
    )
    model.save(tmp_path / "model.bin")
    return model, tmp_path / "model.bin"


def rewritten(path, **changes):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].item()) | changes.pop("header", {})
    np.savez(
        path.with_name("new.npz"), **arrays | changes | {"header": np.bytes_(json.dumps(header))}
    )
    return path.with_name("new.npz")


def test_everything_comes_back(saved, wine):
    model, path = saved
    loaded = prinax.load(path)
    np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(model))
    assert loaded.transform(wine).equals(model.transform(wine))


def test_numpy_alone_can_use_it(saved):
    model, path = saved
    with np.load(path, allow_pickle=False) as archive:
        for name in ("components", "mean", "scale", "explained_variance"):
            np.testing.assert_array_equal(archive[name], getattr(model, name))


def test_foreign_newer_and_inconsistent_files(saved, wine_csv, tmp_path):
    np.savez(tmp_path / "other.npz", x=[1])
    for make, message in [
        (lambda: wine_csv, "not a prinax model"),
        (lambda: tmp_path / "other.npz", "not a prinax model"),
        (lambda: rewritten(saved[1], header={"version": 99}), "newer.*Upgrade"),
        (lambda: rewritten(saved[1], mean=np.zeros(2)), "damaged.*mean"),
        (lambda: rewritten(saved[1], mean=np.array([os.system] * 13)), "damaged"),
    ]:
        with pytest.raises(prinax.FileFormatError, match=message):
            prinax.load(make())


def test_damage_never_gives_wrong_numbers(saved):
    model, path = saved
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for trial in range(400):
        damaged, at = bytearray(whole), random.integers(len(whole))
        damaged[at] ^= 1 << random.integers(8)
        path.write_bytes(damaged if trial % 4 else whole[:at])
        try:
            loaded = prinax.load(path)
        except prinax.FileFormatError:
            refused += 1
        else:
            np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(model))
    assert refused > 250


def test_a_full_disk_leaves_the_earlier_file_whole(saved, monkeypatch):
    model, path = saved
    before = path.read_bytes()

    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.bin"):
        model.truncate(1).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": True},
        {"center": False, "scale": True},
        {"column_weight": {"b": 9}, "scale": True},
        {"exclude": "a", "ddof": 0, "sample_weight": np.arange(50) % 3},
        {"missing": "drop-columns"},
    ],
)
def test_the_documented_numpy_recipe(options, whiten, command):
    root, names = Path(__file__).parents[2], {}
    Path("examples").symlink_to(root / "examples")
    page = (root / "docs" / "formats.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    table = pd.DataFrame(falling(50, 5) + 1e9 * np.eye(5)[4], columns=list("abcde")).assign(f=7.0)
    table.loc[3, "c"] = np.nan if "missing" in options else 0
    model = prinax.fit(table, whiten=whiten, **options)
    model.save("model.npz")
    scores = names["scores"]("model.npz", table.iloc[:, ::-1])
    np.testing.assert_allclose(scores, model.transform(table), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.longdouble, ">f8", ">i2"])
def test_models_and_summaries_hold_only_portable_numbers(dtype, tmp_path):
    rows = (falling(40, 4) * 100).astype(dtype)
    prinax.fit(rows, 2).save(tmp_path / "model.npz")
    prinax.Summary(rows).save(tmp_path / "summary.npz")
    for name in ("model.npz", "summary.npz"):
        with np.load(tmp_path / name) as file:
            assert {file[key].dtype.str for key in file if key != "header"} <= {"<f8", "|b1"}
            assert np.dtype(json.loads(file["header"].item()).get("dtype", "f8")).itemsize <= 8
    solved = prinax.Summary.load(tmp_path / "summary.npz").solve(2)
    np.testing.assert_allclose(solved.components, prinax.load(tmp_path / "model.npz").components)
