"""Fits from several threads and processes, Ctrl-C, and the progress bar."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import prinax
from prinax._util import progress, threads
from prinax.matrix.dense import DenseMatrix

DATA = np.random.default_rng(0).standard_normal((120_000, 20)) * np.arange(1, 21)


def variances(_=None):
    return prinax.fit(DATA, 3).explained_variance


def blas_threads():
    return [
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    ]


class Watched(DenseMatrix):
    def __init__(self, on_read):
        super().__init__(DATA)
        self.on_read = on_read

    def read(self, span):
        self.on_read(span)
        return super().read(span)


def test_concurrent_fits_agree_and_restore_blas():
    expected, before = variances(), blas_threads()
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(variances, range(12)):
            np.testing.assert_array_equal(found, expected)
    assert blas_threads() == before


@pytest.mark.parametrize("limit", [1, 2])
def test_the_users_thread_limit_is_honoured(limit):
    used = set()
    with threadpool_limits(limit):
        allowed = min(blas_threads())
        model = prinax.fit(prinax.Dataset(Watched(lambda _: used.add(threading.get_ident()))), 3)
        assert min(blas_threads()) == allowed
    assert len(used) == allowed
    np.testing.assert_allclose(model.explained_variance, variances(), rtol=1e-12)


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
def test_the_limit_is_honoured_where_no_blas_can_be_asked(variable, monkeypatch):
    monkeypatch.setattr(threads._blas(), "lib_controllers", [])
    monkeypatch.setenv(variable, "1,1")
    used = set()
    prinax.fit(prinax.Dataset(Watched(lambda _: used.add(threading.get_ident()))), 3)
    assert len(used) == 1


def fit_and_report(queue):
    queue.put((variances(), blas_threads()))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_process_forked_during_a_fit_can_fit():
    expected, before = variances(), blas_threads()
    inside, forked = threading.Event(), threading.Event()
    paused = prinax.Dataset(Watched(lambda _: (inside.set(), forked.wait(30))))
    parent_fit = threading.Thread(target=prinax.fit, args=(paused, 3))
    parent_fit.start()
    inside.wait(30)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=fit_and_report, args=(queue,), daemon=True).start()
    forked.set()
    parent_fit.join()
    found, counts = queue.get(timeout=60)
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert counts == before


def test_ctrl_c_stops_the_pass_and_restores_blas():
    before, reads, interrupted = blas_threads(), [], threading.Event()

    def interrupt(span):
        reads.append(span)
        if span.start == 0:
            threading.Timer(0.2, interrupted.set).start()
            signal.raise_signal(signal.SIGINT)
        interrupted.wait(30)

    with pytest.raises(KeyboardInterrupt):
        prinax.fit(prinax.Dataset(Watched(interrupt)), 3)
    assert len(reads) <= max(before)
    assert blas_threads() == before


def test_the_bar_is_shown_only_when_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    prinax.fit(DATA, 3)
    assert capsys.readouterr() == ("", "")
    prinax.fit(DATA, 3, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "pass 1" in err
    assert "100%" in err
