"""Notes and errors speak of keywords in the library, and of flags in the command."""

import ast
import copy
import pickle
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import typer

import prinax
from prinax._util.words import naming_rows
from prinax.cli.main import COMMANDS, make_app
from prinax.cli.wording import flag, for_command
from prinax.messages import Option, advice, either, message_of, option
from prinax.options import FitOptions, declared

PACKAGE = Path(prinax.__file__).parent
FLAGS_OF = {
    name: {spelling for given in command.params for spelling in given.opts + given.secondary_opts}
    for name, command in typer.main.get_command(make_app(COMMANDS)).commands.items()
}
FLAGS = set().union(*FLAGS_OF.values())
KEYWORDS = {"n_components", *(name[2:].replace("-", "_") for name in FLAGS if name[:2] == "--")}
A_FLAG = re.compile(rf"(?<![\w-])({'|'.join(f for f in FLAGS if f[:2] == '--')})\b")
A_KEYWORD = re.compile(rf"(?<![\w-])(({'|'.join(KEYWORDS)})=|n_components\W)")


def nodes_of_the_source():
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.relative_to(PACKAGE), node


def is_call(node, *names):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in names


def plain_texts():
    """Each string in the source that is never reworded, but for docstrings."""
    skipped = set()
    for path, node in nodes_of_the_source():
        if is_call(node, "advice", "either"):
            skipped.update(ast.walk(node))
        elif isinstance(node, ast.Expr):
            skipped.add(node.value)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield path, node.value


def test_no_text_of_the_library_has_a_flag():
    found = [(p, text) for p, text in plain_texts() if p.parts[0] != "cli" and A_FLAG.search(text)]
    assert found == []


def test_no_text_that_the_command_could_print_has_a_keyword():
    texts = [(path, text) for path, text in plain_texts() if "<" not in text]  # not markup
    assert [(path, text) for path, text in texts if A_KEYWORD.search(text)] == []


def test_advice_is_fixed_text_that_names_real_flags():
    templates = [node.args[0] for _, node in nodes_of_the_source() if is_call(node, "advice")]
    assert all(isinstance(template, ast.Constant) for template in templates)
    parts = [part for template in templates for part in advice(template.value).parts]
    mentioned = {part for part in parts if isinstance(part, Option)}
    assert len(mentioned) > 20
    assert {for_command(option(**{name: v})).split()[0] for name, v in mentioned} <= FLAGS


def test_each_declared_option_reaches_the_command():
    offered = {flag(name) for name, about in declared(FitOptions).items() if about.flag}
    assert {"--exclude", "--keep-totals", "--solver"} <= offered <= FLAGS_OF["fit"]


@pytest.mark.parametrize(
    ("message", "library", "typed"),
    [
        (option("exclude"), "exclude=", "--exclude"),
        (option(exclude=["a"]), "exclude=['a']", "--exclude a"),
        (option(exclude=["a b", 0]), "exclude=['a b', 0]", "--exclude 'a b,1'"),
        (option(label=["a,b", "c"]), "label=['a,b', 'c']", "--label a,b --label c"),
        (option(na=["?", "-"]), "na=['?', '-']", "--na '?' --na -"),
        (option(n_components=3), "n_components=3", "-k 3"),
        (
            advice("{scale=True}, {header=False}"),
            "scale=True, header=False",
            "--scale, --no-header",
        ),
        (advice("Use {missing='drop'}."), "Use missing='drop'.", "Use --missing drop."),
        ("tol=1 {id} " + either(library="a", command="b"), "tol=1 {id} a", "tol=1 {id} b"),
    ],
)
def test_both_wordings(message, library, typed):
    assert (message, for_command(message)) == (library, typed)
    error = pickle.loads(pickle.dumps(prinax.InputError(message)))
    assert (str(error), for_command(message_of(error))) == (library, typed)


def test_a_stored_note_counts_its_rows_in_either_wording():
    note = "Left out: " + naming_rows(["Ann", "Bo"]) + advice(". Use {keep_totals=True}.")
    assert note == "Left out: Ann, Bo. Use keep_totals=True."
    assert copy.deepcopy(note) == "Left out: 2 rows. Use keep_totals=True."
    assert copy.deepcopy(for_command(note)) == "Left out: 2 rows. Use --keep-totals."
    assert b"Ann" not in pickle.dumps(note)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_back_what_the_command_prints():
    names = ["it's, $HOME", "*", "a\tb\\'"]
    typed = for_command(option(exclude=names))
    done = subprocess.run(["bash", "-c", f"printf '%s\\n' {typed}"], capture_output=True, text=True)
    assert done.stdout.splitlines()[1::2] == names


@pytest.mark.parametrize("names", [["x y", "it's"], ["a,b", "-c"]])
def test_pasted_columns_are_those_that_were_named(command, names):
    header = ",".join(f'"{name}"' for name in ["x", *names, "z"])
    values = np.random.default_rng(0).normal(size=(9, 4))
    np.savetxt("t.csv", values, delimiter=",", header=header, comments="")
    pasted = shlex.split(for_command(option(exclude=names)))
    assert command("fit", "t.csv", "--json", *pasted).json["feature_names"] == ["x", "z"]


def test_one_error_is_worded_for_each_edge_and_keeps_the_users_text(command):
    Path("t.csv").write_text("a,tol=1 --key x\n" + "1.5,2\n2.5,7\n" * 30 + "3,n_components\n4,5\n")
    with pytest.raises(prinax.InputError) as caught:
        prinax.fit("t.csv")
    printed = command("fit", "t.csv", status=1).err
    cause = "column 'tol=1 --key x': 'n_components' is not a number"
    assert cause in str(caught.value)
    assert cause in printed
    assert "na=['n_components']" in str(caught.value)
    assert "--na n_components" in printed


def test_a_note_is_in_the_commands_words_wherever_the_command_puts_it(command):
    Path("t.csv").write_text("name,a,b\nx,1,2\ny,2,7\nz,4,1\nTotal,7,10\n")
    assert "keep_totals=True keeps them" in " ".join(prinax.fit("t.csv").info.notes)
    done = command("fit", "t.csv", "--json", "-o", "m.npz", "--report", "r.html")
    assert done.err.count("--keep-totals keeps them") == 1
    for text in (done.out, command("info", "m.npz").out, Path("r.html").read_text("utf-8")):
        assert "--keep-totals keeps them" in text


def test_transposing_does_not_rewrite_a_columns_name(command):
    Path("t.csv").write_text("Kept as labels,s1,s2,s3\ng1,1,2,4\ng2,5,1,2\n")
    notes = prinax.read("t.csv", transpose=True).notes
    assert "Took 'Kept as labels' as the variables' names." in notes
