"""Files that prinax does not read, told by their first bytes so that the error can name them."""

import re
import shlex
from pathlib import Path

from prinax.errors import InputError
from prinax.io.formats.unpacking import PACKED_START

_EXPORT = "Export the numbers as CSV, Parquet or .npy."
_UNPACK = "Unpack it first."
_OTHERS = {
    rb"\x0e\x03\x13\x01": ("an HDF4 file", "Convert it with h4toh5."),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB file", _EXPORT),
    rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]": ("an R data file", _EXPORT),
    rb"ARROW1\0\0|FEA1.{0,64}\0": ("an Arrow or Feather file", _EXPORT),
    rb"SQLite format 3\0": ("an SQLite database", _EXPORT),
    rb"\$FL[23]@\(#\)": ("an SPSS file", _EXPORT),
    rb"<stata_dta>": ("a Stata file", _EXPORT),
    rb"FCS\d\.\d    ": ("a flow cytometry file", _EXPORT),
    rb"SIMPLE  = ": ("a FITS file", _EXPORT),
    rb"\x80[\x02\x03][a-z(\]}]|\x80[\x04\x05]\x95": ("a Python pickle", _EXPORT),
    rb"%PDF-": ("a PDF document", _EXPORT),
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8[79]a": ("an image", "Stack images in a .npy file."),
    PACKED_START: ("compressed twice", _UNPACK),
    rb"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK),
    rb"(?s).{256}\0ustar": ("a tar archive", _UNPACK),
    rb"PK\x03\x04": ("a zip archive", "Unpack it, or if it is one, name it .xlsx, .ods or .npz."),
    rb"\xd0\xcf\x11\xe0": ("an Office document", "If it is a workbook, name it .xls."),
}
_GENOTYPES = {
    rb"\x6c\x1b[\x02-\x21]": ("a PLINK 2 .pgen file", "pfile"),
    rb"##fileformat=VCF": ("a VCF file", "vcf"),
    rb"BCF[\x02\x04]": ("a BCF file", "bcf"),
}
# UTF-16 or UTF-32: a byte order mark, or letters with a zero beside each.
_WIDE_TEXT = rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|\0{0,3}(?:[\t-~]\0{1,3}){4}"
_CONTROLS = bytes([*range(2, 9), *range(14, 26)])


def refuse_other_format(head: bytes) -> None:
    for start, (kind, remedy) in _OTHERS.items():
        if re.match(start, head):
            raise InputError(f"It is {kind}, and prinax does not read that. {remedy}")


def refuse_other_genotypes(head: bytes, path: Path | None) -> None:
    """Give the plink2 command that makes a .bed file of it."""
    name = str(path or "cohort")
    stem = re.sub(r"(?i)\.(vcf|bcf|pgen|pvar|psam)(\.\w+)?$", "", name)
    for start, (kind, flag) in _GENOTYPES.items():
        if re.match(start, head):
            source = shlex.quote(stem if flag == "pfile" else name)
            raise InputError(
                f"It is {kind}, and prinax reads genotypes from .bed. Convert it with: plink2 "
                f"--{flag} {source} --max-alleles 2 --make-bed --out {shlex.quote(stem)}"
            )


def refuse_binary(head: bytes) -> None:
    controls = len(head) - len(head.translate(None, _CONTROLS))
    if (b"\0" in head or controls > len(head) / 20) and not re.match(_WIDE_TEXT, head):
        raise InputError(f"It is not text, nor in a binary format that prinax reads. {_EXPORT}")
