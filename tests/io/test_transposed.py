"""Choosing variables by name in a table that is transposed, and joining a sheet to its samples."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import prinax

GENES = pd.DataFrame(
    [[1.5, 2, 3], [5, 3.5, 8], [2, 7, 1.5]],
    pd.Index(["ACTB", "MT-CO1", "2,3-DPG"], name="gene"),
    ["s1", "s2", "s3"],
)


@pytest.fixture(params=["csv", "parquet", "frame", "dataset"])
def genes(request, tmp_path):
    if request.param in ("frame", "dataset"):
        return GENES if request.param == "frame" else prinax.read(GENES)
    getattr(GENES, f"to_{request.param}")(path := tmp_path / f"a.{request.param}")
    return path


@pytest.mark.parametrize(
    ("options", "variables", "samples"),
    [
        ({"exclude": "MT-CO1"}, [0, 2], [0, 1, 2]),
        ({"exclude": "s2"}, [0, 1, 2], [0, 2]),
        ({"exclude": "s2,ACTB"}, [1, 2], [0, 2]),
        ({"columns": "ACTB,MT-CO1"}, [0, 1], [0, 1, 2]),
        ({"columns": ["s1:s2", "ACTB:MT-CO1"], "exclude": "ACTB"}, [1], [0, 1]),
    ],
)
def test_variables_and_samples_are_chosen_by_name(genes, options, variables, samples):
    dataset, expected = (
        prinax.read(genes, transpose=True, **options),
        GENES.iloc[variables, samples],
    )
    assert (list(dataset.names), list(dataset.ids)) == (list(expected.index), list(expected))
    assert_array_equal(dataset.to_numpy(), expected.T)


def test_a_variable_with_a_comma_in_its_name(genes):
    assert prinax.read(genes, transpose=True, exclude="2,3-DPG").names == ("ACTB", "MT-CO1")


@pytest.mark.parametrize("name", ["GAPDH", "5"])
def test_a_name_that_is_neither(genes, name):
    with pytest.raises(prinax.InputError, match=f"'{name}', which is not a column.*nor one of"):
        prinax.read(genes, transpose=True, exclude=name)


@pytest.mark.parametrize(("name", "advised"), [("s2", "3"), ("3", "s2")])
def test_a_name_that_is_both(tmp_path, name, advised):
    GENES.rename({"ACTB": name}).to_csv(tmp_path / "a.csv")
    with pytest.raises(prinax.InputError, match=f"use exclude='{advised}'"):
        prinax.read(tmp_path / "a.csv", transpose=True, exclude=name)
    assert list(prinax.read(tmp_path / "a.csv", transpose=True, exclude=advised).ids) == [
        "s1",
        "s3",
    ]


@pytest.mark.parametrize(
    ("columns", "groups"),
    [
        (["run/s1.bam", "run/s10.sorted.bam", r"C:\run\s2.raw"], "acb"),
        (["s2/hits.bam", "s1/hits.bam", "s10"], "bac"),
        (["x/s1.bam", "y/s1.bam", "s2.bam"], "b"),
        (["s1", "s1.bam", "s2.1"], "a"),
    ],
)
def test_a_sheet_matches_names_of_files_where_that_is_clear(columns, groups):
    sheet = pd.DataFrame({"sample": ["s1", "s2", "s10"], "group": list("abc")})
    dataset = prinax.read(GENES.set_axis(columns, axis=1), transpose=True, samples=sheet)
    assert "".join(dataset.labels["group"]) == groups
    assert any("names of files" in note for note in dataset.notes) == (groups != "a")
