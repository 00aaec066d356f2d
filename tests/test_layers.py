"""Imports point one way, and heavy libraries load only when they are needed."""

import ast
import re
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
ARCHITECTURE = Path(__file__).parents[1] / "docs" / "architecture.md"
HEAVY = {"sklearn", "numba", "llvmlite", "dask", "scipy", "polars", "pandas", "vl_convert", "rich"}


def layers():
    """The depth of each folder and top-level file, from the table on the architecture page."""
    page = ARCHITECTURE.read_text(encoding="utf-8")
    first_cells = re.findall(
        r"^\| ([^|]*)\|", page[page.index("| `cli/`") :].split("\n\n")[0], re.M
    )
    return {
        name: depth
        for depth, cell in enumerate(first_cells)
        for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)
    }


def top_level(module):
    return module.partition(".")[0]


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


def test_the_architecture_page_places_every_module():
    unplaced = sorted(module for module in MODULES if top_level(module) not in layers())
    assert not unplaced, f"Give these a row in the table of docs/architecture.md: {unplaced}"
    stale = sorted(set(layers()) - set(map(top_level, MODULES)))
    assert not stale, f"The table in docs/architecture.md names what does not exist: {stale}"


def test_imports_point_down_the_table():
    graph = {module: imports_of(module) for module in MODULES}
    TopologicalSorter(graph).prepare()  # raises on a cycle
    depths = layers()
    upward = [
        f"{module} imports {used}"
        for module in MODULES
        for used in sorted(graph[module])
        if depths[top_level(used)] < depths[top_level(module)]
    ]
    assert not upward, f"These point up the table in docs/architecture.md: {upward}"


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
