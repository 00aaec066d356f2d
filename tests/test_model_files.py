import dataclasses
import errno
import json
import os

import numpy as np
import pytest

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
        (lambda: rewritten(saved[1], header={"version": 2}), "newer.*Upgrade"),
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
