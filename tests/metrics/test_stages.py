"""The vector kernels against the plain definitions, computed by NumPy and SciPy."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from clarity_kit.metrics.haaqi import alignment, bands, gammatone
from clarity_kit.metrics.simd.filters import correlate_taps
from clarity_kit.metrics.simd.functions import exp2, log2, vectors
from tests.metrics.signals import noise


@numba.njit
def apply_both(values, logarithms, powers):
    for i in range(len(values) // 16):
        vectors(logarithms)[i] = log2(vectors(values)[i])
        vectors(powers)[i] = exp2(vectors(logarithms)[i])


def test_logarithm_and_power():
    values = np.geomspace(1e-30, 1e30, 160_000, dtype=np.float32)
    logarithms, powers = np.empty((2, len(values)), np.float32)
    apply_both(values, logarithms, powers)
    np.testing.assert_allclose(logarithms, np.log2(values.astype(float)), atol=1e-6, rtol=2e-7)
    np.testing.assert_allclose(powers, np.exp2(logarithms.astype(float)), rtol=3e-7)


@given(length=st.integers(1, 300), taps=st.integers(1, 150), share=st.floats(0, 1))
def test_correlate_taps(length, taps, share):
    samples, weights, lead = noise(length), noise(taps, seed=1), int(share * (taps - 1))
    expected = np.correlate(np.pad(samples, (lead, taps - 1 - lead)), weights)
    np.testing.assert_allclose(correlate_taps(samples, weights, lead=lead), expected, atol=1e-12)


@given(st.integers(2, 70_000))
def test_the_broadband_search_finds_the_largest_of_all_lags(length):
    reference, processed = noise((2, length + 3), seed=length) + 5
    correlation = signal.correlate(processed - processed.mean(), reference - reference.mean())
    expected = abs(correlation).argmax() - (len(reference) - 1)
    assert alignment.BroadbandSearch(reference).lag(processed) == expected


def test_the_band_search_finds_the_largest_of_all_lags():
    length, longest = 2 * alignment.BLOCK + 500, alignment.LONGEST_LAG
    sequences = noise((2, 32, length)).astype(np.float32)
    sequences[1, 0], sequences[1, 1] = (
        np.roll(sequences[0, 0], -2400),
        np.roll(sequences[0, 1], 2399),
    )
    padded = np.pad(sequences, [(0, 0), (0, 0), (0, 2 * alignment.SPAN)])
    rings = np.zeros((2, 32, alignment.SPAN + 16), np.float32)
    search = alignment.BandSearch(rings)
    for start in range(0, length, alignment.BLOCK):
        times = np.arange(start - longest, start + alignment.BLOCK + longest)
        rings[..., times % alignment.SPAN] = padded[..., times]
        search.add_block(start)
    middle = slice(length - 1 - longest, length - 1 + longest)
    expected = [
        signal.correlate(b, a)[middle].argmax() - longest for a, b in zip(*sequences, strict=True)
    ]
    assert search.lags().ravel().tolist() == expected
    assert expected[:2] == [-2400, 2399]


@pytest.mark.parametrize("bandwidth", [1.0, 4.0])
def test_gammatone_energy_follows_the_transfer_function(bandwidth):
    samples, energy = noise(5003).astype(np.float32), np.zeros(32)
    for group, bank in zip(bands.GROUPS, gammatone.design(np.full(32, bandwidth)), strict=True):
        gammatone.add_energy(samples, bank, energy[group])
    for centre, erb, actual in zip(bands.CENTRES_HZ, bands.ERBS_HZ, energy, strict=True):
        a = np.exp(-2 * np.pi * 1.019 * bandwidth * erb / 24000)
        p = a * np.exp(2j * np.pi * centre / 24000)
        sections = [[1, 2 * p, 0, 1, -p, 0]] * 2 + [[1, 0, 0, 1, -p, 0]] * 2
        output = 2 * (1 - a) ** 4 / (1 + 2 * a) ** 2 * signal.sosfilt(sections, samples)
        assert actual == pytest.approx(np.sum(abs(output) ** 2), rel=1e-5)
