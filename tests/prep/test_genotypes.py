from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact import assert_contract
from numpy.testing import assert_allclose

import prinax
from prinax import InputError


def simulated(n_samples=63, n_variants=900):
    """Counts of the first allele in three populations, which take turns."""
    random = np.random.default_rng(0)
    shared = random.uniform(0.1, 0.9, n_variants)
    frequencies = random.beta(4 * shared, 4 * (1 - shared), (3, n_variants))
    counts = random.binomial(2, frequencies[np.arange(n_samples) % 3]).astype(float)
    counts[random.random(counts.shape) < 0.02] = np.nan
    return counts


def written(stem, counts, ids=None, alleles=None, chromosomes=None):
    n_samples, n_variants = counts.shape
    codes = np.select([counts == 2, counts == 1, counts == 0], [0, 2, 3], 1)
    codes = np.pad(codes.T, ((0, 0), (0, -n_samples % 4))).reshape(n_variants, -1, 4)
    Path(f"{stem}.bed").write_bytes(
        b"\x6c\x1b\x01" + (codes @ [1, 4, 16, 64]).astype("u1").tobytes()
    )
    ids = [f"rs{at}" for at in range(n_variants)] if ids is None else ids
    rows = zip(chromosomes or [1] * n_variants, ids, alleles or ["A G"] * n_variants, strict=True)
    lines = (f"{where} {name} 0 {at} {pair}\n" for at, (where, name, pair) in enumerate(rows))
    Path(f"{stem}.bim").write_text("".join(lines))
    Path(f"{stem}.fam").write_text("".join(f"P{n % 3} S{n} 0 0 0 -9\n" for n in range(n_samples)))
    return f"{stem}.bed"


def standardized(counts):
    means = np.nanmean(counts, axis=0)
    kept = (means > 0) & (means < 2)
    return np.nan_to_num((counts - means)[:, kept] / np.sqrt(means * (1 - means / 2))[kept])


@pytest.fixture
def cohort(tmp_path):
    return written(tmp_path / "cohort", simulated())


def test_the_shared_cohort_matches_plink2(shared):
    folder = shared / "genotypes"
    model = prinax.fit(folder / "cohort.bed", 10)
    theirs = pd.read_csv(folder / "meanimpute.eigenvec", sep="\t")
    eigenvalues = np.loadtxt(folder / "meanimpute.eigenval")
    assert [float(f"{value:.6g}") for value in model.singular_values**2 / 1900] == [*eigenvalues]
    scores = model.transform(folder / "cohort.bed")
    vectors, expected = scores / model.singular_values, theirs.filter(like="PC").to_numpy()
    assert_allclose(vectors * np.sign((vectors * expected).sum(axis=0)), expected, atol=5.1e-7)
    assert "100 variants not on an autosome: chromosome X" in model.info.notes[0]
    assert "6 monomorphic variants" in model.info.notes[1]

    centres = pd.DataFrame(scores[:, :2]).groupby(theirs["#FID"]).mean().to_numpy()
    heldout = model.transform(folder / "heldout.bed")[:, :2]
    distances = np.linalg.norm(heldout - np.repeat(centres, 6, axis=0), axis=1)
    assert distances.max() < 0.2 * np.linalg.norm(centres[0] - centres[1])


@pytest.mark.parametrize("solver", ["auto", "covariance", "gram", "krylov", "svd"])
@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("left_out", [[], [0, 17]])
def test_the_contract_holds(cohort, solver, is_large, left_out, monkeypatch):
    if is_large:
        monkeypatch.setattr("prinax._util.tuning.COMPILED_CALLS", 0)
        monkeypatch.setattr("prinax._util.tuning.FLOAT64_CALLS", 0)
    model = prinax.fit(cohort, 3, solver=solver, exclude_rows=[f"S{n}" for n in left_out] or None)
    Z = standardized(np.delete(simulated(), left_out, axis=0))
    assert_contract(model, Z.astype("f4" if is_large else "f8"))
    scores = np.delete(model.transform(cohort), left_out, axis=0)
    assert_allclose(scores, Z @ model.components.T, atol=1e-4 if is_large else 1e-10)


