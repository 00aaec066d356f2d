"""PLINK 1's genotypes: the calls in .bed, with the variants in .bim and the samples in .fam."""

from collections import Counter
from pathlib import Path

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.variants import Variants
from prinax.matrix.file import FileMatrix
from prinax.matrix.genotypes import Calls, GenotypeMatrix

SIGNATURE = b"\x6c\x1b\x01"
_N_FIELDS = 6
_SEXES = {"1": "male", "2": "female"}
_FOUNDERS_NOTE = (
    "Some samples have parents in the .fam file. Allele frequencies are those of all the samples, "
    "as with plink2 --nonfounders."
)
_UNKNOWN_PHENOTYPES = ("-9", "0", "NA", "nan")


def read_plink(path: Path) -> Dataset:
    """`path` is any of the three files."""
    bed, bim, fam = (_beside(path, extension) for extension in (".bed", ".bim", ".fam"))
    chromosomes, ids, _, positions, *alleles = _fields(bim)
    families, individuals, fathers, mothers, sexes, phenotypes = _fields(fam)
    shape = len(ids), -(-len(individuals) // 4)
    _check_bed(bed, shape, f"{counted(len(ids), 'variant')} and {counted(len(families), 'sample')}")
    packed = FileMatrix(bed.open("rb"), len(SIGNATURE), shape, np.dtype(np.uint8))
    matrix = GenotypeMatrix(Calls(packed, np.arange(len(families)), np.arange(len(ids))))
    variants = Variants(
        np.array(chromosomes, "T"),
        np.array(positions, "T"),
        np.strings.upper(np.array(alleles, "T")).T,
    )
    if len(set(individuals)) < len(individuals):
        individuals = [*map("{}_{}".format, families, individuals, strict=True)]
    labels = {
        "FID": families,
        "sex": [_SEXES.get(sex, "") for sex in sexes],
        "phenotype": ["" if value in _UNKNOWN_PHENOTYPES else value for value in phenotypes],
    }
    return Dataset(
        matrix,
        names=_names(ids, variants),
        ids=np.array(individuals, object),
        id_name="IID",
        labels={name: np.array(cells, object) for name, cells in labels.items() if any(cells)},
        variants=variants,
        notes=(_FOUNDERS_NOTE,) if {*fathers, *mothers} != {"0"} else (),
        files=(str(bed), str(bim), str(fam)),
    )


def _beside(path: Path, extension: str) -> Path:
    wanted = path.with_suffix(extension.upper() if path.suffix.isupper() else extension)
    if not wanted.is_file():
        raise InputError(
            f"It needs {wanted.name} beside it. A PLINK cohort is a .bed, a .bim and a .fam file "
            "with the same stem."
        )
    return wanted


def _fields(path: Path) -> list[list[str]]:
    """The six columns of a .bim or .fam file."""
    columns: list[list[str]] = [[] for _ in range(_N_FIELDS)]
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if len(cells := line.split()) not in (0, _N_FIELDS):
                raise InputError(
                    f"Line {number:,} of {path.name} has {counted(len(cells), 'field')}, not "
                    f"{_N_FIELDS}. It is cut short or damaged: write it with plink2 --make-bed."
                )
            for column, cell in zip(columns, cells, strict=False):
                column.append(cell)
    if not columns[0]:
        raise InputError(f"{path.name} is empty. Write the cohort again with plink2 --make-bed.")
    return columns


def _check_bed(bed: Path, shape: tuple[int, int], described: str) -> None:
    with bed.open("rb") as file:
        start = file.read(len(SIGNATURE))
    if start != SIGNATURE:
        raise InputError(
            f"{bed.name} does not start as a current PLINK .bed file does. If it is an old one, "
            f"rewrite it: plink2 --bfile {bed.stem} --make-bed --out {bed.stem}_new"
        )
    if (size := bed.stat().st_size) != (expected := len(SIGNATURE) + shape[0] * shape[1]):
        raise InputError(
            f"{bed.name} has {size:,} bytes, but the {described} of its .bim and .fam files take "
            f"{expected:,}. One of the three is cut short, or belongs to another cohort."
        )


def _names(ids: list[str], variants: Variants) -> tuple[str, ...]:
    """A variant whose ID is absent or repeated is named by its place and its alleles."""
    counts: Counter[str] = Counter(ids)
    if len(counts) == len(ids) and "." not in counts:
        return tuple(ids)
    places: Array = variants.places
    names = [
        name if counts[name] == 1 and name != "." else str(place)
        for name, place in zip(ids, places, strict=True)
    ]
    return tuple(Header(names, len(names)).names)
