"""Robust PCA, against the PCA of the rows that are known to be good, and against rrcov."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kinds import FILES, IN_MEMORY, maker
from scipy.linalg import subspace_angles

import prinax
from prinax import InputError

REFERENCE = Path(__file__).parents[3] / "shared" / "reference"
KINDS = ["scattered", "tight", "shifted", "two groups", "leverage", "cells", "huge"]


def planted(n, p, k, bad, kind, seed=0):
    """Rows near k axes, of which the first `bad` are spoilt."""
    random = np.random.default_rng(seed)
    *axes, aside = np.linalg.qr(random.normal(size=(p, k + 1)))[0].T * max(1, (2 * p / n) ** 0.5)
    rows = random.normal(size=(n, k)) * np.linspace(8, 4, k) @ axes + random.normal(size=(n, p))
    noise, spoilt = random.normal(size=(bad, p)), rows[:bad]
    match kind:
        case "scattered":
            spoilt += noise * max(2, 15 / p**0.5)
        case "tight":
            spoilt[:] = 14 * aside + noise / 20
        case "shifted":
            spoilt += 14 * aside
        case "two groups":
            spoilt += np.outer((-1) ** np.arange(bad), 16 * aside)
        case "leverage":
            spoilt += 50 * axes[1] + 20 * axes[0]
        case "cells":
            spoilt[np.arange(bad), random.integers(p, size=bad)] += 1e3
        case "huge":
            spoilt *= 1e9
    return rows


def degrees(first, second):
    return np.degrees(subspace_angles(first.T, second.T).max())


@pytest.mark.parametrize("shape", [(120, 10), (100, 600), (2500, 40)])
@pytest.mark.parametrize("share", [0.05, 0.15, 0.25])
@pytest.mark.parametrize("kind", KINDS)
def test_the_axes_are_those_of_the_good_rows(kind, share, shape):
    bad = int(share * shape[0])
    rows = planted(*shape, 3, bad, kind)
    model, clean = prinax.fit(rows, 3, robust=True), prinax.fit(rows[bad:], 3)
    assert degrees(model.components, clean.components) < 5
    assert np.allclose(model.singular_values, clean.singular_values, rtol=0.1)


@pytest.mark.parametrize("shape", [(30, 4), (200, 20), (50, 400)])
def test_clean_rows_are_seldom_set_aside(shape):
    models = [prinax.fit(planted(*shape, 2, 0, "", seed), 2, robust=True) for seed in range(40)]
    assert sum(model.n_samples < shape[0] for model in models) <= 3


@pytest.mark.parametrize("shape", [(3000, 12), (60, 300)])
def test_the_order_of_the_rows_does_not_matter(shape):
    rows = planted(*shape, 2, 0, "") * np.random.default_rng(0).lognormal(0, 0.4, (shape[0], 1))
    model = prinax.fit(rows, 2, robust=True)
    shuffled = prinax.fit(np.random.default_rng(1).permutation(rows), 2, robust=True)
    assert shuffled.n_samples == model.n_samples < shape[0]
    assert np.allclose(shuffled.components, model.components, atol=1e-6)


@pytest.mark.parametrize("kind", [*IN_MEMORY, *FILES])
def test_every_kind_of_input(kind, tmp_path):
    rows = planted(80, 8, 2, 12, "tight")
    model = prinax.fit(maker(kind, rows, tmp_path)(), 2, robust=True, scale=True)
    assert np.allclose(model.components, prinax.fit(rows[12:], 2, scale=True).components)


def test_scaling_is_robust_too():
    rows = planted(200, 30, 2, 0, "") * np.geomspace(1e-3, 1e3, 30)
    rows[:40, 0] += 1e-1  # in one column of tiny units
    model = prinax.fit(rows, 2, robust=True, scale=True)
    assert np.allclose(model.scale, rows[40:].std(axis=0, ddof=1), rtol=0.02)


@pytest.mark.parametrize("prep", ["log", "log,top:9,pareto"])
def test_steps_learn_from_the_bulk_and_the_notes_name_the_rest(prep, tmp_path):
    frame = pd.DataFrame(np.exp(planted(90, 12, 2, 5, "huge").clip(-60, 60) / 9)).add_prefix("x")
    frame = frame.set_axis([f"s{row}" for row in range(90)]).assign(batch="a")
    frame.iloc[50, 3] = np.nan
    model = prinax.fit(frame, 2, robust=True, prep=prep, missing="drop")
    clean = prinax.fit(frame[5:], 2, prep=prep, missing="drop")
    assert np.allclose(model.components, clean.components)
    assert "set aside 5 of 89 rows, as outside the bulk: row 's0', row 's1'" in repr(model)
    model.save(tmp_path / "model.npz")
    restored = prinax.load(tmp_path / "model.npz")
    assert restored.robust
    assert "s0" not in repr(restored)


@pytest.mark.parametrize("k", [None, 0.9, "parallel", 8])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_any_choice_of_components(k, dtype):
    rows = planted(150, 8, 2, 20, "tight").astype(dtype)
    assert prinax.fit(rows, k, robust=True).n_samples == 130


def test_exact_structure_and_repeated_rows():
    random = np.random.default_rng(0)
    flat = np.column_stack([random.normal(size=(100, 2)) @ random.normal(size=(2, 30)), [7] * 100])
    assert prinax.fit(flat, 2, robust=True).n_samples == 100
    flat[:10] += random.normal(size=(10, 31)) / 100
    assert prinax.fit(flat, 2, robust=True).n_samples == 90
    mostly_equal = np.repeat(flat[:40], [61] + [1] * 39, axis=0)
    assert prinax.fit(mostly_equal, 2, robust=True).n_samples >= 75


def test_weights_apply_to_the_bulk():
    rows, weights = planted(100, 6, 2, 10, "shifted"), np.arange(100) % 3
    model = prinax.fit(rows, 2, robust=True, sample_weight=weights)
    assert np.allclose(
        model.components, prinax.fit(rows[10:], 2, sample_weight=weights[10:]).components
    )


def test_the_estimator_and_the_command_score_every_row(command):
    rows = planted(60, 200, 2, 9, "shifted")
    expected = prinax.fit(rows[9:], 2).transform(rows)
    assert np.allclose(prinax.PCA(2, robust=True).fit_transform(rows), expected)
    np.save("rows.npy", rows)
    command("fit", "rows.npy", "-k", "2", "--robust", "--scores", "s.npy", "--report", "r.html")
    assert np.allclose(np.load("s.npy"), expected)


def test_what_cannot_be_robust_is_refused():
    rows = planted(30, 4, 2, 0, "")
    gappy = np.where(np.eye(30, 4), np.nan, rows)
    for data, options, said in [
        (rows[:5], {}, "it takes 8"),
        (gappy, {}, "missing value .* row 0, column 0"),
        (gappy, {"missing": "impute"}, "cannot judge imputed"),
        (
            pd.DataFrame(rows).assign(kind=[*"ab"] * 15),
            {"categorical": "all"},
            "rare level",
        ),
        (prinax.Summary(rows), {}, "robust=True needs"),
    ]:
        with pytest.raises(InputError, match=said):
            prinax.fit(data, 2, robust=True, **options)


@pytest.mark.skipif(not REFERENCE.exists(), reason="needs the shared reference data")
@pytest.mark.parametrize(
    ("name", "case", "most_degrees"),
    [
        ("hbk", "robpca", 1e-4),
        ("hbk", "robpca_k3", 1e-4),
        ("bus", "robpca", 10),
        ("bus", "robpca_mad_scaled", 10),
    ],
)
def test_against_rrcov(name, case, most_degrees):
    rows = pd.read_csv(REFERENCE / f"{name}.csv", index_col=0).to_numpy(float)
    if "mad" in case:
        rows = np.delete(rows, 8, axis=1)
        rows /= np.median(abs(rows - np.median(rows, axis=0)), axis=0)
    result = json.loads((REFERENCE / f"{name}.json").read_text())["cases"][case]["result"]
    axes = np.transpose(result["rotation"])
    cosines = abs((prinax.fit(rows, len(axes), robust=True).components * axes).sum(axis=1))
    assert np.degrees(np.arccos(cosines.clip(max=1))).max() < most_degrees


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("size", [1e8, 1e18, 9.9e37, 1e120])
def test_one_enormous_cell_hides_no_other_outlier(size, scale):
    rows = planted(80, 8, 3, 8, "scattered")
    rows[40, 2] = size
    model = prinax.fit(rows, 3, robust=True, scale=scale)
    good = prinax.fit(np.delete(rows, [*range(8), 40], axis=0), 3, scale=scale)
    assert model.n_samples == good.n_samples
    assert degrees(model.components, good.components) < 1e-6


@pytest.mark.parametrize("ones", [3, 16, 22])
def test_the_rarer_value_of_a_flag_makes_no_outlier(ones):
    rows = np.column_stack([planted(76, 8, 3, 5, "scattered"), np.arange(76)[::-1] < ones])
    flagged, plain = (prinax.fit(part, 3, robust=True, scale=True) for part in (rows, rows[:, :8]))
    assert flagged.info.notes == plain.info.notes
    assert 71 <= flagged.n_samples < 76


def test_every_output_agrees_on_the_rows_that_were_set_aside(command):
    rows = planted(60, 10, 2, 9, "shifted")
    grade = prinax.fit(rows[9:], 1).transform(rows)[:, 0] + np.sin(np.arange(60))
    grade[:9] *= -5
    pd.DataFrame(rows).add_prefix("x").assign(grade=grade).to_csv("a.csv", index=False)
    outputs = "--scores", "s.csv", "--associations", "p.csv", "--report", "r.html"
    said = command("fit", "a.csv", "-k", "2", "--robust", "--label", "grade", *outputs).err
    assert ", ".join(f"line {line}" for line in range(2, 11)) + "." in said
    scores = pd.read_csv("s.csv")
    assert np.flatnonzero(scores.set_aside).tolist() == list(range(9))
    r = np.corrcoef(scores.PC1[9:], grade[9:])[0, 1]
    assert pd.read_csv("p.csv").value[0] == pytest.approx(r)
    assert f"PC1 (correlation {r:.2f})" in Path("r.html").read_text(encoding="utf-8")
