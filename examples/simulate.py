"""Write the simulated tables that docs/recipes.md uses. Each has a planted structure.

python examples/simulate.py examples/simulated
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

folder = Path(sys.argv[1])
rng = np.random.RandomState(0)  # NumPy promises that this generator's numbers never change


def names(prefix, count):
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def effect(width, share, size):
    """A change in the logarithm of some of the columns."""
    return rng.normal(0, size, width) * (rng.rand(width) < share)


def write(name, labels, values=None, columns=None, **options):
    table = pd.DataFrame(labels).join(pd.DataFrame(values, columns=columns))
    table.to_csv(folder / name, index=False, **options)


def rna_seq():
    """A treatment and a weaker batch effect, beneath unequal sequencing depths."""
    treated, batch = np.repeat([0, 1], 6), np.tile([0, 1], 6)
    logs = rng.normal(4.5, 1.6, 800) + rng.normal(0, 0.45, (12, 1)) + rng.normal(0, 0.1, (12, 800))
    logs += np.outer(treated, effect(800, 0.15, 1)) + np.outer(batch, effect(800, 0.3, 0.4))
    samples = names("lib", 12)
    write("gene_counts.csv", {"gene": names("gene", 800)}, rng.poisson(np.exp(logs)).T, samples)
    sheet = {
        "condition": np.where(treated, "treated", "control"),
        "batch": np.where(batch, "B", "A"),
    }
    write("gene_samples.csv", {"sample": samples} | sheet)


def peaks():
    """Cases and controls at unequal dilutions, a pooled QC, and gaps below a detection limit."""
    classes = np.array((["QC"] + ["case", "control"] * 3) * 5 + ["QC"])
    is_qc = classes == "QC"
    logs = rng.normal(10, 1.2, 80) + rng.normal(0, 0.2, (36, 80))
    logs += np.outer(classes == "case", effect(80, 0.4, 0.8))
    logs[is_qc] = np.log(np.exp(logs[~is_qc]).mean(axis=0))
    logs[~is_qc] += rng.normal(0, 0.3, (30, 1))
    areas = np.exp(logs + rng.normal(0, 0.04, logs.shape))
    areas[areas < 4000] = np.nan
    labels = {"sample": names("inj", 36), "class": classes}
    columns = [f"M{mass}T{rng.randint(30, 600)}" for mass in range(101, 661, 7)]
    write("peaks.csv", labels, areas, columns, float_format="%.1f")


def spectra():
    """One band that grows with the protein, beneath scatter and sloping baselines."""
    nm, protein = np.arange(1100, 2300, 10), rng.uniform(8, 16, 40).round(1)
    centres, widths = np.array([[1200], [1450], [1930], [2100]]), np.array([[50], [60], [55], [40]])
    amounts = np.outer(protein, [0, 0, 0, 0.03]) + np.array([0.3, 0.6, 0.9, 0])
    values = amounts @ np.exp(-np.square((nm - centres) / widths)) * rng.lognormal(0, 0.2, (40, 1))
    values += rng.uniform(0, 0.6, (40, 1)) + rng.normal(0, 3e-5, (40, 1)) * (nm - 1100)
    labels = {"sample": names("flour", 40), "protein": protein}
    write("spectra.csv", labels, rng.normal(values, 0.001), nm, float_format="%.4f")


def survey():
    """One attitude behind four of the answers. Age and region have nothing to do with it."""
    attitude = rng.normal(size=150)
    answers = {"id": names("P", 150), "age": rng.randint(18, 80, 150)}
    answers["region"] = rng.choice(["north", "south", "west"], 150)
    for question, levels in {
        "commute": ["car", "bus", "bicycle"],
        "recycles": ["never", "sometimes", "always"],
        "meat": ["daily", "weekly", "rarely"],
    }.items():
        answers[question] = np.take(levels, np.digitize(rng.normal(attitude, 0.5), [-0.5, 0.5]))
    answers["flights"] = rng.poisson(np.exp(0.8 - 0.6 * attitude))
    write("survey.csv", answers)


def microbiome():
    """Three body sites, with unequal depths and many zeros."""
    site = np.repeat(["gut", "mouth", "skin"], 10)
    logs = rng.normal(0, 1.5, 90) + np.repeat(rng.normal(0, 1.3, (3, 90)), 10, axis=0)
    shares = np.exp(rng.normal(logs, 0.5))
    counts = rng.poisson(
        shares / shares.sum(axis=1, keepdims=True) * rng.lognormal(8, 0.6, (30, 1))
    )
    write("otus.csv", {"sample": names("swab", 30), "site": site}, counts, names("OTU", 90))


def embeddings():
    """Four topics, which differ in direction. The vectors' lengths mean nothing."""
    topic = np.repeat(["art", "law", "sport", "travel"], 25)
    vectors = rng.normal(np.repeat(rng.normal(size=(4, 48)), 25, axis=0), 0.5)
    vectors *= rng.lognormal(-2, 0.5, (100, 1))
    labels = {"id": names("doc", 100), "topic": topic}
    write("embeddings.csv", labels, vectors, names("dim", 48), float_format="%.3f")


def genotypes():
    """Three populations, as PLINK's three files, with 2% of the calls missing."""
    shared, population = rng.uniform(0.1, 0.9, 600), np.repeat(range(3), 20)
    counts = rng.binomial(2, rng.beta(5 * shared, 5 * (1 - shared), (3, 600))[population])
    codes = np.where(rng.uniform(size=counts.shape) < 0.02, 1, np.array([3, 2, 0])[counts])
    packed = codes.T.reshape(600, -1, 4) @ [1, 4, 16, 64]
    (folder / "cohort.bed").write_bytes(b"\x6c\x1b\x01" + packed.astype(np.uint8).tobytes())
    variants = (f"{1 + n // 30} rs{n + 1} 0 {1000 * n} A G\n" for n in range(600))
    (folder / "cohort.bim").write_text("".join(variants), newline="\n")
    samples = (f"pop{own + 1} person{n + 1} 0 0 0 -9\n" for n, own in enumerate(population))
    (folder / "cohort.fam").write_text("".join(samples), newline="\n")


def ocean():
    """Ten years of sea temperatures around an island, with a slow swing along the equator."""
    times = pd.date_range("2010-01-01", periods=120, freq="MS")
    lat, lon = np.arange(-60.0, 61, 10), np.arange(120.0, 281, 10)
    tongue = np.exp(-np.square(lat / 15))[:, None] * np.exp(-np.square((lon - 230) / 50))
    swing = 2 * np.sin(np.arange(120) / 7)[:, None, None]
    values = rng.normal(28 - np.abs(lat)[:, None] / 3 + swing * tongue, 0.2)
    values[:, 2:5, :3] = np.nan
    field = xr.DataArray(values, {"time": times, "lat": lat, "lon": lon}, name="sst")
    packing = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32768}
    field.to_netcdf(folder / "ocean.nc", engine="scipy", encoding={"sst": packing})


for simulate in (rna_seq, peaks, spectra, survey, microbiome, embeddings, genotypes, ocean):
    simulate()
