import anndata
import numpy as np
import pytest
import scanpy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import prinax
from prinax import InputError

STEPS = "total:1e4,log1p"


@pytest.fixture
def counts():
    random = np.random.default_rng(0)
    rates = random.gamma(0.4, 2, (6, 300))[np.arange(400) % 6] * random.uniform(0.5, 2, (400, 1))
    cells = anndata.AnnData(sparse.csr_matrix(random.poisson(rates).astype("f4")))
    cells.var_names = [f"gene{number}x" for number in range(300)]
    cells.var["highly_variable"] = np.arange(300) % 3 == 0
    return cells


@pytest.fixture
def cells(counts):
    logged = counts.copy()
    scanpy.pp.normalize_total(logged, target_sum=1e4)
    scanpy.pp.log1p(logged)
    return logged


def assert_like_scanpy(ours, cells, **options):
    scanpy.pp.pca(theirs := cells.copy(), 5, svd_solver="arpack", **options)
    for name in ("variance", "variance_ratio"):
        assert_allclose(ours.uns["pca"][name], theirs.uns["pca"][name], rtol=1e-4)
    signs = np.sign((ours.varm["PCs"] * theirs.varm["PCs"]).sum(axis=0))
    assert_allclose(ours.varm["PCs"] * signs, theirs.varm["PCs"], atol=1e-3)
    assert_allclose(ours.obsm["X_pca"] * signs, theirs.obsm["X_pca"], atol=1e-2)
    return theirs


def test_it_gives_scanpys_variances_and_neighbours_and_scanpy_draws_it(cells):
    import matplotlib

    before = cells.X.copy()
    prinax.add_pca(ours := cells.copy(), 5)
    assert (before != ours.X).nnz == 0
    theirs = assert_like_scanpy(ours, cells)
    assert ours.uns["pca"]["params"]["mask_var"] == "highly_variable"
    graphs = []
    for each in (ours, theirs):
        graphs.append(
            np.argsort(np.square(each.obsm["X_pca"][:, None] - each.obsm["X_pca"]).sum(2))[:, :15]
        )
    assert np.mean([len({*a} & {*b}) for a, b in zip(*graphs, strict=True)]) > 14.95
    matplotlib.use("agg")
    assert (
        len(
            scanpy.pl.pca(ours, annotate_var_explained=True, show=False)
            .collections[0]
            .get_offsets()
        )
        == 400
    )
    scanpy.pl.pca_loadings(ours, show=False)
    scanpy.pl.pca_variance_ratio(ours, n_pcs=5, show=False)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("mask", [None, "other", np.arange(300) < 80])
def test_a_mask_and_a_layer(cells, mask):
    cells.var["other"], cells.layers["roots"] = np.arange(300) > 200, cells.X.sqrt()
    model = prinax.add_pca(ours := cells.copy(), 5, mask_var=mask, layer="roots")
    assert_allclose(model.transform(cells), ours.obsm["X_pca"], atol=1e-4)
    assert_like_scanpy(
        ours, cells, mask="var.other" if isinstance(mask, str) else mask, layer="roots"
    )


@pytest.mark.parametrize("storage", ["memory", "dense", "backed", "backed with little memory"])
def test_steps_see_every_gene_before_the_mask(counts, cells, storage, tmp_path):
    if storage == "dense":
        counts.X = counts.X.toarray()
    if "backed" in storage:
        counts.write_h5ad(tmp_path / "a.h5ad")
        counts = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    model = prinax.add_pca(counts, 5, prep=STEPS, memory="1.5MB" if "little" in storage else None)
    assert_like_scanpy(counts, cells)
    model.save(tmp_path / "m.npz")
    assert_allclose(
        prinax.load(tmp_path / "m.npz").transform(counts), counts.obsm["X_pca"], atol=1e-4
    )


def test_the_result_can_be_written(cells, tmp_path):
    prinax.add_pca(cells, mask_var=None)
    cells.write_h5ad(tmp_path / "a.h5ad")
    assert_array_equal(anndata.read_h5ad(tmp_path / "a.h5ad").varm["PCs"].shape, (300, 50))


@pytest.mark.parametrize("prep", [None, STEPS + ",zscore:10"])
@pytest.mark.parametrize("is_dense", [False, True])
def test_a_query_that_lacks_genes_is_projected_when_asked(counts, cells, prep, is_dense):
    reference = counts if prep else cells
    model = prinax.add_pca(reference, 5, prep=prep)
    query = reference[:, np.random.default_rng(0).permutation(300)[:260]].copy()
    query.X = query.X.toarray() if is_dense else query.X
    with pytest.raises(InputError, match="absent='impute'"):
        model.transform(query)
    scores, whole = model.transform(query, absent="impute"), reference.obsm["X_pca"]
    assert np.sum(scores * whole) / np.sum(whole * whole) == pytest.approx(1, abs=0.03)
    assert np.linalg.norm(scores - whole) < 0.12 * np.linalg.norm(whole)
    with pytest.raises(InputError, match="needs a third"):
        model.transform(
            reference[:, 2:][:, (np.arange(298) % 3 != 1) | (np.arange(298) < 9)], absent="impute"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask_var": "nothing"}, "not a column of adata.var"),
        ({"mask_var": np.ones(300)}, "True or False for each of the 300 genes"),
        ({"layer": "nothing"}, "has no 'layers/nothing'"),
        ({"columns": "gene1x"}, "does not apply here"),
    ],
)
def test_refusals_leave_it_unchanged(cells, options, message):
    with pytest.raises(InputError, match=message):
        prinax.add_pca(cells, 5, **options)
    assert not cells.obsm
