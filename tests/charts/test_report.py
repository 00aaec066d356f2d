"""The report's words and menus. Its behaviour is tested in a browser, in test_page.py."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import falling

import prinax


@pytest.fixture
def page_of(tmp_path):
    """The text and the markup of a report, without its scripts."""

    def write(data, k=None, **options):
        prinax.report(prinax.fit(data, k, **options), data, tmp_path / "r.html")
        return body_of(tmp_path / "r.html")

    return write


def body_of(path):
    return unescape(Path(path).read_text("utf-8").split("<body>")[1].split("<script")[0])


def options_of(page, menu):
    found = re.search(rf'<select id="{menu}".*?</select>', page)[0]
    return re.findall(r"<option[^>]*>(.*?)</option>", found)


@pytest.mark.parametrize("shape", [(2, 1), (3, 5), (30, 1), (30, 2), (12, 40)])
@pytest.mark.parametrize("k", [None, 1])
def test_reports_of_tiny_data(page_of, shape, k):
    assert re.search(r"PC1 \([\d.]+%\) rises with V\d", page_of(falling(*shape), k))


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_reports_of_extreme_values(page_of, unit):
    assert "2 components keep" in page_of(falling(30, 5) * unit, 2)


def test_rows_exceed_a_limit_and_never_pass_it(page_of, wine):
    page = page_of(wine, 3, scale=True)
    assert "of 178 rows exceed a 95% limit" in page
    assert " pass" not in page


def test_every_strong_link_is_told(page_of):
    random = np.random.default_rng(0)
    donor, is_drug = np.repeat(np.arange(6), 2), np.arange(12) % 2
    effects = np.column_stack([[3, -3, 0, 0, 3, -3], [2, 2, -4, -4, 2, 2]])[donor] * [4, 2]
    data = np.column_stack([effects, 3 * is_drug]) @ np.linalg.qr(falling(30, 3))[0].T
    frame = pd.DataFrame(data + 0.05 * random.normal(size=data.shape)).add_prefix("g")
    labels = {"treatment": np.array(["control", "drug"])[is_drug], "donor": donor.astype(str) + "d"}
    page = page_of(frame.assign(**labels, lane=[*"aabbbbaaabba"]))
    assert re.search(r"groups of treatment account for (99|100)% of the variance of PC3\.", page)
    assert "groups of donor account for 100% of the variance of PC1, 100% of PC2." in page
    assert "lane has no clear, strong link" in page


def test_the_drivers_that_are_named_are_the_strongest(page_of):
    axis = np.array([1, 0.99, 0.98, 0.97, 0.96, 0.95, 0.94, -0.6, -0.55, 0.1])
    page = page_of(np.outer(falling(30, 1), axis) + 1e-6 * falling(30, 10, seed=1), 2)
    assert "rises with V1, V2, V3, V4, V5, V6. It has 3 weaker variables" in page


def test_the_menus_have_every_label_and_component(page_of):
    frame = pd.DataFrame(falling(200, 12)).add_prefix("x")
    sizes = {"sample": 200, "barcode": 200, "patient": 50} | {f"site{c}": 3 for c in "abcdefg"}
    labels = {name: [f"g{row % size}" for row in range(200)] for name, size in sizes.items()}
    page = page_of(frame.assign(**labels))
    assert options_of(page, "y") == [*(f"PC{number}" for number in range(1, 13)), "order"]
    assert options_of(page, "color")[1:] == ["barcode (differs in every row)", *[*sizes][2:]]
    assert "patient (over 12 groups)" in options_of(page, "shape")
    assert "selected>sitea<" in page


def test_components_that_the_page_lacks_are_told(page_of):
    assert "the first 50 of 60 components" in page_of(falling(7000, 60))


def test_a_group_that_hides_from_the_limits_is_named(page_of):
    data = falling(100, 6)
    data[:15] += 40
    frame = pd.DataFrame(data, [f"s{row}" for row in range(100)]).add_prefix("x")
    page = page_of(frame.assign(plate=["p2"] * 15 + ["p1"] * 85), 2)
    assert "No row is beyond what chance allows" in page
    assert (
        f"15 rows outside the bulk: {', '.join(frame.index[:15])}. They include 15 of the 15 "
        "rows with plate p2" in page
    )
    assert "finds no others" in page_of(falling(100, 6), 2)


def test_the_methods_paragraph_says_what_was_done(command, wine, tmp_path):
    wine.loc[3, "ash"] = np.nan
    wine.to_csv(tmp_path / "my wine.csv", index=False)
    flags = ["--scale", "-k", "2", "--ddof", "0", "--missing", "drop", "--prep", "log"]
    command("fit", tmp_path / "my wine.csv", *flags, f"--report={tmp_path / 'r.html'}")
    paragraph, typed = re.search(
        "section</h2><p>(.*?)</p><pre>(.*?)</pre>", body_of("r.html")
    ).groups()
    for fact in (
        f"177 observations of 13 variables was made with prinax {prinax.__version__}.",
        "Dropped 1 of 178 rows",
        "became log(x)",
        "divided by its standard deviation",
        "the divisor n,",
        "The first 2 components account for",
    ):
        assert fact in paragraph
    assert typed == f"prinax fit 'my wine.csv' {' '.join(flags)} --report=r.html"


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"scale": True, "center": False}])
def test_column_weights_are_told(options, tmp_path):
    data = falling(30, 3)
    prinax.fit(data, 2, column_weight=[1, 4, 9], **options).save(tmp_path / "m.npz")
    model = prinax.load(tmp_path / "m.npz")
    assert "columns weighted)" in repr(model)
    assert "weighted" not in repr(prinax.fit(data, 2, **options))
    prinax.report(model, data, tmp_path / "r.html")
    assert "columns were weighted" in body_of(tmp_path / "r.html")
    assert "not scaled" not in body_of(tmp_path / "r.html")


def test_the_rows_that_a_robust_fit_set_aside_are_told_by_group(command):
    data = falling(100, 6)
    data[:15] += 40
    frame = (
        pd.DataFrame(data).add_prefix("x").assign(plate=["p2"] * 15 + ["p1"] * 85, lot=[*"ab"] * 50)
    )
    frame.to_csv("a.csv", index=False)
    command("fit", "a.csv", "-k", "2", "--robust", "--report", "r.html", "--color", "lot")
    assert "set aside 15 rows. They include 15 of the 15 rows with plate p2." in body_of("r.html")
    assert "selected>lot<" in body_of("r.html")
