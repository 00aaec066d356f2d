"""Headers, spare tabs, missing values, compression and ARFF, on the careful and the fast path."""

import bz2
import lzma
import re
import zipfile
from compression import zstd

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import prinax

NAN = np.nan
COUNTS = np.random.default_rng(1).integers(90, 330, (30, 4))


@pytest.fixture(params=["careful", "fast"])
def read(request, tmp_path, monkeypatch):
    if request.param == "fast":
        monkeypatch.setattr("prinax._util.tuning.FAST_TABLE_BYTES", 0)

    def call(content, name="table.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return prinax.read(tmp_path / name, **options)

    return call


def counts(top, names=None):
    names = names or [f"g{row}" for row in range(30)]
    return top + "".join(
        f"{name},{','.join(map(str, row))}\n" for name, row in zip(names, COUNTS, strict=True)
    )


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("title", ["", "Survey of May\n\n"])
def test_an_unnamed_index_beside_one_column_of_numbers(read, header, title):
    dataset = read(title + ",town,age\n0,Ely,34.5\n1,Rye,51\n2,Ely,29\n", header=header)
    assert dataset.names == ("age",)
    assert_array_equal(dataset.to_numpy()[:, 0], [34.5, 51, 29])


def test_a_header_that_is_half_numbers(read):
    dataset = read("a,b,2020,2021\n1.5,2.5,3.5,1.5\n2.5,1.5,4.5,0.5\n", header=True)
    assert (dataset.names, dataset.shape) == (("a", "b", "2020", "2021"), (2, 4))


@pytest.mark.parametrize("top", ["gene,205,101,310,102\n", "Marker,101,102,205,310\n"])
def test_samples_that_are_named_by_numbers(read, top):
    dataset = read(counts(top), transpose=True)
    assert list(dataset.ids) == top.strip().split(",")[1:]
    assert_array_equal(dataset.to_numpy(), COUNTS.T)


@pytest.mark.parametrize("names", [None, [f"{a}{b}" for a in "ABCDE" for b in "aeiouy"]])
def test_counts_with_no_header_keep_their_first_row(read, names):
    assert_array_equal(read(counts("", names)).to_numpy(), COUNTS)


def test_a_word_before_numbers_in_no_order_is_in_doubt(read):
    text = counts("control,205,101,310,102\n")
    with pytest.raises(prinax.InputError, match="header=True or header=False"):
        read(text)
    assert [read(text, header=header).shape[0] for header in (True, False)] == [30, 31]


TABS = {
    "in a row": "n|a|b\nx|1.5|2\ny||3|4\nz|5|6\n",
    "in the first row": "n|a|b\nx|1.5||2\ny|3|4\nz|5|6\n",
    "in the header": "n|a||b\nx|1.5|2\ny|3|4\nz|5|6\n",
    "in a header with no corner": "|a||b\nx|1.5|2\ny|3|4\nz|5|6\n",
    "for alignment": "n|||a|b\nx||1.5|2\nlonger name|3||4\nz||5||6\n",
    "as an empty column": "n|a||b\nx|1.5||2\ny|3||4\nz|5||6\n",
}


@pytest.mark.parametrize("form", TABS)
def test_doubled_tabs(read, form):
    dataset = read(TABS[form].replace("|", "\t"))
    assert dataset.names == ("a", "b")
    assert_array_equal(dataset.to_numpy(), [[1.5, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n|a|b\nx||2.5\ny|3|4\nz|5||6\n", [[NAN, 2.5], [3, 4], [5, 6]]),
        ("n|a|b\nx|1.5|2\ny||4|\nz|5|6\n", [[1.5, 2], [NAN, 4], [5, 6]]),
        ("n|a|b|c\nx||2.5|1\ny|3||4\nz|5|6|\n", [[NAN, 2.5, 1], [3, NAN, 4], [5, 6, NAN]]),
    ],
)
def test_missing_cells_between_tabs_keep_their_place(read, text, expected):
    assert_array_equal(read(text.replace("|", "\t")).to_numpy(), expected)


@pytest.mark.parametrize(
    "text",
    [
        "n|a|b\nx|1.5|2\ny|3|4\nz|||6\n",
        "n|a|b\n" + "x||1.5|2\ny|3|||4\n" * 200 + "z||6\n",
    ],
)
def test_a_gap_among_doubled_tabs_is_refused_by_its_line(read, text):
    with pytest.raises(prinax.InputError, match=f"Line {text.count(chr(10))} has"):
        read(text.replace("|", "\t"))


@pytest.mark.parametrize(
    ("cell", "na"),
    [("-Inf", "-Inf"), ("-Infinity", -np.inf), ("Inf", "inf"), ("-999.0", -999), ("n.d.", "N.D.")],
)
def test_any_spelling_may_be_missing(read, tmp_path, cell, na):
    expected = [[1.5, 2], [NAN, 999], [3, 4]]
    assert_array_equal(read(f"a,b\n1.5,2\n{cell},999\n3,4\n", na=na).to_numpy(), expected)
    frame = pd.read_csv(tmp_path / "table.txt")
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, pl.from_pandas(frame), tmp_path / "a.parquet"):
        assert_array_equal(prinax.read(data, na=na).to_numpy(), expected)
    assert frame.equals(pd.read_csv(tmp_path / "table.txt"))


@pytest.mark.parametrize("na", ["-99,9", "-99.9"])
def test_a_code_with_a_decimal_comma(read, na):
    assert_array_equal(read("a;b\n1,5;2\n-99,90;3\n", na=na).to_numpy(), [[1.5, 2], [NAN, 3]])


@pytest.mark.parametrize("library", [pd, pl])
def test_labels_stay_labels_whatever_is_missing(library):
    frame = library.DataFrame({"a": [1.5, 2, 3], "site": ["n.d.", "Ely", "Ely"]})
    assert list(prinax.read(frame, na="n.d.").labels["site"]) == ["n.d.", "Ely", "Ely"]


def test_the_advice_for_infinity_works_as_typed(command, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1.5,2\n-Inf,3\n3,4.5\n2,7\n4,NA\n")
    assert re.search("--na[ =]-inf", command("fit", "a.csv", "--missing", "drop", status=1).err)
    for na in ("-inf", "-Inf"):
        found = command("fit", "a.csv", "--na", na, "--na", "-999", "--missing", "drop", "--json")
        assert found.json["n_samples"] == 3


def checked_zstd(content):
    """With a checksum, as the zstd command writes it."""
    return zstd.compress(content, options={zstd.CompressionParameter.checksum_flag: True})


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, checked_zstd])
def test_other_compression(read, pack):
    packed = pack(counts("name,a,b,c,d\n").encode())
    assert_array_equal(read(packed).to_numpy(), COUNTS)
    for damaged in (packed[:-20], packed[:40] + bytes(20) + packed[60:]):
        with pytest.raises(prinax.InputError, match="damaged or cut short"):
            read(damaged)


