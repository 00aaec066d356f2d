"""Version 2: short runs of rows, local axes, and fetching rows for a search."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exact import falling
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import prinax
from prinax.compression.container import joined, split
from prinax.compression.local_axes import LocalAxes
from prinax.compression.row_coder import RowCoder


def clustered(n, p, seed=0):
    """Three clusters, each of which varies along a few axes of its own."""
    random = np.random.default_rng(seed)
    axes, own = random.normal(size=(3, 4, p)), np.arange(n) % 3
    return np.einsum("ij,ijp->ip", random.normal(size=(n, 4)), axes[own]) + random.normal(
        0, 0.05, (n, p)
    )


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Small data takes the paths of large data."""
    for module in ("job", "row_design"):
        monkeypatch.setattr(f"prinax.compression.{module}.CHUNK_CELLS", 30_000)
    monkeypatch.setattr("prinax._util.tuning.COMPRESSION_SAMPLE_ROWS", 1500)
    return tmp_path / "a.pcz"


def version(path):
    return path.read_bytes()[8]


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(("shape", "keep"), [((24,), 0.9), ((3, 4), 0.999), ((8,), 1 - 1e-9)])
def test_the_target_holds_for_what_comes_back(path, dtype, shape, keep):
    data = (
        (128 + 12 * clustered(5000, np.prod(shape))).clip(0, 255).astype(dtype).reshape(-1, *shape)
    )
    data[4321] = 0
    archive = prinax.compress(data, path, keep)
    back = prinax.decompress(path)
    assert (back.shape, back.dtype) == (data.shape, data.dtype)
    lost = np.square(back - data.astype(float)).mean() / data.astype(float).var(axis=0).mean()
    assert lost <= 1 - keep
    assert lost == pytest.approx(1 - archive.kept, rel=1e-3, abs=1e-14)


def test_local_axes_are_used_only_where_they_pay(path):
    def sizes(data):
        return [prinax.compress(data, path, 0.99, fast=fast).size for fast in (False, True)]

    local, shared = sizes(clustered(6000, 24))
    assert local < 0.7 * shared
    assert version(path) == 2
    careful, fast = sizes(falling(6000, 24))
    assert careful <= 1.005 * fast


def test_a_size_target(path):
    assert 27_000 < prinax.compress(clustered(6000, 24), path, size=30_000).size <= 30_000


def test_codes_are_scores_on_the_shared_axes(path):
    data = clustered(6000, 24)
    archive = prinax.compress(data, path, 0.999)
    assert_allclose(archive.model.inverse_transform(archive.codes()), archive.read(), atol=0.5)
    assert np.square(archive.codes() - archive.model.transform(data)).mean() < 0.003 * data.var()


@pytest.mark.parametrize("length", [300, 6000])
@pytest.mark.parametrize("keep", [0.99, 1])
def test_any_rows_in_any_order(path, length, keep):
    whole = prinax.compress(clustered(length, 24), path, keep).read()
    for rows in ([5, 299, 99, 5, -1], np.arange(length)[::-61], [], 130, -1, slice(None, 9, -7)):
        assert_allclose(prinax.decompress(path, rows), whole[rows], atol=1e-12)
    for rows, message in (([3, length], f"no row {length}"), ([0.5], "whole positions")):
        with pytest.raises(prinax.InputError, match=message):
            prinax.decompress(path, rows)


def test_listed_rows_of_a_table_keep_their_ids(command, wine):
    archive = prinax.compress(wine, "wine.pcz")
    expected = archive.read().iloc[[99, 5, 5]]
    pd.testing.assert_frame_equal(archive.read([99, 5, 5]), expected)
    command("decompress", "wine.pcz", "--rows", "99,5,5", "-o", "some.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("some.csv"), expected.reset_index(drop=True), check_dtype=False
    )


