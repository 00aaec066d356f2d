"""Input past a stated limit is refused before it takes memory, and the docs state every limit."""

import gzip
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import polars as pl
import pytest
import zarr
from scipy import sparse

import prinax
from prinax import InputError
from prinax._util import limits


def test_the_docs_state_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = re.findall(r"^\|[^|]+\| (\d[^|]+) \|", page, re.M)
    expected = [
        f"{limit.most:,} {limit.unit}"
        + (f" for each {limit.per}, or {limit.free:,} in all" if hasattr(limit, "per") else "")
        for limit in vars(limits).values()
        if isinstance(limit, limits.Limit | limits.Ratio)
    ]
    assert sorted(stated) == sorted(expected)


def test_what_people_bring_is_within_the_limits():
    limits.check_sparse_shape((10**7, 2**25), 10**7)
    limits.check_stored_cells(20 * 10**9, 10**8)
    assert limits.LINE_CELLS.most > 10**6 < limits.LINE_BYTES.most / 25


def refused(path, cause):
    with pytest.raises(InputError, match=cause):
        prinax.read(path)


def test_sparse_files_that_claim_a_billion_rows(tmp_path):
    cause, ones = "1,000,000,000 rows or columns for 3 stored values", [1, 1, 1]
    header = "%%MatrixMarket matrix coordinate real general\n1000000000 3 3\n"
    (tmp_path / "a.mtx").write_text(header + "1 1 1\n2 2 2\n3 3 3\n")
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array((ones, (ones, ones)), (10**9, 3)))
    anndata.AnnData(sparse.csc_matrix(np.eye(3))).write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "r+") as store:
        store["X"].attrs["shape"] = 10**9, 3
    for suffix in ("mtx", "npz", "h5ad"):
        refused(tmp_path / f"a.{suffix}", cause)


@pytest.mark.parametrize(
    ("shape", "cause"), [((10**9, 9), "promises 72.0 GB"), ((0, 10**9), "limit"), ((-1, 3), "-1")]
)
def test_an_array_header_that_claims_too_much(tmp_path, shape, cause):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "a.npy")
    refused(tmp_path / "a.npy", cause)
    refused(tmp_path / "a.npz", cause)


def test_stores_whose_chunks_were_never_written(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(10**9, 9), dtype="f8")
    with h5py.File(tmp_path / "a.h5", "w") as store:
        store.create_dataset("x", (10**9, 9), "f8", chunks=True)
    refused(tmp_path / "a.zarr", "9,000,000,000 cells")
    refused(tmp_path / "a.h5", "9,000,000,000 cells")


def lower(monkeypatch, name, **fields):
    monkeypatch.setattr(limits, name, replace(getattr(limits, name), **fields))


def test_files_that_unpack_to_far_more(tmp_path, monkeypatch):
    for name in ("TEXT_INFLATION", "ARRAY_INFLATION", "STORED_CELLS"):
        lower(monkeypatch, name, free=10**5, most=100)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1," * 10**6))
    np.savez_compressed(tmp_path / "a.npz", np.zeros((10**5, 2)))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 10**6)
    pl.DataFrame(np.zeros((500_000, 2))).write_parquet(tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        refused(path, "the limit is 100 for each")


@pytest.mark.parametrize(("name", "unit"), [("LINE_BYTES", "bytes"), ("LINE_CELLS", "cells")])
def test_an_endless_line(tmp_path, monkeypatch, name, unit):
    lower(monkeypatch, name, most=1000)
    monkeypatch.setattr("prinax._util.tuning.TEXT_CHUNK_BYTES", 100)
    (tmp_path / "a.csv").write_text("1," * 2000)
    refused(tmp_path / "a.csv", f"{unit}, and the limit is 1,000")


def test_a_stray_cell_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Stray")):
        for row in np.random.default_rng(0).random((9, 3)).tolist():
            sheet.append(row)
    book["Sheet"]["CA1048576"].number_format = "0.00"
    book["Stray"]["CA1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    assert prinax.read(tmp_path / "a.xlsx").shape == (9, 3)
    with pytest.raises(InputError, match="'Stray' reaches to CA1048576"):
        prinax.read(tmp_path / "a.xlsx", sheet="Stray")


def test_a_stray_cell_in_an_open_document(tmp_path):
    def write(last):
        cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
        rows = [cell.format(at * at + 0.5) + cell.format(9.5 - at) for at in range(4)]
        gap = '<table:table-cell table:number-columns-repeated="78"/>'
        with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                '<table:table table:name="S">'
                + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
                + f'<table:table-row table:number-rows-repeated="999995">{gap}</table:table-row>'
                + f"<table:table-row>{gap}{cell.format(1) * last}</table:table-row></table:table>",
            )
        return tmp_path / "a.ods"

    assert prinax.read(write(False)).shape == (4, 2)
    refused(write(True), "reaches to CA1000000")
