"""Each recipe, as docs/recipes.md gives it, finds what was planted in its table."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

ROOT = Path(__file__).parents[1]
TABLES = ROOT / "examples" / "simulated"


@pytest.fixture
def recipe(command):
    """Runs the command that writes this file, less any flag and its value, and reads the file."""
    Path("examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")

    def run(output, without=None):
        (line,) = re.findall(rf"^prinax (.* {output}.*)", page, re.M)
        command(*shlex.split(re.sub(rf"(--report|--chart|{without}) \S+", "", line)))
        return pd.read_csv(output, index_col=0)

    return run


def likeness(first, second):
    return abs(np.corrcoef(first, second)[0, 1])


def neighbours_agree(scores, label):
    distances = squareform(pdist(scores.select_dtypes(float)))
    np.fill_diagonal(distances, np.inf)
    return list(scores[label].iloc[distances.argmin(axis=1)]) == list(scores[label])


def share_between_groups(scores, label):
    values = scores.select_dtypes(float)
    return values.groupby(scores[label]).transform("mean").var() / values.var()


def test_the_script_writes_the_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["simulate.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "simulate.py"))
    for path in TABLES.iterdir():
        if path.suffix == ".csv":
            pd.testing.assert_frame_equal(pd.read_csv(tmp_path / path.name), pd.read_csv(path))
        else:
            assert (tmp_path / path.name).read_bytes() == path.read_bytes()


def test_rna_seq(recipe):
    scores = recipe("genes.csv")
    assert likeness(scores.PC1, scores.condition == "treated") > 0.98
    assert likeness(scores.PC2, scores.batch == "A") > 0.98
    depths = pd.read_csv(TABLES / "gene_counts.csv", index_col=0).sum()
    assert likeness(recipe("genes.csv", without="--prep").PC1, depths) > 0.95


def test_a_peak_table(recipe):
    assert pd.read_csv(TABLES / "peaks.csv").isna().any(axis=None)
    scores = recipe("peaks.csv")
    fitted, qc = scores[~scores.projected], scores[scores.projected]
    assert list(qc["class"]) == ["QC"] * 6
    assert likeness(fitted.PC1, fitted["class"] == "case") > 0.95
    assert qc.PC1.abs().max() < fitted.PC1.abs().min()
    assert qc.PC1.std() < 0.1 * fitted.PC1.std()


def test_spectra(recipe):
    scores = recipe("spectra.csv")
    assert likeness(scores.PC1, scores.protein) > 0.98
    bands = pd.read_csv("bands.csv", index_col=0).PC1
    assert 2050 <= min(bands.idxmin(), bands.idxmax()) < 2100 < max(bands.idxmin(), bands.idxmax())
    assert likeness(recipe("spectra.csv", without="--prep").PC1, scores.protein) < 0.5


def test_a_survey(recipe):
    table = pd.read_csv(TABLES / "survey.csv")
    green = table.isin(["bicycle", "always", "rarely"]).sum(axis=1)
    attitude = green - table.isin(["car", "never", "daily"]).sum(axis=1)
    scores = recipe("people.csv")
    assert likeness(scores.PC1, attitude) > 0.95
    assert likeness(scores.PC1, table.flights) > 0.6
    assert likeness(recipe("people.csv", without="--categorical").PC1, table.age) > 0.99


@pytest.mark.parametrize("output", ["otus.csv", "pcoa.csv"])
def test_microbiome_counts(recipe, output):
    scores = recipe(output)
    assert neighbours_agree(scores, "site")
    assert share_between_groups(scores, "site").min() > 0.95


def test_embeddings(recipe):
    scores = recipe("vectors.csv")
    assert neighbours_agree(scores, "topic")
    assert share_between_groups(scores, "topic")[:3].min() > 0.95
    assert scores.shape[1] < 24


def test_genotypes(recipe):
    assert share_between_groups(recipe("cohort.csv"), "FID").min() > 0.95


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
def test_a_field(recipe):
    assert likeness(recipe("ocean.csv", "--chart-kind")["PC1"], np.sin(np.arange(120) / 7)) > 0.99
