"""A real cluster of worker processes, on loopback."""

import os

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from exact import assert_contract, falling
from numpy.testing import assert_allclose

import prinax

DATA = falling(6000, 40)


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    ) as started:
        yield started


@pytest.mark.parametrize("solver", ["auto", "krylov"])
def test_chunks_are_computed_only_on_the_workers(cluster, solver):
    client_process = os.getpid()

    def elsewhere(chunk):
        assert os.getpid() != client_process
        return chunk

    array = da.from_array(DATA, (500, 25)).map_blocks(elsewhere, meta=DATA[:0])
    weights = np.arange(6000) % 4
    with Client(cluster):
        model = prinax.fit(array, 3, solver=solver, sample_weight=weights)
        assert_allclose(model.transform(array).compute(), model.transform(DATA), atol=1e-12)
    assert_contract(model, DATA, sample_weight=weights)


def test_the_command_runs_on_a_scheduler(cluster, command):
    np.save("rows.npy", DATA)
    table = pd.DataFrame(DATA).add_prefix("x")
    table[:100].to_csv("a.csv", index=False)
    table[100:].to_parquet("b.parquet", index=False)
    expected = prinax.fit(DATA, 2)
    for files in (["rows.npy"], ["a.csv", "b.parquet"]):
        command(
            "fit", *files, "-k", "2", "--scheduler", cluster.scheduler_address, "--scores", "s.npy"
        )
        assert_allclose(np.load("s.npy"), expected.transform(DATA), atol=1e-10)


def test_a_worker_killed_in_mid_fit(cluster, tmp_path):
    marker = str(tmp_path / "killed")

    def fatal_once(chunk, block_id=None):
        if block_id[0] == 7 and not os.path.exists(marker):
            open(marker, "x").close()
            os._exit(1)
        return chunk

    with Client(cluster):
        model = prinax.fit(da.from_array(DATA, (300, 40)).map_blocks(fatal_once, meta=DATA[:0]), 5)
    assert os.path.exists(marker)
    assert_contract(model, DATA)
