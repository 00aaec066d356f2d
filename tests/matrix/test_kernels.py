"""The compiled loops, which only large data reaches by default."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from exact import assert_contract
from generate import hard_problem
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import prinax
from prinax._util.arrays import FLOAT64
from prinax.matrix.dense import DenseBlock
from prinax.matrix.kernels import native
from prinax.matrix.kernels.processor import processor
from prinax.matrix.kernels.sums import CompiledSums


@pytest.fixture(autouse=True, scope="module")
def always_compiled():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prinax._util.tuning.COMPILED_SUMS_ENTRIES", 0)
        patch.setattr("prinax._util.tuning.SHORTCUT_ENTRIES", 0)
        yield


def sums_of(values, shift, weights=None, with_cross=True):
    sums = CompiledSums(len(shift), FLOAT64, with_cross)
    assert sums.add(slice(0, len(values)), DenseBlock(values), shift, weights)
    return sums.totals()


@settings(max_examples=60)
@given(n=st.integers(1, 1100), p=st.integers(1, 70), with_cross=st.booleans())
def test_sums_of_any_shape(n, p, with_cross):
    random = np.random.default_rng([n, p])
    values, shift, weights = random.normal(size=(n, p)), random.normal(size=p), random.random(n)
    sums, products = sums_of(values, shift, weights, with_cross)
    cross = (values - shift).T * weights @ (values - shift)
    assert_allclose(sums, weights @ (values - shift), rtol=0, atol=1e-13 * n)
    assert_allclose(products, cross if with_cross else cross.diagonal(), rtol=0, atol=1e-13 * n)


@settings(max_examples=100)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(30, 1), (40, 12), (2500, 30), (700, 130), (60, 900)]),
    solver=st.sampled_from(["auto", "krylov"]),
)
def test_the_contract_holds(seed, shape, solver):
    data, standardization = hard_problem(seed, *shape)
    data = np.ascontiguousarray(data.toarray() if hasattr(data, "nnz") else data)
    model = prinax.fit(data, min(10, *shape), solver=solver, **standardization)
    assert_contract(model, data, **standardization)


@pytest.mark.parametrize("dtype", ["f2", ">f8", "g"])
def test_dtypes_that_are_converted_first(dtype):
    data = np.random.default_rng(0).normal(9, 1, (9000, 9)).astype(dtype)
    assert_contract(prinax.fit(data), data)


@pytest.mark.parametrize("solver", ["covariance", "krylov"])
def test_a_gap_is_found(solver):
    data = np.random.default_rng(0).normal(size=(900, 9))
    data[777, 8] = np.nan
    with pytest.raises(prinax.InputError, match="row 777, column 8"):
        prinax.fit(data, 2, solver=solver)


NEW_PROCESS = """
import pathlib, sys
import numpy as np
from llvmlite import binding
from prinax._util import tuning
from prinax import fit
from prinax._util import cache

features = binding.get_host_cpu_features()  # as on a processor with few registers
features.update({name: False for name in features if name.startswith(("avx512", "avx10"))})
binding.get_host_cpu_features = lambda: features
cache._folders = lambda: map(pathlib.Path, sys.argv[1:])
tuning.COMPILED_SUMS_ENTRIES = tuning.COMPILED_SECONDS = 0

data = np.random.default_rng(0).normal(size=(777, 149)) / np.arange(1, 150)
exact = np.linalg.eigvalsh(np.cov(data.T))[::-1][:3]
for solver in "covariance", "krylov":
    assert np.allclose(fit(data, 3, solver=solver).explained_variance, exact, rtol=1e-9, atol=0)
print("numba" in sys.modules)
"""


def test_a_later_process_needs_no_numba_and_survives_a_damaged_cache(tmp_path):
    def needs_numba():
        unwritable = tmp_path / "file" / "cache"
        command = [sys.executable, "-c", NEW_PROCESS, unwritable, tmp_path / "cache"]
        return subprocess.check_output(command, text=True).strip() == "True"

    (tmp_path / "file").touch()
    assert needs_numba()
    assert not needs_numba()
    damaged = next((tmp_path / "cache").glob("squares*"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    assert needs_numba()


WITHOUT_KERNELS = """
import os, pathlib, signal, sys, threading
import numpy as np
from scipy import sparse
from prinax._util import tuning
from prinax import fit
from prinax.matrix.kernels import native
from prinax._util import cache

