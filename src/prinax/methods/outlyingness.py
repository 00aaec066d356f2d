"""Which points of a small table lie outside its bulk, which is taken to be roughly Gaussian.

The steps follow ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005): rank the points by how far
out they lie along many directions, start from the least outlying, and reweight.
"""

import numpy as np

from prinax._util.arrays import Array, quiet

#: The share of the points that the search starts from.
_START = 0.55
#: While the bulk is measured, each test keeps this share of ordinary points.
_KEPT = 0.975
#: The share of the points that are set aside which may be ordinary ones. It is also the chance
#: that clean data loses any.
_FALSE_DISCOVERIES = 0.01
_DIRECTIONS, _PURSUIT_STEPS, _REFINEMENTS, _MOST_ROUNDS = 100, 15, 4, 20


@quiet
def outside_bulk(scores: Array, residuals: Array | None, sample: Array) -> Array:
    """How far outside the bulk each row lies, by its scores or its squared residual. Inside is 0.

    The search for the bulk uses only the rows in `sample`, whose order decides its directions.
    """
    points = scores[sample]
    outlyingness = _outlyingness(points)
    roots = None if residuals is None else np.cbrt(residuals)  # near Gaussian, by Wilson-Hilferty
    if roots is not None:
        centre, spread = _shortest_half(roots[sample, None])
        outlyingness = np.maximum(outlyingness, np.nan_to_num((roots[sample] - centre) / spread))
    is_bulk = np.zeros(len(scores), bool)
    is_bulk[sample[outlyingness <= np.quantile(outlyingness, _START, method="higher")]] = True
    for done in range(_MOST_ROUNDS):
        chances = _chances(scores, roots, is_bulk, _KEPT if done else _START)
        is_kept = chances >= min(1 - _KEPT, np.median(chances))
        if done and np.count_nonzero(is_kept != is_bulk) <= len(scores) // 500:
            break
        is_bulk = is_kept
    # Few points give a trimmed bulk that is too tight, so those left out get a second hearing.
    is_outside = ~is_kept
    for kept in (_KEPT, 1.0):
        chances = chances if kept < 1 else _chances(scores, roots, ~is_outside, kept)
        is_outside &= _discoveries(chances * (1 if roots is None else 2))
    # Chances that underflow are told apart by plain distance.
    lengths = np.linalg.norm(scores - scores[is_bulk].mean(axis=0), axis=1)
    lengths += 0 if roots is None else roots / roots.max()
    return np.where(is_outside, 1e-6 * np.log1p(lengths) - np.log(chances + 1e-300), 0)


def _outlyingness(points: Array) -> Array:
    """Stahel and Donoho's measure: the most deviations that a point lies out in any direction."""
    outlyingness = _most_deviations(points @ _directions(points))
    for _ in range(_REFINEMENTS):
        # The inner points' scatter says in which direction each outer point stands out best.
        is_inner = outlyingness <= np.quantile(outlyingness, _START)
        deviations = points - points[is_inner].mean(axis=0)
        outer = deviations[np.argsort(-outlyingness, kind="stable")[:_DIRECTIONS]]
        directions = np.linalg.pinv(deviations[is_inner].T @ deviations[is_inner]) @ outer.T
        outlyingness = np.maximum(outlyingness, _most_deviations(points @ directions))
    return outlyingness


def _most_deviations(projections: Array) -> Array:
    centre, spread = _shortest_half(projections)
    deviations = np.abs(projections - centre) / np.where(spread > 0, spread, np.inf)
    return np.asarray(deviations.max(axis=1))


