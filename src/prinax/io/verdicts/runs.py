"""A long run of like columns, such as wavelengths or samples, and the few that stand beside it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prinax._util.arrays import Array, quiet
from prinax.io.names import words_of
from prinax.io.verdicts.columns import Verdict
from prinax.io.verdicts.totals import is_summary_word
from prinax.io.verdicts.values import are_whole, picked
from prinax.matrix.base import Matrix

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
_SEPARATOR = re.compile(r"[\s_./:|-]+")
_MONTH = re.compile(r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?")
_UNIT = re.compile(r"(?i).{1,3}|.*[)\]%]|percent|mmol|umol|mgkg|rate")
_CONTROL = re.compile(r"(?i)blank|control|ctrl|pool|mock|\bqc|\bntc")
_SAMPLE_NAME = re.compile(rf"{_CONTROL.pattern}|^\d|\d[a-z]?(\.\w+)?$")
#: An export may give each sample several columns, which words like these tell apart.
_QUANTITIES = {
    *("count", "counts", "reads", "tpm", "fpkm", "rpkm", "cpm", "intensity", "abundance", "area"),
    *("height", "ratio", "score", "peptides", "coverage", "length", "signal", "detection", "raw"),
    *("norm", "normalized", "normalised", "mean", "sd", "se", "sem", "stdev", "error", "conf"),
    *("ci", "lower", "upper", "pval", "pvalue", "qvalue", "rt"),
}
_AVERAGES = {"mean", "ave", "avg", "average", "median", "sum", "total"}
_AXIS_LENGTH = 24
_COMPARED_ROWS, _COMPARED_COLUMNS = 2000, 40


def families(names: Sequence[str], least: int) -> list[str | None]:
    """What each name shares with `least` or more: all but its numbers, a stem or an ending."""
    found: list[str | None] = [None] * len(names)
    for key in (_numbered, _stem, _ending):
        keys = {at: key(name) for at, name in enumerate(names) if found[at] is None}
        counts = Counter(keys.values())
        for at, family in keys.items():
            found[at] = family if counts[family] >= least else None
    return found


def quantities(names: Sequence[str]) -> list[str | None]:
    """What each name says that its column measures, where other names say the same."""
    said = [" ".join(word for word in words_of(name) if word in _QUANTITIES) for name in names]
    counts = Counter(said)
    return [words if words and counts[words] > 1 else None for words in said]


def _numbered(name: str) -> str:
    return "month#" if _MONTH.fullmatch(name) else _NUMBER.sub("#", name)


def _stem(name: str) -> str | None:
    first, *others = _SEPARATOR.split(name.strip())
    return f"{first.lower()}*" if others and len(first) > 1 else None


def _ending(name: str) -> str | None:
    *others, last = _SEPARATOR.split(name.strip())
    return f"*{last.lower()}" if others and last else None


def beside_variables(
    names: Sequence[str], matrix: Matrix, columns: list[int]
) -> dict[int, Verdict]:
    """The verdicts on a few unlike columns beside a run, such as targets beside a spectrum."""
    given = [names[column] for column in columns]
    kinds = _run_kinds(given)
    sizes = Counter(filter(None, kinds))
    if not sizes or len(sizes) > 10:
        return {}
    family = sizes.most_common(1)[0][0]
    inside = [at for at, name in enumerate(given) if kinds[at] or _is_variant(name, family)]
    first, end = inside[0], inside[-1] + 1
    if len(inside) < 0.95 * (end - first):
        return {}
    run, others = columns[first:end], columns[:first] + columns[end:]
    if "#" in family and [names[column].lower() for column in others] == ["y"]:
        return {others[0]: "label"}
    # Names that are numbers alone say more than numbered ones, and those more than shared words.
    sure_length, share = (8 if "#" in family else 12), (1 / 2 if family == "#" else 1 / 4)
    is_sure = len(run) >= sure_length and len(others) <= share * len(run)
    is_likely = len(run) >= 8 and len(others) <= 2 * share * len(run) and len(sizes) == 1
    if not others or not (is_sure or is_likely):
        return {}
    own, peers = _compared(matrix, others, run)
    are_dummies = np.isin(peers, (0, 1)).all() and not are_whole(own).all()
    is_panel = _is_panel([name for at, name in enumerate(given) if kinds[at] == family], family)
    carries_on = _are_of_a_size(own, peers, 1.5)
    if not is_panel:
        nearest = peers[:, [0 if column < run[0] else -1 for column in others]]
        carries_on &= _correlations(own, nearest) >= 0.7
    carries_on &= [not is_summary_word(names[column]) for column in others]
    verdict: Verdict = "label" if is_sure and not (are_dummies or is_panel) else "doubt"
    return dict.fromkeys(np.compress(~carries_on, others).tolist(), verdict)


def _run_kinds(names: list[str]) -> list[str | None]:
    """The families that make up a run. A shared unit makes none, nor do y1 to y3 by a spectrum."""
    kinds = families(names, least=3)
    sizes = Counter(filter(None, kinds))
    units = {kind for kind in sizes if kind[0] == "*" and _UNIT.fullmatch(kind[1:])}
    axes = {kind for kind, size in sizes.items() if "#" in kind and size >= _AXIS_LENGTH}
    length = sum(sizes[kind] for kind in axes)
    kept = axes if 8 * (sizes.total() - length) <= length else set(sizes) - units
    return [kind if kind in kept else None for kind in kinds]


def _is_variant(name: str, family: str) -> bool:
    """Whether a name carries a series on: 1W before 1M, Q9b after Q8, "under 5" before 5-9."""
    stem, number, ending = family.partition("#")
    if stem and number:
        return name[:1].isdigit() or _numbered(name).startswith(stem + number)
    return name[:1].isdigit() or ("#" in ending and name[-1:].isdigit())


def _is_panel(members: list[str], family: str) -> bool:
    """Whether a few numbers name things, as in CD4, CD8 and CD19, and mark no steps on an axis."""
    if family == "#" or len(members) >= _AXIS_LENGTH:
        return False
    numbers = [float(found[0]) for name in members if (found := re.search(r"\d+", name))]
    return "#" in family and len(numbers) > 2 and bool(np.mean(np.diff(numbers, 2) != 0) > 0.25)


def beside_samples(names: Sequence[str], matrix: Matrix, columns: list[int]) -> dict[int, Verdict]:
    """The same where columns are observations. Samples follow each other; annotation does not."""
    if len(columns) < 4:
        return {}
    given = [names[column] for column in columns]
    measured = dict(zip(columns, quantities(given), strict=True))
    if len(counts := Counter(filter(None, measured.values()))) > 1:
        main = counts.most_common(1)[0][0]
        return {c: "doubt" if measured[c] else "label" for c in columns if measured[c] != main}
    kinds = dict(zip(columns, families(given, least=2), strict=True))
    sizes = Counter(filter(None, reversed(kinds.values())))
    family, size = sizes.most_common(1)[0] if sizes else (None, 0)
    if sizes.total() < 3 or (size < 3 and sizes.total() < len(columns) / 2):
        return _stray_edges(names, matrix, columns)
    run = [column for column in columns if kinds[column] == family]
    if not (others := [column for column in columns if kinds[column] != family]):
        return {}
    likeness = dict(zip(others, _likeness(*_compared(matrix, others, run)), strict=True))
    spelt = {tuple(words_of(name)) for name in given}
    # "Intensity A" beside "LFQ intensity A" is the same sample again, and "Intensity" their sum.
    shortened = {words[cut:] for words in spelt for cut in (1, 2) if words[cut + 1 :]}
    has_twins, sums = len(spelt & shortened) > 1, _starts(spelt)
    near = {kinds[column] for column in others if likeness[column].is_near}

    def verdict(column: int) -> Verdict:
        name, kind, like = names[column], kinds[column], likeness[column]
        if is_summary_word(name) or tuple(words_of(name)) in sums:
            return "label"
        if kind and has_twins:
            return "doubt"
        if run[0] < column < run[-1] or _SAMPLE_NAME.search(name):
            # A blank is a sample, however small. A series of another size is another quantity.
            is_small = like.is_empty or _CONTROL.search(name)
            return "doubt" if kind and kind not in near and not is_small else "measurement"
        return _by_likeness(name, like, is_in_family=bool(kind))

    return {column: found for column in others if (found := verdict(column)) != "measurement"}


class _Likeness(NamedTuple):
    """How a column's values compare with those of a run of samples."""

    is_empty: bool
    is_alike: bool  # in size
    is_near: bool  # in size, loosely
    has_other_sign: bool  # often negative, where no sample is
    following: float  # 1 if it follows the samples as well as they follow each other
    is_telling: bool  # the samples do follow each other


