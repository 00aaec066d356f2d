"""Files of distances give the matrix that was written, whatever their points are called."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import prinax

D = squareform(pdist(np.random.default_rng(2).normal(size=(9, 3)) * 20)).round()
IDS = {
    "words": [f"s{row}" for row in range(9)],
    "counted": list(range(1, 10)),
    "from zero": list(range(9)),
    "shuffled": [18, 15, 24, 7, 23, 19, 2, 16, 28],
}
SPANS = {
    "square": lambda row: slice(None),
    "lower": lambda row: slice(row),
    "lower with diagonal": lambda row: slice(row + 1),
    "upper": lambda row: slice(row + 1, None),
}


def check(path, ids):
    result, centring = prinax.mds(path), np.eye(9) - 1 / 9
    assert_allclose(result.eigenvalues, np.linalg.eigvalsh(-centring @ D**2 @ centring / 2)[:-3:-1])
    assert ids is None or list(map(str, result.ids)) == list(map(str, ids))


def phylip(ids, form, gap="\t", per_line=9):
    lines = ["    9"]
    for row, name in enumerate(ids):
        cells = [f"{gap}{value:.4f}" for value in D[row, SPANS[form](row)]]
        parts = ["".join(cells[at : at + per_line]) for at in range(0, len(cells), per_line)]
        lines.append(f"{name:<10}" + "\n".join(parts))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("ids", [IDS["words"], IDS["shuffled"], [f"Strain {n}" for n in range(9)]])
@pytest.mark.parametrize("form", SPANS)
@pytest.mark.parametrize(("gap", "per_line"), [("\t", 9), ("  ", 9), (" ", 4)])
def test_phylip(tmp_path, ids, form, gap, per_line):
    (tmp_path / "a.dist").write_text(phylip(ids, form, gap, per_line))
    check(tmp_path / "a.dist", ids)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("    9", "10", "counts 10 points.*name 9"), ("s4  ", "s4 1.5\t2", "Line 6 has")],
)
def test_a_damaged_phylip_file(tmp_path, old, new, message):
    (tmp_path / "a.dist").write_text(phylip(IDS["words"], "lower").replace(old, new))
    with pytest.raises(prinax.InputError, match=message):
        prinax.mds(tmp_path / "a.dist")


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize(
    "saving",
    [
        {},
        {"quoting": 2},
        {"index_label": "place"},
        {"index_label": False, "sep": " "},
        {"header": False},
        {"index": False},
    ],
    ids=str,
)
def test_tables_whose_ids_may_be_numbers(tmp_path, ids, saving):
    frame = pd.DataFrame(D.astype(int), ids, ids)
    frame.to_csv(tmp_path / "a.csv", **saving)
    check(tmp_path / "a.csv", ids)
    if saving.keys().isdisjoint({"header", "index"}):
        frame.iloc[:, ::-1].to_csv(tmp_path / "a.csv", **saving)
        check(tmp_path / "a.csv", ids)


@pytest.mark.parametrize("values", [D, squareform(D)], ids=["square", "condensed"])
def test_bare_whole_numbers_are_all_distances(tmp_path, values):
    np.savetxt(tmp_path / "a.txt", values, "%d")
    check(tmp_path / "a.txt", None)


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_a_separator_at_the_end_of_each_line(tmp_path, ids):
    pd.DataFrame(D, ids, ids).assign(**{"": ""}).to_csv(tmp_path / "a.csv")
    check(tmp_path / "a.csv", ids)