def _directions(points: Array) -> Array:
    """The axes, the lines to some points, and the nearest lines along which a group stands apart.

    A group makes the points skewed along its line, and two opposite groups change their kurtosis.
    Both are sought by the fixed-point iteration of FastICA (Hyvärinen 1999).
    """
    deviations = points - np.median(points, axis=0)
    lengths = np.linalg.norm(deviations, axis=1, keepdims=True)
    bounded = deviations * np.minimum(3 * (np.quantile(lengths, 0.7) or np.inf) / lengths, 1)
    left, sigmas, right = np.linalg.svd(bounded - bounded.mean(axis=0), full_matrices=False)
    white = left * len(points) ** 0.5
    chosen = np.unique(np.linspace(0, len(points) - 1, _DIRECTIONS).astype(int))
    skewed = peaked = lines = white[chosen].T
    for _ in range(_PURSUIT_STEPS):
        skewed, peaked = (np.nan_to_num(w / np.linalg.norm(w, axis=0)) for w in (skewed, peaked))
        skewed, along = white.T @ np.square(white @ skewed), white @ peaked
        peaked = white.T @ (along * along * along) / len(points) - 3 * peaked
    unwhitening = right.T / np.maximum(sigmas, 1e-9 * sigmas[0])
    return np.hstack([np.eye(points.shape[1]), unwhitening @ np.hstack([lines, skewed, peaked])])


def _shortest_half(values: Array) -> tuple[Array, Array]:
    """Each column's centre and deviation, from the shortest range that holds its bulk."""
    from scipy import special

    ordered, length = np.sort(values, axis=0), len(values)
    held = min(int(np.ceil(_START * length)), length - 1)
    widths = ordered[held:] - ordered[:-held]
    start, columns = widths.argmin(axis=0), np.arange(values.shape[1])
    width = widths[start, columns]
    return ordered[start, columns] + width / 2, width / (2 * special.ndtri((1 + _START) / 2))


def _chances(scores: Array, roots: Array | None, is_bulk: Array, kept: float) -> Array:
    """The chance that an ordinary row lies as far out as each, by the test that it does worse in.

    The bulk is taken for the inner share `kept` of the ordinary rows.
    """
    from scipy import special

    size, rank = int(is_bulk.sum()), scores.shape[1]
    deviations = scores - scores[is_bulk].mean(axis=0)
    inner = deviations[is_bulk]
    sizes = np.sqrt(np.square(inner).sum(axis=0)) + 1e-9 * np.abs(deviations).mean(axis=0)
    values, axes = np.linalg.eigh((inner / sizes).T @ (inner / sizes))
    whitened = deviations @ (axes / sizes[:, None] / np.sqrt(np.maximum(values, 1e-12)))
    # Trimming shrinks the bulk's scatter by this factor.
    shrunk = special.chdtr(rank + 2, special.chdtri(rank, 1 - kept)) / kept
    leverages = np.einsum("ij,ij->i", whitened, whitened) * shrunk
    # A row of the bulk follows a Beta law, and any other an F law (Cerioli 2010).
    shares = np.where(
        is_bulk, leverages * size / (size - 1), 1 - 1 / (1 + leverages * size / (size + 1))
    )
    spare = np.where(is_bulk, size - rank - 1, size - rank)
    chances: Array = special.betainc(spare / 2, rank / 2, 1 - shares.clip(max=1))
    if roots is None:
        return chances
    return np.minimum(chances, _residual_chances(roots, is_bulk, kept))


def _residual_chances(roots: Array, is_bulk: Array, kept: float) -> Array:
    """From a Gaussian that was cut off above, at the share `kept`."""
    from scipy import special

    cut = special.ndtri(np.clip(kept, _KEPT, 1 - 1e-9))
    lost = np.exp(-cut * cut / 2) / np.sqrt(2 * np.pi) / special.ndtr(cut)
    inner = roots[is_bulk]
    spread = inner.std(ddof=1) / np.sqrt(1 - cut * lost - lost * lost)
    apart = (roots - inner.mean() - lost * spread) / (spread * np.sqrt(1 + 1 / len(inner)))
    return np.asarray(special.stdtr(len(inner) - 1, -np.nan_to_num(apart)))


def _discoveries(chances: Array) -> Array:
    """Benjamini and Hochberg's rule: the more rows are far out, the less far each needs to be."""
    ordered = np.sort(chances)
    passed = ordered <= _FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(ordered)
    return np.asarray(chances <= ordered[passed].max(initial=-1))
