"""What a column's name says about its role. The values have to agree before it counts."""

import re
from collections.abc import Sequence
from typing import Literal

NameSays = Literal[
    "id",  # subject_id, Sample No, patient: whole numbers under it name the rows, or group them
    "row",  # Run, No, plot: it may count the rows, or be a measurement
    "label",  # class, batch: whole numbers under it are codes
    "factor",  # treatment, site: the same, if there are few different ones
    "time",
]

_ID_WORDS = {"id", "ids", "uid", "uuid", "barcode", "code", "zip", "zipcode", "fips"}
_SUBJECTS = {"sample", "subject", "patient", "participant", "specimen", "respondent", "individual"}
_COUNTERS = {"no", "nr", "num", "number", "index", "idx", "key", "name", "names", "#"}
_ROWS = {
    *("row", "line", "column", "obs", "observation", "case", "record", "serial", "entry", "order"),
    *("item", "unit", "run", "trial", "experiment", "scan", "frame", "step", "time", "period"),
    *("person", "student", "customer", "animal", "mouse", "plant", "tree", "cell", "well"),
    *("sr", "sl", "s", "n", "i", "t"),
}
LABEL_WORDS = {"class", "classes", "label", "labels", "target", "targets", "group", "batch"}
_FACTORS = {
    *("category", "cluster", "type", "outcome", "diagnosis", "species", "variety", "cultivar"),
    *("treatment", "replicate", "rep", "fold", "block", "plate", "plot", "site", "station"),
}
#: The values that each unit of the calendar can have.
CALENDAR = {
    **dict.fromkeys(("year", "yr", "jahr"), (1500, 2200)),
    **dict.fromkeys(("month", "mon", "mo", "monat"), (1, 12)),
    **dict.fromkeys(("date", "datum", "fecha", "timestamp"), (0, 1e19)),
    "quarter": (1, 4),
    "week": (0, 53),
    "day": (0, 366),
    "hour": (0, 24),
}
#: What the first column of a table of variables or places is often called.
KIND_OF_ROW = re.compile(
    r"(?i)(gene|symbol|transcript|probe|locus|protein|peptide|metabolite|compound|otu|asv|taxon"
    r"|taxa|species|feature|variable|item|term|word|site|country|region)s?([ _.]?(name|symbol))?"
)
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|#")
_GLUED = re.compile(rf"({'|'.join(_SUBJECTS | _ROWS - set('snit'))})(id|no|names)")
_UNNAMED = re.compile(r"|X|[XV]1|Column ?1|Unnamed: \d+(\.\d+)?|\.\.\.1|__index_level_0__")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def name_says(name: str) -> NameSays | None:
    """The last word is what a name is about: a batch size is a size, and ID2 is a gene."""
    if name[-1:].isdecimal() or not (words := words_of(name)):
        return None
    first, last = words[0], words[-1]
    if last in _ID_WORDS or first == "id" or _GLUED.fullmatch(last):
        return "id"
    if len(words) > 1 and (first in ("n", "no", "num", "number", "count") or "per" in words):
        return None  # how many there are of something
    if is_numbered := len(words) > 1 and last in _COUNTERS:
        words, last = words[:-1], words[-2]
    if last in LABEL_WORDS:
        return "label"
    if len(words) > 1:
        return None
    if last in _SUBJECTS or (is_numbered and last in _ROWS | _FACTORS):
        return "id"
    if last in CALENDAR:
        return "time"
    return "factor" if last in _FACTORS else "row" if last in _ROWS | _COUNTERS else None


def is_blank(name: str) -> bool:
    """Whether a name is empty, or stands for an empty one."""
    return not name or name.startswith("Unnamed: ")


def leading_unnamed(names: Sequence[str] | None) -> int:
    """How many first columns have no name, or one that a program made up for an index."""
    if names is None:
        return 1
    for at, name in enumerate(names[:3]):
        following = names[at + 1] if at + 1 < len(names) else ""
        starts_run = re.sub(r"\d+", "", following) == name[:-1] != ""  # X1, X2, X3
        if starts_run or not _UNNAMED.fullmatch(name):
            return at
    return 3
