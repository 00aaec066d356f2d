import numpy as np
import pytest
from exact import falling, planted, signs_towards
from numpy.testing import assert_allclose
from scipy import sparse

import prinax


@pytest.mark.parametrize("case", ["", "_unscaled", "_row_weights", "_col_weights", "_ind_sup"])
def test_factominer(reference, case):
    frame, data, cases = reference("decathlon")
    params, expected = cases[f"factominer{case}"]["params"], cases[f"factominer{case}"]["result"]
    fitted, weights = data[: params.get("n_train")], params.get("row_weights")
    options = {"sample_weight": weights, "column_weight": params.get("col_weights")}
    model = prinax.fit(fitted, scale=params["scale"], ddof=0, **options)
    analysis = prinax.analyze(model, fitted, sample_weight=weights)
    signs = signs_towards(analysis.scores, expected["ind_coord"])
    assert analysis.fitted
    assert_allclose(model.explained_variance, np.array(expected["eig"])[:, 0])
    found = {
        "ind_coord": analysis.scores.values * signs,
        "ind_cos2": analysis.row_cos2,
        "ind_contrib": 100 * analysis.row_contributions.values,
        "var_coord": model.loadings.values
        * signs
        / np.sqrt(params.get("col_weights", [1]))[:, None],
        "var_cor": analysis.correlations.values * signs,
        "var_cos2": analysis.variable_cos2,
        "var_contrib": 100 * analysis.variable_contributions.values,
    }
    if case == "_ind_sup":
        extra = prinax.analyze(model, data[28:])
        found |= {"ind_sup_coord": extra.scores.values * signs, "ind_sup_cos2": extra.row_cos2}
    if not case:
        groups = analysis.categories(frame["Competition"])
        found |= {
            "quanti_sup_coord": analysis.supplementary(frame["Rank"], frame["Points"]).values
            * signs,
            "quali_sup_coord": groups.centres.values * signs,
            "quali_sup_vtest": groups.v_tests.values * signs,
            "quali_sup_eta2": groups.eta2,
        }
    for name, values in found.items():
        assert_allclose(values, expected[name], atol=1e-8, err_msg=name)


@pytest.mark.parametrize(
    ("case", "rotate", "tolerance"),
    [
        ("varimax_converged", prinax.varimax, 1e-5),
        ("varimax_raw_converged", lambda model: prinax.varimax(model, normalize=False), 1e-5),
        ("promax", prinax.promax, 5e-3),  # R's promax starts from a varimax that stopped early
    ],
)
def test_rotations_match_r(reference, case, rotate, tolerance):
    _, data, cases = reference("mtcars")
    expected = np.array(cases[case]["result"]["loadings"])
    expected = (expected * np.sign(expected.sum(axis=0)))[
        :, np.argsort(-np.square(expected).sum(axis=0))
    ]
    assert_allclose(rotate(prinax.fit(data, 3, scale=True)).loadings, expected, atol=tolerance)


@pytest.mark.parametrize("rotate", [prinax.varimax, prinax.promax])
def test_rotation_finds_planted_groups_and_keeps_the_fit(rotate):
    random = np.random.default_rng(0)
    data = np.repeat(
        random.standard_normal((3000, 3)), [4, 3, 2], axis=1
    ) + 0.3 * random.standard_normal((3000, 9))
    model = prinax.fit(data, 3, whiten=True)
    rotation, scores = rotate(model), model.transform(data)
    assert_allclose(rotation.loadings, np.repeat(np.eye(3), [4, 3, 2], axis=0), atol=0.08)
    rotated = rotation.rotate_scores(scores)
    assert_allclose(
        rotated @ rotation.loadings.values.T + model.mean,
        model.inverse_transform(scores),
        atol=1e-9,
    )
    assert_allclose(np.cov(rotated.T), rotation.correlations, atol=1e-9)


@pytest.mark.parametrize("name", ["USArrests", "gasoline"])
def test_distances_match_r(reference, name):
    _, data, cases = reference(name)
    params, expected = cases["distances"]["params"], cases["distances"]["result"]
    found = prinax.analyze(prinax.fit(data, params["k"], scale=params["scale"]), data).distances
    assert_allclose(np.sqrt(found["T2"]), expected["score_distance"], rtol=1e-7)
    assert_allclose(np.sqrt(found["Q"]), expected["orthogonal_distance"], rtol=1e-7)