def _likeness(own: Array, peers: Array) -> list[_Likeness]:
    agreement = float(np.median(_agreements(peers)))
    following = _correlations(own, _mean_ranks(peers)) / max(agreement, 0.5)
    is_empty = np.nansum(own, axis=0) == 0
    is_same_kind = (are_whole(own) == are_whole(peers).all()) | is_empty
    is_alike, is_near = (_are_of_a_size(own, peers, factor) & is_same_kind for factor in (5, 100))
    has_other_sign = ((own < 0).mean(axis=0) > 0.2) & ~(peers < 0).any()
    each = zip(is_empty, is_alike, is_near, has_other_sign, following, strict=True)
    return [_Likeness._make((*traits, agreement >= 0.7)) for traits in each]


def _by_likeness(name: str, like: _Likeness, is_in_family: bool) -> Verdict:
    """The verdict on a column beside the samples whose name is not like theirs."""
    if like.has_other_sign:
        return "label"
    if _AVERAGES.intersection(words_of(name)) and like.following >= 0.85:
        return "label" if like.following >= 1 else "doubt"
    if any(map(str.isdigit, name)):  # annotation is mostly named in words
        return "measurement" if like.is_near else "doubt"
    if like.is_alike and (like.following >= 0.85 or is_in_family):
        return "measurement"
    may_be_sample = like.following >= 0.65 or (like.is_alike and not like.is_telling)
    return "doubt" if may_be_sample else "label"