def test_without_centring_the_codes_keep_dot_products(path):
    data = clustered(6000, 24) + 2
    archive = prinax.compress(data, path, 0.9999, center=False)
    codes = archive.codes(slice(50))
    assert not archive.model.centered
    assert np.square(archive.read() - data).sum() <= 1e-4 * np.square(data).sum()
    assert_allclose(codes @ codes.T, data[:50] @ data[:50].T, atol=4)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_column_of_vectors_comes_back_as_one(command, library):
    vectors, texts = falling(200, 16).astype("f4"), [f"text {row}" for row in range(200)]
    table = library.DataFrame({"text": texts, "v": list(vectors), "kind": ["a", "b"] * 100})
    back = prinax.compress(table, "a.pcz", 1).read()
    command("decompress", "a.pcz", "-o", "back.parquet")
    for frame in (back, pl.read_parquet("back.parquet")):
        assert list(frame.columns) == ["text", "v", "kind"]
        assert_array_equal(np.stack(frame["v"].to_list()), vectors)


@pytest.mark.parametrize("is_compiled", [False, True])
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6), n=st.integers(1, 140), k=st.integers(1, 9), bits=st.integers(0, 52)
)
def test_rows_are_coded_losslessly_whatever_the_coder_learned(is_compiled, seed, n, k, bits):
    random = np.random.default_rng(seed)
    codes = random.integers(-(2**bits), 2**bits + 1, (n, k)) >> random.integers(0, bits + 1, (n, k))
    codes, clusters = codes.astype(float), random.integers(0, 3, n)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prinax._util.tuning.COMPILED_SYMBOLS", 0 if is_compiled else np.inf)
        coder = RowCoder.learned(random.lognormal(0, 5, (3, k)), codes[:5], clusters[:5])
        data, reader = coder.encode(codes, clusters), RowCoder.unpack(coder.pack(), (3, k))
        patch.setattr("prinax._util.tuning.COMPILED_SYMBOLS", 0)
        found = reader.decode(data, n, np.arange(n), codes.dtype)
        assert_array_equal(found[0], codes)
        assert_array_equal(found[1], clusters)
        lengths, stacks = split(data)
        garbled = reader.decode(
            joined([lengths, random.bytes(len(stacks))]), n, np.arange(n), codes.dtype
        )
        assert garbled[1].max() < 3


def test_a_rotation_is_the_product_of_its_reflections():
    random = np.random.default_rng(0)
    directions = np.triu(random.integers(-5, 6, (50, 60)))
    local = LocalAxes.unpack(
        LocalAxes(np.ones((1, 60), int), [directions], 0.5).pack(), (1, 60), 0.5
    )
    expected = (scores := random.normal(size=(4, 60))) - 0.5
    for at, direction in enumerate(directions):
        mirror = direction + np.eye(60)[at] * np.linalg.norm(direction) * (-1) ** int(
            direction[at] < 0
        )
        expected -= 2 * np.outer(expected @ mirror, mirror) / (mirror @ mirror)
    assert_allclose(local.to_local(scores.copy(), 0), expected)
    assert_allclose(local.to_shared(expected, np.zeros(4, int)), scores)


def test_local_axes_are_judged_on_rows_that_they_were_not_fitted_on(path, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.CLUSTERED_ROWS", 3200)
    data = falling(80_000, 64)
    careful, fast = (prinax.compress(data, path, 0.9999, fast=fast).size for fast in (False, True))
    assert careful <= 1.001 * fast


@pytest.mark.filterwarnings("error")
def test_vectors_of_two_dtypes_come_back_quietly(path):
    wide, counts = falling(200, 128).astype("f4"), np.arange(12_800).reshape(200, 64).astype("u1")
    table = pd.DataFrame({"a": list(wide), "b": list(counts), "kind": "x"})
    back = prinax.compress(table, path, 1).read()
    assert_array_equal(np.stack(back["b"].to_list()), counts, strict=True)


@pytest.mark.parametrize("size", [0.5, "0.9B", "0.0001kB"])
def test_a_size_below_one_byte_is_refused(path, size):
    with pytest.raises(prinax.InputError, match="is not a size"):
        prinax.compress(falling(50, 5), path, size=size)


def test_a_size_may_be_a_small_fraction_of_its_unit(path):
    assert prinax.compress(falling(500, 5), path, size="0.000002GB").size <= 2000
