"""A table of results prints, converts and saves."""

from numpy.testing import assert_allclose

import prinax


def test_a_table_prints_converts_and_saves(wine, tmp_path):
    table = prinax.fit(wine.rename(columns={"ash": "<i>"}), 2, scale=True).axes
    assert repr(table).splitlines()[1].split() == ["alcohol", "0.1443", "0.4837"]
    assert "&lt;i&gt;" in table._repr_html_()
    assert table.to_polars()["variable"][2] == "<i>"
    table.save(tmp_path / "axes.csv")
    assert_allclose(prinax.read(tmp_path / "axes.csv").to_numpy(), table)
