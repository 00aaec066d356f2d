"""Vectors, and labels that are not text, in frames and Parquet files."""

import datetime
import json
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_series_equal

import prinax

VECTORS = np.random.default_rng(0).normal(size=(40, 4)).astype("f4")
MIDNIGHT = datetime.datetime(2024, 1, 1, tzinfo=ZoneInfo("Europe/Berlin"))
LABELS = {
    "numeric struct": [{"page": row, "year": 2020} for row in range(40)],
    "mixed struct": [{"source": "a.pdf", "page": row} for row in range(40)],
    "zoned time": [MIDNIGHT + datetime.timedelta(days=9 * row) for row in range(40)],
    "date": [MIDNIGHT.date()] * 40,
    "tags": [["a", "b"]] * 40,
    "tokens": [[7] * (1 + row % 3) for row in range(40)],
    "uuid": [bytes([row, 200]) for row in range(40)],
    "long integer": [None, *(2**60 + row for row in range(39))],
    "decimal": [Decimal("0.10")] * 40,
}


def table(**columns):
    return pl.DataFrame({"id": range(5, 45), **columns, "v": pl.Series(VECTORS)})


@pytest.mark.parametrize("kind", LABELS)
def test_a_label_comes_through_unchanged(command, kind):
    frame = table(about=LABELS[kind])
    frame.write_parquet("in.parquet")
    command("compress", "in.parquet", "-o", "a.pcz", "--label", "about")
    command("decompress", "a.pcz", "-o", "back.parquet")
    command("fit", "in.parquet", "--label", "about", "--scores", "scores.parquet")
    for back in (
        *map(pl.read_parquet, ("back.parquet", "scores.parquet")),
        prinax.decompress("a.pcz"),
    ):
        assert_series_equal(back["about"], frame["about"], check_exact=True)


def test_such_labels_as_text(command):
    table(**LABELS).write_parquet("in.parquet")
    command("fit", "in.parquet", "--columns", "v", "--scores", "scores.csv")
    row = pd.read_csv("scores.csv").iloc[0]
    assert json.loads(row["mixed struct"]) == {"source": "a.pdf", "page": 0}
    assert (row["zoned time"], row["uuid"]) == ("2024-01-01 00:00:00+01:00", "00c8")


def test_a_label_that_cannot_be_stored_is_refused_by_name(tmp_path):
    frame = pd.DataFrame(VECTORS).add_prefix("x").assign(odd=[{1}] * 40)
    with pytest.raises(prinax.InputError, match="'odd' cannot be stored"):
        prinax.compress(frame, tmp_path / "a.pcz")


@pytest.fixture(params=["parquet", "polars", "pandas"])
def as_input(request, tmp_path):
    def convert(frame):
        frame.write_parquet(path := tmp_path / "in.parquet")
        return {"parquet": path, "polars": frame, "pandas": frame.to_pandas()}[request.param]

    return convert


@pytest.mark.filterwarnings("ignore:Left out of the measurements")
def test_vectors_are_measurements_and_go_by_their_name(as_input):
    data = as_input(table(n=np.arange(40) % 7, tokens=LABELS["tokens"], w=pl.Series(-VECTORS)))
    assert prinax.read(data).shape == (40, 8)
    assert "n" in prinax.read(data).labels
    for options in ({"columns": "v"}, {"exclude": "w,n"}):
        dataset = prinax.read(data, **options)
        assert dataset.names == ("v_0", "v_1", "v_2", "v_3")
        assert_array_equal(dataset.to_numpy(), VECTORS)
        assert "tokens" in dataset.labels


def test_a_vector_of_another_length_is_refused(as_input):
    frame = pl.DataFrame({"v": [[0.5, 1.5]] * 1500 + [[2.5]]})
    with pytest.raises(prinax.InputError, match=r"'v' holds vectors .* 2 and 1"):
        prinax.read(as_input(frame))


def test_one_row_as_a_series_or_a_file(command, wine):
    model = prinax.fit(wine, 2)
    expected = model.transform(wine).iloc[3]
    assert_allclose(model.transform(wine.iloc[3]), expected)
    model.save("m.npz")
    np.save("row.npy", wine.iloc[3, 2:].to_numpy(float))
    command("transform", "m.npz", "row.npy", "-o", "scores.npy")
    assert_allclose(np.load("scores.npy"), [expected])
