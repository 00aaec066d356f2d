import struct

import altair
import numpy as np
import pandas as pd
import pytest
from drawn import Drawn
from exact import falling
from numpy.testing import assert_allclose
from scipy import stats

import prinax
from prinax import charts
from prinax.charts.naming import short_names

GREY = "#b0b0b0"


@pytest.fixture
def analysis(wine):
    return prinax.analyze(prinax.fit(wine, 3, scale=True), wine)


def scores_of(data, **options):
    return charts.scores(prinax.fit(data, 2), data, **options)


@pytest.mark.parametrize(
    ("draw", "text"),
    [
        (charts.scree, "cumulative"),
        (charts.error_curve, "variance lost"),
        (lambda analysis: charts.scores(analysis, None, (3, 1), "cultivar"), "PC3 (11.1%"),
        (lambda analysis: charts.biplot(analysis, color="alcohol", shape="cultivar"), "flavanoids"),
        (charts.correlation_circle, "color_intensity"),
        (lambda analysis: charts.loadings(analysis, 2), "Loading on PC2"),
        (charts.distances, "W096"),
        (charts.associations, ">80<"),
        (lambda analysis: charts.explain(analysis, row="W096"), "magnesium (60%)"),
    ],
)
def test_each_chart_draws_and_altair_takes_it(analysis, draw, text):
    chart = draw(analysis)
    assert text in chart._repr_svg_()
    altair.Chart.from_dict(chart.spec)


def test_formats(analysis, tmp_path):
    starts = {"png": b"\x89PNG", "svg": b"<svg", "pdf": b"%PDF", "html": b"<!doctype"}
    for suffix, start in starts.items():
        charts.scree(analysis).save(tmp_path / f"chart.{suffix}")
        assert (tmp_path / f"chart.{suffix}").read_bytes().startswith(start)
    image = (tmp_path / "chart.png").read_bytes()
    (per_metre,) = struct.unpack_from(">I", image, image.index(b"pHYs") + 4)
    assert round(per_metre * 0.0254) == 300
    with pytest.raises(prinax.InputError, match=r"\.png, \.svg"):
        charts.scree(analysis).save(tmp_path / "chart.jpg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": (0, 1)}, "from 1 to 3"),
        ({"components": (2, 2)}, "2 different components"),
        ({"shape": "alcohol"}, "has numbers"),
        ({"shape": np.arange(178).astype(str).astype(object) + "x"}, "178 groups"),
        ({"color": np.full(178, np.nan)}, "blank in every row"),
        ({"names": "some"}, "all, odd, none"),
    ],
)
def test_what_cannot_be_drawn_is_refused(analysis, options, message):
    with pytest.raises(prinax.InputError, match=message):
        charts.scores(analysis, **options)


def test_an_ellipse_is_the_gaussians_and_lies_within_the_frame():
    data = falling(44, 3) @ [[1, 0.8, 0], [0, 1, 0], [0, 0, 1]]
    groups = np.array(["many"] * 30 + ["some"] * 10 + ["few"] * 4)
    data[30:40] *= 3
    drawn = Drawn(scores_of(data, color=groups))
    outlines = drawn.in_units("ellipses").reshape(2, -1, 2)
    scores = prinax.fit(data, 2).transform(data)
    for outline, group in zip(outlines, ("many", "some"), strict=True):
        own = scores[groups == group]
        offsets = outline - own.mean(axis=0)
        squares = np.sum(offsets @ np.linalg.inv(np.cov(own.T)) * offsets, axis=1)
        assert_allclose(squares, stats.chi2.ppf(0.95, 2), rtol=1e-4)
    assert 0 < drawn.places("ellipses").min() < drawn.places("ellipses").max() < 360
    assert "95% of a Gaussian" in drawn.caption
    assert "fewer than 8" in drawn.caption
    assert drawn.texts("legend-label") == ["few", "many", "some"]
    assert not Drawn(scores_of(data, color=groups, ellipses=False)).items("ellipses")


@pytest.mark.parametrize("kind", ["number", "group"])
def test_rows_with_a_blank_label_are_grey(kind):
    values = np.linspace(20, 80, 178) if kind == "number" else ["a", "b"] * 89
    label = pd.Series(values, name="age").mask(np.arange(178) < 60)
    drawn = Drawn(scores_of(falling(178, 4), color=label))
    assert [item["fill"] == GREY for item in drawn.items("points")] == [True] * 60 + [False] * 118
    assert "Grey: 60 rows with no age." in drawn.caption


def test_no_two_of_forty_groups_share_a_colour():
    points = Drawn(scores_of(falling(400, 4), color=[f"g{row % 40}" for row in range(400)]))
    assert len({item["fill"] for item in points.items("points")}) == 40


