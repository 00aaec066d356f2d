"""FAMD and MCA, against FactoMineR and against their definition in NumPy."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import prinax
from prinax import InputError, charts
from prinax.fitting import fit_with_rows


def survey(length=120, levels=(3, 2, 5), n_numeric=3, seed=0):
    random = np.random.default_rng(seed)
    trait = random.standard_normal(length)
    columns = {}
    for at, count in enumerate(levels):
        ranks = np.argsort(np.argsort(trait + random.standard_normal(length)))
        columns[f"ask{'abcdefg'[at]}"] = [f"w{code}" for code in ranks**2 * count // length**2]
    for name in ("age", "income", "height")[:n_numeric]:
        columns[name] = np.exp(trait / 3 + random.standard_normal(length) / 3) * len(name) ** 3
    return pd.DataFrame(columns)


def by_definition(frame, k, weights=None, new=None):
    """The eigenvalues, and the scores of the new rows or else the fitted ones, with divisor n."""
    shares = np.ones(len(frame)) if weights is None else np.asarray(weights, float)
    shares, both = shares / shares.sum(), pd.concat([frame, frame if new is None else new])
    numbers = both.select_dtypes("number")
    indicators = pd.get_dummies(both.drop(columns=numbers.columns)).to_numpy(float)
    X, n = np.hstack([numbers.to_numpy(float), indicators]), len(frame)
    mean = shares @ X[:n]
    divisors = np.sqrt(mean * (1 if numbers.shape[1] else frame.shape[1]))
    divisors[: numbers.shape[1]] = np.sqrt(shares @ (X[:n] - mean) ** 2)[: numbers.shape[1]]
    Z = (X - mean) / divisors
    _, sigmas, axes = np.linalg.svd(Z[:n] * np.sqrt(shares)[:, None], full_matrices=False)
    return sigmas[:k] ** 2, Z[n:] @ axes[:k].T


def assert_same_columns(found, expected, atol=1e-8):
    found, expected = np.asarray(found, float), np.asarray(expected)
    assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=atol)


def stored_as(kind, frame, folder):
    if kind in ("pandas", "polars"):
        return frame if kind == "pandas" else pl.DataFrame(frame.to_dict("list"))
    if kind == "category":
        return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    path = folder / f"{len(frame)}.{kind}"
    if kind == "parquet":
        pl.DataFrame(frame.to_dict("list")).write_parquet(path)
    else:
        (frame.to_csv if kind == "csv" else frame.to_excel)(path, index=False)
    return path


@pytest.mark.parametrize("n_numeric", [0, 3])
@pytest.mark.parametrize("kind", ["pandas", "category", "polars", "csv", "xlsx", "parquet"])
def test_every_table_matches_the_definition(kind, n_numeric, tmp_path):
    frame, new = survey(n_numeric=n_numeric), survey(n_numeric=n_numeric, seed=1)[:7]
    weights = 1 + np.arange(len(frame)) % 4
    data = stored_as(kind, frame, tmp_path)
    prinax.fit(data, 3, categorical="all", ddof=0, sample_weight=weights).save(tmp_path / "m.npz")
    model, (variances, scores) = (
        prinax.load(tmp_path / "m.npz"),
        by_definition(frame, 3, weights, new),
    )
    assert_allclose(model.explained_variance, variances, rtol=1e-9)
    shuffled = stored_as(kind, new[new.columns[::-1]], tmp_path)
    assert_same_columns(model.transform(shuffled), scores)
    assert_allclose(model.transform(new[:1]), np.asarray(model.transform(new))[:1], atol=1e-12)


@pytest.mark.parametrize("n_numeric", [0, 2])
@pytest.mark.parametrize("solver", ["auto", "covariance", "gram", "svd", "krylov"])
@pytest.mark.parametrize("levels", [(3, 4), (150, 90)])
def test_every_solver_with_few_and_many_levels(levels, solver, n_numeric):
    frame = survey(600, (*levels, 3), n_numeric)
    model, rows, _ = fit_with_rows(frame, 2, {"categorical": "all", "solver": solver, "ddof": 0})
    variances, scores = by_definition(frame, 2)
    assert rows.matrix.sparse == (levels[0] > 100)
    assert_allclose(model.explained_variance, variances, rtol=1e-8)
    assert_same_columns(model.transform(frame), scores, atol=1e-4)


@pytest.mark.parametrize(
    ("levels", "solver"),
    [((3, 4), "gram"), ((3, 4), "auto"), ((150, 90), "krylov"), ((150, 90), "auto")],
)
def test_large_tables_are_joined_a_block_at_a_time(levels, solver, monkeypatch):
    for name in ("COPIED_DENSE_ENTRIES", "COPIED_SPARSE_ENTRIES"):
        monkeypatch.setattr(f"prinax._util.tuning.{name}", 10)
    frame = survey(600, levels)
    model = prinax.fit(frame, 2, categorical="all", solver=solver)
    assert_allclose(model.explained_variance, by_definition(frame, 2)[0], rtol=1e-8)


def test_the_eigenvalues_do_not_depend_on_ddof():
    frame = survey()
    model, (variances, scores) = prinax.fit(frame, categorical="all"), by_definition(frame, 10)
    assert model.n_components == 3 + (3 + 2 + 5) - 3
    assert_allclose(model.explained_variance, variances)
    assert_same_columns(model.transform(frame), scores * (119 / 120) ** 0.5)
    rebuilt = model.inverse_transform(model.transform(frame))
    assert_allclose(rebuilt["askb=w1"], frame["askb"] == "w1", atol=1e-10)
    assert_allclose(rebuilt["income"], frame["income"])
    assert str(model).startswith("FAMD of 120 rows: 3 categorical columns with 10 levels, 3 scaled")


@pytest.mark.parametrize("case", ["", "_row_weights", "_heldout"])
@pytest.mark.parametrize(("name", "method"), [("loire_wine", "famd"), ("poison", "mca")])
def test_against_factominer(shared, name, method, case):
    path = shared / "reference" / f"{name}.csv"
    about = json.loads(path.with_suffix(".json").read_text())
    R = about["cases"][method + case]["result"]
    frame = pd.read_csv(path, index_col=0)
    held = frame.iloc[[2, 7, 12]]
    data = frame.drop(held.index) if case == "_heldout" else path
    options = {"sample_weight": 1 + np.arange(len(frame)) % 3} if case == "_row_weights" else {}
    model = prinax.fit(data, 5, categorical="all", columns=about["columns"], ddof=0, **options)
    analysis = prinax.analyze(model, data, **options)
    assert_allclose(model.explained_variance, np.array(R["eig"])[:5, 0], rtol=1e-9)
    assert_allclose(model.explained_variance_ratio, np.array(R["eig"])[:5, 1] / 100, rtol=1e-9)
    assert_same_columns(analysis.scores, R["ind_coord"])
    assert_allclose(analysis.row_cos2, R["ind_cos2"], atol=1e-9)
    assert_allclose(analysis.row_contributions.values * 100, R["ind_contrib"], atol=1e-8)
    levels = [*map("=".join, zip(R["category_column"], R["category_level"], strict=True))]
    contributions = analysis.variable_contributions.to_pandas().loc[levels]
    assert_allclose(contributions * 100, R["category_contrib"], atol=1e-8)
    centres = analysis.level_centres.to_pandas().loc[levels]
    if method == "famd":
        assert_same_columns(centres, R["category_coord"])
        squares, shares = (table.to_pandas().loc[R["var_names"]] for table in analysis.by_variable)
        assert_allclose(squares, R["var_coord"], atol=1e-9)
        assert_allclose(shares * 100, R["var_contrib"], atol=1e-8)
    else:
        assert_same_columns(centres / model.standard_deviations, R["category_coord"])
        assert_allclose(analysis.by_variable.squared_loadings, R["var_eta2"], atol=1e-9)
    if case == "_heldout":
        assert_same_columns(model.transform(held), R["ind_coord_new"])


def test_codes_are_the_same_levels_however_they_are_stored(tmp_path):
    frame = survey()
    coded = frame.assign(**{name: frame[name].str[1:].astype(int) for name in frame.columns[:3]})
    variances, scores = by_definition(frame, 2)
    model = prinax.fit(coded.assign(aska=frame["aska"]), 2, categorical="all,askb:askc", ddof=0)
    assert model.levels["askb"] == ("0", "1")
    floats = coded.astype(float).assign(aska=frame["aska"])
    for new in (floats, stored_as("csv", floats, tmp_path)):
        assert_same_columns(model.transform(new), scores)
    values = coded.to_numpy(float)
    np.save(tmp_path / "a.npy", values)
    for data in (values, sparse.csr_array(values), pd.DataFrame(values), tmp_path / "a.npy"):
        prinax.fit(data, 2, categorical=[0, 1, 2], ddof=0).save(tmp_path / "m.npz")
        assert_same_columns(prinax.load(tmp_path / "m.npz").transform(data), scores)
    only_codes = prinax.fit(values[:, :3], 2, categorical=[0, 1, 2], ddof=0)
    assert_same_columns(only_codes.transform(values[:, :3]), by_definition(frame.iloc[:, :3], 2)[1])
    read = prinax.read(frame)
    model = prinax.fit(read, 2, categorical="all", ddof=0)
    assert_allclose(model.explained_variance, variances)
    assert_same_columns(model.transform(read), scores)


def test_an_unseen_level_is_named(tmp_path):
    frame = survey()
    model = prinax.fit(frame, 2, categorical="all")
    frame.loc[4, "askb"] = "maybe"
    with pytest.raises(InputError, match="'askb' has the level 'maybe' at line 6"):
        model.transform(stored_as("csv", frame, tmp_path))
    assert len(model.transform(frame, na="maybe", missing="drop")) == 119
    with pytest.raises(InputError, match="lacks: askb"):
        model.transform(frame.drop(columns="askb"))


@pytest.mark.parametrize("n_numeric", [0, 3])
@pytest.mark.parametrize("kind", ["pandas", "polars", "csv"])
def test_empty_cells(kind, n_numeric, tmp_path):
    frame = survey(n_numeric=n_numeric).astype({"askb": object})
    frame.loc[[3, 50], "askb"] = None
    frame.loc[3, "aska"] = "only here"
    data = stored_as(kind, frame, tmp_path)
    with pytest.raises(InputError, match=r"empty cell at (row 3|line 5), column 'askb'"):
        prinax.fit(data, categorical="all")
    for missing, left in [("drop", frame.dropna()), ("drop-columns", frame.dropna(axis=1))]:
        model = prinax.fit(data, 2, categorical="all", missing=missing)
        assert_allclose(model.explained_variance, by_definition(left, 2)[0])
    filled = np.asarray(prinax.impute(data, 1, categorical="all", missing="impute"))
    model = prinax.fit(data, 1, categorical="all", missing="impute")
    pair = filled[:, [model.feature_names.index(f"askb=w{code}") for code in (0, 1)]]
    assert_allclose(pair.sum(axis=1), 1, atol=1e-5)
    assert_allclose(
        model.transform(data), (filled - model.mean) / model.scale @ model.components.T, atol=1e-4
    )


def test_steps_run_on_the_numbers():
    frame = survey()
    model = prinax.fit(frame, 2, categorical="all", prep="top:2,log", ddof=0)
    logs = frame.drop(columns="age").assign(**np.log(frame[["income", "height"]]))
    assert_same_columns(model.transform(frame), by_definition(logs, 2)[1])


@pytest.mark.parametrize("kind", ["pandas", "csv"])
def test_all_leaves_names_out_of_the_model(kind, tmp_path):
    frame = survey().assign(who=[f"Smith {n}" for n in range(120)])
    data = stored_as(kind, frame.assign(remark=[f"Text {n % 100}" for n in range(120)]), tmp_path)
    model = prinax.fit(data, 2, categorical="all")
    assert list(model.levels) == ["aska", "askb", "askc"]
    assert b"Smith" not in pickle.dumps(model)
    assert prinax.analyze(model, data).scores.index[2] == "Smith 2"


def test_unused_words_are_noted():
    assert "categorical='all'" in prinax.fit(survey(n_numeric=2), scale=True).info.notes[-1]
    assert "categorical" not in str(prinax.fit(survey(levels=(3,))))
    with pytest.raises(InputError, match="categorical='all'"):
        prinax.fit(survey(n_numeric=0))


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (lambda frame: iter([frame]), {}, "stream"),
        (lambda frame: prinax.Summary().update(frame), {}, "categorical"),
        (lambda frame: frame, {"transpose": True}, "transpose"),
        (lambda frame: frame, {"center": False}, "center=False"),
        (lambda frame: frame, {"column_weight": [1, 2, 3]}, "column_weight"),
        (lambda frame: frame.iloc[:, 3:], {}, "no column of words"),
        (lambda frame: frame.to_numpy(), {}, "frame"),
        (lambda frame: frame, {"n_components": "cv"}, "cv rule"),
    ],
)
def test_refusals(make, options, words):
    with pytest.raises(InputError, match=words):
        prinax.fit(make(survey()), categorical="all", **options)


def test_rules_count_dimensions_and_not_indicators():
    frame = survey(2000, (3, 4, 5, 3, 4, 2), 0)
    choices = prinax.choose_k(frame, categorical="all")
    assert choices["kaiser"] == (by_definition(frame, 15)[0] > 1 / 6).sum()
    random = np.random.default_rng(0)
    unrelated = frame.apply(lambda column: random.permutation(column.to_numpy()))
    assert prinax.choose_k(unrelated, categorical="all")["parallel"] == 0 < choices["parallel"]


def test_the_estimator():
    frame = survey()
    pca = prinax.PCA(2, categorical="all", ddof=0)
    scores = pca.fit_transform(frame)
    assert isinstance(scores, np.ndarray)
    assert_same_columns(scores, by_definition(frame, 2)[1])
    assert_allclose(pickle.loads(pickle.dumps(pca)).transform(frame[:3]), scores[:3], atol=1e-12)
    with pytest.raises(InputError, match="partial_fit"):
        pca.partial_fit(frame)


@pytest.mark.parametrize("n_numeric", [0, 3])
def test_charts_draw_levels_as_points(n_numeric, tmp_path):
    frame = survey(n_numeric=n_numeric)
    model = prinax.fit(frame, categorical="all")
    means = model.transform(frame)[frame["askb"] == "w1"].mean()
    points = charts.levels(model).spec["datasets"]["levels"]
    (point,) = [row for row in points if row["name"] == "askb=w1"]
    assert_allclose([point["x"], point["y"]], means[:2], rtol=1e-4)
    prinax.report(model, frame, tmp_path / "report.html")
    assert 'id="levels"' in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("n_numeric", [0, 3])
@pytest.mark.parametrize("length", [120, 60_000])
def test_the_command(command, length, n_numeric, tmp_path):
    frame = survey(length, n_numeric=n_numeric)
    path = stored_as("csv", frame, tmp_path)
    flags = ["--categorical", "all", "--ddof", "0", "-o", "m.npz", "--scores", "own.csv"]
    found = command("fit", path, *flags, "--json").json
    variances, scores = by_definition(frame, found["n_components"])
    assert found["levels"]["askb"] == ["w0", "w1"]
    assert_allclose(found["explained_variance"], variances)
    command("transform", "m.npz", path, "-o", "new.csv")
    for name in ("own.csv", "new.csv"):
        assert_same_columns(pd.read_csv(name).filter(like="PC"), scores)
        assert list(pd.read_csv(name)["askc"]) == list(frame["askc"])
    command("inverse", "m.npz", "new.csv", "-o", "back.csv")
    assert_allclose(pd.read_csv("back.csv")["askb=w1"], frame["askb"] == "w1", atol=1e-9)


def test_projected_rows(command, tmp_path):
    frame = survey()
    is_check = np.arange(120) % 10 == 0
    path = stored_as("csv", frame.assign(kind=np.where(is_check, "QC", "real")), tmp_path)
    flags = ["--project", "kind=QC", "--ddof", "0", "--scores", "s.csv", "--report", "r.html"]
    command("fit", path, "--categorical", "all", "-k", "2", *flags)
    expected = by_definition(frame[~is_check], 2, new=frame)[1]
    assert_same_columns(pd.read_csv("s.csv").filter(like="PC"), expected)


def test_na_is_empty_and_none_is_an_answer(tmp_path):
    frame = survey().replace({"aska": {"w0": "None"}, "askc": {"w4": "NA"}})
    path, answered = stored_as("csv", frame, tmp_path), frame[frame["askc"] != "NA"]
    model = prinax.fit(path, 2, categorical="all", missing="drop", ddof=0)
    assert_same_columns(model.transform(path, missing="drop"), by_definition(answered, 2)[1])
    with pytest.raises(InputError, match=r"empty cell.*keep_odd"):
        model.transform(path)
    model = prinax.fit(path, 2, categorical="all", keep_odd=True, ddof=0)
    assert_same_columns(model.transform(path), by_definition(frame, 2)[1])


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_unseen_levels_can_be_empty_without_touching_other_cells(missing):
    frame = survey().assign(code=np.arange(120) % 3 + 1, flag=np.arange(120) % 2 * 1.0)
    model = prinax.fit(frame, 2, categorical="all,code")
    new, blank = frame[:9].copy(), frame[:9].astype({"code": float})
    new.loc[0, "code"], new.loc[1, "aska"] = 0, "W1"
    blank.loc[0, "code"], blank.loc[1, "aska"] = np.nan, None
    with pytest.raises(InputError, match=r"Did you mean 'w1'\?.*unseen='missing'"):
        model.transform(new)
    scores = model.transform(new, unseen="missing", missing=missing)
    assert_allclose(scores, model.transform(blank, missing=missing))
    assert_allclose(scores[-7:], model.transform(frame[2:9]))
    with pytest.raises(InputError, match=r"model_\.transform"):
        prinax.PCA(2, categorical="all,code").fit(frame).transform(new)


@pytest.mark.parametrize("kind", ["pandas", "csv"])
def test_all_passes_over_the_labels_of_a_table_that_was_read(kind, tmp_path):
    data = stored_as(kind, survey(), tmp_path)
    first = prinax.fit(prinax.read(data, label="aska"), 2, categorical="all")
    second = prinax.fit(prinax.read(data), 2, categorical="all", label="aska")
    assert list(first.levels) == list(second.levels) == ["askb", "askc"]


@pytest.mark.parametrize("kind", ["pandas", "polars", "csv", "parquet"])
def test_all_takes_true_and_false_as_levels(kind, tmp_path):
    frame = survey(n_numeric=0).assign(agrees=np.arange(120) % 3 == 0)
    data = stored_as(kind, frame, tmp_path)
    model = prinax.fit(data, 2, categorical="all", ddof=0)
    variances, scores = by_definition(frame.astype(str), 2)
    assert_allclose(model.explained_variance, variances)
    assert_same_columns(model.transform(data), scores)


def test_imputed_cells_are_counted_and_not_their_indicators():
    frame = survey()
    frame.loc[:3, "askc"], frame.loc[5:6, "age"] = None, np.nan
    model = prinax.fit(frame, 2, categorical="all", missing="impute")
    assert "Imputed 6 missing cells" in " ".join(model.info.notes)


def test_a_model_of_categories_judges_no_batch(tmp_path):
    model = prinax.fit(frame := survey(), 2, categorical="all")
    with pytest.raises(InputError, match="rare level"):
        prinax.check(model, frame)
    prinax.report(model, frame, tmp_path / "r.html")
    assert "what chance allows" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_command_writes_contributions_by_variable(command):
    frame = survey().assign(doors=[2, 4] * 59 + [2, "many"])
    frame.to_csv("a.csv", index=False)
    advised = command("fit", "a.csv", "--categorical", "all", status=1).err
    assert "--categorical all --categorical doors" in advised
    command("fit", "a.csv", "--categorical", "all,doors", "-k", "2", "--by-variable", "v.csv")
    written = pd.read_csv("v.csv", index_col=0)
    assert set(written.index) == set(frame)
    assert_allclose(written.sum(), 1)
