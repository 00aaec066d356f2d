"""Each format is read as its specification says, or refused with the true cause."""

import bz2
import gzip
import lzma
import os
import pickle
import threading

import anndata
import h5py
import numpy as np
import openpyxl
import pytest
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse

import prinax
from prinax import InputError
from prinax.matrix.base import BlockPlan

NAN = np.nan
COUNTS = np.random.default_rng(0).poisson(2, (40, 7)).astype(float)
PACKED = {
    "fill": ("i2", [1, -32767, 3], {"_FillValue": -32767}, [1, NAN, 3]),
    "codes": ("i2", [-1, -2, 3], {"missing_value": [-1, -2]}, [NAN, NAN, 3]),
    "wider code": ("f4", [1, 1e20, 3], {"missing_value": 1e20}, [1, NAN, 3]),
    "spelt code": ("f8", [1, -9, 3], {"missing_value": "-9"}, [1, NAN, 3]),
    "code beyond the type": ("u1", [1, 255, 3], {"missing_value": -1}, [1, 255, 3]),
    "scaled": (
        ">i2",
        [2, -9, 4],
        {"_FillValue": -9, "scale_factor": 0.5, "add_offset": [10.0]},
        [11, NAN, 12],
    ),
    "range": ("i2", [-1, 9, 10], {"valid_range": [0, 9], "scale_factor": 2}, [NAN, 18, NAN]),
    "unpacked range": ("i2", [1, 9, 11], {"valid_max": 5.0, "scale_factor": 0.5}, [0.5, 4.5, NAN]),
    "least": ("f8", [-1, 0, 1], {"valid_min": 0}, [NAN, 0, 1]),
    "unsigned": ("i1", [-2, -1, 3], {"_Unsigned": "true", "_FillValue": -1}, [254, NAN, 3]),
    "plain": ("i2", [0, -32767, 3], {}, [0, -32767, 3]),
}


@pytest.mark.parametrize("case", PACKED)
@pytest.mark.parametrize("suffix", [".nc", ".zarr"])
def test_the_cf_conventions(tmp_path, suffix, case):
    dtype, stored, attributes, expected = PACKED[case]
    values, path = np.array([stored, stored], dtype), tmp_path / f"a{suffix}"
    if suffix == ".zarr":
        array = zarr.create_array(path, data=values, attributes=attributes)
    else:
        with h5py.File(path, "w") as store:
            store.create_dataset("x", data=values).attrs.update(attributes)
        array = h5py.File(path)["x"]
    for data in (path, array):
        assert_array_equal(prinax.read(data).to_numpy(), [expected] * 2)
    assert_array_equal(prinax.read(array, transpose=True).to_numpy().T, [expected] * 2)


@pytest.mark.filterwarnings("ignore:Consolidated")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("encoding", [{"dtype": "f4"}, {"dtype": "i2", "scale_factor": 0.25}])
def test_zarr_from_xarray(tmp_path, version, encoding):
    values = np.where(COUNTS == 3, NAN, COUNTS)
    table = xarray.Dataset({"x": (("a", "b"), values)})
    encoding = {"x": {"_FillValue": -99, **encoding}}
    table.to_zarr(tmp_path / "a.zarr", zarr_format=version, encoding=encoding)
    assert_array_equal(prinax.read(tmp_path / "a.zarr").to_numpy(), values)


def test_bounds_beside_a_grid_are_not_taken_for_the_data(tmp_path):
    with h5py.File(tmp_path / "a.nc", "w") as store:
        store["sst"], store["time_bnds"] = np.ones((4, 3, 2)), np.ones((4, 2))
    with pytest.raises(InputError, match=r"sst \(with 3 axes\), time_bnds"):
        prinax.read(tmp_path / "a.nc")


@pytest.fixture
def h5ad(tmp_path):
    anndata.AnnData(sparse.csc_matrix(COUNTS)).write_h5ad(tmp_path / "a.h5ad")
    return tmp_path / "a.h5ad"


def test_h5ad_with_strings_of_fixed_length(h5ad):
    with h5py.File(h5ad, "r+") as store:
        for node in (store, store["X"]):
            node.attrs["encoding-type"] = np.bytes_(node.attrs["encoding-type"])
    dataset = prinax.read(h5ad)
    assert_array_equal(dataset.to_numpy(), COUNTS)
    assert dataset.names == tuple("0123456")


