"""Options are checked by name at run time, and by a user's type checker before that."""

import importlib
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from exact import falling

import prinax

DATA = falling(30, 4)
MODEL = prinax.fit(DATA, 2)
CALLS = {
    "fit": lambda **options: prinax.fit(DATA, **options),
    "impute": lambda **options: prinax.impute(DATA, **options),
    "choose_k": lambda **options: prinax.choose_k(DATA, **options),
    "solve": lambda **options: prinax.Summary(DATA).solve(**options),
    "read": lambda **options: prinax.read(DATA, **options),
    "transform": lambda **options: MODEL.transform(DATA, **options),
    "row_errors": lambda **options: MODEL.row_errors(DATA, **options),
    "analyze": lambda **options: prinax.analyze(MODEL, DATA, **options),
}
PROGRAM = """
import numpy as np
from numpy.typing import NDArray
from typing import Any, assert_type
import prinax

rows = np.ones((3, 2))
model = prinax.fit(rows, 0.9, scale=True, missing="impute", exclude=["a"])
assert_type(model, prinax.Model)
assert_type(model.transform(rows), NDArray[Any])
assert_type(model.inverse_transform(rows), NDArray[Any])
prinax.fit(rows, scael=True)  # wrong
prinax.fit(rows, missing="imptue")  # wrong
prinax.fit(rows, "keiser")  # wrong
prinax.fitt(rows)  # wrong
prinax.read(rows, expected=("a",))  # wrong
model.transform(rows, missing="drop-columns")  # wrong
"""


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_unknown_or_private_option_is_refused(call):
    with pytest.raises(TypeError, match="unknown option 'exlude'; did you mean 'exclude'"):
        call(exlude=[0])
    with pytest.raises(prinax.InputError, match="unknown option 'keep_labels'"):
        call(keep_labels=False)


def test_a_summary_refuses_options_for_reading():
    with pytest.raises(prinax.InputError, match="no options for reading"):
        prinax.fit(prinax.Summary(DATA), exclude=[0])


def test_help_shows_each_option():
    parameters = inspect.signature(prinax.fit).parameters
    assert (parameters["ddof"].default, parameters["transpose"].default) == (1, False)
    assert all(f"\n{name}" in prinax.fit.__doc__ for name in parameters)


def test_a_type_checker_finds_exactly_the_wrong_lines(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    found = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", "program.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(Path(prinax.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    lines = enumerate(PROGRAM.splitlines(), 1)
    flagged = {int(line) for line in re.findall(r"program.py:(\d+): error", found.stdout)}
    assert flagged == {number for number, line in lines if line.endswith("# wrong")}


def test_the_docs_list_every_public_member_of_a_model():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`(\w+)[`(]", page.split("## Model")[1].split("\n## ")[0]))
    assert {name for name in dir(MODEL) if not name.startswith("_")} <= listed


def test_rows_are_prepared_once(monkeypatch):
    from prinax.model import model

    rows, calls = np.where(DATA > 52, np.nan, DATA), []
    fill = model.with_missing_filled
    monkeypatch.setattr(
        model, "with_missing_filled", lambda *given: calls.append(1) or fill(*given)
    )
    analysis = prinax.analyze(MODEL, rows, missing="impute")
    assert np.isfinite(analysis.scores.values).all()
    assert np.isfinite(analysis.distances.values).all()
    assert len(calls) == 1


@pytest.mark.parametrize("module", ["prinax", "prinax.charts"])
def test_every_public_signature_can_be_inspected(module):
    module = importlib.import_module(module)
    members = [getattr(module, name) for name in module.__all__]
    classes = [kind for kind in members if inspect.isclass(kind)]
    for kind in classes:
        members += [method for _, method in inspect.getmembers(kind, inspect.isfunction)]
    for function in filter(inspect.isfunction, members):
        written = inspect.signature(function)  # evaluates the annotations
        if function.__module__.startswith("prinax") and not function.__name__.startswith("_"):
            assert written.return_annotation is not written.empty, function
