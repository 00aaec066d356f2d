"""Columns and rows are matched by name, or refused."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import prinax
from prinax import InputError

DATA = np.random.default_rng(0).normal(size=(24, 5)) * [5, 4, 3, 2, 1]
FRAME = pd.DataFrame(DATA, columns=list("abcde"))
MASK = np.array([False, False, True, True, True])


def variances(values, weights=None):
    return np.linalg.eigvalsh(np.cov(values.T, fweights=weights))[::-1]


def scores(model, values):
    return (values - model.mean) @ model.components.T


@pytest.mark.parametrize(
    "data", [DATA, FRAME, pl.DataFrame(dict(zip("abcde", DATA.T, strict=True)))]
)
@pytest.mark.parametrize(
    "spec",
    [MASK, MASK.tolist(), list(MASK), pd.Series(MASK), pl.Series(MASK), np.array([2, 3, 4]),
     pd.Series(MASK, list("abcde")), pd.Series([2, 3, 4]), pd.Index([2, 3, 4]), range(2, 5),
     dict(enumerate(MASK))],
)  # fmt: skip
def test_masks_and_positions_choose_their_columns(data, spec):
    assert_array_equal(prinax.read(data, columns=spec).to_numpy(), DATA[:, 2:])
    assert_array_equal(prinax.read(data, exclude=spec).to_numpy(), DATA[:, :2])
    assert len(prinax.read(data, label=spec).labels) == 3


def test_labelled_choices_go_by_their_labels():
    mask = pd.Series(MASK, FRAME.columns)[::-1]
    assert prinax.read(FRAME, exclude=mask).names == ("a", "b")
    numbered = pd.DataFrame(DATA, columns=[1, 2, 3, 4, 5])
    assert prinax.read(numbered, columns=numbered.columns[:2]).names == ("1", "2")
    assert prinax.read(numbered, columns=[4.0]).names == ("4",)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"columns": MASK[:4]}, "mask of length 4"),
        ({"columns": FRAME["a"] > 0}, "mask of length 24"),
        ({"exclude": MASK.astype(int)}, "astype"),
        ({"exclude": True}, "True or False for each"),
        ({"columns": pd.Series(MASK, list("vwxyz"))}, "not a column"),
        ({"label": np.arange(24) % 2}, "not values"),
        ({"weights": np.array([1, 2])}, "one column"),
        ({"column_weight": {"a": 2}, "exclude": "a"}, "does not use"),
        ({"column_weight": {7: 2}}, "not a column"),
    ],
)
def test_unclear_choices_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        prinax.fit(FRAME, **options)


@pytest.mark.parametrize("data", [DATA, FRAME, pd.DataFrame(DATA), [DATA[:9], DATA[9:]]])
@pytest.mark.parametrize("weights", [{2: 100, 0: 1, 1: 1}, {2: 100}, pd.Series([100, 1], [2, 0])])
def test_column_weights_by_position(data, weights):
    weighted = DATA * [1, 1, 10, 1, 1]
    assert_allclose(prinax.fit(data, column_weight=weights).explained_variance, variances(weighted))
    model = prinax.fit(data, column_weight=weights, exclude=3)
    assert_allclose(model.explained_variance, variances(weighted[:, [0, 1, 2, 4]]))


@pytest.mark.filterwarnings("ignore:Left out of the measurements")
def test_a_series_of_weights_goes_by_its_index(tmp_path):
    counts, ids = np.arange(1, 25), [f"s{row}" for row in range(24)]
    expected, named = variances(DATA, counts), FRAME.set_axis(ids)
    named.to_csv(tmp_path / "named.csv")
    with_ids = FRAME.assign(id=np.arange(24)[::-1])
    for data, index in [(named, ids), (tmp_path / "named.csv", ids), (with_ids, None)]:
        model = prinax.fit(data, sample_weight=pd.Series(counts, index)[::-1])
        assert_allclose(model.explained_variance, expected)
    for data, index in [(named, None), (FRAME, ids), (FRAME, counts), ([named], counts)]:
        with pytest.raises(InputError, match="index"):
            prinax.fit(data, sample_weight=pd.Series(counts, index))
    assert prinax.read(named).label(pd.Series(counts, ids)[::-1])[1].tolist() == counts.tolist()


def test_names_like_made_up_ones_are_still_names(tmp_path):
    prinax.fit(pd.DataFrame(DATA[:, :3], columns=["V1", "V2", "V3"])).save(tmp_path / "m.npz")
    model = prinax.load(tmp_path / "m.npz")
    np.savetxt(tmp_path / "wide.csv", DATA, delimiter=",")
    for other in (DATA, FRAME[["a", "b", "c"]], tmp_path / "wide.csv"):
        with pytest.raises(InputError):
            model.transform(other)
    assert_allclose(model.transform(DATA[:, :3]), scores(model, DATA[:, :3]))


@pytest.mark.parametrize("form", ["array", "file", "frame", "stream"])
@pytest.mark.parametrize("kept", [[0, 2, 3], [0, 1, 2], [4, 3, 2, 1, 0]])
def test_a_model_of_some_unnamed_columns_takes_the_whole_table(form, kept, tmp_path):
    np.savetxt(path := tmp_path / "bare.csv", DATA, delimiter=",")
    data = {
        "array": DATA,
        "file": path,
        "frame": pd.DataFrame(DATA),
        "stream": [DATA[:9], DATA[9:]],
    }
    prinax.fit(data[form], 2, columns=kept).save(tmp_path / "m.npz")
    model = prinax.load(tmp_path / "m.npz")
    expected = scores(model, DATA[:, kept])
    for same in (*data.values(), prinax.read(path), prinax.analyze(model, DATA).rows):
        assert_allclose(model.transform(same), expected)
    assert_allclose(model.transform(DATA[0]), expected[0])
    if len(kept) < 5:
        assert_allclose(model.transform(DATA[:, kept]), expected)
    for wrong in (DATA[:, :4], np.hstack([DATA, DATA]), prinax.read(DATA, columns=[1, 3, 4])):
        with pytest.raises(InputError):
            model.transform(wrong)


@pytest.mark.parametrize("dropped", [1, 4])
def test_a_model_file_with_no_placement_reads_it_from_its_names(dropped, tmp_path):
    gappy, path = DATA.copy(), tmp_path / "m.npz"
    gappy[0, dropped] = np.nan
    prinax.fit(gappy, 2, missing="drop-columns").save(path)
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].item())
    del header["placement"]
    np.savez(path, **arrays | {"header": np.bytes_(json.dumps(header))})
    model, rest = prinax.load(path), np.delete(DATA, dropped, 1)
    for rows in (DATA, rest):
        assert_allclose(model.transform(rows), scores(model, rest))


def test_numbers_as_names_match_however_they_are_written(tmp_path):
    model = prinax.fit(pd.DataFrame(DATA, columns=[428.0, 430.0, 432.5, 434.0, 436.0]), 2)
    other = pd.DataFrame(DATA, columns=["428", "430", "432.50", "434", "436"])
    assert_allclose(model.transform(other.iloc[:, ::-1]), scores(model, DATA))
    default = prinax.fit(pd.DataFrame(DATA), 2)
    assert_allclose(default.transform(pd.DataFrame(DATA).iloc[:, ::-1]), scores(default, DATA))


@pytest.mark.parametrize("form", ["batch", "list", "iterator", "reader", "xarray", "duckdb"])
@pytest.mark.filterwarnings("ignore:Left out of the measurements")
def test_other_tables_keep_their_names(form):
    pa = pytest.importorskip("pyarrow")

    def convert(frame):
        table = pa.Table.from_pandas(frame)
        if form == "xarray":
            return pytest.importorskip("xarray").DataArray(frame)
        if form == "duckdb":
            return pytest.importorskip("duckdb").from_arrow(table)
        batches = table.to_batches(10)
        forms = {"batch": table.to_batches()[0], "list": batches, "iterator": iter(batches)}
        return forms.get(form, table.to_reader(10))

    model = prinax.fit(convert(FRAME.assign(id=np.arange(24) * 7)), 2)
    assert model.feature_names == tuple("abcde")
    assert_allclose(model.explained_variance, variances(DATA)[:2])
    found = model.transform(convert(FRAME.iloc[:, ::-1]))
    found = found if hasattr(found, "shape") else np.vstack([np.asarray(part) for part in found])
    assert_allclose(np.asarray(found), scores(model, DATA))


@pytest.mark.parametrize("last", ["Average", "Total"])
def test_every_new_row_gets_a_score(command, last):
    FRAME.set_axis([*(f"s{row}" for row in range(23)), last]).to_csv("t.csv")
    command("fit", "t.csv", "-k", 2, "-o", "m.npz")
    model = prinax.load("m.npz")
    assert_allclose(model.transform("t.csv"), scores(model, DATA))
    assert len(prinax.fit(DATA).transform("t.csv")) == 24
    assert prinax.analyze(model, "t.csv").fitted
    command("transform", "m.npz", "t.csv", "-o", "s.csv")
    command("inverse", "m.npz", "s.csv", "-o", "r.csv")
    assert len(pd.read_csv("s.csv")) == len(pd.read_csv("r.csv")) == 24


def test_tensors_as_one_row_and_as_weights():
    torch = pytest.importorskip("torch")
    rows = torch.tensor(DATA, requires_grad=True)
    counts = torch.arange(1.0, 25, requires_grad=True)
    for data in (rows, [DATA[:9], DATA[9:]]):
        model = prinax.fit(
            data, sample_weight=counts, column_weight=torch.ones(5, requires_grad=True)
        )
        assert_allclose(model.explained_variance, variances(DATA, np.arange(1, 25)))
    assert_allclose(model.transform(rows[3]).numpy(), scores(model, DATA[3]))


def test_the_cuda_interface_of_a_tensor_is_never_touched():
    torch = pytest.importorskip("torch")

    class Guarded(torch.Tensor):
        @property
        def __cuda_array_interface__(self):
            raise RuntimeError("it requires grad")

    model = prinax.fit(torch.tensor(DATA).as_subclass(Guarded))
    assert_allclose(model.explained_variance, variances(DATA))


@pytest.mark.parametrize("length", [30, 3000])
def test_transform_says_when_a_batch_does_not_fit(command, length):
    rng = np.random.default_rng(1)
    axes = rng.normal(size=(2, 8))
    rows = rng.normal(size=(200 + length, 2)) @ axes + 0.05 * rng.standard_t(3, (200 + length, 8))
    prinax.fit(rows[:200], 2).save("m.npz")
    clean = rows[200:]
    half = np.vstack([clean[: length // 2], clean[length // 2 :, ::-1]])
    for batch, is_far in [(clean, False), (clean[:, ::-1], True), (half, True)]:
        np.save("batch.npy", batch)
        said = command("transform", "m.npz", "batch.npy", "-o", "s.npy").err
        assert ("does not fit the model" in said) == is_far


@pytest.mark.parametrize("stem", ["V", "X"])
def test_a_column_v1_behind_row_names_keeps_its_name_and_is_measured(stem, tmp_path):
    names = [f"{stem}{number}" for number in (1, 2, 3)]
    values = np.random.default_rng(0).permutation(300)[:36].reshape(12, 3)
    pd.DataFrame(values, index=list("abcdefghijkl"), columns=names).to_csv(tmp_path / "r.csv")
    assert prinax.fit(tmp_path / "r.csv").feature_names == tuple(names)


def test_a_stored_model_that_calls_it_v1_2_still_finds_it(tmp_path):
    frame = pd.DataFrame(DATA[:, :2], index=[f"s{row}" for row in range(24)])
    frame.set_axis(["V1", "V2"], axis=1).to_csv(tmp_path / "r.csv")
    model = prinax.fit(frame.set_axis(["V1.2", "V2"], axis=1))
    assert_allclose(model.transform(tmp_path / "r.csv"), scores(model, DATA[:, :2]))
