"""AnnData and Cell Ranger's files keep the right names on their counts."""

import gzip

import anndata
import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

import prinax

COUNTS = np.random.default_rng(0).poisson([9, 2, 0.5], (20, 3))
GENES, CELLS = ["big", "mid", "small"], [f"cell-{row}" for row in range(20)]


@pytest.fixture(params=["in memory", "in a file"])
def annotated(request, tmp_path):
    data = anndata.AnnData(COUNTS, obs={"batch": ["a"] * 20, "type": ["t", "b"] * 10})
    data.var_names, data.obsm["X_pca"] = GENES, COUNTS + 0.5
    data.raw = data.copy()
    data = data[:, ::-1].copy()
    data.write_h5ad(tmp_path / "a.h5ad")
    return data if request.param == "in memory" else tmp_path / "a.h5ad"


def test_each_matrix_has_its_own_names(annotated):
    raw = prinax.read(annotated, key="raw/X")
    assert list(raw.names) == GENES
    assert_array_equal(raw.to_numpy(), COUNTS)
    assert list(prinax.read(annotated).names) == GENES[::-1]
    assert prinax.read(annotated, key="obsm/X_pca").names is None


def test_a_label_from_obs_comes_first(annotated):
    assert list(prinax.read(annotated, label="type").labels) == ["type", "batch"]


def as_folder(folder):
    io.mmwrite(folder / "S1_matrix.mtx", sparse.coo_array(COUNTS.T))
    (folder / "S1_barcodes.tsv").write_text("\n".join(CELLS))
    features = "".join(f"{gene}\tsymbol\tGene Expression\n" for gene in GENES)
    (folder / "S1_features.tsv.gz").write_bytes(gzip.compress(features.encode()))
    return folder / "S1_matrix.mtx"


def as_hdf5(folder):
    matrix = sparse.csc_array(COUNTS.T)
    with h5py.File(folder / "counts.h5", "w") as store:
        for name in ("data", "indices", "indptr", "shape"):
            store[f"matrix/{name}"] = getattr(matrix, name)
        store["matrix/barcodes"] = np.array(CELLS, "S")
        store["matrix/features/id"] = np.array(GENES, "S")
    return folder / "counts.h5"


@pytest.mark.parametrize("write", [as_folder, as_hdf5])
def test_cell_ranger(write, tmp_path):
    path = write(tmp_path)
    assert "transpose=True" in prinax.read(path).notes[0]
    cells = prinax.read(path, transpose=True)
    assert (list(cells.ids), list(cells.names)) == (CELLS, GENES)
    assert_array_equal(cells.to_numpy(), COUNTS)


def test_names_of_another_matrix_are_not_used(tmp_path):
    path = as_folder(tmp_path)
    (tmp_path / "S1_barcodes.tsv").write_text("one\ntwo\n")
    dataset = prinax.read(path)
    assert dataset.names is None
    assert "2 barcodes, which do not fit" in dataset.notes[0]


def test_an_unknown_layer_is_refused_with_the_matrices_that_there_are():
    data = anndata.AnnData(COUNTS, layers={"counts": COUNTS})
    with pytest.raises(prinax.InputError, match=r"It has X, layers/counts\.$"):
        prinax.read(data, key="None")
