"""The limits of T² and Q, and the rows beyond them."""

import numpy as np
import pytest
from exact import falling
from numpy.testing import assert_allclose

import prinax


@pytest.mark.parametrize(
    ("n", "p", "decay", "solver"),
    [(60, 10, 0, "auto"), (300, 30, 0.7, "auto"), (50, 400, 0, "auto"), (1000, 300, 0.5, "krylov")],
)
def test_the_95_percent_limits_flag_one_row_in_twenty(n, p, decay, solver):
    random, rates = np.random.default_rng(0), []
    deviations = np.r_[[40, 30, 20], np.arange(1, p - 2) ** -float(decay)]
    for _ in range(24_000 // n):
        data = random.standard_normal((2, n, p)) * deviations
        model = prinax.fit(data[0], 3, solver=solver)
        both = [prinax.analyze(model, rows) for rows in data]
        assert [analysis.fitted for analysis in both] == [True, False]
        rates.append(
            [(analysis.distances.values > analysis.limits).mean(axis=0) for analysis in both]
        )
    assert_allclose(np.mean(rates, axis=0), 0.05, atol=0.01)


def test_a_loaded_model_finds_and_explains_odd_new_rows(wine, tmp_path):
    prinax.fit(wine, 3, scale=True, whiten=True).save(tmp_path / "m.npz")
    new = wine[:20].copy()
    new.loc[7, "magnesium"] += 200
    analysis = prinax.analyze(prinax.load(tmp_path / "m.npz"), new)
    assert analysis.odd_rows.index[0] == "W008"
    shares = analysis.explain("W008", 0)
    assert shares.q["W008", "magnesium"] > 0.8
    assert_allclose([shares.t2.values.sum(axis=1), shares.q.values.sum(axis=1)], 1)
    assert analysis.top_variables(1)["PC2"] == [
        ("color_intensity", pytest.approx(0.529996, abs=1e-6))
    ]


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("n", "p", "k", "rank"), [(20, 10, 5, 2), (20, 50, 5, 2), (40, 30, 8, 3), (20, 300, 3, 0)]
)
def test_one_new_row_in_twenty_exceeds_the_limits_of_a_small_model(n, p, k, rank, scale):
    random, rates = np.random.default_rng(1), []
    for _ in range(50):
        signal = random.standard_normal((n + 200, rank)) @ random.standard_normal((rank, p))
        data = 2 * signal + random.standard_normal((n + 200, p))
        analysis = prinax.analyze(prinax.fit(data[:n], k, scale=scale), data[n:])
        rates.append((analysis.distances.values > analysis.limits).mean(axis=0))
    assert_allclose(np.mean(rates, axis=0), 0.05, atol=0.02)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"whiten": True}, {"n_components": 4}])
def test_a_row_that_breaks_a_constant_or_an_exact_sum_is_odd(options, dtype):
    free = falling(300, 3)
    data = np.column_stack([free, free.sum(axis=1), np.full(300, 7)]).astype(dtype)
    model, new = prinax.fit(data[:200], **options), data[200:].copy()
    new[0, 4] += 0.5
    new[1, 3] += 0.5
    for rows in (new, new.astype("f4")):
        analysis = prinax.analyze(model, rows)
        assert np.flatnonzero(analysis.distances["Q"] > analysis.limits.q).tolist() == [0, 1]
        assert analysis.distances["Q"][0] == pytest.approx(0.25, rel=1e-4)
        assert analysis.explain(0).q.values[0, 4] == pytest.approx(1, abs=1e-4)
    rebuilt = model.inverse_transform(model.transform(new))
    errors = np.square((new - rebuilt) / model.scale).sum(axis=1)
    assert_allclose(model.row_errors(new), errors, atol=1e-5)


def test_rows_of_weight_zero_change_no_limit_and_no_rule():
    data, weights = falling(200, 30), (np.arange(200) < 20).astype(float)
    found, expected = prinax.fit(data, 3, sample_weight=weights), prinax.fit(data[:20], 3)
    assert_allclose(prinax.analyze(found).limits, prinax.analyze(expected).limits)
    found, expected = prinax.choose_k(data, sample_weight=weights), prinax.choose_k(data[:20])
    assert found.counts == expected.counts


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_transform_says_when_a_batch_breaks_an_exact_sum(command, dtype):
    free = falling(300, 3) + 1000
    data = np.column_stack([free, free.sum(axis=1)])
    prinax.fit(data[:200]).save("m.npz")
    for shift in (0, 1):
        np.save("batch.npy", (data[200:] + np.array([0, 0, 0, shift])).astype(dtype))
        said = command("transform", "m.npz", "batch.npy", "-o", "s.npy").err
        assert ("does not fit the model" in said) == bool(shift)
