"""Time the PCA of a .bed file beside plink2, as whole processes.

python benchmarks/genotypes.py SCRATCH

It needs plink2, and 1.7 GB in the folder SCRATCH.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from measure import best_time, command, duration, hardware, print_table

import prinax

N_POPULATIONS, K = 12, 10


def simulate(stem, n_samples, n_variants):
    """Populations that have drifted apart by different amounts, with 0.4% of the calls missing."""
    random = np.random.default_rng(0)
    sizes = 4 * random.multinomial(n_samples // 4, np.full(N_POPULATIONS, 1 / N_POPULATIONS))
    drift, codes = np.geomspace(0.1, 0.005, N_POPULATIONS), np.array([3, 2, 0], np.uint8)
    with stem.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for _start in range(0, n_variants, 100):
            shared, spread = random.uniform(0.05, 0.95, (100, 1)), (1 - drift) / drift
            frequencies = 256 * random.beta(shared * spread, (1 - shared) * spread)
            limits = np.repeat(frequencies.clip(max=255).astype(np.uint8), sizes, axis=1)
            first, second, luck = random.integers(0, 256, (3, 100, n_samples), np.uint8)
            calls = codes[(first < limits).view(np.uint8) + (second < limits)]
            calls[luck == 0] = 1
            file.write(sum(calls[:, at::4] << 2 * at for at in range(4)).tobytes())
    variants = (f"1 rs{number} 0 {number} A G\n" for number in range(1, n_variants + 1))
    stem.with_suffix(".bim").write_text("".join(variants))
    stem.with_suffix(".fam").write_text("".join(f"0 s{n} 0 0 0 -9\n" for n in range(n_samples)))


def measured(stem, n_samples, n_variants, with_peer):
    if not stem.with_suffix(".fam").exists():
        simulate(stem, n_samples, n_variants)
    outputs = "-o", stem.with_suffix(".npz"), "--scores", stem.with_suffix(".csv")
    ours, megabytes, _ = command("fit", stem.with_suffix(".bed"), "-k", K, *outputs)
    model, peer = prinax.load(stem.with_suffix(".npz")), ["", "", ""]
    if with_peer:
        flags = "--bfile", stem, "--pca", K, "approx", "--threads", os.cpu_count(), "--out", stem
        words = ["plink2", *map(str, flags)]
        theirs, _ = best_time(lambda: subprocess.run(words, capture_output=True, check=True), 1)
        ratios = model.singular_values**2 / n_variants / np.loadtxt(stem.with_suffix(".eigenval"))
        peer = [duration(theirs), f"**{theirs / ours:.1f}x**", f"{np.abs(ratios - 1).max():.0e}"]
    size = f"{n_samples:,} x {n_variants:,}"
    return [size, duration(ours), f"{megabytes} MB", model.info.passes, *peer]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    rows = [
        measured(folder / "usual", 10_000, 60_000, with_peer=True),
        measured(folder / "large", 30_000, 200_000, with_peer=False),
    ]
    header = "samples x variants", "prinax", "memory", "passes", "plink2", "ratio", "they differ by"
    print_table(header, rows)
    print(f"\n{hardware()}.")
