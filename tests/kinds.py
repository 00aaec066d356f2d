"""The same values in every form that prinax takes."""

from collections.abc import Iterator

import anndata
import array_api_strict as xp
import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import zarr
from scipy import io, sparse

import prinax
from prinax.matrix import device


def frame(values):
    return pd.DataFrame(values).add_prefix("x")


def torch_tensor(values, where="cpu"):
    torch = pytest.importorskip("torch")
    if where == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.tensor(values, device=where, requires_grad=True)


def stored(kind, values, folder):
    path = folder / f"data.{kind.split()[0]}"
    match kind:
        case "npy" | "npy fortran":
            np.save(path, np.asarray(values, order="F" if "fortran" in kind else "C"))
        case "csv":
            frame(values.astype(float)).to_csv(path, index=False)
        case "parquet":
            frame(values).to_parquet(path, row_group_size=50)
        case "h5":
            with h5py.File(path, "w") as store:
                store.create_dataset("group/rows", data=values, chunks=(7, 5), compression="gzip")
        case "zarr":
            zarr.create_array(path, data=values, chunks=(len(values) // 3, 100))
        case "h5ad dense" | "h5ad csr" | "h5ad csc":
            matrix = values if "dense" in kind else sparse.coo_matrix(values).asformat(kind[-3:])
            anndata.AnnData(matrix).write_h5ad(path)
        case "npz":
            sparse.save_npz(path, sparse.csr_array(values))
        case "mtx":
            io.mmwrite(path, sparse.coo_array(values.astype(float)))
        case "glob":
            for number, part in enumerate(np.array_split(values, 3)):
                np.save(folder / f"part{number}.npy", part)
            return str(folder / "part*.npy")
    return path


def with_unknown_sizes(values):
    doubled = da.from_array(np.vstack([values + np.inf, values]), (len(values) // 2, -1))
    return doubled[~da.isinf(doubled).any(axis=1)]


IN_MEMORY = {
    "array": np.asarray,
    "pandas": frame,
    "polars": lambda x: pl.from_pandas(frame(x)),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "anndata": anndata.AnnData,
    "stream": lambda x: iter(np.array_split(x, 9)),
    "sparse stream": lambda x: map(sparse.csr_array, np.array_split(x, 4)),
    "dask": lambda x: da.from_array(x, (len(x) // 5, x.shape[1] // 2)),
    "dask sparse": lambda x: da.from_array(x, (len(x) // 3, -1)).map_blocks(sparse.csr_matrix),
    "dask unknown sizes": with_unknown_sizes,
    "dask frame": lambda x: dd.from_pandas(frame(x).assign(tag="a"), npartitions=3),
    "array api": lambda x: xp.asarray(x, device=xp.Device("device1")),
    "torch": torch_tensor,
    "torch as a device": lambda x: prinax.Dataset(device.DeviceMatrix(torch_tensor(x).detach())),
    "torch on a gpu": lambda x: torch_tensor(x, "cuda"),
    "cupy": lambda x: pytest.importorskip("cupy").asarray(x),
}
FILES = [
    "npy",
    "npy fortran",
    "glob",
    "npz",
    "mtx",
    "csv",
    "parquet",
    "h5",
    "zarr",
    "h5ad dense",
    "h5ad csr",
    "h5ad csc",
]


def maker(kind, values, folder):
    """A function that gives the values in this form, anew each time: a stream is read once."""
    if kind in IN_MEMORY:
        return lambda: IN_MEMORY[kind](values)
    path = stored(kind, values, folder)
    return lambda: path


def on_host(result):
    if isinstance(result, Iterator):
        return np.vstack(list(result))
    is_on_device = type(result).__module__.startswith(("array_api", "torch", "cupy"))
    return device.to_host(result) if is_on_device else np.asarray(result)
