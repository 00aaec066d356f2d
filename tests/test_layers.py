"""Imports point one way, and heavy libraries load only when they are needed."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import prinax

PACKAGE = Path(prinax.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
    if not path.name.startswith("__")
}
# From the top down, as in docs/architecture.md.
LAYERS = [
    "cli",
    "estimators",
    "charts",
    "compression",
    "fitting",
    "analysis",
    "methods",
    "model",
    "prep",
    "io",
    "solvers",
    "standardize",
    "matrix",
    "_util",
    "options",
    "errors",
]
HEAVY = {"sklearn", "numba", "llvmlite", "dask", "scipy", "polars", "pandas", "vl_convert", "rich"}


def imports_of(module):
    """Those inside functions count too."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("prinax"):
            name = node.module.removeprefix("prinax.")
            found |= {
                name,
                *(f"{name}.{alias.name}".removeprefix("prinax.") for alias in node.names),
            }
    return found & set(MODULES)


def test_imports_point_one_way():
    graph = {module: imports_of(module) for module in MODULES}
    TopologicalSorter(graph).prepare()  # raises on a cycle
    depths = {module: LAYERS.index(module.partition(".")[0]) for module in MODULES}
    upward = [(m, used) for m in MODULES for used in graph[m] if depths[used] < depths[m]]
    assert upward == []


@pytest.mark.parametrize(
    "script",
    [
        "import prinax",
        "import prinax, numpy; prinax.fit(numpy.eye(300), 2).transform(numpy.eye(300))",
        "from prinax.cli.main import run; run(['--help']); assert 'numpy' not in sys.modules",
        "from prinax.cli.main import run; assert not run(['fit', sys.argv[1]])",
    ],
)
def test_light_jobs_load_no_heavy_library(script, wine_csv):
    code = f"import sys; {script}; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, wine_csv], capture_output=True, text=True, check=True
    )
    assert not HEAVY & set(done.stdout.splitlines()[-1].split())
