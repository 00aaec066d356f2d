"""The report and the charts in real browsers."""

import io
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import Page, launch
from exact import falling
from fields import ocean
from numpy.testing import assert_allclose
from pypdf import PdfReader
from selenium.webdriver import ActionChains, Keys

import prinax

MARKUP = '</script><img src="x.png" onerror=alert(1)>'
FORMULA = '=HYPERLINK("x"),1'
POINTS = "#scores .points_marks path"
ODD = 95


@pytest.fixture(scope="module")
def table(wine_csv):
    wine = pd.read_csv(wine_csv).rename(columns={"magnesium": "a.b'\\\"</b>"})
    wine.loc[[ODD, 0], "wine"] = MARKUP, FORMULA
    age = np.where(np.arange(178) < 60, np.nan, np.linspace(20, 80, 178))
    return wine.assign(cellar=["<b>north</b>", "it's"] * 89, age=age)


@pytest.fixture(scope="module")
def model(table):
    return prinax.fit(table, scale=True, label="age")


@pytest.fixture(scope="module")
def report(table, model, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "wine.html"
    prinax.report(model, table, path, label="age")
    return path


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with launch(request.param, downloads) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser, report):
    return browser.open(report)


def spread(page):
    """The pixels between two points that stay in view, which grow with the zoom."""
    ticks = page.each("#scores .role-axis-label text", "[e.__data__.datum.value, e.__data__.x]")
    (first, at), (second, to) = ticks[:2]
    return (to - at) / (second - first)


def test_the_menus_change_every_chart_and_back_restores_them(page, model, table):
    page.choose(x="PC7", y="PC13", color="age", shape="cellar")
    page.driver.get("about:blank")
    page.driver.back()
    page.settled()
    assert page.texts("nav select :checked")[:4] == ["PC7", "PC13", "age", "cellar"]
    for figure in ("scores", "biplot", "circle"):
        titles = page.texts(f"#{figure} .role-axis-title")
        assert [title.split()[0] for title in titles] == ["PC7", "PC13"]
    assert "PC13" in page.texts("#up")[0]
    across = np.array(page.each(POINTS, "[e.__data__.datum.id, e.__data__.x]"))
    expected = model.transform(table)["PC7"].to_numpy()[across[:, 0].astype(int)]
    assert np.corrcoef(across[:, 1], expected)[0, 1] > 0.999999
    assert page.each(POINTS, "e.getAttribute('fill')").count("#b0b0b0") == 60
    assert "Grey: 60 rows with no age." in page.one("#scores .plot").accessible_name
    assert len(set(page.each(POINTS, "e.getAttribute('d')"))) == 2


def test_names_ellipses_and_the_heat_map(page):
    assert len(page.boxes("#scores .ellipses_marks path")) == 3
    assert all("C" in path for path in page.each("#scores .ellipses_marks path", "e.outerHTML"))
    page.choose(ellipses="off", names="all")
    assert not page.boxes("#scores .ellipses_marks path")
    assert page.each("#scores .points_names_marks text", "e.__data__.opacity").count(1) > 60
    assert not page.choose(names="none").boxes("#scores .points_names_marks text")
    row, column = page.texts("#heat .role-axis-label text")[-3:].index("age"), 3
    cells = np.reshape(page.look_at("#heat").centres("#heat .cells_marks path"), (3, -1, 2))
    page.press("mouse", [cells[row, column]])
    assert page.texts("nav select :checked")[:3] == ["PC1", "PC4", "age"]


def test_a_row_that_is_found_is_marked_everywhere_and_explained(page):
    page.type("#search", "ONERROR", Keys.ENTER)
    assert page.texts("#status") == [f"{MARKUP}: outlier, outside the bulk"]
    for figure in ("scores", "distances", "biplot"):
        assert page.each(f"#{figure} .chosen_marks path", "e.__data__.datum.name") == [MARKUP]
    assert page.texts("#rows tbody th") == [MARKUP]
    assert "a.b'\\\"</b> (60%)" in page.texts("#why .role-axis-label text")
    assert not page.boxes("img, main b:not(#status)")
    assert 0 <= page.click("#to-why").boxes("#about")[0]["y"] < 900
    assert not page.click("#clear").boxes(".chosen_marks path")
    assert page.type("#search", "zzz").texts("#matches") == ["No row matches."]