def test_a_workbook_that_lacks_a_drawing(tmp_path):
    pd.DataFrame(COUNTS, columns=list("abcd")).to_excel(tmp_path / "a.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "a") as archive:
        archive.writestr(
            "xl/worksheets/_rels/sheet1.xml.rels",
            '<Relationships><Relationship Id="rId1" Target="../drawings/drawing1.xml" Type="http:'
            '//schemas.openxmlformats.org/officeDocument/2006/relationships/drawing"/>'
            "</Relationships>",
        )
    assert_array_equal(prinax.read(tmp_path / "a.xlsx").to_numpy(), COUNTS)


ARFF = """% made up
@RELATION\ttrial
@ATTRIBUTE\t'leaf area'\tREAL
@attribute mass integer % in grams
@attribute kind{1, 2,5}
@attribute seen date "yyyy-MM-dd"
@attribute code string
@data
1.5, 2.5, 5, 2024-03-01, '7'
% a remark
?,4,1,2024-03-01,'Zoë, 8'
{1 6, 2 2, 3 2024-03-02, 4 7}
"""


@pytest.mark.parametrize("name", ["a.arff", "a.txt"])
def test_arff_is_read_by_its_declarations(read, name):
    dataset = read(ARFF, name, id="code")
    assert dataset.names == ("leaf area", "mass")
    assert_array_equal(dataset.to_numpy(), [[1.5, 2.5], [NAN, 4], [0, 6]])
    assert list(dataset.ids) == ["7", "Zoë, 8", "7"]
    assert list(dataset.labels["kind"]) == ["5", "1", "2"]
    assert dataset.labels["seen"][2] == "2024-03-02"
    assert_array_equal(read(ARFF, name, columns="mass", na=4).to_numpy(), [[2.5], [NAN], [6]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("code string", "code relational", "code is relational"),
        ("?,4,1", "?,four,1", "numerical value, at line 11"),
        ("?,4,1", "?,4,3", "3 not found.*line 11"),
        ("?,4,1", "5%d,1", "line 11"),
    ],
)
def test_arff_refusals(read, old, new, message):
    with pytest.raises(prinax.InputError, match=message):
        read(ARFF.replace(old, new), "a.arff")


def test_a_name_makes_no_label_of_a_numeric_attribute(read):
    assert read(ARFF.replace("mass", "BadGroup"), "a.arff").names == ("leaf area", "BadGroup")
    with pytest.raises(prinax.InputError, match="'class' is named like a label, but declared"):
        read(ARFF.replace("mass", "class"), "a.arff")


def test_arff_is_judged_as_any_file_is(read):
    top = "@relation r\n" + "".join(f"@attribute {name} real\n" for name in ("id", *"abcd"))
    dataset = read(counts(top + "@data\n", range(70, 100)), "a.arff")
    assert (dataset.id_name, dataset.names) == ("id", tuple("abcd"))
