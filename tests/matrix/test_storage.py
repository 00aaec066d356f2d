"""The same exact answer wherever the data lives."""

import subprocess
import sys
import time
from collections import Counter

import array_api_strict as xp
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from exact import assert_contract, falling, planted
from kinds import FILES, IN_MEMORY, frame, maker, on_host, stored, torch_tensor
from numpy.testing import assert_allclose
from scipy import sparse

import prinax
from prinax.matrix.dense import DenseMatrix

pytestmark = pytest.mark.usefixtures("small_windows")


@pytest.mark.parametrize("kind", [*FILES, *IN_MEMORY])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((600, 70), "f8"), ((40, 300), "f8"), ((1500, 60), "f4")]
)
def test_grid(kind, shape, dtype, tmp_path):
    values = (planted(*shape, np.logspace(0, -9, 30)) + np.linspace(0, 20, shape[1])).astype(dtype)
    data = maker(kind, values, tmp_path)
    weights = np.arange(shape[0]) % 3
    for solver, k, standardization in [
        ("auto", None, {}),
        ("krylov", 3, {"scale": True, "sample_weight": weights}),
        ("svd", 0.999, {"center": False, "scale": True}),
        ("auto", 4, {"center": False, "ddof": 0, "sample_weight": weights}),
    ]:
        model = prinax.fit(data(), k, solver=solver, **standardization)
        assert_contract(model, values, **standardization)
        assert model.n_samples == shape[0]
    scores = on_host(model.transform(data()))
    assert_allclose(scores, values @ model.components.T, atol=1e-3 if dtype == "f4" else 1e-10)


@pytest.mark.parametrize("kind", ["npy", "h5ad csc", "stream", "dask unknown sizes", "array api"])
def test_gaps_are_placed_and_dropped(kind, tmp_path):
    values = falling(600, 8)
    values[407, 3] = np.nan
    data = maker(kind, values, tmp_path)
    with pytest.raises(prinax.InputError, match=r"row '?407.*column '?3"):
        prinax.fit(data())
    assert_contract(prinax.fit(data(), missing="drop"), np.delete(values, 407, axis=0))


class Counting(DenseMatrix):
    def __init__(self, values, reads):
        super().__init__(values)
        self.reads = reads

    def read(self, span):
        self.reads["cells"] += self.values[span].size
        return super().read(span)

    def transposed(self):
        return Counting(self.values.T, self.reads)


@pytest.mark.parametrize(
    ("shape", "solver", "passes"),
    [
        ((9000, 40), "auto", 1),
        ((9000, 40), "svd", 2),
        ((40, 9000), "auto", 3),
        ((900, 300), "krylov", None),
    ],
)
def test_the_passes_reported_are_the_passes_made(shape, solver, passes):
    matrix = Counting(falling(*shape), Counter())
    model = prinax.fit(prinax.Dataset(matrix), 4, scale=True, solver=solver)
    assert (
        matrix.reads["cells"] / matrix.entries == model.info.passes == (passes or model.info.passes)
    )


@pytest.mark.parametrize("has_gap", [False, True])
def test_the_pass_that_finds_gaps_is_counted(has_gap):
    values = falling(9000, 40)
    values[5, 5] = np.nan if has_gap else 0
    assert prinax.fit(values, 4, missing="drop").info.passes == 2


