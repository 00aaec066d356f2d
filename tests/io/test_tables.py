"""Files as people save them give the answer of a clean file, or a message that names the cause."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse

import prinax

VALUES = np.round(np.random.default_rng(0).uniform(1, 3000, (40, 3)), 2)
NAMES = ("pH", "Größe", "mass")
CLEAN = "name,pH,Größe,mass\n" + "".join(
    f"é{i},{a},{b},{c}\n" for i, (a, b, c) in enumerate(VALUES)
)
HEADER, ROWS = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def grouped(text, mark):
    return re.sub(r"(?<=[,;\t]\d)(?=\d{3}[.,])", mark, text)


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "thousands points": grouped(EUROPEAN, "."),
    "thousands spaces": grouped(EUROPEAN, "\u00a0"),
    "thousands commas": grouped(CLEAN.replace(",", "\t"), ","),
    "quoted": re.sub(r"([^,\n]+)", r'"\1"', CLEAN),
    "padded": CLEAN.replace(",", " , "),
    "percent": re.sub(r"(\d)\n", r"\1%\n", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": EUROPEAN.encode("cp1252"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Trial 7, all sites\n\nRun,12\n" + CLEAN,
    "padded title": "Trial 7,,,\nRun,12,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "units": f"{HEADER}\n,-,cm,kg\n{ROWS}",
    "unit dashes": f"{HEADER}\n-,-,-,-\n{ROWS}",
    "groups above": f",chemistry,body,\n{CLEAN}",
    "blank rows": CLEAN.replace("\né7", "\n\n,,,\n  \né7") + ",,,\n\n",
    "blank columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "unnamed first column": CLEAN.removeprefix("name"),
    "short header": CLEAN.removeprefix("name,"),
    "row numbers": f",{HEADER}\n"
    + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS.splitlines())),
    "id column": f"{HEADER},Sample_No\n"
    + "".join(f"{row},{7919 * i % 1000}\n" for i, row in enumerate(ROWS.splitlines())),
    "named total": CLEAN + "Total,1,2,3\nMean,1,2,3\nMax,1,2,3\n",
    "unnamed total": CLEAN + ",{:.2f},{:.2f},{:.2f}\n".format(*VALUES.sum(axis=0)),
    "lab statistics": CLEAN + "Mean,1,2,3\nSD,1,2,3\nCV%,1,2,3\n",
    "describe": CLEAN
    + "".join(f"{word},1,2,3\n" for word in ("count", "mean", "std", "min", "25%", "max")),
    "unnamed mean": CLEAN + ",{:.1f},{:.1f},{:.1f}\n".format(*VALUES.mean(axis=0)),
    "stacked header": f",a,a,b\n{HEADER.removeprefix('name')}\nname,,,\n{ROWS}",
    "footnote": CLEAN + "\nSource: the lab\n",
    "row that starts with #": CLEAN.replace("é7,", "#7,"),
    "line break in a label": CLEAN.replace("é7,", '"a,\nb",'),
}


@pytest.fixture(params=["whole", "in pieces"])
def read(request, tmp_path, monkeypatch):
    """Reads text, either as a small file or through the chunked, fast path of a large one."""
    if request.param == "in pieces":
        monkeypatch.setattr("prinax._util.tuning.TEXT_CHUNK_BYTES", 500)
        monkeypatch.setattr("prinax._util.tuning.FAST_TABLE_BYTES", 0)

    def call(content, **options):
        path = tmp_path / "table.CSV"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return prinax.read(path, **options)

    return call


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms(read, form):
    dataset = read(FORMS[form])
    assert dataset.names == NAMES
    np.testing.assert_array_equal(dataset.to_numpy(), VALUES)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1,125;2,250\n3,375;4,500\n", {}, [[1.125, 2.25], [3.375, 4.5]]),
        ('a,b\n"1,125",7\n2,3\n', {}, [[1125, 7], [2, 3]]),
        ("a\tb\n1,125\t7\n2\t3\n", {"decimal": ","}, [[1.125, 7], [2, 3]]),
        (
            "a,b\nNA,?\nn/a,1\n-999,n.d.\n2,\n",
            {"na": ["-999", "n.d."]},
            [[np.nan] * 2, [np.nan, 1], [np.nan] * 2, [2, np.nan]],
        ),
        ("# a b\n1.5 2e3\n−1 $4\n", {}, [[1.5, 2000], [-1, 4]]),
        ("1,5 2,25\n2,5 1,75\n", {}, [[1.5, 2.25], [2.5, 1.75]]),
        ("a,b\n1.5,(3.1)\n2.5,(1.2)\n", {}, [[1.5, -3.1], [2.5, -1.2]]),
        ("a,ok\n1.5,TRUE\n2.5,FALSE\n", {"columns": "a,ok"}, [[1.5, 1], [2.5, 0]]),
        (",x,x\n,1,2\ns0,1.5,2.2\ns1,2.7,1.1\n", {}, [[1.5, 2.2], [2.7, 1.1]]),
        ("a,rating\n1.5,Average\n2.5,Good\n3.5,Average\n", {}, [[1.5], [2.5], [3.5]]),
        ("Wavelength,a,b\n400,.1,.2\n402,.3,.4\n", {"transpose": True}, [[0.1, 0.3], [0.2, 0.4]]),
        ("x\n1.5\n2.5\n", {}, [[1.5], [2.5]]),
        (
            "400,402,404\n.1,.3,.2\n.4,.2,.6\n.2,.1,.3\n",
            {},
            [[0.1, 0.3, 0.2], [0.4, 0.2, 0.6], [0.2, 0.1, 0.3]],
        ),
        ("1,2,3\n3,1,1\n2,5,2\n", {"header": False}, [[1, 2, 3], [3, 1, 1], [2, 5, 2]]),
        ("1,2,3\n3,1,1\n2,5,2\n", {"header": True}, [[3, 1, 1], [2, 5, 2]]),
        ("id,NO,heat index\n5,7,1\n9,8,2\n", {}, [[7, 1], [8, 2]]),
        ("id,a\n5,7\n9,8\n", {"columns": "id,a"}, [[5, 7], [9, 8]]),
        ("a,b-c,d,e\n1,2,3,4\n", {"columns": "B-C:e", "exclude": "3"}, [[2, 4]]),
        ("name,a,b\nAnn,1,2\nMax,3,4\n", {}, [[1, 2], [3, 4]]),
        ("name,a,b\nShell,1,2\nTotal,3,4\n", {"keep_totals": True}, [[1, 2], [3, 4]]),
    ],
)
def test_small_tables(read, content, options, expected):
    np.testing.assert_array_equal(read(content, **options).to_numpy(), expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a\tb\n1,125\t7\n2\t3\n", {}, "'1,125' is ambiguous.*decimal=','"),
        ("a;b\n1.125;7\n2;3\n", {}, "'1.125' is ambiguous"),
        ("1,2,3\n3,1,1\n2,5,2\n", {}, "header=True or header=False"),
        (CLEAN + "é40,1.5,2.5\né41,1,2,3\n", {}, "Line 42 has 3 cells, where the table has 4"),
        (CLEAN + "é40,1.5,2.5\n", {}, "Line 42 has 3 cells"),
        (CLEAN + "é40,1,2,3,4\n", {}, "Line 42 has 5 cells"),
        (CLEAN.replace("é30,", "# checked\né30,"), {}, "Line 32 has 1 cell"),
        (
            CLEAN + "é40,1,<0.01,3\n",
            {},
            "line 42., column 'Größe': '<0.01' is not a number.*na=",
        ),
        (EUROPEAN + "é40;1;2.5;3\n", {}, "Line 42.*another decimal mark"),
        (
            f"{HEADER}\nblank,n.d.,<0.1,n.d.\n{ROWS}",
            {},
            "Row 'blank' .line 2., column 'pH': 'n.d.'",
        ),
        (CLEAN, {"label": "mas"}, "label= names 'mas'.*Did you mean 'mass'"),
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows of data"),
        ("a,b\nx,y\n", {}, "No column of numbers"),
        (b"PK\x03\x04\0\0", {}, "zip archive"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-30], {}, "cut short"),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(prinax.InputError, match=f"(?s)table.CSV: .*{message}"):
        read(content, **options)


def test_surprises_far_down_a_large_file(tmp_path):
    path, many = tmp_path / "large.csv", "a,b,later,remark\n" + "7,3,,\n4,9,,\n" * 250_000
    path.write_text(many + "2.5,1,8,\n")
    assert prinax.read(path).to_numpy()[-1].tolist() == [2.5, 1, 8]
    path.write_text(many + "2,1,,spilt\n")
    assert prinax.read(path).names == ("a", "b")
    path.write_text(many + "2,oops,,\n")
    with pytest.raises(prinax.InputError, match="Line 500002, column 'b': 'oops'"):
        prinax.read(path)


def test_a_missing_cell_is_placed_by_its_line(read):
    dataset = read("Title\n" + CLEAN.replace("\né7", "\n\n\né7") + "last,1,NA,3\n")
    with pytest.raises(prinax.InputError, match=r"row 'last' \(line 45\), column 'Größe'"):
        prinax.fit(dataset)


def test_repeated_names_survive_transposing(read):
    assert read("gene,A,B\nx,10,12\nx,5,9\ny,44,31\n", transpose=True).names == ("x", "x.1", "y")


def test_a_stored_index_and_missing_codes_in_typed_tables(tmp_path):
    frame = pd.DataFrame({"a": [1.5, -999, 3], "b": [2, 1, 5]}, index=[0, 40, 90])
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, tmp_path / "a.parquet"):
        dataset = prinax.read(data, na="-999")
        np.testing.assert_array_equal(dataset.to_numpy(), [[1.5, 2], [np.nan, 1], [3, 5]])
        assert list(dataset.ids) == [0, 40, 90]


def test_workbooks(wine, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
        pd.DataFrame({"About": ["Made in", 2020]}).to_excel(writer, sheet_name="Notes", index=False)
        wine.to_excel(writer, sheet_name="Wine", startrow=2, startcol=1)
        wine[:9].to_excel(writer, sheet_name="Few", index=False)
    dataset = prinax.read(tmp_path / "book.xlsx")
    np.testing.assert_array_equal(dataset.to_numpy(), wine.iloc[:, 2:])
    assert "Read the sheet 'Wine'" in dataset.notes[0]
    assert prinax.read(tmp_path / "book.xlsx", sheet="few").shape == (9, 13)
    with pytest.raises(prinax.InputError, match="Its sheets are Notes, Wine, Few"):
        prinax.read(tmp_path / "book.xlsx", sheet="Beer")


@pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float32, 3)])
def test_parquet_with_a_column_of_vectors(tmp_path, kind):
    vectors = pl.Series(VALUES.tolist()).cast(kind)
    pl.DataFrame({"doc_id": range(5, 45), "v": vectors}).write_parquet(tmp_path / "a.parquet")
    dataset = prinax.read(tmp_path / "a.parquet")
    assert (dataset.names, dataset.ids[0], dataset.matrix.dtype) == (("v_0", "v_1", "v_2"), 5, "f4")
    np.testing.assert_array_equal(dataset.to_numpy(), VALUES.astype("f4"))


def test_files_of_bare_matrices(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(VALUES))
    np.savez(tmp_path / "b.npz", VALUES)
    sparse.save_npz(tmp_path / "c.npz", sparse.csc_array(VALUES))
    io.mmwrite(tmp_path / "d.mtx", sparse.coo_array(VALUES), precision=17)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(prinax.read(path).to_numpy(), VALUES)
        np.testing.assert_array_equal(
            prinax.read(path, exclude="2", transpose=True).to_numpy(), VALUES.T[::2]
        )
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(prinax.InputError, match=re.escape(path.name)):
            prinax.read(path)


def test_a_sample_sheet_is_joined_by_id(tmp_path):
    (tmp_path / "genes.csv").write_text("gene,s1,s2,s3,s4\ng1,1,2,3,9\ng2,5,3,8,1\n")
    (tmp_path / "sheet.csv").write_text(
        "batch;sample ;group;n\n1;s3;b;2\n1;s1;a;3\n2;s2;a;1\n2;s9;b;1\n"
    )
    options = {"transpose": True, "samples": tmp_path / "sheet.csv"}
    dataset = prinax.read(tmp_path / "genes.csv", label="group", weights="n", **options)
    assert (dataset.names, list(dataset.ids)) == (("g1", "g2"), ["s1", "s2", "s3"])
    assert {name: list(values) for name, values in dataset.labels.items()} == {
        "group": ["a", "a", "b"]
    }
    assert dataset.weights.tolist() == [3, 1, 2]
    assert re.search("not in the sheet: s4.*not in the data: s9", " ".join(dataset.notes))
    (tmp_path / "sheet.csv").write_text("sample,group\ns1,a\ns1,b\n")
    with pytest.raises(prinax.InputError, match="s1 more than once"):
        prinax.read(tmp_path / "genes.csv", **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Temp_Tunisie.csv", ["--columns", "Janv:Dec", "--scale"]),
        ("water-treatment.data", ["--scale", "--missing", "drop"]),
        ("wine.data", ["--label", "1", "--scale"]),
        ("UK_foods.csv", ["--transpose"]),
        ("ST000006_data.tsv", ["--exclude", "1:4", "--transpose", "--scale", "--missing", "drop"]),
    ],
)
def test_real_tables(shared, command, name, options):
    expected = json.loads((shared / "tables" / "expected.json").read_text())[name]
    found = command("fit", shared / "tables" / name, *options, "--json").json
    assert (found["n_samples"], found["n_features"]) == (
        expected["complete_rows"],
        expected["pca_shape"][1],
    )
    assert_allclose(found["explained_variance_ratio"][:3], expected["variance_ratio_first3"])


def test_the_published_metabolomics_result(shared):
    model = prinax.fit(
        shared / "tables" / "ST000006_data.tsv",
        exclude="Retention_Index",
        transpose=True,
        samples=shared / "tables" / "ST000006_design.tsv",
        missing="drop-columns",
    )
    assert (100 * model.explained_variance_ratio[:2]).round(3).tolist() == [47.563, 24.549]


def lab_sheet(first_name, first_cells, foot=()):
    rows = [*zip(first_cells, VALUES, strict=True), *foot]
    lines = (f"{name},{','.join(map(str, values))}\n" for name, values in rows)
    return f"{first_name},{','.join(NAMES)}\n{''.join(lines)}"


MEAN, DEVIATION = VALUES.mean(axis=0).round(2), VALUES.std(axis=0).round(2)
NUMBERS = range(101, 141)
LAB_SHEETS = {
    "unnamed mean and deviation": lab_sheet("Sample", NUMBERS, [("", MEAN), ("", DEVIATION)]),
    "a foot with %RSD": lab_sheet("Sample", NUMBERS, [("Mean", MEAN), ("%RSD", DEVIATION)]),
    "dates as numbers": lab_sheet("Sampling date", [20240301 + row // 2 for row in range(40)]),
    "a spreadsheet's dates": lab_sheet("Date", [45352 + row // 2 for row in range(40)]),
    "samples and replicates": lab_sheet("Sample", [f"{n // 4}.{n % 4 + 1}" for n in range(40)]),
}


@pytest.mark.parametrize("form", LAB_SHEETS)
def test_only_the_measurements_of_a_lab_sheet_are_used(form, tmp_path):
    (tmp_path / "a.csv").write_text(LAB_SHEETS[form], "utf-8")
    np.testing.assert_array_equal(prinax.read(tmp_path / "a.csv").to_numpy(), VALUES)


@pytest.mark.parametrize(
    ("name", "cells"), [("Flowering date", NUMBERS), ("Sample", VALUES[:, 0]), ("ID", VALUES[:, 0])]
)
def test_a_measurement_with_the_name_of_a_label(name, cells, tmp_path):
    (tmp_path / "a.csv").write_text(lab_sheet(name, cells), "utf-8")
    assert prinax.read(tmp_path / "a.csv").shape == (40, 4)


def test_a_row_of_groups_is_a_label_once_transposed(tmp_path):
    (tmp_path / "a.csv").write_text(f"{HEADER}\nGroup,ctl,ctl,trt\n{ROWS}", "utf-8")
    dataset = prinax.read(tmp_path / "a.csv", transpose=True, label="Group", exclude="pH")
    assert list(dataset.labels["Group"]) == ["ctl", "trt"]
    np.testing.assert_array_equal(dataset.to_numpy(), VALUES.T[1:])


def test_a_merged_cell_labels_each_of_its_rows(tmp_path):
    index = pd.MultiIndex.from_product([["north", "south"], [f"s{row}" for row in range(20)]])
    pd.DataFrame(VALUES, index.set_names(["Site", "Plot"]), NAMES).to_excel(tmp_path / "a.xlsx")
    assert list(prinax.read(tmp_path / "a.xlsx").labels["Site"]) == ["north"] * 20 + ["south"] * 20


def test_a_last_byte_that_could_start_a_utf8_character_is_kept(read):
    dataset = read("a,b,drink\n1.5,2.5,tea\n2.5,1.5,tea\n3.5,4.5,café".encode("cp1252"))
    assert dataset.labels["drink"][-1] == "café"