def test_every_point_can_be_hovered_under_names_and_ellipses(page):
    page.choose(names="all").look_at("#scores")
    centres, names = np.array(page.centres(POINTS)), page.each(POINTS, "e.__data__.datum.name")
    gaps = np.sort(np.linalg.norm(centres[:, None] - centres, axis=2))[:, 1]
    for at in np.flatnonzero(gaps > 5)[::8]:
        page.hover(centres[at])
        name, *lines = page.one("#tip").text.split("\n")
        assert name == names[at]
        assert [line.split(":")[0] for line in lines] == ["PC1", "PC2", "cultivar"]


def test_a_legend_entry_isolates_its_group(page):
    page.choose(shape="cellar").look_at("#scores")
    labels = "#scores .role-legend-label text"
    for text, count in (("B", 71), ("it's", 89), ("it's", 178)):
        page.press("mouse", [page.centres(labels)[page.texts(labels).index(text)]])
        assert len(page.boxes(POINTS)) == len(page.boxes("#distances .points_marks path")) == count
        assert f"of {count}." in page.texts("#paging")[0]
    assert len(page.choose(only="cultivar: C").boxes(POINTS)) == 48


def test_zooming_and_panning_by_mouse_and_keyboard(page):
    whole = spread(page)
    assert spread(page.click("#scores [aria-label='Zoom in']")) == pytest.approx(1.6 * whole, 0.02)
    assert len(page.boxes(POINTS)) < 178

    def origin():
        return np.array(page.boxes("#scores .mark-rule.role-mark line")[0]["x"])

    (x, y), before = page.look_at("#scores").centres("#scores .plot")[0], origin()
    page.press("mouse", [(x, y), (x + 20, y), (x + 50, y)])
    assert origin() - before == pytest.approx(50, abs=2)
    assert page.texts("#status") == [""]
    page.type("#scores .plot", Keys.ARROW_RIGHT)
    assert origin() - before == pytest.approx(10, abs=2)
    assert spread(page.type("#scores .plot", "0")) == pytest.approx(whole, 0.02)
    ActionChains(page.driver).scroll_to_element(plot := page.one("#scores .plot")).perform()
    wheel = ActionChains(page.driver)
    wheel.w3c_actions.wheel_action.scroll(0, 0, 0, -100, origin=plot)
    wheel.perform()
    assert spread(page.settled()) > 1.1 * whole
    assert len(page.click("#scores [aria-label='Reset the zoom']").boxes(POINTS)) == 178


def test_on_a_phone_text_is_legible_and_a_tap_names_a_point(browser, report):
    page = browser.open(report, width=390)
    assert page.each("html", "e.scrollWidth")[0] <= 390
    sizes = page.each(
        "figure text",
        "e.__data__.fontSize * Math.hypot(...['a', 'b'].map((k) => e.getScreenCTM()[k]))",
    )
    assert min(sizes) > 10.5
    centres = np.array(page.look_at("#scores").centres(POINTS))
    top = centres[:, 1].argmin()
    name = page.each(POINTS, "e.__data__.datum.name")[top]
    page.press("touch", [centres[top] + [9, -6]])
    assert page.one("#tip").text.startswith(f"{name}\n")
    assert page.texts("#status")[0].startswith(name)
    whole, (x, y) = spread(page), page.look_at("#scores").centres("#scores .plot")[0]
    page.press("touch", *([(x + way * reach, y) for reach in (30, 45, 60)] for way in (-1, 1)))
    assert spread(page) == pytest.approx(2 * whole, 0.1)


def test_the_table_sorts_pages_and_chooses_by_keyboard(page, model, table):
    scores = model.transform(table)["PC2"]
    for ascending in (True, False):
        page.type("#sort-axis1", Keys.ENTER)
        expected = scores.sort_values(ascending=ascending).index
        assert page.texts("#rows tbody th") == [*expected[:15]]
    assert page.each("#rows [aria-sort]", "[e.textContent, e.ariaSort]") == [["PC2", "descending"]]
    assert page.click("#paging button:nth-of-type(2)").texts("#rows tbody th") == [*expected[15:30]]
    page.type("#sort-verdict", Keys.TAB, Keys.ENTER)
    assert page.driver.switch_to.active_element.get_attribute("aria-pressed") == "true"
    assert page.texts("#about h3")[0].startswith(expected[15])
    assert page.type("#search", Keys.ESCAPE).texts("#status") == [""]


