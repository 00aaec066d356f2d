"""The examples in the manual, in docstrings and under examples/ all run."""

import doctest
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import falling
from scipy import io, sparse

import prinax
from prinax import fitting
from prinax.methods import summary

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, command):
    Path("examples").symlink_to(ROOT / "examples")
    text, names = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.S | re.M):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^prinax (.*)", code, re.M):
            command(*shlex.split(line, comments=True))
    for link in re.findall(r"\]\(([\w./-]+)[#)]", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("module", [fitting, summary])
def test_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in prinax.__all__ if f"`{name}" not in text] == []
    assert all(getattr(prinax, name).__doc__ for name in prinax.__all__)


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "examples" / name))


def test_shrinking_embeddings(tmp_path, monkeypatch, capsys):
    np.save(tmp_path / "e.npy", falling(1000, 32).astype("f4"))
    run_example("shrink_embeddings.py", monkeypatch, tmp_path / "e.npy", 32)
    recalls = [float(found) for found in re.findall(r"is ([\d.]+)", capsys.readouterr().out)]
    assert recalls[0] > 0.999 > recalls[1] > recalls[2]


def test_a_count_matrix(tmp_path, monkeypatch):
    kinds = np.arange(200) % 2
    rates = np.where((np.arange(300) < 60)[:, None] == kinds, 1.0, 0.2)
    io.mmwrite(tmp_path / "m.mtx", sparse.coo_array(np.random.default_rng(0).poisson(rates)))
    run_example("count_matrix.py", monkeypatch, tmp_path / "m.mtx", tmp_path / "s.csv")
    assert abs(np.corrcoef(pd.read_csv(tmp_path / "s.csv")["PC1"], kinds)[0, 1]) > 0.95