@pytest.mark.parametrize(
    ("group", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/system.slice/job_7/step_0", "system.slice/job_7/memory.max"),
        ("0::/user.slice/run.scope", "user.slice/run.scope/memory.high"),
        ("3:cpu:/\n7:memory:/slurm/job_7", "memory/slurm/job_7/memory.limit_in_bytes"),
    ],
)
def test_the_own_control_group_limits_the_default_budget(group, file, tmp_path, monkeypatch):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / file).write_text(f"{300 * 10**6}\n")
    (tmp_path / "cgroup").write_text(group + "\n")
    monkeypatch.setattr("prinax._util.memory._OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr("prinax._util.memory._GROUP_ROOT", tmp_path)
    with pytest.raises(prinax.MemoryLimitError, match=r"2\d\d\.\d MB is available"):
        prinax.fit(sparse.eye_array(4000))


@pytest.mark.parametrize("sizes_known", [True, False])
def test_dask_computes_each_chunk_once_and_transforms_lazily(sizes_known):
    values, computed = falling(1200, 6), Counter()

    def make(number):
        computed[number] += 1
        return values[100 * number : 100 * number + 100]

    shape = (100 if sizes_known else np.nan, 6)
    chunks = [da.from_delayed(dask.delayed(make)(number), shape, float) for number in range(12)]
    array = da.concatenate(chunks, allow_unknown_chunksizes=True)
    model = prinax.fit(array, scale=True)
    rebuilt = model.inverse_transform(model.transform(array))
    assert list(computed.values()) == [1] * 12
    assert_allclose(rebuilt.compute(), values, atol=1e-12)


def test_results_come_back_in_the_callers_type():
    values = falling(50, 4).astype("f4")
    on_device = xp.asarray(values, device=xp.Device("device1"))
    model = prinax.fit(on_device, 2)
    for result in (model.transform(on_device), model.inverse_transform(model.transform(on_device))):
        assert (result.device, result.dtype) == (on_device.device, xp.float32)
    lazy = model.transform(dd.from_pandas(frame(values).set_axis(range(100, 150)), npartitions=2))
    assert (list(lazy.columns), lazy.compute().index[0]) == (["PC1", "PC2"], 100)
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16):
        assert prinax.PCA(2).fit_transform(torch.tensor(values, dtype=dtype)).dtype == torch.float32


def test_tf32_cannot_break_the_contract(monkeypatch):
    values = falling(50_000, 256).astype("f4")
    tensor = torch_tensor(values, "cuda")
    monkeypatch.setattr(sys.modules["torch"].backends.cuda.matmul, "allow_tf32", True)
    assert_contract(prinax.fit(tensor, 20), values)


def test_files_are_matched_by_name_and_refused_by_name(tmp_path):
    table = frame(falling(60, 3))
    table[:20].to_csv(tmp_path / "a.csv", index=False)
    table[20:].iloc[:, ::-1].to_parquet(tmp_path / "b.parquet", index=False)
    table.rename(columns={"x1": "other"}).to_csv(tmp_path / "c.csv", index=False)
    assert_contract(prinax.fit([tmp_path / "a.csv", tmp_path / "b.parquet"]), table.to_numpy())
    with pytest.raises(
        prinax.InputError, match=r"c\.csv has 3 columns.*only one of them has other, x1"
    ):
        prinax.fit(tmp_path / "*.csv")


@pytest.mark.parametrize("kind", ["npy", "parquet", "h5", "h5ad csr"])
def test_a_truncated_file_is_refused_by_name(kind, tmp_path):
    path = stored(kind, falling(600, 8), tmp_path)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(prinax.InputError, match=rf"{path.name}: .*cut short"):
        prinax.fit(path)


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    path = stored("h5", falling(60, 8), tmp_path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r'pip install ".\[hdf5\]"'):
        prinax.fit(path)


def test_a_small_budget_changes_the_route_not_the_answer(tmp_path):
    values = falling(900, 700)
    model = prinax.fit(stored("npy", values, tmp_path), 4, memory="3MB")
    assert model.info.solver == "krylov"
    assert_contract(model, values)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
@pytest.mark.parametrize("failure", ["killed", "disk full"])
def test_an_earlier_output_stays_whole(tmp_path, failure):
    values = falling(300_000, 8)
    np.save(tmp_path / "rows.npy", values)
    prinax.fit(values).save(tmp_path / "m.npz")
    (tmp_path / "out.csv").write_text("earlier")
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (10**6,) * 2);" * (
        failure == "disk full"
    )
    arguments = ["transform", "m.npz", "rows.npy", "-o", "out.csv"]
    process = subprocess.Popen(
        [
            sys.executable,
            "-c",
            f"{limit} from prinax.cli.main import main; main()".strip(),
            *arguments,
        ],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
    )
    while failure == "killed" and process.poll() is None:
        if list(tmp_path.glob(".out.csv*")):
            process.kill()
        time.sleep(0.001)
    message = process.communicate()[1]
    assert process.returncode != 0
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert failure == "killed" or "out.csv: File too large" in message
