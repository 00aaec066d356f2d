import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from prinax.cli.main import run
from prinax.matrix.kernels.pairs import PairedSums
from prinax.matrix.kernels.processor import has_pair_products

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the reference data in ../shared, which the project may not ship")
    return folder


@pytest.fixture(scope="session")
def wine_csv():
    return ROOT / "examples" / "wine.csv"


@pytest.fixture
def wine(wine_csv):
    import pandas as pd

    return pd.read_csv(wine_csv)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in a scratch folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        found = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == status, err
        parsed = json.loads(out) if "--json" in arguments and not status else None
        return SimpleNamespace(out=out, err=err, json=parsed)

    return call


@pytest.fixture
def small_windows(monkeypatch):
    """Small data takes the paths of large data."""
    import dask

    monkeypatch.setattr("prinax._util.tuning.LOADED_FILE_BYTES", 0)
    monkeypatch.setattr("prinax._util.tuning.WINDOW_BYTES", 20_000)
    monkeypatch.setattr("prinax._util.tuning.LARGE_ENTRIES", 1000)
    monkeypatch.setattr("prinax._util.tuning.REMOTE_ENTRIES", 1000)
    monkeypatch.setattr("prinax.io.formats.stores.memory_limit", lambda *_: 0)
    monkeypatch.setattr("prinax.io.builder.memory_limit", lambda *_: 10_000)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def paired(monkeypatch):
    """Small data goes through 16-bit integers. Lists the gain of each block, False if refused."""
    monkeypatch.setattr("prinax._util.tuning.ROUNDED_SHARE_OF_COMPONENTS", 1)
    if not has_pair_products():
        pytest.skip("needs a processor that multiplies pairs of 16-bit integers")
    for name in (
        "SHORTCUT_ENTRIES",
        "FLOAT32_ENTRIES",
        "MEASURED_ROUNDING_SIZE",
        "PAIRED_PRODUCTS",
        "PAIRED_COLUMNS",
        "PAIRED_STRIDED_COLUMNS",
        "ROUNDED_COLUMNS",
        "ROUNDED_ROWS",
        "SCANNED_ENTRIES",
    ):
        monkeypatch.setattr(f"prinax._util.tuning.{name}", 1)
    gains, add = [], PairedSums.add

    def recorded(sums, *block):
        is_added = add(sums, *block)
        gains.append(is_added and (sums.gain or "rounded"))
        return is_added

    monkeypatch.setattr(PairedSums, "add", recorded)
    return gains
