import re
import shutil
from html import escape

import numpy as np
import pandas as pd
import pytest
from exact import falling

import prinax
from prinax import charts
from prinax.charts.story import plain_summary

HOSTILE = '</script><img src="x.png" onerror=alert(1)>'


@pytest.fixture
def analysis(wine):
    return prinax.analyze(prinax.fit(wine, 3, scale=True), wine)


def values_of(chart, mark):
    return [
        layer["data"]["values"] for layer in chart.spec["layer"] if layer["mark"]["type"] == mark
    ]


@pytest.mark.parametrize(
    ("draw", "text"),
    [
        (charts.scree, "cumulative"),
        (charts.error_curve, "variance lost"),
        (
            lambda analysis: charts.scores(analysis, components=(3, 1), color="cultivar"),
            "PC3 (11.1%",
        ),
        (lambda analysis: charts.biplot(analysis, color="alcohol"), "flavanoids"),
        (charts.correlation_circle, "color_intensity"),
        (lambda analysis: charts.loadings(analysis, 2), "Loadings of PC2"),
        (charts.distances, "W096"),
    ],
)
def test_each_chart_draws(analysis, draw, text):
    assert text in draw(analysis)._repr_svg_()


def test_formats(analysis, tmp_path):
    for suffix, start in {
        "png": b"\x89PNG",
        "svg": b"<svg",
        "pdf": b"%PDF",
        "html": b"<!doctype",
    }.items():
        charts.scree(analysis).save(tmp_path / f"chart.{suffix}")
        assert (tmp_path / f"chart.{suffix}").read_bytes().startswith(start)
    with pytest.raises(prinax.InputError, match=r"\.png, \.svg"):
        charts.scree(analysis).save(tmp_path / "chart.jpg")
    with pytest.raises(prinax.InputError, match="from 1 to 3"):
        charts.scores(analysis, components=(0, 1))


def test_many_rows_become_a_density_that_keeps_the_extremes():
    data = falling(100_000, 4)
    data[777] += 30 * prinax.fit(data).components[1]
    chart = charts.scores(prinax.fit(data, 2), data)
    assert sum(cell["rows"] for cell in values_of(chart, "rect")[0]) == 100_000
    points = values_of(chart, "point")[0]
    assert len(points) < 1000
    assert "777" in {point["row"] for point in points}


def test_many_groups_and_variables_stay_apart():
    data = pd.DataFrame(falling(400, 500)).add_prefix("a long name ")
    chart = charts.biplot(prinax.fit(data, 2), data, color=[f"g{row % 40}" for row in range(400)])
    style = next(layer["encoding"] for layer in chart.spec["layer"] if "shape" in layer["encoding"])
    assert (
        len(
            set(
                zip(style["color"]["scale"]["range"], style["shape"]["scale"]["range"], strict=True)
            )
        )
        == 40
    )
    places = np.array([[label["x"], label["y"]] for label in values_of(chart, "text")[-1]])
    gaps = np.abs(places - places[:, None]) * 440 / np.ptp(style["x"]["scale"]["domain"])
    assert 5 < len(places) == ((gaps[..., 0] < 80) & (gaps[..., 1] < 11)).sum()


def test_a_spectrum_is_drawn_as_a_line():
    data = pd.DataFrame(falling(20, 100), columns=[f"{900 + 2 * i} nm" for i in range(100)])
    assert values_of(charts.loadings(prinax.fit(data, 1)), "line")[0][-1]["position"] == 1098


@pytest.mark.parametrize("shape", [(2, 1), (3, 5), (30, 1), (30, 2), (12, 40)])
@pytest.mark.parametrize("k", [None, 1])
def test_reports_of_tiny_data(shape, k, tmp_path):
    data = falling(*shape)
    prinax.report(prinax.fit(data, k), data, tmp_path / "r.html")
    assert re.search(r"PC1 \([\d.]+%\) rises with V\d", (tmp_path / "r.html").read_text())


def test_the_report_in_a_browser(command, wine, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("needs Chromium")
    wine.loc[95, "wine"] = HOSTILE
    wine = wine.rename(columns={"magnesium": "a.b'\\\"</script>"})
    wine.assign(image=["</script>", "it's"] * 89).to_csv("wine.csv", index=False)
    command("fit", "wine.csv", "--scale", "--report", "report.html")
    assert escape(HOSTILE) in (tmp_path / "report.html").read_text()
    problems, requests = [], []
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        page = driver.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("#error[data-chart]")
        assert page.locator("figure svg").count() == 8
        assert f"Row {HOSTILE!r} does not follow the components" in page.inner_text("dl")
        assert "a.b'\\\"</script>" in page.text_content("#across")

        page.select_option("#pair", label="PC2 and PC3")
        page.select_option("#color", label="image")
        page.wait_for_selector('#distances[data-chart="distances 1"]')
        assert "PC3 (11.1% of the variance)" in page.text_content("#scores")
        assert "</script>" in page.text_content("#scores .role-legend")
        points = page.locator("#distances .mark-symbol.role-mark path")
        assert points.count() == 178
        points.nth(95).hover(force=True)
        assert HOSTILE in page.inner_text("#vg-tooltip-element.visible")
    assert not problems
    assert requests == [(tmp_path / "report.html").as_uri()]


def test_the_report_does_not_take_a_second_id_for_groups(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    for name, groups in {"sample": 200, "barcode": 200, "patient": 50, "site": 3}.items():
        frame[name] = [f"g{row % groups}" for row in range(200)]
    prinax.report(prinax.fit(frame, 2), frame, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    offered = re.findall(r"<option[^>]*>(barcode|patient|site)<", page)
    assert offered == ["site", "patient"]
    assert re.findall(r"The groups of (\w+) account", page) == ["site"]


@pytest.mark.parametrize("name", ["constructor", "__proto__", "toString", "a.b[0]", "it's"])
def test_names_that_mean_something_to_javascript_are_drawn(name):
    frame = pd.DataFrame(falling(12, 3), columns=[name, "b", "c"])
    model, groups = prinax.fit(frame, 2), pd.Series([name, "other"] * 6, name=name)
    assert charts.scores(model, frame, color=groups).render(".svg").decode().count(f">{name}<") == 2
    assert f">{name}<" in charts.loadings(model).render(".svg").decode()


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"scale": True, "center": False}])
def test_column_weights_are_told(options, tmp_path):
    data = falling(30, 3)
    prinax.fit(data, 2, column_weight=[1, 4, 9], **options).save(tmp_path / "m.npz")
    model = prinax.load(tmp_path / "m.npz")
    assert "columns weighted)" in repr(model)
    assert "weighted" not in repr(prinax.fit(data, 2, **options))
    text = " ".join(dict(plain_summary(prinax.analyze(model, data), [], ""))["What was done"])
    assert "columns were weighted" in text
    assert "not scaled" not in text