def test_the_kernel_decodes_float64_too(cohort, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.COMPILED_CALLS", 0)
    assert np.array_equal(prinax.read(cohort).to_numpy(), simulated(), equal_nan=True)


def test_variants_match_by_id_and_swapped_alleles_are_put_right(cohort, tmp_path):
    prinax.fit(cohort, 3).save(tmp_path / "m.npz")
    model, counts = prinax.load(tmp_path / "m.npz"), simulated()
    order, is_swapped = np.random.default_rng(1).permutation(900), np.arange(900) % 3 == 0
    counts = np.where(is_swapped, 2 - counts[:, order], counts[:, order])
    alleles = ["g a" if swapped else "A G" for swapped in is_swapped]
    other = written(tmp_path / "other", counts, [f"rs{at}" for at in order], alleles)
    assert_allclose(model.transform(other), model.transform(cohort), atol=1e-10)


@pytest.mark.parametrize("loss", ["absent", "other alleles", "missing", "both"])
def test_what_a_cohort_lacks_does_not_pull_it_to_the_origin(cohort, loss, tmp_path):
    model, counts, alleles = prinax.fit(cohort, 2), simulated(), None
    if loss in ("missing", "both"):
        counts[np.random.default_rng(2).random(counts.shape) < 0.5] = np.nan
    if loss in ("absent", "both"):
        counts = counts[:, :500]
    if loss == "other alleles":
        alleles = ["A G"] * 500 + ["C T"] * 400
    scores, whole = (
        model.transform(written(tmp_path / "b", counts, None, alleles)),
        model.transform(cohort),
    )
    assert np.sum(scores * whole) / np.sum(whole * whole) == pytest.approx(1, abs=0.04)


def test_a_sample_is_scored_alike_in_any_cohort(cohort, tmp_path):
    model, counts = prinax.fit(cohort, 2), simulated()
    counts[1, :700] = np.nan
    few, many = (written(tmp_path / f"c{n}", counts[:n]) for n in (2, 63))
    assert_allclose(model.transform(few), model.transform(many)[:2])
    assert_allclose(
        prinax.analyze(model, many).distances.values[:2],
        prinax.analyze(model, few).distances.values,
    )


def test_variants_with_no_id_match_by_their_place(tmp_path):
    model = prinax.fit(written(tmp_path / "a", simulated(), ["."] * 900), 2)
    assert model.feature_names[0] == "1:0:A:G"
    assert_allclose(
        model.transform(written(tmp_path / "b", simulated())), model.transform(tmp_path / "a.bed")
    )


@pytest.mark.parametrize(("last", "n_left_out"), [(22, 10), (29, 0)])
def test_chromosome_23_is_x_only_in_humans(tmp_path, last, n_left_out):
    counts = simulated()[:, np.isin(np.nanmean(simulated(), axis=0), (0, 2), invert=True)][:, :100]
    path = written(tmp_path / "a", counts, chromosomes=[last] * 90 + [23] * 10)
    assert prinax.fit(path, 2).n_features == 100 - n_left_out


def test_the_command_joins_a_sheet_and_projects(command, cohort):
    sheet = pd.DataFrame({"IID": [f"S{n}" for n in range(60)], "site": ["x", "y", "z"] * 20})
    sheet.to_csv("sheet.csv", index=False)
    outputs = "-o", "m.npz", "--scores", "s.csv", "--report", "r.html"
    command("fit", cohort, "-k", "2", "--samples", "sheet.csv", *outputs)
    assert "groups of site account for 9" in Path("r.html").read_text("utf-8")
    command("transform", "m.npz", cohort, "-o", "t.csv")
    fitted, projected = (
        pd.read_csv(name, index_col="IID")[["PC1", "PC2"]] for name in ("s.csv", "t.csv")
    )
    assert_allclose(fitted, projected.loc[sheet["IID"]], atol=1e-10)


@pytest.mark.parametrize(
    ("extension", "change", "message"),
    [
        (".bed", lambda content: content[:-7], "14,396 bytes, but the 900 variants and 63 samples"),
        (".bim", lambda content: content[:-5], "Line 900 of cohort.bim has 4 fields"),
        (".fam", lambda content: content * 2, "belongs to another cohort"),
        (".fam", None, "needs cohort.fam beside it"),
        (".bed", lambda content: b"\x6c\x1b\x00" + content[3:], "plink2 --bfile cohort --make-bed"),
    ],
)
def test_a_damaged_cohort_is_refused(cohort, extension, change, message):
    path = Path(cohort).with_suffix(extension)
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(InputError, match=message):
        prinax.fit(cohort, 2)


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("a.vcf", b"##fileformat=VCFv4.2\n", "--vcf a.vcf"),
        ("a.pgen", b"\x6c\x1b\x10\0", "--pfile a"),
    ],
)
def test_another_format_gets_the_command_that_converts_it(command, name, content, source):
    Path(name).write_bytes(content)
    assert (
        f"plink2 {source} --max-alleles 2 --make-bed --out a" in command("fit", name, status=1).err
    )


def test_what_does_not_apply_is_refused(cohort, tmp_path):
    for options in ({"scale": True}, {"prep": "sqrt"}, {"robust": True}, {"missing": "drop"}):
        with pytest.raises(InputError, match="does not apply to genotypes"):
            prinax.fit(cohort, 2, **options)
    model, counts = prinax.fit(cohort, 2), simulated()
    counts[4] = np.nan
    for data, message in [
        (written(tmp_path / "few", counts[:, :200]), "needs a third of them"),
        (written(tmp_path / "empty", counts), "calls are there for row 'S4'"),
        (counts, "takes a PLINK .bed file"),
    ]:
        with pytest.raises(InputError, match=message):
            model.transform(data)
