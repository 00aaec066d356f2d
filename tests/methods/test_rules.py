"""The rules that choose the number of components."""

import numpy as np
import pytest
from exact import planted

import prinax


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
