"""Hearing safety: the volume setting and the headphone check."""

import numpy as np
import pytest

from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import read_audio
from clarity_kit.dsp.loudness import loudness_lufs, rms
from clarity_kit.listening.levels import RISE_SECONDS, write_setup, write_stimulus
from clarity_kit.listening.study import setup_path
from tests.listening.support import RATE, noise

RISE = RISE_SECONDS * RATE


def set_up(folder, *stimuli):
    levels = [write_stimulus(folder, str(at), each, RATE) for at, each in enumerate(stimuli)]
    write_setup(folder, "s", levels, whose="L1")
    return [read_audio(setup_path(folder, "s", name)).samples for name in ("volume", "headphones")]


def test_a_tone_measures_as_in_ebu_tech_3341(tmp_path):
    tone = 10 ** (-23 / 20) * np.sin(2 * np.pi * 1000 * np.arange(96_000) / 48_000)
    level = write_stimulus(tmp_path, "tone", np.stack([tone, tone]), 48_000)
    assert (level.integrated_lufs, level.momentary_lufs) == pytest.approx((-23, -23), abs=0.1)


def test_the_volume_is_set_on_the_loudest_by_ear_and_not_by_rms(tmp_path):
    rumble = 0.5 * np.sin(2 * np.pi * 25 * np.arange(RATE) / RATE) * np.ones((2, 1))
    hiss = noise(1) / 2
    assert rms(rumble) > 2 * rms(hiss)
    volume, _ = set_up(tmp_path, rumble, hiss, hiss / 10)
    np.testing.assert_allclose(volume[:, -RATE:], hiss, atol=2**-15)


def test_a_burst_in_a_quieter_stimulus_is_heard_too(tmp_path):
    steady, bursting = noise(12) / 2, noise(12, seed=1) / 3
    bursting[:, 10 * RATE : 10 * RATE + RATE // 3] *= 3
    assert loudness_lufs(steady, RATE) > loudness_lufs(bursting, RATE)
    volume, _ = set_up(tmp_path, steady, bursting)
    assert np.abs(volume[:, RISE:]).max() == pytest.approx(np.abs(bursting).max(), abs=1e-4)
    assert volume.shape[-1] > RISE + steady.shape[-1]


def test_both_sounds_rise_from_a_whisper_even_if_the_music_opens_in_silence(tmp_path):
    for sound in set_up(tmp_path, np.pad(noise(8), [(0, 0), (5 * RATE, 0)])):
        halves_db = [20 * np.log10(rms(part)) for part in np.split(sound[:, :RISE], 8, axis=-1)]
        assert halves_db[0] < 20 * np.log10(rms(sound[:, -RATE:])) - 30
        assert np.all(np.diff(halves_db[2:]) > 0)


@pytest.mark.parametrize("gains", [(0.02, 0.1), (2, 2), (0.05, 0), (0.05,)])
def test_the_headphone_check_follows_each_ear_as_far_as_full_scale_allows(tmp_path, gains):
    stimulus = noise(2, channels=len(gains)) * np.array(gains)[:, None]
    ears = [loudness_lufs(stimulus[at], RATE) or loudness_lufs(stimulus, RATE) for at in (0, -1)]
    _, check = set_up(tmp_path, stimulus)
    measured = [loudness_lufs(ear[RISE:], RATE) for ear in check]
    np.testing.assert_allclose(measured, np.minimum(ears, -3), atol=0.5)


def test_short_and_silent_stimuli_are_allowed_but_not_silence_throughout(tmp_path):
    volume, _ = set_up(tmp_path, np.zeros((2, RATE)), noise(0.3))
    np.testing.assert_allclose(volume[:, -9600:], noise(0.3), atol=2**-15)
    with pytest.raises(InputError, match="'L1' is silent"):
        set_up(tmp_path, np.zeros((2, RATE)))