def _starts(spelt: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Names such as Intensity, above Intensity A and Intensity B, which sum those up."""
    counts = Counter(words[:end] for words in spelt for end in (1, 2) if len(words) > end)
    return {start for start, count in counts.items() if count >= max(len(spelt) / 8, 3)}


def _stray_edges(names: Sequence[str], matrix: Matrix, columns: list[int]) -> dict[int, Verdict]:
    """With no pattern in the names: first or last columns that do not follow all the others."""
    edges = list(dict.fromkeys(columns[:10] + columns[-10:]))
    values = picked(matrix, edges, _COMPARED_ROWS)
    agreements = _agreements(values)
    if len(values) < 20 or (usual := np.median(agreements)) < 0.7:
        return {}
    verdicts: dict[int, Verdict] = {}
    for column, agreement in zip(edges, agreements, strict=True):
        if agreement < 0.8 * usual and _QUANTITIES.intersection(words_of(names[column])):
            verdicts[column] = "label"
        elif agreement < 0.35:
            verdicts[column] = "doubt"
    return verdicts


def _compared(matrix: Matrix, others: list[int], run: list[int]) -> list[Array]:
    """The values of the other columns, and those of some from all along the run."""
    places = np.linspace(0, len(run) - 1, min(len(run), _COMPARED_COLUMNS)).round().astype(int)
    values = picked(matrix, others + [run[at] for at in places], _COMPARED_ROWS)
    return np.hsplit(np.where(np.isfinite(values), values, np.nan), [len(others)])


@quiet
def _are_of_a_size(own: Array, peers: Array, factor: float) -> Array:
    """Whether each column's mean size lies within `factor` of the range of its peers'."""
    mine, theirs = (np.nansum(abs(part), 0) / np.isfinite(part).sum(0) for part in (own, peers))
    return np.asarray(
        (mine * factor >= np.fmin.reduce(theirs)) & (mine <= factor * np.fmax.reduce(theirs))
    )


def _ranks(values: Array) -> Array:
    """Centred ranks within each column. Ties share theirs, and a missing cell counts as least."""
    ranks = np.empty(values.shape)
    for column, cells in enumerate(np.nan_to_num(values, nan=-np.inf).T):
        rising = np.sort(cells)
        ranks[:, column] = rising.searchsorted(cells) + rising.searchsorted(cells, "right")
    return ranks - len(values)


def _mean_ranks(values: Array) -> Array:
    return np.asarray(_ranks(values).mean(axis=1, keepdims=True))


@quiet
def _correlations(first: Array, second: Array) -> Array:
    """Spearman's, column by column."""
    first, second = _ranks(first), _ranks(second)
    norms = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return np.asarray(np.nan_to_num((first * second).sum(axis=0) / norms))


def _agreements(values: Array) -> Array:
    """How well each column follows the others."""
    ranks = _ranks(values)
    return _correlations(values, ranks.sum(axis=1, keepdims=True) - ranks)