def test_colour_and_shape_follow_different_labels():
    rows = np.arange(60)
    chart = scores_of(falling(60, 4), color=rows % 2, shape=rows % 3)
    points = Drawn(chart).items("points")
    assert Drawn(chart).texts("legend-label") == ["0", "1", "0", "1", "2"]
    for channel, period in (("fill", 2), ("shape", 3)):
        marks = [item[channel] for item in points]
        assert marks == marks[:period] * (60 // period)
        assert len(set(marks)) == period


def test_names_cover_no_point_and_no_other_name():
    ids = [f"2026-03-11_cohort_alpha_sequencing_S{row}_L001.sorted.bam" for row in range(34)]
    drawn = Drawn(prinax.mds(pd.DataFrame(falling(34, 5), ids), metric="cityblock").chart())
    names = drawn.items("points_names")
    assert sorted(item["text"] for item in names) == sorted(f"…S{row}…" for row in range(34))
    assert not any("stroke" in item for item in names)
    centres = np.array([(item["x"] + item["dx"], item["y"] + item["dy"]) for item in names])
    half = np.array([15, 5.5])
    assert not (np.abs(centres[:, None] - drawn.places("points")) < half).all(axis=2).any()
    assert (np.abs(centres[:, None] - centres) < 2 * half).all(axis=2).sum() == 34
    assert "Classical MDS of cityblock distances." in drawn.caption


@pytest.mark.parametrize(
    "names",
    [
        [f"{'a' * 30}{row}{'b' * 30}" for row in range(12)],
        [f"{'long name ' * 4}{first} {second}" for first in "ab" for second in "ab"],
        ["x" * 30, "x" * 31, "x" * 11 + "…" + "x" * 12],
        ["the only name that is rather long", "short"],
    ],
)
def test_shortened_names_stay_different(names):
    assert len(set(short_names(names))) == len(names)


def test_which_rows_are_named(analysis):
    def named(names):
        return set(Drawn(charts.scores(analysis, names=names)).texts("points_names"))

    assert named("none") == set()
    assert named(None) == set(analysis.outliers.index)
    assert named(None) < named("odd") <= set(analysis.odd_rows.index)
    every = Drawn(charts.scores(analysis, names="all"))
    left_out = 178 - len(every.texts("points_names"))
    assert f"lack of room: {left_out}." in every.caption


@pytest.mark.parametrize("length", [8000, 400_000])
def test_among_many_rows_a_rare_group_and_an_outlier_stay_visible(length):
    data, groups = falling(length, 4), np.arange(length) % 2
    data[777] += 30 * prinax.fit(data).components[1]
    groups[:20] = 2
    drawn = Drawn(scores_of(data, color=groups))
    points = drawn.items("points")
    assert len(points) < 3000
    assert sum(item["fill"] == "#009e73" for item in points) >= 15
    assert "777" in drawn.texts("points_names")
    assert_allclose(sum(row["weight"] for row in drawn.spec["datasets"]["rows"]), length, 0.02)
    assert ("stands for all 400,000" in drawn.caption) == (length == 400_000)


def test_the_circle_shows_the_poorly_represented_variables_too():
    drawn = Drawn(charts.correlation_circle(prinax.fit(falling(20, 8000), 2)))
    assert np.hypot(*(drawn.places("dots") - 180).T).min() < 8
    assert "20 longest of 8,000" in drawn.caption


def test_one_component_is_drawn_against_the_order_of_the_rows():
    data = falling(20, 3)
    model = prinax.fit(data, 1)
    rows = charts.scores(model, data).spec["datasets"]["rows"]
    assert [row["x"] for row in rows] == [*range(1, 21)]
    assert_allclose([row["y"] for row in rows], model.transform(data)[:, 0], rtol=1e-6)


def test_the_scree_goes_beyond_k_and_marks_it(analysis):
    drawn = Drawn(charts.scree(analysis))
    bars = next(mark for mark in drawn.marks if mark["marktype"] == "rect")["items"]
    assert [bar["fill"] == GREY for bar in bars] == [False] * 3 + [True] * 10
    assert "k = 3" in charts.scree(analysis)._repr_svg_()


@pytest.mark.parametrize(
    ("name", "title"),
    [("{} nm", "Wavelength (nm)"), ("{} cm-1", "Wavenumber (cm⁻¹)"), ("X{}", "Position in the")],
)
def test_a_spectrum_is_a_line_on_an_axis_with_its_unit(name, title):
    data = pd.DataFrame(falling(20, 100), columns=[name.format(900 + 2 * i) for i in range(100)])
    model = prinax.fit(data, 1)
    for chart in (charts.loadings(model), charts.explain(model, data, row=3)):
        assert title in chart._repr_svg_()


def test_columns_that_are_numbered_after_an_id_make_no_spectrum():
    data = pd.DataFrame(falling(60, 38), columns=[str(number) for number in range(2, 40)])
    assert "spectrum" not in charts.loadings(prinax.fit(data, 1))._repr_svg_()


def test_an_explanation_holds_the_rows_values_and_their_reconstruction(analysis, wine):
    cells = pd.DataFrame(charts.explain(analysis, row=95).spec["datasets"]["columns"])
    rebuilt = analysis.model.inverse_transform(analysis.model.transform(wine))
    for field, table in (("observed", wine), ("expected", rebuilt)):
        values = table.iloc[95][cells["name"]].astype(float)
        assert_allclose(cells["mean"] + cells[field], values, rtol=1e-5)


@pytest.mark.parametrize("name", ["constructor", "__proto__", "toString", "a.b[0]", "it's"])
def test_names_that_mean_something_to_javascript_are_drawn(name):
    frame = pd.DataFrame(falling(12, 3), columns=[name, "b", "c"])
    model, groups = prinax.fit(frame, 2), pd.Series([name, "other"] * 6, name=name)
    assert charts.scores(model, frame, color=groups).render(".svg").decode().count(f">{name}<") == 2
    assert f">{name}<" in charts.loadings(model).render(".svg").decode()


def test_an_imputed_cell_is_not_shown_as_a_measurement():
    data = falling(30, 4)
    data[7, 2] = np.nan
    chart = charts.explain(prinax.fit(data, 2, missing="impute"), data, row=7)
    assert [text for text in Drawn(chart).texts("axis-label") if "imputed" in text] == [
        "V3 (imputed)"
    ]
