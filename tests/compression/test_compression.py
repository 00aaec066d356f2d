import datetime
import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from exact import falling
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import prinax
from prinax.compression import entropy, job
from prinax.compression.scheme import Scheme

pytestmark = pytest.mark.filterwarnings("ignore:Over half of the variance")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("archives") / "data.pcz"


def errors(data, rebuilt, scale=False):
    """The share of the variance lost and the error of a cell, in extended precision."""
    data, rebuilt = (np.asarray(x, np.longdouble).reshape(len(x), -1) for x in (data, rebuilt))
    deviations = data - data[0] - (data - data[0]).mean(axis=0)
    units = np.sqrt(np.square(deviations).sum(axis=0) / max(len(data) - 1, 1)) if scale else 1
    units = np.where(units > 0, units, 1)
    squares = np.square((data - rebuilt) / units)
    return squares.sum() / (np.square(deviations / units).sum() or 1), np.sqrt(squares.mean())


def awkward(seed, shape, dtype):
    random = np.random.default_rng(seed)
    n, p = shape[0], int(np.prod(shape[1:]))
    values = random.standard_normal((n, 3)) @ random.standard_normal((3, p)) * 20
    values += random.standard_normal((n, p)) * random.choice([0, 0.1, 10])
    values[random.integers(n), random.integers(p)] *= random.choice([1, 100])
    values[:, random.integers(p)] = 7 if seed % 3 == 0 else values[:, 0]
    if dtype in ("f4", "f8") and seed % 4 == 0:
        values *= 10.0 ** (random.choice([-1, 1]) * (25 if dtype == "f4" else 150))
    if dtype == "?":
        values = values > 0
    elif dtype[0] in "iu":
        values = np.clip(values + 100, np.iinfo(dtype).min, np.iinfo(dtype).max)
    data = np.clip(values, -6e4, 6e4).astype(dtype) if dtype == "f2" else values.astype(dtype)
    return (data + 1_700_000_000_000_000_001 * (seed % 2) if dtype == "i8" else data).reshape(shape)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(1, 5), (2, 1), (50,), (300, 12), (8, 200), (40, 6, 5), (30_000, 3)]),
    dtype=st.sampled_from(["f8", "f4", "f2", "u1", "i2", "i8", "?", ">f8"]),
    loss=st.sampled_from([0.6, 0.02, 1e-4, 1e-9, 0]),
    scale=st.booleans(),
    as_rmse=st.booleans(),
)
def test_the_target_holds_for_what_comes_back(path, seed, shape, dtype, loss, scale, as_rmse):
    data = awkward(seed, shape, dtype)
    rmse = float(errors(data, np.broadcast_to(data[0], shape), scale)[1]) * loss**0.5
    archive = prinax.compress(
        data, path, scale=scale, **{"rmse": rmse} if as_rmse else {"keep": 1 - loss}
    )
    rebuilt = prinax.decompress(path)
    assert (rebuilt.shape, rebuilt.dtype) == (data.shape, data.dtype)
    lost, error = errors(data, rebuilt, scale)
    assert error <= rmse if as_rmse else lost <= loss
    assert archive.rmse == pytest.approx(float(error), rel=1e-3, abs=0)


def test_an_outlier_that_the_sample_misses(path):
    data = falling(100_000, 8) * 0.1 ** np.arange(8)
    data[54_321, 7] = 50
    prinax.compress(data, path, 0.999)
    assert 0.0008 < errors(data, prinax.decompress(path))[0] <= 0.001


def test_gaussian_data_comes_near_the_rate_distortion_bound(path):
    data, variances = falling(20_000, 64), 1 / np.arange(1, 65)
    archive = prinax.compress(data, path, 0.98)
    bound = np.log2(variances / (0.02 * variances.sum() / 64)).sum() / 2
    assert bound < 8 * archive.size / 20_000 < bound + 0.35 * 64


