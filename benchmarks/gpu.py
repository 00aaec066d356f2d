"""Time prinax on a GPU beside PyTorch's own routes: python benchmarks/gpu.py"""

from functools import partial

import numpy as np
from measure import best_time, duration, exact_shares, print_table, worst_error
from workloads import decaying

import prinax


def torch_shares(torch, rows, k, route):
    centred = rows - rows.mean(dim=0)
    if route == "pca_lowrank":
        sigmas = torch.pca_lowrank(centred, k + 10, center=False)[1]
    else:
        sigmas = torch.linalg.svd(centred, full_matrices=False)[1]
    return (sigmas[:k] ** 2 / centred.square().sum()).cpu().numpy()  # the copy waits for the GPU


def main():
    try:
        import torch
    except ImportError:
        return print("Skipped: PyTorch is not installed.")
    if not torch.cuda.is_available():
        return print("Skipped: there is no GPU.")
    table = []
    for n, p, k in [(1_000_000, 100, 10), (300_000, 768, 128), (20_000, 5000, 50)]:
        data = decaying(n, p, np.float32)
        rows, exact = torch.asarray(data, device="cuda"), exact_shares(data, k)
        calls = {"prinax": lambda rows=rows, k=k: prinax.fit(rows, k).explained_variance_ratio}
        calls |= {
            route: partial(torch_shares, torch, rows, k, route) for route in ("pca_lowrank", "svd")
        }
        for tool, call in calls.items():
            seconds, shares = best_time(call)
            table.append(
                [f"{n:,} x {p:,}", tool, duration(seconds), f"{worst_error(shares, exact):.0e}"]
            )
    print_table(("data", "tool", "time", "error"), table)
    return print(torch.cuda.get_device_name())


if __name__ == "__main__":
    main()
