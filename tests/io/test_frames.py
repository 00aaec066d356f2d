"""pandas and polars frames, by the column rules of files."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exact import assert_contract, falling
from numpy.testing import assert_allclose

import prinax


def test_names_and_the_index_come_back(wine):
    frame = wine.set_index("wine")
    model = prinax.fit(frame, scale=True)
    scores = model.transform(frame)
    assert list(scores.columns[:2]) == ["PC1", "PC2"]
    pd.testing.assert_frame_equal(model.inverse_transform(scores), frame.iloc[:, 1:].astype(float))
    assert model.row_errors(frame).index.equals(frame.index)
    assert model.axes["flavanoids", "PC1"] == pytest.approx(0.4229343)
    assert model.loadings.to_pandas().loc["flavanoids", "PC1"] == pytest.approx(0.9174702)
    assert "cultivar" in repr(model)


def test_polars_keeps_ids_as_a_column(wine_csv):
    frame = pl.read_csv(wine_csv)
    model = prinax.fit(frame.lazy())
    rebuilt = model.inverse_transform(model.transform(frame))
    assert rebuilt["wine"].equals(frame["wine"])
    assert_allclose(rebuilt.drop("wine"), frame.drop("wine", "cultivar"), atol=1e-9)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_columns_are_matched_by_name(wine, convert):
    model = prinax.fit(convert(wine), 2)
    shuffled = wine[wine.columns[::-1]].assign(extra=1.5).rename(columns={"ash": "ASH "})
    assert_allclose(
        model.transform(convert(shuffled))["PC2"],
        model.transform(wine.iloc[:, 2:].to_numpy())[:, 1],
    )
    with pytest.raises(prinax.InputError, match="lacks: ash, hue"):
        model.transform(convert(wine.drop(columns=["ash", "hue"])))


def test_ids_dates_and_categories_are_not_measurements():
    frame = pd.DataFrame(falling(20, 2), columns=["a", "b"]).assign(
        subject_id=np.arange(20) // 2 * 1000,
        when=pd.date_range("2020-01-01", periods=20),
        site=pd.Categorical([1, 2] * 10),
        flag=[True, False] * 10,
        count=pd.array(range(20), "Int64"),
        boxed=pd.Series(range(20), dtype=object),
    )
    with pytest.warns(UserWarning, match="measurements: index, subject_id"):
        assert prinax.fit(frame.reset_index()).feature_names == ("a", "b", "flag", "count", "boxed")
    assert prinax.fit(frame, columns=["a", "subject_id"]).feature_names == ("a", "subject_id")
    with pytest.warns(UserWarning, match="measurements: subject_id"):
        weighted = prinax.fit(frame, sample_weight="count", exclude=["flag", "boxed"])
    assert_allclose(weighted.mean, np.average(frame[["a", "b"]], axis=0, weights=range(20)))


@pytest.mark.parametrize("cells", [["1.5", "n.d.", "2"], [1.5, "n.d.", 2.0]])
def test_a_numeric_column_spoilt_by_text_is_not_dropped_silently(cells):
    frame = pd.DataFrame({"a": [1.0, 5, 2], "b": cells})
    with pytest.raises(prinax.InputError, match=r"'b' is not numeric: row 1 holds 'n.d.'"):
        prinax.fit(frame)
    assert prinax.fit(frame, label="b").n_features == 1


@pytest.mark.parametrize("shape", [(60_000, 20), (20, 3000)])
def test_large_frames_of_mixed_types(shape):
    values = np.round(falling(*shape) * 100)
    frame = pd.DataFrame(values).add_prefix("x").astype({"x3": "i4"})
    for table in (frame, pl.from_pandas(frame), pd.DataFrame(values)):
        assert_contract(prinax.fit(table, 3), values)


def test_weights_with_an_index_are_matched_by_it():
    frame, rows = pd.DataFrame(falling(20, 3), columns=list("abc")), pd.Series(np.arange(20.0))
    expected = prinax.fit(frame.to_numpy(), sample_weight=np.arange(20), column_weight=[9, 1, 1])
    for columns in ({"a": 9}, pd.Series([1, 1, 9], list("cba"))):
        found = prinax.fit(frame, sample_weight=rows[::-1], column_weight=columns)
        assert_allclose(found.components, expected.components)
    with pytest.raises(prinax.InputError, match="pass them again"):
        prinax.analyze(found, frame)
