"""Which cells of a file are data: each rule, the ordinary tables it leaves alone, and the stops."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import prinax

N = 400  # more rows than the layout is found from
RANDOM = np.random.default_rng(14)
PLAIN = {name: RANDOM.normal(20, 4, N).round(2) for name in ("mass", "height", "girth")}
COUNTER, SHUFFLED = np.arange(1, N + 1), RANDOM.permutation(N) + 1
DISTINCT, CODES = RANDOM.choice(90_000, N, replace=False) + 1000, RANDOM.integers(1, 4, N)
FRACTIONS = RANDOM.normal(50, 9, N).round(2)
MONTHS = [199000 + 100 * (month // 12) + month % 12 + 1 for month in range(N)]
LEVELS = RANDOM.lognormal(4, 1.5, N)


def run_of(names, base=1.0):
    shared = RANDOM.normal(0, 0.2, N)
    return {name: (base + shared + RANDOM.normal(0, 0.05, N)).round(4) for name in names}


def samples(*names, depth=1):
    return {name: RANDOM.poisson(depth * LEVELS) for name in names}


def saved(columns, header=True):
    pd.DataFrame(columns).to_csv("t.csv", index=False, header=header)
    return "t.csv"


def readings(command, *arguments):
    """The options that a stop offers, each as the words that a shell would make of it."""
    lines = command("fit", *arguments, status=1).err.splitlines()
    found = (re.fullmatch(r" +(?:If |The first ).*?: (--.*)", line) for line in lines)
    return [shlex.split(match[1]) for match in found if match]


SPECTRUM = run_of(map(str, range(400, 440, 2)))
QUESTIONS = {f"Q{number}": RANDOM.integers(1, 6, N) for number in range(1, 13)}
GENES = {"gene": [f"g{row}" for row in range(N)]}
LENGTHS = (LEVELS**0.3 * RANDOM.lognormal(3.5, 0.9, N)).astype(int)  # longer genes get more reads


@pytest.fixture(autouse=True, params=["whole", "in pieces"])
def _in_own_folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param == "in pieces":
        monkeypatch.setattr("prinax._util.tuning.TEXT_CHUNK_BYTES", 3000)
        monkeypatch.setattr("prinax._util.tuning.FAST_TABLE_BYTES", 0)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        *[(name, DISTINCT, "id") for name in ("subject_id", "ID", "SampleNo", "", "X1", "No")],
        *[(name, SHUFFLED, "id") for name in ("Patient", "Run", "Sr", "Unnamed: 0", "day")],
        *[(name, CODES, "label") for name in ("class", "labels", "Batch", "age_group", "Subject")],
        *[(name, CODES, "label") for name in ("treatment", "Month", "state code")],
        *[(name, COUNTER % 150, "label") for name in ("Unnamed: 0", "class_label", "batch no")],
        ("X", CODES, None),
        ("nr", np.sort(CODES), "label"),
        ("target", FRACTIONS, "label"),
        ("X1", MONTHS, "id"),
        ("period", MONTHS, "id"),
        ("Year", 1990 + CODES, "label"),
        ("ts", 1_700_000_000 + 60 * SHUFFLED, "id"),
        ("bytes", 1_700_000_000 + DISTINCT, None),
        ("dose", np.repeat(np.arange(20) * 5, 20), None),
        ("price", np.repeat(np.arange(1, 21) * 10_000, 20), None),
        ("rating", RANDOM.integers(1, 11, N), None),
        *[(name, DISTINCT, None) for name in ("Sr", "income", "Run", "NO", "ID2", "species")],
        *[(name, CODES, None) for name in ("batch_size", "class size", "n_class", "dose_mg")],
        *[(name, FRACTIONS, None) for name in ("ID", "working class", "Month", "heat index")],
        ("YearBuilt", 1990 + CODES, None),
        ("income", DISTINCT + 190_000, None),
        ("dose_mg", [*COUNTER[:-1], 1], None),  # it counts in all but its last row
        ("sample_id", [*COUNTER[:-1], 0.5], None),
    ],
)
def test_a_column_by_itself(name, values, role):
    dataset = prinax.read(saved({name: values} | PLAIN))
    assert dataset.shape == (N, 3 + (role is None))
    assert (dataset.ids is not None, len(dataset.labels)) == (role == "id", role == "label")
    if role:
        kept = dataset.ids if role == "id" else dataset.labels[name]
        assert_array_equal(np.array(kept, float), values)


def test_many_numbers_under_a_name_that_ends_like_a_label_are_in_doubt(command):
    path = saved({"sales_target": DISTINCT, "cost_target": DISTINCT[::-1]} | PLAIN)
    for options, width in zip(readings(command, path), (3, 5), strict=True):
        command("fit", path, *options, "-o", "m.npz")
        assert prinax.load("m.npz").n_features == width


@pytest.mark.parametrize(
    ("name", "counter"), [("", COUNTER - 1), ("Unnamed: 0", DISTINCT), ("index", COUNTER)]
)
@pytest.mark.parametrize("second", ["g1", "g0"])
def test_a_row_counter_gives_way_to_the_names_of_variables(name, counter, second):
    genes = ["g0", second, *GENES["gene"][2:-2], "__lost", "__unsure"]
    counts = {
        sample: [*cells[:-2], 10**6, 0] for sample, cells in samples("s1", "s2", "s3").items()
    }
    path = saved({name: counter, "gene": genes} | counts)
    with pytest.raises(prinax.InputError, match="tallies"):
        prinax.read(path, transpose=True)
    dataset = prinax.read(path, transpose=True, exclude=genes[-2:])
    assert (dataset.names[2:], list(dataset.ids)) == (tuple(genes[2:-2]), list(counts))


def test_a_counter_names_the_variables_where_the_text_only_groups_them():
    path = saved({"": COUNTER, "strand": ["up", "down"] * (N // 2)} | samples("s1", "s2", "s3"))
    assert prinax.read(path, transpose=True).names == tuple(map(str, COUNTER))


def test_an_id_keeps_its_spelling():
    ids = [f"{row:05d}" for row in SHUFFLED[:-1]] + ["12345678901234567890123"]
    assert list(prinax.read(saved({"id": ids} | PLAIN)).ids) == ids


def test_ids_are_distinct_in_the_whole_column():
    names = [f"s{row}" for row in range(N)]
    dataset = prinax.read(saved({"site": [*names[:-1], "s0"], "tag": names} | PLAIN))
    assert (dataset.id_name, list(dataset.labels)) == ("tag", ["site"])


def test_several_files_are_judged_as_one():
    frame = pd.DataFrame({"Run": SHUFFLED} | PLAIN)
    frame[:150].to_csv("a.csv", index=False)
    frame[150:].to_csv("b.csv", index=False)
    assert prinax.read(["a.csv", "b.csv"]).names == tuple(PLAIN)


@pytest.mark.parametrize(
    ("columns", "left_out"),
    [
        ({"fat": FRACTIONS, "water": FRACTIONS[::-1]} | SPECTRUM | {"pH": CODES}, 3),
        (QUESTIONS | {"age": FRACTIONS}, 1),
        (run_of(["x1", "x2", "x3"]) | {"y": FRACTIONS}, 1),
        ({"depth": FRACTIONS} | run_of(f"cover_{letter}" for letter in "abcdefghijkl"), 1),
        (run_of(["baseline", *(f"week{week}" for week in range(1, 11))]), 0),
        ({"pH": FRACTIONS} | run_of(f"{letter}a_mgL" for letter in "BCLNRPTGUVWZ"), 0),
        (run_of(["1W", "1M", "3M", "6M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y"]), 0),
        (PLAIN | run_of(["x1", "x2", "x3", "x4"]), 0),
        (run_of(map(str, range(900, 960, 2))) | run_of(["y1", "y2", "y3"], base=50), 3),
        (run_of(f"{trait}{item}" for trait, n in ("A9", "B3") for item in range(int(n))), 0),
        (QUESTIONS | {"Q13a": CODES, "Q13b": CODES[::-1]}, 0),
        (run_of(["under 5"]) | run_of(f"{age}-{age + 4}" for age in range(5, 85, 5)), 0),
        (run_of(f"CD{n}" for n in (3, 4, 8, 14, 16, 19, 25, 45, 56)) | run_of(["FOXP3"]), 0),
        ({name: RANDOM.permutation(N) + 1 for name in ("alpha", "beta", "gamma")}, 0),
    ],
)
def test_a_few_columns_beside_a_run(columns, left_out):
    dataset = prinax.read(saved(columns))
    assert (dataset.shape[1], len(dataset.labels)) == (len(columns) - left_out, left_out)


@pytest.mark.parametrize(
    ("annotation", "columns"),
    [
        ({"Length": LENGTHS}, samples("s1.bam", "s2.bam", "s3.bam", "s4.bam")),
        ({"Chr": [*CODES[:-1], "X"], "Start": DISTINCT}, samples("wt_1", "wt_2", "ko_1", "ko_2")),
        ({"row m/z": FRACTIONS * 9, "row time": FRACTIONS}, samples("A1", "A2", "A3", depth=999)),
        ({}, samples("A_1", "A_2", "A_3", "liver")),
        ({"Length": LENGTHS}, samples("liver", "brain", "heart", "lung")),
        ({"baseMean": LEVELS, "log2FC": FRACTIONS - 50}, samples("a_1", "a_2", "b_1", "b_2")),
        ({}, samples("S1", "S2", "S3", depth=50) | samples("Blank", depth=0.01)),
        ({}, samples("S1", "S2", "S3") | {"F21gut": RANDOM.permutation(LEVELS).astype(int)}),
        ({}, samples("England", "Wales", "Scotland", "Ulster")),
    ],
)
def test_annotation_beside_samples(annotation, columns):
    dataset = prinax.read(saved(GENES | annotation | columns), transpose=True)
    assert list(dataset.ids) == list(columns)
    assert_array_equal(dataset.to_numpy(), list(columns.values()))


def test_a_row_of_classes_is_a_label_once_transposed():
    Path("t.csv").write_text("gene,a,b,c,d\nclass,1,1,2,2\ng1,5,7,9,4\ng2,3,8,1,6\n")
    dataset = prinax.read("t.csv", transpose=True)
    assert (dataset.names, list(dataset.labels["class"])) == (("g1", "g2"), [1, 1, 2, 2])


def with_cells(name, cells, columns=PLAIN):
    values = list(columns[name])
    for row, cell in cells.items():
        values[row] = cell
    return columns | {name: values}


def with_first_row(cells, columns):
    return {
        name: [cell, *values] for cell, (name, values) in zip(cells, columns.items(), strict=True)
    }


NAMED = {"name": [f"s{row}" for row in range(N)]}
TWINS = samples("Area A", "Area B", "Area C", "Norm Area A", "Norm Area B", "Norm Area C")
COUNTS = GENES | samples("s1", "s2", "s3")
#: A table, options for it, and the shape that each reading of it gives.
IN_DOUBT = {
    "counts to n": ({"dose_mg": SHUFFLED} | PLAIN, [], [(N, 3), (N, 4)]),
    "a short run": (PLAIN | run_of(f"x{at}" for at in range(9)), [], [(N, 9), (N, 12)]),
    "a late word": (with_cells("mass", {350: "n.d."}), [], [(N - 1, 3), (N, 2)]),
    "early words": (with_cells("mass", dict.fromkeys(range(320), "lost")), [], [(80, 3), (N, 2)]),
    "a flag": (with_cells("mass", {3: "125 b"}), [], [(N - 1, 3), (N, 2)]),
    "nines": (with_cells("mass", {5: -999, 390: -999}), [], [(N - 2, 3), (N, 3)]),
    "a round code": (with_cells("mass", {5: -200, 9: -200}), [], [(N - 2, 3), (N, 3)]),
    "99 on a scale": (with_cells("Q3", {5: 99, 9: 99}, QUESTIONS), [], [(N - 2, 12), (N, 12)]),
    "98 and 99": (with_cells("Q3", {5: 98, 9: 99}, QUESTIONS), [], [(N - 2, 12), (N, 12)]),
    "scattered nines": (
        with_cells("mass", {5: 999.9}, with_cells("girth", {9: 999.9})),
        [],
        [(N - 2, 3), (N, 3)],
    ),
    "a panel": ({"firm": np.tile(DISTINCT[:40] + 10**5, 10)} | PLAIN, [], [(N, 3), (N, 4)]),
    "subjects": (PLAIN | {"chick": SHUFFLED % 50 + 1}, [], [(N, 3), (N, 4)]),
    "beside markers": (
        run_of(f"IL{n}" for n in (1, 2, 4, 5, 8, 10, 13, 17)) | {"age": FRACTIONS},
        [],
        [(N, 8), (N, 9)],
    ),
    "last tallies": (
        with_cells("gene", {-2: "__lost", -1: "__unsure"}, COUNTS)
        | {name: [*COUNTS[name][:-2], 10**6, 0] for name in ("s1", "s2", "s3")},
        ["--transpose"],
        [(3, N - 2), (3, N)],
    ),
    "a word in a sample": (
        with_cells("s2", {350: "lost"}, COUNTS),
        ["--transpose"],
        [(2, N), (2, N)],
    ),
    "first tallies": (
        with_first_row(["N_a", 5, 5, 5], with_first_row(["N_b", *[10**6] * 3], COUNTS)),
        ["--transpose"],
        [(3, N), (3, N + 2)],
    ),
    "a far first row": (with_first_row([900, 5000, 700], PLAIN), [], [(N, 3), (N + 1, 3)]),
    "a far last row": ({k: [*v, 999 + v[0]] for k, v in PLAIN.items()}, [], [(N, 3), (N + 1, 3)]),
    "two quantities": (GENES | TWINS, ["--transpose"], [(3, N), (3, N), (6, N)]),
    "a value and its error": (
        GENES | samples(*(f"{sample}_{what}" for sample in "abc" for what in ("tpm", "sd"))),
        ["--transpose"],
        [(3, N), (3, N), (6, N)],
    ),
    "no pattern": (
        GENES | {"size": DISTINCT} | samples("liver", "brain", "heart", "lung"),
        ["--transpose"],
        [(4, N), (5, N)],
    ),
}


@pytest.mark.parametrize("case", IN_DOUBT)
def test_each_reading_of_a_stop_works_when_pasted(command, case):
    columns, options, shapes = IN_DOUBT[case]
    arguments = saved(columns), *options, "--missing", "drop", "--json"
    results = [command("fit", *arguments, *words).json for words in readings(command, *arguments)]
    assert [(found["n_samples"], found["n_features"]) for found in results] == shapes


def test_everything_in_doubt_is_named_at_once(command):
    columns = with_cells("girth", {7: -99.9, 8: -99.9}, with_cells("mass", {350: "n.d."}))
    columns = with_first_row([N + 1, 900, 5000, 700], {"dose, mg": SHUFFLED} | columns)
    arguments = saved(columns), "--missing", "drop", "--na", "x", "--json"
    found = command("fit", *arguments, *readings(command, *arguments)[-1]).json
    assert (found["n_samples"], found["feature_names"]) == (N - 3, list(PLAIN))
    with pytest.raises(prinax.InputError, match=r"id='dose, mg', na=\['x', 'n.d.', '-99.9'\]"):
        prinax.read("t.csv", na="x")


def test_a_class_with_no_header_is_in_doubt(command):
    assert readings(command, saved(PLAIN | {"class": CODES}, header=False))[0] == ["--label", "V4"]
    pixels = {at: RANDOM.binomial(9, 0.3, 1000) for at in range(6)} | {6: np.arange(1000) % 10}
    assert readings(command, saved(pixels, header=False))[0] == ["--label", "V7"]
    assert prinax.read(saved(QUESTIONS, header=False), header=False).shape == (N, 12)
    assert prinax.read(saved({"id": DISTINCT} | PLAIN, header=False)).shape == (N, 3)
    counts = {name: RANDOM.choice(10**6, N, replace=False) for name in "abc"}
    assert prinax.read(saved(counts, header=False)).shape == (N, 3)


@pytest.mark.parametrize(
    "columns",
    [
        with_cells("mass", {200: 5000.25}),  # an outlier, which is not at an end
        with_cells("mass", {0: 5000.25}),  # in one column only
        with_cells("mass", {5: 99, 9: 100}),
        PLAIN | {"wage": [99, 99, *RANDOM.integers(10, 90, N - 2)]},
        PLAIN | {"saturation": [99, 98, 97, *RANDOM.integers(95, 97, N - 3)]},
        with_cells("mass", {5: 999}),  # once
        PLAIN | {"rain": [0] * (N - 2) + [1000, 1000]},
        with_first_row([0] * 20, run_of(SPECTRUM, base=0)),
        PLAIN | {"dose": [f"{code}0 mg" for code in CODES]},
        PLAIN | {"ticket": [f"PC {n}" if n % 3 else n for n in DISTINCT]},
    ],
)
def test_ordinary_oddities_do_not_stop(columns):
    assert prinax.read(saved(columns)).shape[0] == len(next(iter(columns.values())))


def test_variables_that_are_only_large_or_only_named_apart_are_data():
    largest = with_first_row(["g_top", *[10**6] * 3], COUNTS)
    named = with_cells("gene", {0: "actin", 1: "tubulin"}, COUNTS)
    for columns in (largest, named):
        assert prinax.read(saved(columns), transpose=True).shape == (3, len(columns["gene"]))


def test_variables_that_are_left_out_are_not_judged(command):
    columns = with_first_row(["__b", *[10**6] * 3], with_first_row(["__a", *["lost"] * 3], COUNTS))
    assert ["--exclude", "__a"] in readings(command, saved(columns), "--transpose")
    assert prinax.read("t.csv", transpose=True, exclude="__*").shape == (3, N)
    assert prinax.read("t.csv", transpose=True, columns="g0:g9").shape == (3, 10)


def test_a_sample_sheet_says_which_columns_are_samples():
    organs = ["liver", "brain", "heart", "lung"]
    sheet = pd.DataFrame({"sample": organs, "kind": list("aabb")})
    path = saved(GENES | {"size": DISTINCT} | samples(*organs))
    assert list(prinax.read(path, transpose=True, samples=sheet).ids) == organs


def test_ids_that_seldom_repeat_are_in_doubt_with_no_header(command):
    ids = 10**6 + np.append(DISTINCT[1:], DISTINCT[1])
    assert readings(command, saved({"id": ids} | QUESTIONS, header=False))[0] == ["--label", "V1"]


def test_years_under_any_name():
    frame = pd.DataFrame({"FY": 1989 + COUNTER} | PLAIN)[:30]
    assert list(map(int, prinax.read(saved(frame[::-1])).ids)) == list(range(2019, 1989, -1))
    assert prinax.read(saved(frame.assign(FY=1900 + 3 * COUNTER[:30]))).shape == (30, 4)


def test_the_notes_name_each_column_once():
    columns = {"subject_id": DISTINCT, "year": 1990 + CODES, "sex": ["f", "m"] * (N // 2)}
    notes = " ".join(prinax.read(saved(columns | PLAIN)).notes)
    assert [notes.count(name) for name in columns] == [1, 1, 1]
    assert "Left out of the measurements: year (times)." in notes


def test_a_second_header_is_left_out_and_still_scored():
    path = saved(with_first_row(["nm", *range(900, 920)], NAMED | SPECTRUM))
    model = prinax.fit(path, 2)
    assert_allclose(model.mean, np.mean(list(SPECTRUM.values()), axis=1))
    assert prinax.analyze(model, path).fitted
    assert len(model.transform(path)) == prinax.read(path, keep_odd=True).shape[0] == N + 1


def test_a_row_of_codes_under_a_word_among_dates():
    dates = {"date": pd.date_range("2001-01-01", periods=N).strftime("%m/%d/%Y")}
    columns = with_first_row(["Transform:", 5, 5, 2, 1], dates | PLAIN | {"rate": FRACTIONS})
    assert prinax.read(saved(columns)).shape == (N, 4)


def test_flags_are_read_in_a_run_of_years():
    years = {str(year): RANDOM.integers(80, 130, N) for year in range(2011, 2016)}
    flagged = years | {"2013": [f"{value} b" for value in years["2013"][:-1]] + [": c"]}
    expected = np.column_stack(list(years.values())).astype(float)
    expected[-1, 2] = np.nan
    assert_array_equal(prinax.read(saved(NAMED | flagged)).to_numpy(), expected)


def test_a_mark_that_reads_two_ways(command):
    Path("t.csv").write_text("town,people,shops\na,1.234,7\nb,812,9\nc,12.500,4\n")
    assert "'1.234' is ambiguous" in command("fit", "t.csv", status=1).err
    assert prinax.read("t.csv", decimal=",").to_numpy()[:, 0].tolist() == [1234, 812, 12500]
    Path("t.csv").write_text("town,share,shops\na,1.234,7\nb,0,9\nc,12.500,4\n")
    assert prinax.read("t.csv").to_numpy()[:, 0].tolist() == [1.234, 0, 12.5]


def test_new_rows_take_the_models_roles():
    columns = {"Run": SHUFFLED, "dose_mg": SHUFFLED} | with_cells("mass", {1: -999, 2: -999})
    model = prinax.fit(saved(columns), 2, columns="dose_mg:girth", keep_odd=True)
    analysis = prinax.analyze(model, "t.csv")
    assert_array_equal(np.array(analysis.scores.index, int), SHUFFLED)


def test_a_model_remembers_what_stands_for_a_missing_value():
    columns = with_cells("mass", {5: -999, 9: -999})
    prinax.fit(prinax.read(saved(columns), na=-999), 2, missing="drop").save("model.npz")
    model, frame = prinax.load("model.npz"), pd.DataFrame(columns)
    complete = np.delete(frame.to_numpy(), [5, 9], axis=0)
    expected = (complete - complete.mean(axis=0)) @ model.components.T
    for rows in ("t.csv", frame, frame.to_numpy()):
        assert_allclose(model.transform(rows, missing="drop", na="lost"), expected, atol=1e-9)
        with pytest.raises(prinax.InputError, match="missing"):
            model.transform(rows)


@pytest.mark.parametrize("kind", ["ids", "lines", "frame", "array", "stream", "transposed"])
def test_rows_are_left_out_by_id_line_or_position(kind):
    frame, values = pd.DataFrame(NAMED | PLAIN), np.column_stack(list(PLAIN.values()))
    frame.set_index("name").T.to_csv("turned.csv")
    data, options = {
        "ids": (saved(frame), {"exclude_rows": "s3,s10"}),
        "lines": ("t.csv", {"exclude_rows": [5, "line 12"]}),
        "frame": (frame, {"exclude_rows": ["s3", "s10"]}),
        "array": (values, {"exclude_rows": np.array([10, 3])}),
        "stream": (iter(np.split(values, 50)), {"exclude_rows": [3, 10]}),
        "transposed": ("turned.csv", {"exclude_rows": ["s3", "s10"], "transpose": True}),
    }[kind]
    assert_allclose(prinax.fit(data, **options).mean, np.delete(values, [3, 10], 0).mean(axis=0))
    with pytest.raises(prinax.InputError, match="'s999', which is not a row"):
        prinax.read("t.csv", exclude_rows="s999")


def test_columns_by_pattern():
    assert prinax.read(saved(TWINS), columns="norm area*").names == tuple(TWINS)[3:]
    assert prinax.read("t.csv", exclude="*A,*B").names == ("Area C", "Norm Area C")


def test_a_frame_is_taken_as_it_is_typed():
    frame = pd.DataFrame({"class": CODES, "Year": 1990 + CODES, "fat": -999.0} | SPECTRUM)
    assert prinax.read(frame).shape == frame.shape
    vectors = pd.DataFrame({"tokens": DISTINCT, "v": list(np.ones((N, 3)))})
    for data, name in [
        (frame.assign(subject_id=CODES), "subject_id"),
        (pd.DataFrame({"step": COUNTER} | PLAIN), "step"),
        (vectors, "tokens"),
    ]:
        with pytest.warns(UserWarning, match=f"Left out of the measurements: {name}") as warned:
            assert name not in prinax.read(data).names
        assert warned[0].filename == __file__


def test_parquet_is_judged_as_text_is():
    pd.DataFrame({"fat": FRACTIONS, "class": CODES} | SPECTRUM).to_parquet("t.parquet")
    dataset = prinax.read("t.parquet")
    assert (dataset.names, list(dataset.labels)) == (tuple(SPECTRUM), ["fat", "class"])
    assert dataset.row_name(0) == "row 0"


def test_the_shared_forms(shared, command):
    for form in json.loads((shared / "forms" / "expected.json").read_text()):
        name, *options = form["command"].split()
        arguments = name, shared / "forms" / form["file"], *options, "--json"
        if "must_name" in form:
            assert form["must_name"] in command(*arguments, status=int(name == "mds")).err
            continue
        if form["file"] in ("sentinel.csv", "protein_groups.txt"):
            arguments += tuple(readings(command, *arguments[1:])[0])
        found = command(*arguments).json
        shares = found.get("explained_variance_ratio") or found["shares"]
        assert_allclose(shares[:2], form["shares"], atol=2e-4 if "impute" in options else 1e-6)