cache._folders = lambda: [pathlib.Path(sys.argv[1])]
tuning.COMPILED_SUMS_ENTRIES = tuning.COMPILED_SECONDS = 0
data = np.random.default_rng(0).normal(size=(777, 149)) / np.arange(1, 150)
exact = np.linalg.eigvalsh(np.cov(data.T))[::-1][:3]


def check(*cases):
    for storage, solver in cases or [
        (np.asarray, "covariance"), (np.asarray, "krylov"), (sparse.csr_array, "krylov")
    ]:
        found = fit(storage(data), 3, solver=solver).explained_variance
        assert np.allclose(found, exact, rtol=1e-9, atol=0)


def while_compiling(action):
    def watch(event, details):
        if event == "import" and details[0] == "numba.core.types" and not started:
            started.append(threading.Thread(target=action))
            started[0].start()

    started = []
    sys.addaudithook(watch)
    return started
"""
NO_EXECUTABLE_MEMORY = """
from llvmlite import binding
def refuse():
    raise OSError("cannot allocate executable memory")
binding.check_jit_execution = refuse
check()
"""
INTERRUPTED = """
while_compiling(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
try:
    check((np.asarray, "covariance"))
except KeyboardInterrupt:
    check((np.asarray, "covariance"))
else:
    raise AssertionError("the interrupt was lost")
"""
FORKED = """
def fork():
    if not (child := os.fork()):
        signal.alarm(60)
        check((np.asarray, "covariance"))
        os._exit(0)
    statuses.append(os.waitpid(child, 0)[1])

statuses, started = [], while_compiling(fork)
check((np.asarray, "covariance"))
started[0].join()
assert statuses == [0]
"""


@pytest.mark.skipif(sys.platform == "win32", reason="forks, and signals a thread")
@pytest.mark.parametrize(
    ("script", "kernels_ran"),
    [
        ("os.environ['NUMBA_DISABLE_JIT'] = '1'; check()", False),
        ("sys.modules['numba'] = None; check()", False),
        ("sys.modules['llvmlite'] = None; check()", False),
        (NO_EXECUTABLE_MEMORY, False),
        (INTERRUPTED, True),
        (FORKED, True),
    ],
    ids=["jit disabled", "no numba", "no llvmlite", "no executable memory", "ctrl-c", "fork"],
)
def test_a_fit_survives_trouble_with_the_compiler(script, kernels_ran, tmp_path):
    ending = f"assert set(map(bool, native._entries.values())) == {{{kernels_ran}}}"
    code = "\n".join([WITHOUT_KERNELS, script, ending])
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, timeout=120)


def test_each_system_and_numba_has_its_own_cache_key(monkeypatch):
    keys = []
    monkeypatch.setattr(native, "cached", lambda key, _make: keys.append(key) or 1 / 0)
    here, version = processor(), Path(find_spec("numba").origin).with_name("_version.py")
    for target in (here, here._replace(triple="x86_64-pc-windows-msvc")):
        with pytest.raises(ZeroDivisionError):
            native._load("squares", (), target)
    assert len(set(keys)) == 2
    assert version.read_bytes() in native._toolchain()[0]


def test_every_float16_is_widened_as_numpy_does():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 64)
    assert native.run("mirror", np.zeros((8, 8)))  # loading one kernel lets the other be used
    for shift in (None, np.linspace(-1, 1, 64)):
        for dtype in (np.dtype(np.float32), np.dtype(np.float64)):
            with np.errstate(invalid="ignore"):
                expected = halves.astype(dtype) - (0 if shift is None else shift.astype(dtype))
                found = DenseBlock(halves).shifted(shift, dtype).values
            np.testing.assert_array_equal(found, expected, strict=True)