@pytest.mark.filterwarnings("ignore")
def test_h5ad_from_before_version_0_7(h5ad):
    with h5py.File(h5ad, "r+") as store:
        store.attrs.clear()
        store["X"].attrs.clear()
        store["X"].attrs.update(h5sparse_format="csc", h5sparse_shape=COUNTS.shape)
        for name, count in zip(("obs", "var"), COUNTS.shape, strict=True):
            del store[name]
            store[name] = np.array([(f"n{at}",) for at in range(count)], [("index", "S3")])
    dataset = prinax.read(h5ad)
    assert_array_equal(dataset.to_numpy(), COUNTS)
    assert dataset.names[-1] == "n6"


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("X/indptr", lambda starts: starts[:-2], "indptr of 6 entries"),
        ("X/indptr", lambda starts: starts[::-1], "does not rise"),
        ("X/indptr", lambda starts: starts * 2, "does not rise"),
        ("X/indices", lambda indices: indices[:-1], "index for each value"),
        ("X/indices", lambda indices: indices + 1, "damaged"),
    ],
)
def test_h5ad_whose_parts_disagree(h5ad, key, change, cause):
    with h5py.File(h5ad, "r+") as store:
        values, attributes = store[key][:], dict(store[key].attrs)
        del store[key]
        store.create_dataset(key, data=change(values)).attrs.update(attributes)
    with pytest.raises(InputError, match=cause):
        prinax.read(h5ad)


def test_h5ad_that_names_too_few_rows(h5ad):
    with h5py.File(h5ad, "r+") as store:
        anndata.io.write_elem(store, "obs", anndata.io.read_elem(store["obs"])[:-1])
    with pytest.raises(InputError, match="names 39 observations"):
        prinax.read(h5ad)


def test_cell_ranger_version_2(tmp_path):
    def add(genome):
        matrix = sparse.csc_array(COUNTS)
        with h5py.File(tmp_path / "a.h5", "a") as store:
            for name in ("data", "indices", "indptr", "shape"):
                store[f"{genome}/{name}"] = getattr(matrix, name)
            store[f"{genome}/barcodes"] = np.array(list("ABCDEFG"), "S")
            store[f"{genome}/genes"] = np.array([f"{genome}_{at}" for at in range(40)], "S")

    add("hg19")
    dataset = prinax.read(tmp_path / "a.h5")
    assert_array_equal(dataset.to_numpy(), COUNTS)
    assert (dataset.names, dataset.ids[1]) == (tuple("ABCDEFG"), "hg19_1")
    add("mm10")
    with pytest.raises(InputError, match="hg19, mm10"):
        prinax.read(tmp_path / "a.h5")
    assert prinax.read(tmp_path / "a.h5", key="mm10").ids[1] == "mm10_1"


def test_a_folder_from_cell_ranger_records_its_files(tmp_path):
    io.mmwrite(tmp_path / "matrix.mtx", sparse.coo_array(COUNTS[:2]))
    (tmp_path / "barcodes.tsv").write_text("\n".join("ABCDEFG"))
    (tmp_path / "genes.tsv").write_text("HLA A\tx\nHLA B\ty\n")
    dataset = prinax.read(tmp_path)
    assert list(dataset.ids) == ["HLA A", "HLA B"]
    assert set(dataset.files) == {str(tmp_path), *map(str, tmp_path.iterdir())}


@pytest.fixture(params=["NumPy", "polars"])
def matrix_market(request, tmp_path, monkeypatch):
    if request.param == "polars":
        monkeypatch.setattr("prinax._util.tuning.FAST_MARKET_BYTES", 0)
        monkeypatch.setattr("prinax._util.tuning.TEXT_CHUNK_BYTES", 8)

    def read(kind, lines):
        text = f"%%MatrixMarket matrix {kind}\n% a comment\n{lines}".replace("|", "\n")
        (tmp_path / "a.mtx").write_bytes(text.encode())
        return prinax.read(tmp_path / "a.mtx").to_numpy().tolist()

    return read


