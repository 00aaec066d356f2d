"""Time prinax on a GPU beside PyTorch's own routes: python benchmarks/gpu.py"""

from functools import partial

import numpy as np
from measure import best_peer, best_time, duration, hardware, print_table, worst_error
from workloads import decaying

import prinax

CASES = [
    (1_000_000, 100, 10, np.float32),
    (1_000_000, 100, 10, np.float64),
    (300_000, 768, 128, np.float32),
    (100_000, 1_536, 256, np.float32),
    (20_000, 5_000, 50, np.float32),
    (2_000, 100_000, 20, np.float32),
]


def by_eigh(torch, rows, k, dtype=None):
    """The variance ratios and the scores, from the smaller of the two cross products."""
    centred = rows.to(dtype or rows.dtype)
    centred = centred - centred.mean(dim=0)
    is_tall = len(rows) >= rows.shape[1]
    cross = centred.T @ centred if is_tall else centred @ centred.T
    values, vectors = (part[..., -k:].flip(-1) for part in torch.linalg.eigh(cross))
    return values / cross.trace(), centred @ vectors if is_tall else vectors * values.sqrt()


def by_lowrank(torch, rows, k, iterations):
    centred = rows - rows.mean(dim=0)
    left, sigmas, _ = torch.pca_lowrank(centred, 2 * k + 10, center=False, niter=iterations)
    return sigmas[:k] ** 2 / centred.square().sum(), left[:, :k] * sigmas[:k]


def by_prinax(rows, k):
    pca = prinax.PCA(k)
    scores = pca.fit_transform(rows)
    return pca.explained_variance_ratio_, scores


def measured(torch, call, exact):
    def finished():
        shares, _scores = call()
        torch.cuda.synchronize()
        return shares

    finished()  # the first call loads the GPU's libraries
    seconds, shares = best_time(finished, repeats=5, patience=2)
    return seconds, worst_error(torch.asarray(shares).cpu().numpy(), exact)


def compare(torch, rows, k):
    exact = by_eigh(torch, rows, k, torch.float64)[0].cpu().numpy()
    peers = {"eigh": partial(by_eigh, torch, rows, k)}
    peers["eigh in float64"] = partial(by_eigh, torch, rows, k, torch.float64)
    for iterations in (2, 4, 8):
        peers[f"pca_lowrank, niter={iterations}"] = partial(by_lowrank, torch, rows, k, iterations)
    times, errors = {}, {}
    for tool, call in (peers | {"prinax": partial(by_prinax, rows, k)}).items():
        times[tool], errors[tool] = measured(torch, call, exact)
    best, name = best_peer(peers, times, errors)
    ours, theirs = ((duration(times[tool]), f"{errors[tool]:.0e}") for tool in ("prinax", best))
    title = f"{len(rows):,} x {rows.shape[1]:,} {str(rows.dtype).removeprefix('torch.')}"
    return [title, k, *ours, name, *theirs, f"**{times[best] / times['prinax']:.2f}x**"]


def main():
    try:
        import torch
    except ImportError:
        return print("Skipped: PyTorch is not installed.")
    if not torch.cuda.is_available():
        return print("Skipped: there is no GPU.")
    table = [
        compare(torch, torch.asarray(decaying(n, p, dtype), device="cuda"), k)
        for n, p, k, dtype in CASES
    ]
    print_table(("data", "k", "prinax", "error", "peer", "time", "error", "ratio"), table)
    return print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; {hardware()}.")


if __name__ == "__main__":
    main()
