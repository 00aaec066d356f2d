"""Predict how much quicker `fit_transform` gets on many cores, from a machine that has few.

The work is divided as for that many threads, and the parts then run in turn on one thread, which
measures their CPU time. py-spy finds the share of them that holds the GIL.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

from threadpoolctl import threadpool_limits
from workloads import EVERYDAY, WORKLOADS

import prinax
from prinax._util import threads
from prinax.matrix import base
from prinax.solvers import lapack

BY_NAME = {workload.name: workload for workload in (*WORKLOADS, *EVERYDAY)}
USUAL = ["tall", "pixels", "vectors", "features", "activations", "methylation", "documents"]
CORES = (16, 64)


@dataclass
class Profile:
    """CPU seconds. Each parallel step has its seconds and its number of parts."""

    total: float = 0.0
    lapack: float = 0.0
    steps: list[tuple[float, int]] = field(default_factory=list)

    @property
    def parallel(self):
        return sum(seconds for seconds, _ in self.steps)

    def predicted(self, gil_share):
        """A step is shared evenly, unless the GIL allows less. Nothing else gets any quicker."""
        shared = sum(seconds * max(1 / parts, gil_share) for seconds, parts in self.steps)
        return self.total - self.parallel + shared


def profile(workload, data, cores):
    found, solve = Profile(), lapack._run

    def in_turn(task, parts):
        started = time.process_time()
        results = [task(part, threading.Event()) for part in parts]
        found.steps.append((time.process_time() - started, len(parts)))
        return results

    def timed_solve(call, size):
        started = time.process_time()
        result = solve(call, size)
        found.lapack += time.process_time() - started
        return result

    estimator = prinax.PCA(workload.k, scale=workload.scale, whiten=workload.whiten)
    with (
        threadpool_limits(1),
        patch.object(threads._blas(), "lib_controllers", []),
        patch.object(threads, "_counts_from_environment", lambda: [cores]),
        patch.object(threads, "run_parallel", in_turn),
        patch.object(base, "run_parallel", in_turn),
        patch.object(lapack, "_run", timed_solve),
    ):
        started = time.process_time()
        estimator.fit_transform(data)
        found.total = time.process_time() - started
    return found


def quickest(workload, data, cores):
    return min((profile(workload, data, cores) for _ in range(2)), key=lambda found: found.total)


def keep_fitting(workload, data, seconds=1.5):
    """Fits for py-spy to sample. The profile before them has loaded the kernels."""
    started = time.process_time()
    while time.process_time() - started < seconds:
        profile(workload, data, CORES[-1])


def gil_share(name, cache):
    """The share of the parallel steps' samples that hold the GIL, by two py-spy on one process."""
    command = [sys.executable, __file__, name, "--sampled", *(["--cache", cache] if cache else [])]
    py_spy = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", "-f", "raw"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE) as fitting,
    ):
        fitting.stdout.readline()
        files = {flag: Path(folder, flag) for flag in ("--gil", "--idle")}
        spies = [
            subprocess.Popen(
                [*py_spy, "-r", "300", "-p", str(fitting.pid), flag, "-o", file],
                stdout=subprocess.DEVNULL,
            )
            for flag, file in files.items()
        ]
        for spy in spies:
            spy.wait()
        held, every = map(samples_in_steps, files.values())
    return held / every


def samples_in_steps(file):
    stacks = (line.rpartition(" ") for line in file.read_text().splitlines())
    return sum(int(count) for stack, _, count in stacks if "in_turn" in stack)


def load(workload, cache):
    if cache is None:
        return workload.make()
    with (cache / f"{workload.name}.pk").open("rb") as file:
        return pickle.load(file)


def row(workload, cache):
    held = gil_share(workload.name, cache)
    data = load(workload, cache)
    alone, *many = (quickest(workload, data, cores) for cores in (1, *CORES))
    most = many[-1]
    parts = most.parallel, most.lapack, most.total - most.parallel - most.lapack
    shares = [f"{share:.0%}" for share in (*(part / most.total for part in parts), held)]
    gains = [f"{alone.total / found.predicted(held):.1f}x" for found in many]
    name = f"{workload.name}: {data.shape[0]:,} x {data.shape[1]:,}"
    return [name, f"{alone.total:.2f} s", *shares, *gains]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=USUAL)
    parser.add_argument("--cache", type=Path, help="a folder where you pickled each as NAME.pk")
    parser.add_argument("--sampled", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    workloads = [BY_NAME[name] for name in arguments.names]
    if arguments.sampled:
        data = load(workloads[0], arguments.cache)
        profile(workloads[0], data, CORES[-1])
        print("ready", flush=True)
        keep_fitting(workloads[0], data)
        return
    heads = ["workload", "one core", "passes", "LAPACK", "serial", "GIL, of the passes"]
    heads += [f"{cores} cores, predicted" for cores in CORES]
    print("|", " | ".join(heads), "|\n|" + " --- |" * len(heads))
    for workload in workloads:
        print("|", " | ".join(row(workload, arguments.cache)), "|", flush=True)


if __name__ == "__main__":
    main()