@pytest.mark.parametrize("n", [500, 60_000])
@pytest.mark.parametrize("bytes_per_row", [4, 30])
def test_a_size_target(path, n, bytes_per_row):
    prinax.compress(falling(n, 20), path, size=n * bytes_per_row)
    assert 0.9 * n * bytes_per_row < path.stat().st_size <= n * bytes_per_row


def test_scaling_protects_small_columns(path):
    data = falling(2000, 6) * 100.0 ** np.arange(6)
    archive = prinax.compress(data, path, 0.99, scale=True)
    by_column = np.sqrt(np.square(data - archive.read()).mean(axis=0)) / data.std(axis=0, ddof=1)
    assert by_column.max() < 0.15
    assert (archive.worst_column, archive.worst_rmse) == (
        by_column.argmax(),
        pytest.approx(by_column.max()),
    )


@pytest.mark.parametrize("target", [{"keep": 0.95}, {"n_components": 4}])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_codes_and_their_model(path, target, storage):
    data = falling(500, 30)
    archive = prinax.compress(storage(data), path, scale=True, **target)
    rebuilt = archive.model.inverse_transform(archive.codes())
    assert_allclose(np.clip(rebuilt, data.min(), data.max()), archive.read(), atol=1e-12)
    assert_allclose(
        archive.model.components @ archive.model.components.T,
        np.eye(archive.n_components),
        atol=1e-12,
    )
    if "n_components" in target:
        assert_allclose(
            archive.codes(), prinax.fit(data, 4, scale=True).transform(data), atol=1e-10
        )


def test_a_row_range_decodes_only_its_own_chunks(path, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_CELLS", 1000)
    whole = prinax.compress(falling(1050, 10), path).read()
    for rows in (slice(95, 205), slice(-5, None), slice(7, 7), slice(None, 900, 7)):
        assert_array_equal(prinax.decompress(path, rows), whole[rows])
    decoded, decode = [], Scheme.decode
    monkeypatch.setattr(Scheme, "decode", lambda *args: (decoded.append(1), decode(*args))[1])
    assert_array_equal(prinax.decompress(path, (290, 310)), whole[290:310])
    assert len(decoded) == 2


def test_frames_come_back_with_their_labels(path, wine, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_CELLS", 700)
    frame = wine.assign(day=pd.date_range("2020-01-01", periods=178), note=[None, "é=\n"] * 89)
    frame = frame.assign(made=datetime.date(1990, 1, 2)).set_index("wine")
    labels = ["cultivar", "day", "note", "made"]
    rebuilt = prinax.compress(frame, path, scale=True).read(range(40, 170))
    assert list(rebuilt.columns) == list(frame.columns)
    pd.testing.assert_frame_equal(rebuilt[labels], frame[labels][40:170])
    polars = pl.from_pandas(wine)
    assert prinax.compress(polars, path).read()[:, :2].equals(polars[:, :2])


def test_the_commands(command, wine_csv, wine):
    summary = command("compress", wine_csv, "-o", "w.pcz", "--keep", "0.99", "--scale").out
    assert command("info", "w.pcz").out == summary
    assert command("info", "w.pcz", "--json").json["size"] == Path("w.pcz").stat().st_size
    command("decompress", "w.pcz", "-o", "back.csv")
    back = pd.read_csv("back.csv")
    pd.testing.assert_frame_equal(back.iloc[:, :2], wine.iloc[:, :2])
    assert errors(wine.iloc[:, 2:], back.iloc[:, 2:], scale=True)[0] <= 0.01
    command(
        "decompress", "w.pcz", "-o", "codes.csv", "--rows", "5:9", "--codes", "--model", "m.npz"
    )
    command("inverse", "m.npz", "codes.csv", "-o", "again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), back[5:9].reset_index(drop=True))
    np.save("images.npy", awkward(1, (3, 4, 4), "u1"))
    assert "no smaller" in command("compress", "images.npy", "-o", "i.pcz").out
    command("decompress", "i.pcz", "-o", "i.npy")
    assert (np.load("i.npy").shape, np.load("i.npy").dtype) == ((3, 4, 4), "u1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": 0.9, "rmse": 1}, "only one target"),
        ({"keep": 98}, "such as 0.98"),
        ({"size": 20}, "too small"),
        ({"n_components": 0.5}, "use keep"),
    ],
)
def test_a_refusal_leaves_the_earlier_file(path, options, message):
    path.write_text("earlier")
    with pytest.raises(prinax.InputError, match=message):
        prinax.compress(falling(50, 5), path, **options)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 3000),
    k=st.integers(0, 40),
    bits=st.integers(0, 52),
)
def test_entropy_coding_is_lossless(seed, n, k, bits):
    random = np.random.default_rng(seed)
    numbers = random.integers(-(2**bits), 2**bits + 1, (n, k)) >> random.integers(0, bits + 1, k)
    numbers *= random.random((n, k)) < random.choice([0.001, 0.3, 1])
    assert_array_equal(entropy.decode_matrix(entropy.encode_matrix(numbers), (n, k), "i8"), numbers)