@pytest.mark.parametrize(
    ("kind", "lines", "expected"),
    [
        ("coordinate integer general", "1 2 2|1 1 1e+05|1 2 2.5", [[1e5, 2.5]]),
        ("coordinate integer general", f"1 1 1|1 1 {2**60 + 1}|", [[2**60 + 1]]),
        ("coordinate real general", "1 2 2|1 1 1.5D+03|1e0 2 +.5|", [[1500, 0.5]]),
        ("coordinate real general", "1 2 3\r| 1\t1  2\r||1 1 3|% end|1 2 -1 |", [[5, -1]]),
        ("coordinate real general", "1 2 0|", [[0, 0]]),
        ("coordinate pattern symmetric", "2 2 2|1 1|2 1|", [[1, 1], [1, 0]]),
        ("coordinate real skew-symmetric", "2 2 1|2 1 3|", [[0, -3], [3, 0]]),
        ("array real general", "2 2|1|2|3|4d0|", [[1, 3], [2, 4]]),
        ("array integer symmetric", "3 3|1|2|3|4|5|6|", [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ("array real skew-symmetric", "3 3|1|2|3|", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
    ],
)
def test_matrix_market(matrix_market, kind, lines, expected):
    assert matrix_market(kind, lines) == expected


@pytest.mark.parametrize(
    ("kind", "lines", "cause"),
    [
        ("coordinate real general", "2 2 3|1 1 1|1 2 1|2 1 1,5|", "line 6 is '2 1 1,5'"),
        ("coordinate real general", "2 2 1|1 1 1.5-103|", "line 4"),
        ("coordinate real general", "2 2 1|1 1 1 7|", "line 4"),
        ("coordinate real general", "2 2 2|1 1 1|1 2 1 7|", "line 5"),
        ("coordinate real general", "2 2 2|1 1 1|1 2|", "line 5"),
        ("coordinate pattern general", "2 2 1|1 1 3|", "line 4"),
        ("coordinate real general", "2 2 1|1 1.5 3|", "index 1.5"),
        ("coordinate real general", "2 2 1|0 1 3|", "index 0"),
        ("coordinate real general", "2 2 1|1 1 3|2 2 3|", "more entries"),
        ("coordinate real symmetric", "2 2 2|1 2 3|2 1 3|", "both triangles"),
        ("coordinate complex general", "2 2 1|1 1 3 4|", "complex"),
        ("array real symmetric", "2 2|1|2|", "promises 3 entries, and has 2"),
        ("array real", "2 2|", "line 1"),
    ],
)
def test_malformed_matrix_market(matrix_market, kind, lines, cause):
    with pytest.raises(InputError, match=cause):
        matrix_market(kind, lines)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    book = openpyxl.Workbook()
    for sheet, shift in ((book.active, 100.5), (book.create_sheet("Shown"), 0.5)):
        for row in [list("abcdefg"), *(COUNTS + shift).tolist()]:
            sheet.append(row)
    book.active, book["Sheet"].sheet_state = 1, state
    book.save(path := tmp_path / "a.xlsx")
    assert_array_equal(prinax.read(path).to_numpy(), COUNTS + 0.5)
    assert_array_equal(prinax.read(path, sheet="Sheet").to_numpy(), COUNTS + 100.5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.hdf", b"\x0e\x03\x13\x01\0\x10", "HDF4"),
        ("a.bed", b"\x6c\x1b\x01\xff\xfb\xef", "needs a.bim beside it"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\x03\0\x04"), "R data"),
        ("a.pkl", pickle.dumps(COUNTS), "pickle"),
        ("a.csv.bz2", bz2.compress(bz2.compress(b"1,2\n")), "compressed twice"),
        ("a.csv", lzma.compress(lzma.compress(b"1,2\n")), "compressed twice"),
        ("a.npy.gz", gzip.compress(b"\x93NUMPY\x01\0"), "unpacked file"),
        ("a.bin", np.random.default_rng(0).bytes(5000), "not text"),
        ("a.f32", (COUNTS / 7).astype("f4").tobytes(), "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_gets_its_true_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        prinax.read(tmp_path / name)
    assert "encoding=" not in str(caught.value)


def test_text_that_starts_like_a_signature(tmp_path):
    (tmp_path / "a.csv").write_text("PAR1,PAR2\n1.5,2\n3.5,7\n")
    assert prinax.read(tmp_path / "a.csv").names == ("PAR1", "PAR2")


LARGE = np.random.default_rng(0).normal(size=(600, 8))


def stored(folder, kind):
    """The path to read, and a file that holds some of its numbers."""
    path = folder / f"a.{kind.split()[0]}"
    if kind == "zarr":
        zarr.create_array(path, data=LARGE, chunks=(100, 8))
        return path, path / "c" / "3" / "0"
    if kind == "h5":
        with h5py.File(path, "w") as store:
            store.create_dataset("x", data=LARGE, chunks=(100, 8), compression="gzip")
    else:
        np.save(path, np.asfortranarray(LARGE) if "fortran" in kind else LARGE)
    return path, path


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize("is_cut", [True, False])
@pytest.mark.parametrize("kind", ["npy", "npy fortran", "h5", "zarr"])
def test_a_file_that_changes_in_use(tmp_path, kind, is_cut):
    path, file = stored(tmp_path, kind)
    os.utime(file, (0, 0))
    dataset = prinax.read(path)
    window = dataset.matrix.read(slice(0, 600))
    with file.open("r+b") as stream:
        stream.seek(-2000, os.SEEK_END)
        stream.truncate() if is_cut else stream.write(bytes(8))
    assert_array_equal(window.dense(), LARGE)
    with pytest.raises(InputError, match="changed or was cut short"):
        prinax.fit(dataset)


@pytest.fixture
def long_npy(tmp_path, small_windows):
    np.save(path := tmp_path / "a.npy", np.tile(LARGE, (200, 1)))
    os.utime(path, (0, 0))
    return path


def pass_beside(path, writer):
    """The sum of a pass, during whose first block another thread runs `writer`."""
    thread = threading.Thread(target=writer)

    def add(blocks):
        total = 0
        for span, block in blocks:
            if span.start == 0:
                thread.start()
            thread.join(0.05)
            total += block.dense().sum()
        return total

    try:
        return prinax.read(path).matrix.reduce(add, np.add, BlockPlan(rows=6000, workers=1))
    finally:
        thread.join()


def test_a_file_that_is_cut_while_a_block_is_in_use(long_npy):
    with pytest.raises(InputError, match="changed or was cut short"):
        pass_beside(long_npy, lambda: os.truncate(long_npy, 0))


def test_a_writer_that_changes_nothing_does_no_harm(long_npy):
    total = pass_beside(long_npy, lambda: long_npy.open("r+b").close())
    assert total == pytest.approx(200 * LARGE.sum())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no leases")
def test_a_failed_pass_does_not_hold_up_writers(long_npy):
    def fail(blocks):
        raise ValueError(next(blocks))

    with pytest.raises(ValueError, match="slice") as _kept_with_its_block:
        prinax.read(long_npy).matrix.reduce(fail, np.add, BlockPlan(rows=100))
    os.close(os.open(long_npy, os.O_WRONLY | os.O_NONBLOCK))  # raises if it would have to wait


@pytest.mark.usefixtures("small_windows")
@pytest.mark.skipif(os.name == "nt", reason="Windows does not replace an open file")
@pytest.mark.parametrize("kind", ["npy", "h5"])
def test_a_file_that_is_replaced_stays_whole(tmp_path, kind):
    dataset = prinax.read(path := stored(tmp_path, kind)[0])
    (tmp_path / "new").write_text("other")
    (tmp_path / "new").replace(path)
    assert_array_equal(dataset.to_numpy(), LARGE)


@pytest.mark.usefixtures("small_windows")
def test_columns_of_long_rows(tmp_path):
    values = np.random.default_rng(0).normal(size=(5, 4000))
    np.save(tmp_path / "a.npy", values)
    columns = prinax.read(tmp_path / "a.npy").matrix.transposed()
    assert_allclose(columns.read(slice(30, 70)).dense(), values.T[30:70], rtol=0)


@pytest.mark.parametrize("codec", [None, zarr.codecs.ZstdCodec(), zarr.codecs.GzipCodec()])
def test_a_cut_zarr_chunk(tmp_path, codec):
    path = tmp_path / "a.zarr"
    array = zarr.create_array(path, data=LARGE, chunks=(100, 8), compressors=codec)
    os.truncate(path / "c" / "3" / "0", 1000)
    for data in (path, array):
        with pytest.raises(InputError, match="damaged or cut short"):
            prinax.fit(data)


def test_a_spoilt_hdf5_chunk(tmp_path):
    path = stored(tmp_path, "h5")[0]
    with path.open("r+b") as file:
        file.seek(-2000, os.SEEK_END)
        file.write(bytes(100))
    for data in (path, h5py.File(path)["x"]):
        with pytest.raises(InputError, match="damaged or cut short"):
            prinax.fit(data)