def test_charts_and_numbers_are_saved_with_text_as_text(page, model, table):
    page.choose(color="cellar")
    picture = ElementTree.fromstring(page.saved("#scores [aria-label$=SVG]", "scores.svg"))
    assert {"<b>north</b>", "cellar"} <= set(picture.itertext())
    assert page.saved("#scree [aria-label$=PNG]", "scree.png").startswith(b"\x89PNG")
    for button, name in (
        ("#scores [aria-label$=CSV]", "scores"),
        ("#paging button:last-child", "rows"),
    ):
        saved = pd.read_csv(io.BytesIO(page.saved(button, f"{name}.csv"))).set_index("wine")
        saved = saved.loc[["'" + FORMULA, *table["wine"][1:]]]
        assert_allclose(saved["PC2"], model.transform(table)["PC2"], atol=1e-5)
        assert [*saved["cellar"]] == [*table["cellar"]]
    saved = pd.read_csv(io.BytesIO(page.saved("#across [aria-label$=CSV]", "loadings.csv")))
    assert_allclose(saved["PC1"], model.loadings.values[:, 0], atol=1e-6)


def test_printing_after_a_scroll_has_the_charts_and_no_menus(page):
    pages = PdfReader(io.BytesIO(b64decode(page.look_at("#biplot").driver.print_page()))).pages
    text = " ".join(" ".join(each.extract_text() for each in pages).split())
    assert "Correlation circle" in text
    assert "PC2 (19.2% of the variance)" in text
    assert not any(word in text for word in ("Across", "Colour", "Reset"))


def test_one_component_still_has_a_chart_of_scores(browser, tmp_path):
    data = pd.DataFrame(falling(30, 60), columns=[f"{900 + 2 * at} nm" for at in range(60)])
    prinax.report(prinax.fit(data, 1), data, tmp_path / "one.html")
    page = browser.open(tmp_path / "one.html").click("#rows tbody tr:first-child button")
    assert len(page.boxes(POINTS)) == 30
    for figure in ("up", "why"):
        assert "Wavelength (nm)" in page.texts(f"#{figure} .role-axis-title")


def test_among_many_rows_each_can_be_found_and_a_rare_group_is_on_top(browser, tmp_path):
    frame = pd.DataFrame(falling(6000, 3), [f"cell{row}x" for row in range(6000)]).add_prefix("x")
    frame["type"] = ["rare"] * 12 + ["b", "t"] * 2994
    prinax.report(prinax.fit(frame, 2), frame, tmp_path / "many.html")
    page = browser.open(tmp_path / "many.html").type("#search", "cell4321x", Keys.ENTER)
    types = page.each(POINTS, "e.__data__.datum.colorText")
    assert len(types) < 4000
    assert types[-12:] == ["rare"] * 12
    assert page.each("#scores .chosen_marks path", "e.__data__.datum.name") == ["cell4321x"]


def test_a_chart_of_its_own_names_its_points_and_zooms(browser, tmp_path):
    frame = pd.DataFrame(falling(34, 5), [f"a long name that all share {n}" for n in range(34)])
    prinax.mds(frame, metric="cityblock").chart().save(tmp_path / "mds.html")
    page = browser.open(tmp_path / "mds.html")
    assert sorted(page.texts(".points_names_marks text")) == sorted(f"…{n}" for n in range(34))
    assert len(page.type(".plot", "+", "+").boxes(".points_marks path")) < 34


def test_a_field_is_drawn_as_maps_beside_its_scores(browser, tmp_path):
    prinax.report(prinax.fit(field := ocean(), 3, prep="coslat"), field, tmp_path / "sea.html")
    page = browser.open(tmp_path / "sea.html").choose(y="PC3")
    assert page.texts("#up .role-axis-title") == ["Longitude", "Latitude"]
    assert len(page.boxes("#up .mark-rect.role-mark path")) == field[0].count()
    assert page.texts("#up-series .role-axis-title")[0] == "Year"
    assert page.texts("#up-series .role-axis-title")[1].startswith("PC3")