@pytest.mark.parametrize("name", ["table-1", "local-2"])
def test_any_damage_is_noticed(path, name, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.COMPILED_SYMBOLS", 0)
    stored = Path(__file__).parents[1] / "fixtures" / f"{name}.pcz"
    whole, random = stored.read_bytes(), np.random.default_rng(0)
    for trial in range(500):
        damaged, at = bytearray(whole), trial if trial < 16 else random.integers(len(whole))
        damaged[at] ^= 1 << random.integers(8)
        path.write_bytes(damaged if trial % 4 else whole[:at])
        with pytest.raises(prinax.FileFormatError):
            prinax.decompress(path)
    path.write_bytes(whole[:8] + b"\3" + whole[9:])
    with pytest.raises(prinax.FileFormatError, match=r"version 3.*Upgrade"):
        prinax.Archive(path)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_absurd_claims_are_refused_under_a_memory_cap(tmp_path):
    prinax.compress(falling(50, 5), tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    start = len(whole) - 16 - struct.unpack("<Q", whole[-16:-8])[0]
    claims = [{"shape": [10**12, 5]}, {"shape": [1, 10**10], "chunk_rows": 1}, {"k": 10**9}]
    for number, claim in enumerate([*claims, {"shape": [10**11, 5], "chunk_rows": 10**11}]):
        header = zlib.compress(
            json.dumps(json.loads(zlib.decompress(whole[start:-16])) | claim).encode()
        )
        end = struct.pack("<QI4s", len(header), zlib.crc32(header), b"PCZ.")
        (tmp_path / f"{number}.pcz").write_bytes(whole[:start] + header + end)
    script = """
import glob, resource, psutil, prinax
prinax.decompress("whole")
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8,) * 2)
for path in glob.glob("*.pcz"):
    try:
        prinax.decompress(path)
    except prinax.FileFormatError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.count("claims a size") == 4, done.stderr


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(108, 100, -1),
        pd.date_range("2020", periods=8),
        pd.MultiIndex.from_product([list("ab"), range(4)]),
    ],
)
def test_any_index_comes_back(path, index):
    frame = pd.DataFrame(falling(8, 2).astype(">f8"), index, ["x", "y"])
    assert list(prinax.compress(frame, path, 1).read().index) == list(index)


def test_long_integers_beside_floats_are_not_called_lossless(path):
    frame = pd.DataFrame({"x": [0.5, 1.5, 4], "big": np.arange(3) * 7 + 2**60})
    with pytest.raises(prinax.InputError, match="big cannot be stored exactly"):
        prinax.compress(frame, path, 1)
    assert prinax.compress(frame, path, 1, label="big").read().equals(frame)


def test_totals_neither_swamp_the_target_nor_vanish(command, wine_csv):
    Path("t.csv").write_text(wine_csv.read_text() + "Total," + ",9000" * 13 + "\n")
    assert (
        "ends with totals (line 180)" in command("compress", "t.csv", "-o", "t.pcz", status=1).err
    )
    assert (
        command("compress", "t.csv", "-o", "t.pcz", "--keep-totals", "--json").json["n_samples"]
        == 179
    )


def mixed_table():
    random = np.random.default_rng(0)
    base = random.normal(size=400)
    return pd.DataFrame(
        {
            "count": np.rint(50 + 9 * base).astype("i8"),
            "small": np.clip(120 + 9 * base, 0, 127).astype("i1"),
            "flag": base > 0,
            "single": (base + random.normal(size=400)).astype("f4"),
            "double": 5 * base + random.normal(size=400),
        }
    )


@pytest.mark.parametrize("keep", [0.8, 0.999, 1])
@pytest.mark.parametrize("kind", ["pandas", "polars", "parquet"])
def test_each_column_of_a_mixed_table_keeps_its_dtype(command, kind, keep):
    table = mixed_table()
    table.to_parquet("table.parquet")
    data = {"pandas": table, "polars": pl.from_pandas(table), "parquet": "table.parquet"}[kind]
    archive = prinax.compress(data, "table.pcz", keep, scale=True)
    command("decompress", "table.pcz", "-o", "back.parquet")
    back = archive.read() if kind == "pandas" else archive.read().to_pandas()
    pd.testing.assert_frame_equal(back, pd.read_parquet("back.parquet"))
    assert list(back.dtypes) == list(table.dtypes)
    values = table.astype(float)
    lost = ((back.astype(float) - values) ** 2 / values.var(ddof=0)).to_numpy().mean()
    assert lost <= 1 - keep
    assert lost == pytest.approx(1 - archive.kept, rel=1e-5)


def test_files_whose_dtypes_differ_are_not_rounded_to_those_of_the_first(tmp_path):
    first, second = mixed_table(), mixed_table().assign(count=0.5)
    first.to_parquet(tmp_path / "1.parquet")
    second.to_parquet(tmp_path / "2.parquet")
    back = prinax.compress(tmp_path / "*.parquet", tmp_path / "both.pcz", 1).read()
    assert back["count"].to_list() == [*first["count"], *second["count"]]


def test_long_integers_in_parquet_are_never_rounded_silently(tmp_path):
    table = pd.concat([mixed_table()] * 4, ignore_index=True)
    table.loc[1500, "count"] = 2**53 + 1
    table.to_parquet(tmp_path / "table.parquet")
    with pytest.raises(prinax.InputError, match="count cannot be stored exactly"):
        prinax.compress(tmp_path / "table.parquet", tmp_path / "table.pcz", 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sample_cells", [2**22, 2**15])
def test_the_target_holds_for_each_vector_beside_large_numbers(command, monkeypatch, sample_cells):
    monkeypatch.setattr("prinax._util.tuning.COMPRESSION_SAMPLE_ENTRIES", sample_cells)
    vectors = {"embedding": falling(600, 96) / 20, "image": falling(600, 8)[::-1] * 50}
    vectors = {name: values.astype("f4") for name, values in vectors.items()}
    tokens = np.random.default_rng(0).integers(5, 500, 600)
    texts = [f"text {row}" for row in range(600)]
    table = pl.DataFrame({"id": np.arange(600), "text": texts, **vectors, "n_tokens": tokens})
    table.write_parquet("table.parquet")
    command("compress", "table.parquet", "-o", "table.pcz")
    back = prinax.decompress("table.pcz")
    lost = [errors(x, back[name].to_numpy())[0] for name, x in vectors.items()]
    assert 0.015 < max(lost) <= 0.02
    assert back["id", "text", "n_tokens"].equals(table["id", "text", "n_tokens"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1, 1e9])
def test_no_column_of_a_table_is_lost_by_default(path, wine, unit):
    table = wine.iloc[:, 2:].assign(proline=wine["proline"] * unit)
    back = prinax.compress(table, path).read()
    assert errors(table, back)[0] <= 0.02
    assert max(errors(table[name], back[name])[0] for name in table) <= 0.25


@pytest.mark.parametrize("target", [{"rmse": 30}, {"n_components": 1}, {"size": 1200}, {}])
def test_columns_that_come_back_as_noise_are_named(path, target):
    values = np.random.default_rng(0).standard_normal((2000, 3)) * [1000, 1, 0]
    data = pd.DataFrame(values, columns=["income", "age", "zero"]) if target else values
    with pytest.warns(UserWarning, match="in 1 column, .* noise: ('age'|1)\\.") as caught:
        prinax.compress(data, path, **target)
    assert prinax.Archive(path).notes == (str(caught[0].message),)
    assert "noise" in repr(prinax.Archive(path))


def test_weights_are_not_dropped_silently(path, wine):
    with pytest.warns(UserWarning, match="weights are neither used nor stored"):
        prinax.compress(wine, path, weights="hue")


@pytest.mark.parametrize("target", [{"keep": 0.99}, {"keep": 1}, {"n_components": 3}])
def test_long_doubles_are_narrowed(path, target):
    values = falling(60, 3).astype(np.longdouble) / 3
    table = pd.DataFrame(values, columns=list("abc")).assign(tag=values[:, 0], d=np.arange(60) % 7)
    with pytest.warns(UserWarning, match="Long doubles are stored as float64"):
        back = prinax.compress(values, path, **target).read()
    assert back.dtype == np.float64
    assert errors(values, back)[0] <= 1 - target.get("keep", 1) + 1e-24
    with pytest.warns(UserWarning, match="Long doubles"):
        back = prinax.compress(table, path, label="tag", **target).read()
    assert list(back.dtypes) == [np.float64] * 4 + [np.int64]
    assert_array_equal(back["tag"], values[:, 0].astype(float))


def test_zoned_times_keep_their_nanoseconds(path):
    times = pd.date_range("2020-03-29 01:00:00.000000123", periods=8, freq="h", tz="Europe/Paris")
    frame = pd.DataFrame(falling(8, 2), columns=["x", "y"]).assign(at=times)
    assert list(prinax.compress(frame, path).read()["at"]) == list(times)


def test_an_archive_holds_no_file_and_notices_when_it_is_replaced(command, monkeypatch):
    data = falling(60, 4)
    first = prinax.compress(data, "a.pcz", 1)
    assert_array_equal(first.read(), data)
    assert not [file for file in psutil.Process().open_files() if file.path.endswith("a.pcz")]
    second = prinax.compress(-data, "a.pcz", 1)
    with pytest.raises(prinax.FileFormatError, match="replaced or removed"):
        first.read()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert_array_equal(second.read(), -data)
    Path("../a.pcz").unlink()
    with pytest.raises(prinax.FileFormatError, match="replaced or removed"):
        second.read()


def test_no_output_replaces_what_it_was_read_from(command):
    np.save("rows.npy", falling(60, 4))
    archive = prinax.compress("rows.npy", "a.pcz")
    before = [Path(name).read_bytes() for name in ("rows.npy", "a.pcz")]
    for write in (
        lambda: prinax.compress(prinax.read("rows.npy"), "rows.npy"),
        lambda: prinax.compress(archive.dataset(), "a.pcz"),
        lambda: archive.model.save("a.pcz"),
    ):
        with pytest.raises(prinax.InputError, match="would replace the input"):
            write()
    assert "would replace the input" in command("decompress", "a.pcz", "-o", "a.pcz", status=1).err
    assert [Path(name).read_bytes() for name in ("rows.npy", "a.pcz")] == before


@pytest.mark.filterwarnings("error")
def test_the_command_names_columns_that_come_back_as_noise(command, wine_csv):
    done = command("compress", wine_csv, "-o", "w.pcz", "-k", "1", "--json")
    (loss,) = done.json["notes"]
    assert "noise: 'alcohol'" in loss
    assert f"Warning: {loss}" in done.err
