import re
from pathlib import Path

import pytest

import prinax
from prinax import charts
from prinax.cli.charts import KINDS


def test_the_command_draws_what_the_library_does(command, wine):
    wine.assign(cellar=["north", "south"] * 89).to_csv("wine.csv", index=False)
    flags = "--color", "alcohol", "--shape", "cellar", "--pcs", "3,1", "--names", "odd"
    command("fit", "wine.csv", "--scale", "-k", "3", "--chart", "c.svg", *flags)
    model = prinax.fit("wine.csv", 3, scale=True)
    chart = charts.scores(model, "wine.csv", (3, 1), "alcohol", shape="cellar", names="odd")
    drawn = Path("c.svg").read_text("utf-8"), chart.render(".svg").decode()
    first, second = (re.sub(r"(clip|gradient_)\d+", "", svg) for svg in drawn)  # Vega counts these
    assert first == second


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "patterns"])
def test_every_kind_of_chart(command, wine_csv, kind):
    categorical = ["--categorical", "cultivar"] * (kind == "levels")
    command("fit", wine_csv, "--scale", *categorical, "--chart", "c.svg", "--chart-kind", kind)
    assert "</text>" in Path("c.svg").read_text("utf-8")


def test_mds_colours_by_a_group_and_never_by_a_barcode(command, wine):
    wine.insert(1, "barcode", [f"ACGT{row}" for row in range(178)])
    wine.to_csv("wine.csv", index=False)
    command("mds", "wine.csv", "--metric", "braycurtis", "--chart", "c.svg")
    drawn = Path("c.svg").read_text("utf-8")
    assert ">cultivar<" in drawn
    assert "braycurtis" in drawn
    assert "ACGT" not in drawn
    command("mds", "wine.csv", "--metric", "braycurtis", "--chart", "c.svg", "--color", "none")
    assert "cultivar" not in Path("c.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--color cultivar", "--color needs --chart"),
        ("--chart c.jpg", "End its name with .png"),
        ("--chart c.svg --pcs 1,4", "--pcs 1,4 cannot be drawn"),
        ("--chart c.svg --pcs a,b", "as in 1,2"),
        ("--chart c.svg --color vintage", "no label 'vintage'"),
        ("--chart c.svg --chart-kind pie", "--chart-kind pie is not known"),
        ("--chart c.svg --chart-kind scree --color cultivar", "does not apply"),
        ("--chart c.svg --chart-kind loadings --pcs 1,2", "one component"),
    ],
)
def test_a_chart_that_cannot_be_drawn_leaves_no_file(command, wine_csv, flags, message):
    done = command("fit", wine_csv, "-k", "3", "--scores", "s.csv", *flags.split(), status=1)
    assert message in done.err
    assert not [*Path().iterdir()]
