"""A long run of like columns, such as wavelengths or samples, and the few that stand beside it."""

import re
from collections import Counter
from collections.abc import Sequence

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
    kinds = families([names[column] for column in columns], least=3)
    kinds = [
        None if kind and kind[0] == "*" and _UNIT.fullmatch(kind[1:]) else kind for kind in kinds
    ]
    sizes = Counter(filter(None, kinds))
    # A name that starts with a number carries a series on, as 1W does before 1M, 3M and 6M.
    inside = [at for at, kind in enumerate(kinds) if kind or names[columns[at]][:1].isdigit()]
    if not sizes or len(sizes) > 10 or len(inside) < 0.95 * (inside[-1] - inside[0] + 1):
        return {}
    run = columns[inside[0] : inside[-1] + 1]
    others = columns[: inside[0]] + columns[inside[-1] + 1 :]
    family = sizes.most_common(1)[0][0]
    if "#" in family and [names[column].lower() for column in others] == ["y"]:
        return {others[0]: "label"}
    # Names that are numbers alone say more than numbered ones, and those more than shared words.
    sure_length, share = (
        (8, 1 / 2) if family == "#" else (8, 1 / 4) if "#" in family else (12, 1 / 4)
    )
    is_sure = len(run) >= sure_length and len(others) <= share * len(run)
    is_likely = len(run) >= 8 and len(others) <= 2 * share * len(run) and len(sizes) == 1
    if not others or not (is_sure or is_likely):
        return {}
    own, peers = _compared(matrix, others, run)
    if np.isin(peers, (0, 1)).all() and not are_whole(own).all():  # dummies beside measurements
        is_sure = False
    nearest = peers[:, [0 if column < run[0] else -1 for column in others]]
    carries_on = _are_of_a_size(own, peers, 1.5) & (_correlations(own, nearest) >= 0.7)
    carries_on &= [not is_summary_word(names[column]) for column in others]
    return dict.fromkeys(np.compress(~carries_on, others).tolist(), "label" if is_sure else "doubt")


def beside_samples(names: Sequence[str], matrix: Matrix, columns: list[int]) -> dict[int, Verdict]:
    """The same where columns are observations. Samples follow each other; annotation does not."""
    if len(columns) < 4:
        return {}
    measured = dict(zip(columns, quantities([names[column] for column in columns]), strict=True))
    if len(counts := Counter(filter(None, measured.values()))) > 1:
        main = counts.most_common(1)[0][0]
        return {c: "doubt" if measured[c] else "label" for c in columns if measured[c] != main}
    kinds = dict(zip(columns, families([names[c] for c in columns], least=2), strict=True))
    sizes = Counter(filter(None, reversed(kinds.values())))
    family, size = sizes.most_common(1)[0] if sizes else (None, 0)
    if sizes.total() < 3 or (size < 3 and sizes.total() < len(columns) / 2):
        return _stray_edges(matrix, columns)
    run = [column for column in columns if kinds[column] == family]
    if not (others := [column for column in columns if kinds[column] != family]):
        return {}
    own, peers = _compared(matrix, others, run)
    agreement = np.median(_agreements(peers))
    following = _correlations(own, _mean_ranks(peers)) / max(agreement, 0.5)
    is_same_kind = (are_whole(own) == are_whole(peers).all()) | ~np.nansum(own, axis=0).astype(bool)
    is_alike, is_near = (_are_of_a_size(own, peers, factor) & is_same_kind for factor in (5, 100))
    spelt = {tuple(words_of(names[column])) for column in columns}
    # "Intensity A" beside "LFQ intensity A" is the same sample again, and "Intensity" their sum.
    has_twins = (
        len(spelt & {words[cut:] for words in spelt for cut in (1, 2) if words[cut + 1 :]}) > 1
    )
    sums = _starts(spelt)
    near = {kinds[column] for column in np.compress(is_near, others).tolist()}
    verdicts: dict[int, Verdict] = {}
    for at, column in enumerate(others):
        name, kind = names[column], kinds[column]
        if is_summary_word(name) or tuple(words_of(name)) in sums:
            verdicts[column] = "label"
        elif kind and has_twins:
            verdicts[column] = "doubt"
        elif run[0] < column < run[-1] or _SAMPLE_NAME.search(name):
            # A blank is a sample, however small. A series of another size is another quantity.
            if kind and kind not in near and np.nansum(own[:, at]) and not _CONTROL.search(name):
                verdicts[column] = "doubt"
        elif any(map(str.isdigit, name)):  # annotation is named in words
            verdicts |= {} if is_near[at] else {column: "doubt"}
        elif is_alike[at] and (following[at] >= 0.85 or kind):
            continue
        elif following[at] >= 0.65 or (is_alike[at] and agreement < 0.7):  # the values cannot tell
            verdicts[column] = "doubt"
        else:
            verdicts[column] = "label"
    return verdicts


def _starts(spelt: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Names such as Intensity, above Intensity A and Intensity B, which sum those up."""
    counts = Counter(words[:end] for words in spelt for end in (1, 2) if len(words) > end)
    return {start for start, count in counts.items() if count >= max(len(spelt) / 8, 3)}


def _stray_edges(matrix: Matrix, columns: list[int]) -> dict[int, Verdict]:
    """With no pattern in the names: first or last columns that do not follow all the others."""
    edges = list(dict.fromkeys(columns[:10] + columns[-10:]))
    values = picked(matrix, edges, _COMPARED_ROWS)
    agreements = _agreements(values)
    if len(values) < 20 or np.median(agreements) < 0.7:
        return {}
    return dict.fromkeys(np.compress(agreements < 0.35, edges).tolist(), "doubt")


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
