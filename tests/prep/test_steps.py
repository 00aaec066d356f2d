"""Each step against a plain calculation, on every kind of input."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import FILES, IN_MEMORY, maker, on_host
from scipy import signal, sparse
from scipy.spatial.distance import pdist, squareform

import prinax
from prinax import FileFormatError, InputError
from prinax._util import tuning


def by_hand(prep, fitted, new):
    """Both tables after the steps, which learn from the first."""
    rows, n = np.vstack([fitted, new]).astype(float), len(fitted)
    for text in prep.split(","):
        name, *numbers = text.split(":")
        numbers, own = [float(number) for number in numbers], rows[:n]
        first = numbers[0] if numbers else None
        match name:
            case "total":
                rows = rows / rows.sum(1, keepdims=True) * (first or np.median(own.sum(1)))
            case "median-ratio":
                used = (own > 0).all(0)
                means = np.log(own[:, used]).mean(0)
                sizes = [np.median(np.log(x[x > 0]) - means[x > 0]) for x in rows[:, used]]
                rows = rows / np.exp(sizes)[:, None]
            case "l2":
                rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
            case "snv":
                rows = (rows - rows.mean(1)[:, None]) / rows.std(1, ddof=1)[:, None]
            case "savgol":
                rows = signal.savgol_filter(rows, *map(int, numbers), axis=1)
            case "clr":
                rows = np.log(rows + (first or 0))
                rows -= rows.mean(1, keepdims=True)
            case "log" | "log2" | "log10":
                rows = getattr(np, name)(rows + (first or 0))
            case "log1p" | "sqrt":
                rows = getattr(np, name)(rows)
            case "asinh":
                rows = np.arcsinh(rows / (first or 1))
            case "present":
                rows = rows[:, (~np.isnan(own)).mean(0) >= first]
            case "half-min":
                rows = np.where(np.isnan(rows), np.nanmin(own, 0) / 2, rows)
            case "top":
                rows = rows[:, np.sort(np.argsort(-np.nanvar(own, 0, ddof=1))[: int(first)])]
            case "pareto":
                rows = rows / np.sqrt(np.nanstd(own, 0, ddof=1))
            case "zscore":
                rows = (rows - np.nanmean(own, 0)) / np.nanstd(own, 0, ddof=1)
                rows = rows.clip(-first, first) if first else rows
    return rows[:n], rows[n:]


def counts(n, p, seed=0):
    """With many zeros, rows of unlike depth, and three columns that have no zero."""
    random = np.random.default_rng(seed)
    rates = np.exp(random.normal(size=(n, 3)) @ random.normal(0, 0.6, (3, p)))
    values = random.poisson(rates * random.uniform(0.5, 2, (n, 1)) * random.gamma(3, 0.5, p))
    values[:, :3] += random.integers(1, 20, (n, 3))
    return values.astype(float)


def assert_matches(model, prep, fitted, new, as_kind=lambda rows: rows, tolerance=1e-8):
    prepared, prepared_new = by_hand(prep, fitted, new)
    mean = prepared.mean(0) * model.centered
    _, sigmas, axes = np.linalg.svd(prepared - mean, full_matrices=False)
    k = model.n_components
    axes = axes[:k] * np.sign((axes[:k] * model.components).sum(1))[:, None]
    close = {"rtol": tolerance, "atol": tolerance * sigmas[0]}
    np.testing.assert_allclose(model.singular_values, sigmas[:k], **close)
    np.testing.assert_allclose(model.mean, mean, **close)
    for raw, ready in ((fitted, prepared), (new, prepared_new)):
        scores = on_host(model.transform(as_kind(raw)))
        np.testing.assert_allclose(scores, (ready - mean) @ axes.T, **close)
    rebuilt = model.inverse_transform(scores)
    np.testing.assert_allclose(rebuilt, scores @ axes + mean, **close)


FIXED = ["total:1e4", "l2", "snv", "savgol:7:2", "savgol:6:3:2", "clr:0.5", "log:1", "log2:0.5"]
FIXED += ["log10:2", "log1p", "sqrt", "asinh", "asinh:5", "log2:0.5,l2"]
LEARNING = ["total", "median-ratio", "top:9", "pareto", "zscore", "zscore:1.5", "half-min"]
LEARNING += ["total,log1p,top:12,zscore:2", "top:20,savgol:5:2:1,snv,top:8,pareto"]


@pytest.fixture(params=["copied", "in each pass"])
def either_way(request, monkeypatch):
    if request.param != "copied":
        monkeypatch.setattr(tuning, "COPIED_PREPARED_BYTES", 0)
        monkeypatch.setattr(tuning, "MOST_COPIED_PREPARED_BYTES", 0)
        for name in ("BAND_ENTRIES", "CACHED_ENTRIES", "SCANNED_ENTRIES", "LEAST_CROSS_ROWS"):
            monkeypatch.setattr(tuning, name, 128)


@pytest.mark.parametrize("shape", [(90, 24), (20, 300)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("prep", FIXED + LEARNING)
def test_a_step_matches_a_plain_calculation(prep, form, shape, either_way, tmp_path):
    fitted, new = np.split(counts(shape[0] + 6, shape[1]), [shape[0]])
    varies = fitted.std(0) > 0
    fitted, new = fitted[:, varies], new[:, varies]
    if prep == "top:9":  # whole numbers would tie
        fitted = fitted * np.linspace(1, 1.1, fitted.shape[1])
    given = form(fitted.copy())
    model = prinax.fit(given, 3, prep=prep)
    assert_matches(model, prep, fitted, new, form)
    assert abs(given - form(fitted)).max() == 0
    model.save(tmp_path / "model.npz")
    for restored in (prinax.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert restored.prep == prep
        assert restored.feature_names == model.feature_names
        assert np.array_equal(restored.transform(form(new)), model.transform(form(new)))
        assert np.allclose(restored.transform(new[2]), model.transform(form(new))[2])


DEVICES = ["array api", "torch as a device", "torch on a gpu", "cupy"]


@pytest.mark.parametrize("prep", ["total:100,log2:0.5", "median-ratio,log1p,top:9,zscore:2", "snv"])
@pytest.mark.parametrize("kind", [*IN_MEMORY, *FILES])
def test_every_kind_of_input_is_prepared_or_refused_by_name(kind, prep, either_way, tmp_path):
    fitted = counts(70, 14)
    make = maker(kind, fitted, tmp_path)
    if kind in DEVICES or ("stream" in kind and "top" in prep):
        with pytest.raises(InputError, match=r"prep= does not run|median-ratio must learn"):
            prinax.fit(make(), 3, prep=prep)
    else:
        assert_matches(prinax.fit(make(), 3, prep=prep), prep, fitted, fitted, lambda _: make())


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from(["total", "median-ratio", "l2", "sqrt"]),
    st.sampled_from(["log2:0.5", "log1p", "clr:1", "asinh:2"]),
    st.lists(st.sampled_from(["top:10", "pareto", "zscore:2", "l2", "savgol:5:2"]), max_size=3),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_array]),
    st.booleans(),
)
def test_steps_combine(first, second, rest, form, center):
    prep, (fitted, new) = ",".join([first, second, *rest]), np.split(counts(50, 16, 1), [40])
    assert_matches(prinax.fit(form(fitted), 2, prep=prep, center=center), prep, fitted, new, form)


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f4"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_other_dtypes_are_prepared_in_float64(dtype, form):
    if (dtype, form) == ("f2", sparse.csr_array):
        pytest.skip("SciPy has no sparse float16")
    values, prep = counts(60, 12).clip(max=255), "total,log:0.5,zscore:3"
    model = prinax.fit(form(values.astype(dtype)), 2, prep=prep)
    assert model.transform(values.astype(dtype)).dtype == ("f4" if dtype[0] == "f" else "f8")
    assert_matches(model, prep, values, values, tolerance=1e-5 if dtype[0] == "f" else 1e-8)


def test_repeated_entries_of_a_sparse_matrix_add_up_before_a_step():
    values = counts(30, 8)
    half = sparse.csr_array(values / 2)
    parts = np.repeat(half.data, 2), np.repeat(half.indices, 2), 2 * half.indptr
    assert_matches(prinax.fit(sparse.csr_array(parts), 2, prep="log1p"), "log1p", values, values)


@pytest.mark.parametrize("prep", ["total", "median-ratio", "present:0.8,half-min,top:5,zscore:2"])
def test_weights_count_as_repeated_rows(prep):
    values, weights = counts(40, 12), np.random.default_rng(0).integers(0, 4, 40)
    if "present" in prep:
        values[np.random.default_rng(1).random(values.shape) < 0.15] = np.nan
    weighted = prinax.fit(values, 3, prep=prep, sample_weight=weights)
    assert_matches(weighted, prep, np.repeat(values, weights, axis=0), values)


def peak_table():
    random = np.random.default_rng(2)
    values = np.exp(random.normal(8, 1, (50, 12)) + random.normal(size=(50, 1)))
    values[random.random(values.shape) < np.linspace(0, 0.4, 12)] = np.nan
    return values


def test_missing_cells_are_left_for_the_steps_that_take_them(either_way):
    values, prep = peak_table(), "present:0.8,half-min,total,log10,pareto"
    assert_matches(prinax.fit(values[:40], 3, prep=prep), prep, values[:40], values[40:])


def test_rows_are_dropped_after_present_and_before_the_other_steps_learn():
    values = peak_table()
    model = prinax.fit(values, 2, prep="present:0.85,total,zscore", missing="drop")
    kept = by_hand("present:0.85", values, values)[0]
    kept = kept[~np.isnan(kept).any(axis=1)]
    assert model.n_samples == len(kept) > 25
    expected = prinax.fit(by_hand("total,zscore", kept, kept)[0], 2)
    assert np.allclose(model.singular_values, expected.singular_values)
    scores = expected.transform(by_hand("total,zscore", kept, kept)[0])
    assert np.allclose(model.transform(values, missing="drop"), scores)


@pytest.mark.parametrize("prep", ["total", "present:0.5,total"])
def test_columns_are_dropped_before_a_step_that_needs_whole_rows(prep):
    values = counts(30, 8)
    values[3, 4] = np.nan
    model = prinax.fit(values, 2, prep=prep, missing="drop-columns")
    complete = np.delete(values, 4, axis=1)
    assert np.allclose(
        model.transform(values), prinax.fit(complete, 2, prep="total").transform(complete)
    )


def test_imputation_works_on_the_prepared_values(either_way):
    values, prep = peak_table(), "log2,top:9,pareto"
    prepared = by_hand(prep, values, values)[0]
    model = prinax.fit(values, 1, prep=prep, missing="impute")
    expected = prinax.fit(prepared, 1, missing="impute")
    assert np.allclose(model.transform(values), expected.transform(prepared), atol=1e-5)
    assert np.allclose(prinax.impute(values, 1, prep=prep), prinax.impute(prepared, 1), atol=1e-5)


def test_the_steps_run_once_in_an_analysis():
    values, prep = counts(60, 15), "log1p,top:8"
    analysis = prinax.analyze(prinax.fit(values, 2, prep=prep), values)
    prepared = by_hand(prep, values, values)[0]
    expected = prinax.analyze(prinax.fit(prepared, 2), prepared)
    assert analysis.fitted
    assert np.allclose(analysis.scores.values, expected.scores.values)
    assert np.allclose(analysis.distances.values, expected.distances.values)
    assert np.allclose(analysis.explain(4).q.values, expected.explain(4).q.values)


def test_a_frame_keeps_its_names_and_is_matched_by_them():
    frame = pd.DataFrame(counts(30, 6), columns=list("abcdef"))
    model = prinax.fit(frame, 2, prep=["total", "top:3"], column_weight={"a": 4, "f": 9})
    kept = frame.div(frame.sum(axis=1), axis=0).var().nlargest(3).index
    assert model.feature_names == tuple(sorted(kept))
    assert model.scale[0] == 0.5
    scores = model.transform(frame[list("fedcba")])
    assert scores.equals(model.transform(frame))
    assert tuple(model.inverse_transform(scores).columns) == model.feature_names
    assert "Prepared from 6 columns by total,top:3" in repr(model)


def test_wide_data_keeps_the_gram_route(either_way):
    values, prep = counts(20, 3000), "median-ratio,log2:1,savgol:9:2,top:2000,snv"
    model = prinax.fit(values, 3, prep=prep)
    assert model.info.solver == "gram"
    assert_matches(model, prep, values, values)


@pytest.mark.parametrize("shape", [(60_000, 300), (100, 200_000), "sparse"])
def test_large_data_is_never_copied(shape):
    random = np.random.default_rng(0)
    if shape == "sparse":
        values = sparse.random_array((40_000, 500), density=0.04, format="csr", rng=random)
        dense_bytes = 160e6
    else:
        values = random.random(shape)
        dense_bytes = values.nbytes
    tracemalloc.start()
    prinax.fit(values, 2, prep="total,log2:0.5,zscore:3")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.75 * dense_bytes


def test_top_and_zscore_share_one_pass():
    values = counts(200, 20)
    passes = [prinax.fit(values, 2, prep=prep).info.passes for prep in ("sqrt", "top:5,zscore")]
    assert passes[1] == passes[0] + 1


TABLE = pd.DataFrame({"a": [1.0, 2, 0, 4], "b": [2.0, 0, 0, -1], "c": [5.0, 1, 0, 2]}, list("wxyz"))


@pytest.mark.parametrize(
    ("prep", "said"),
    [
        ("log2", r"log2 cannot take the value 0 at row 'x', column 'b'. Use log2:1"),
        ("clr", r"clr cannot take the value 0 at row 'x', column 'b'. Use clr:1"),
        ("top:2,log", r"value 0 at row 'y', column 'a'"),
        ("log:1", r"value -1 at row 'z', column 'b'. The step asinh"),
        ("log1p", r"value -1 at row 'z', column 'b'"),
        ("sqrt", r"value -1 at row 'z', column 'b'"),
        ("total", r"total cannot take row 'y'. That row is empty.*exclude_rows"),
        ("l2", r"l2 cannot take row 'y'"),
        ("snv", r"snv cannot take row 'y'"),
        ("median-ratio", r"needs a column that is above 0.*total"),
        ("savgol:5:2", r"at least 5 columns, and there are 3"),
        ("paretto", r"no step 'paretto'. Did you mean 'pareto'"),
        ("top", r"Write top:N"),
        ("top:2.5", r"Write top:N"),
        ("log:x", r"Write log\[:C\]"),
        ("sqrt:2", r"Write sqrt alone"),
        ("present:80", r"such as 0.8"),
        ("savgol:3:3", r"W > O"),
        (7, r"prep=7 must be steps"),
    ],
)
def test_a_refusal_names_the_place_and_the_remedy(prep, said):
    with pytest.raises(InputError, match=said):
        prinax.fit(TABLE, 1, prep=prep)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("prep", "value", "said"),
    [(prep, np.nan, "a missing value") for prep in ("total", "l2", "snv", "clr:1", "savgol:3:1")]
    + [("log1p", np.nan, "a missing value"), ("zscore:3", np.inf, "infinity")],
)
def test_no_step_hides_a_bad_cell(prep, value, said, form):
    values = counts(30, 6)
    model = prinax.fit(form(values), 2, prep=prep)
    values[17, 4] = value
    for call in (model.transform, lambda rows: prinax.fit(rows, 2, prep=prep)):
        with pytest.raises(InputError, match=f"{said}.* row 17, column 4"):
            call(form(values))


@pytest.mark.parametrize("prep", ["l2", "snv", "zscore", "total:1"])
@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_extreme_units_change_nothing(prep, size):
    values = counts(30, 6)
    found, expected = (prinax.fit(rows, 2, prep=prep) for rows in (values * size, values))
    assert np.allclose(found.singular_values, expected.singular_values)


def test_summaries_keep_their_steps(tmp_path):
    values, prep = counts(90, 8), "total:50,log1p"
    prinax.Summary(values[:40], prep=prep).save(tmp_path / "part.npz")
    summary = prinax.Summary.load(tmp_path / "part.npz").update(values[40:60])
    whole = prinax.Summary() + summary + prinax.Summary(values[60:], prep=prep)
    assert_matches(whole.solve(2), prep, values, values)
    assert_matches(prinax.fit(whole, 2), prep, values, values)
    for call, said in [
        (lambda: summary + prinax.Summary(values), "prepared differently"),
        (lambda: prinax.Summary(values).solve(2, prep="sqrt"), "Give prep to Summary"),
        (lambda: prinax.Summary(prep="total"), "total must learn.*total:10000"),
    ]:
        with pytest.raises(InputError, match=said):
            call()


def test_a_list_of_blocks_can_be_read_again_and_so_learned_from():
    values = counts(60, 8)
    assert_matches(prinax.fit(np.split(values, 3), 2, prep="pareto"), "pareto", values, values)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_the_estimator_prepares_once(form):
    values, prep = counts(60, 12), "total,log2:0.5,top:6"
    estimator = prinax.PCA(2, prep=prep)
    scores = estimator.fit_transform(form(values))
    assert np.allclose(scores, estimator.transform(form(values)))
    assert np.allclose(estimator.mean_, by_hand(prep, values, values)[0].mean(0))
    assert_matches(estimator.model_, prep, values, values)
    streamed = prinax.PCA(2, prep="sqrt").partial_fit(values[:30]).partial_fit(values[30:])
    assert_matches(streamed.model_, "sqrt", values, values)


def test_mds_prepares_fitted_and_new_rows():
    (fitted, new), prep = np.split(counts(30, 10), [25]), "total,sqrt,top:7"
    prepared, prepared_new = by_hand(prep, fitted, new)
    found = prinax.mds(fitted, metric="braycurtis", prep=prep)
    expected = prinax.mds(prepared, metric="braycurtis")
    assert np.allclose(found.coordinates, expected.coordinates)
    assert np.allclose(found.transform(new), expected.transform(prepared_new))
    with pytest.raises(InputError, match="not distances"):
        prinax.mds(squareform(pdist(fitted)), prep="sqrt")


def rewritten(path, change):
    arrays = dict(np.load(path))
    header = json.loads(arrays.pop("header").item())
    change(header, arrays)
    np.savez(path, header=np.bytes_(json.dumps(header)), **arrays)
    return header


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda header, _: header.update(prep="later,top:3"), "'later'.*Upgrade"),
        (lambda header, _: header.update(n_inputs=10**12), "damaged"),
        (lambda _, arrays: arrays.pop("step2_kept"), "damaged"),
        (lambda _, arrays: arrays["step2_kept"].fill(True), "damaged"),
        (lambda _, arrays: arrays["step1_total"].fill(np.nan), "damaged"),
    ],
)
def test_a_file_whose_steps_cannot_be_replayed_is_refused(change, said, tmp_path):
    prinax.fit(counts(30, 6), 2, prep="total,top:3").save(path := tmp_path / "model.npz")
    assert rewritten(path, change)["version"] == 2
    with pytest.raises(FileFormatError, match=said):
        prinax.load(path)


@pytest.mark.parametrize("prep", ["savgol:15:2:1,snv", "savgol:15:2,snv", "savgol:15:3:2,l2"])
def test_a_flat_spectrum_is_refused_after_filtering(prep):
    spectra = np.random.default_rng(0).random((10, 60))
    spectra[7] = 0.7
    given = spectra.copy()
    with pytest.raises(prinax.InputError, match="row 7"):
        prinax.fit(spectra, 2, prep=prep)
    assert np.array_equal(spectra, given)