def test_limits_on_the_gasoline_spectra(reference):
    data = reference("gasoline")[1]
    model = prinax.fit(data, 4)
    assert prinax.analyze(model, data).limits.t2 == pytest.approx(9.045, abs=1e-3)
    assert prinax.analyze(model, data[:9]).limits.t2 == pytest.approx(10.868, abs=1e-3)
    analysis = prinax.analyze(model.truncate(3), data)
    assert np.count_nonzero(analysis.distances["Q"] > analysis.limits.q) == 2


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


def test_tables_against_their_definitions_for_sparse_rows():
    data = np.maximum(falling(200, 8), 0)
    analysis = prinax.analyze(prinax.fit(data, 3), sparse.csr_array(data))
    scores = analysis.scores.values
    assert_allclose(analysis.correlations, np.corrcoef(data.T, scores.T)[:8, 8:], atol=1e-12)
    assert_allclose(analysis.supplementary(data[:, 2]).values[0], analysis.correlations.values[2])
    assert_allclose(
        analysis.distances["T2"], np.square(scores / scores.std(axis=0, ddof=1)).sum(axis=1)
    )
    assert_allclose(analysis.row_contributions.values.sum(axis=0), 1)
    halves = analysis.categories(np.where(scores[:, 0] > 0, "group 10", "group 2"))
    assert halves.centres.index == ["group 2", "group 10"]
    assert halves.eta2.values[0, 0] == pytest.approx(
        np.corrcoef(scores[:, 0] > 0, scores[:, 0])[0, 1] ** 2
    )


@pytest.mark.parametrize(
    ("n", "p", "rank"), [(300, 30, 4), (5000, 40, 6), (60, 300, 3), (200, 25, 1)]
)
@pytest.mark.parametrize("scale", [False, True])
def test_noise_aware_rules_find_a_planted_rank(n, p, rank, scale):
    random = np.random.default_rng(3)
    signs = np.linalg.qr(random.choice([-1, 1], (p, rank)))[0].T
    data = random.standard_normal((n, rank)) @ signs * (0.5 * p**0.5) + random.standard_normal(
        (n, p)
    )
    choices = prinax.choose_k(data, scale=scale)
    # Scaling makes the noise uneven, which Minka's model does not allow for.
    for rule in ["parallel", "gavish-donoho", "cv"] + ["mle"] * (n > p and not scale):
        assert choices[rule] == prinax.fit(data, rule, scale=scale).n_components == rank, choices


def test_rules_on_noise_and_on_exact_rank():
    noise = np.random.default_rng(0).standard_normal((400, 20))
    choices = prinax.choose_k(noise)
    assert [choices[rule] for rule in ("parallel", "gavish-donoho", "cv")] == [0, 0, 0]
    assert "kept anyway" in prinax.fit(noise, "parallel").info.notes[0]
    choices = prinax.choose_k(planted(200, 20, [3, 2.5, 2]) + 7)
    assert [choices[rule] for rule in ("parallel", "gavish-donoho", "cv", "mle")] == [3] * 4


def test_rules_side_by_side_on_the_command_line(command, wine_csv):
    found = command("fit", wine_csv, "--scale", "-k", "kaiser", "--choose-k", "--json").json
    assert (found["n_components"], found["rules"]["kaiser"], found["rules"]["share"]) == (3, 3, 8)


def test_a_table_prints_converts_and_saves(wine, tmp_path):
    table = prinax.fit(wine.rename(columns={"ash": "<i>"}), 2, scale=True).axes
    assert repr(table).splitlines()[1].split() == ["alcohol", "0.1443", "0.4837"]
    assert "&lt;i&gt;" in table._repr_html_()
    assert table.to_polars()["variable"][2] == "<i>"
    table.save(tmp_path / "axes.csv")
    assert_allclose(prinax.read(tmp_path / "axes.csv").to_numpy(), table)


def test_rotating_degenerate_models():
    with pytest.raises(prinax.InputError, match=r"truncate\(2\)"):
        prinax.promax(prinax.fit(planted(30, 4, [2, 1])))
    random = np.random.default_rng(0)
    three = (random.normal(size=(40, 6)) @ random.normal(size=(6, 6)))[:3]
    matrix = prinax.varimax(prinax.fit(three, 2, scale=True)).matrix
    assert_allclose(matrix.T @ matrix, np.eye(2), atol=1e-12)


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
