import numpy as np
import pytest

from clarity_kit.challenge.leaderboard.bootstrap import estimate_mean, mean_draws
from clarity_kit.core.ranking import clearly_better, shared_ranks

UNBOUNDED = (-np.inf, np.inf)


def simulated_table(random, songs, listeners, deviations):
    """Scores around a true mean of zero, with song, listener and pair effects."""
    shapes = ((songs, 1), (1, listeners), (songs, listeners))
    return sum(random.normal(0, sd, shape) for sd, shape in zip(deviations, shapes, strict=True))


@pytest.mark.parametrize(("songs", "listeners"), [(49, 53), (6, 12), (4, 3)])
@pytest.mark.parametrize("deviations", [(1, 0.1, 0.3), (0.1, 1, 0.3), (1, 1, 1)])
def test_intervals_cover_the_true_mean(songs, listeners, deviations):
    random = np.random.default_rng(songs)
    estimates = [
        estimate_mean(simulated_table(random, songs, listeners, deviations), bounds=UNBOUNDED)
        for _ in range(1000)
    ]
    coverage = np.mean([each.low <= 0 <= each.high for each in estimates])
    print(f"{songs} songs, {listeners} listeners, {deviations}: {coverage:.3f}")
    assert 0.93 <= coverage <= (0.97 if songs == 49 else 0.995)


def test_a_song_with_a_silent_reference_is_left_out():
    table = simulated_table(np.random.default_rng(0), 5, 4, (1, 1, 1))
    with_silent = np.vstack([table, np.full(4, np.nan)])
    assert estimate_mean(with_silent, bounds=UNBOUNDED) == estimate_mean(table, bounds=UNBOUNDED)


def test_pairing_separates_a_small_steady_gain_but_not_noise():
    random = np.random.default_rng(1)
    base = simulated_table(random, 20, 20, (0.1, 0.1, 0.05))
    noise = simulated_table(random, 20, 20, (0.01, 0.01, 0.01))
    tables = [base + 0.02, base + noise - noise.mean() + 0.001, base + 1e-6, base, base - 0.3]
    means, draws = [table.mean() for table in tables], [mean_draws(table) for table in tables]
    assert shared_ranks(means, draws) == [1, 2, 2, 2, 5]


def test_systems_that_cannot_be_told_apart_always_share_a_rank():
    spread = np.linspace(-1, 1, 1000)
    means, widths = np.array([0.2, 0.8, 0.7, 0.75, 0.99]), np.array([0, 0, 0, 0.1, 0])
    draws = means[:, None] + widths[:, None] * spread
    assert shared_ranks(means, draws) == [5, 2, 2, 2, 1]
    assert clearly_better(draws).sum(axis=1).tolist() == [0, 2, 1, 1, 4]
