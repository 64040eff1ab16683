"""Hearing safety: finding the loudest stimuli, and the sounds with which a participant sets up.

Both setting-up sounds rise slowly from a whisper, so there is time to stop one that is too loud.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyloudnorm

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.data.audio import read_audio, write_audio
from clarity_kit.dsp.loudness import loudness_lufs, rms
from clarity_kit.listening.study import audio_path, setup_path

RISE_SECONDS = 4
RISE_DB = 40

_CHECK_SECONDS = 6
_CHECK_BAND_HZ = (125, 4000)
_PULSES_PER_SECOND = 2
_EDGE_SECONDS = 0.01
_GAP_SECONDS = 0.3


@dataclass(frozen=True)
class Level:
    """A stimulus's BS.1770 loudness overall, and in its loudest 400 ms. Silence is -inf."""

    audio: str
    integrated_lufs: float
    momentary_lufs: float
    loudest_moment_seconds: float


def write_stimulus(folder: Path, audio: str, samples: FloatArray, sample_rate: int) -> Level:
    """Write a stimulus, shaped (channels, time), at the level that it has, and measure it."""
    write_audio(audio_path(folder, audio), samples, sample_rate=sample_rate)
    meter = pyloudnorm.Meter(sample_rate)
    shortfall = max(math.ceil(meter.block_size * sample_rate) - samples.shape[-1], 0)
    integrated = meter.integrated_loudness(np.pad(samples, [(0, 0), (0, shortfall)]).T)
    block = int(np.argmax(meter.blockwise_loudness))
    moment = meter.block_size * (block * (1 - meter.overlap) + 0.5)
    return Level(audio, float(integrated), float(meter.blockwise_loudness[block]), moment)


def write_setup(folder: Path, setup: str, levels: Sequence[Level], *, whose: str) -> None:
    """Write the headphone check and volume setting for someone who will hear all of `levels`."""
    loudest = max(levels, key=lambda level: level.integrated_lufs)
    if loudest.integrated_lufs == -math.inf:
        raise InputError(f"All the audio for {whose!r} is silent. Check what made it.")
    sharpest = max(levels, key=lambda level: level.momentary_lufs)
    audio = read_audio(audio_path(folder, loudest.audio))
    samples, rate = audio.samples, audio.sample_rate
    passage = _loudest_passage(folder, sharpest)
    parts = [_rising(_looped(passage, RISE_SECONDS * rate), rate), samples]
    if sharpest != loudest:
        parts.append(passage)
    write_audio(setup_path(folder, setup, "volume"), _joined(parts, rate), sample_rate=rate)
    check = _headphone_check(samples, rate)
    write_audio(setup_path(folder, setup, "headphones"), check, sample_rate=rate)


def with_soft_edges(samples: FloatArray, sample_rate: int) -> FloatArray:
    """Fade the first and last 10 ms, so that a cut does not click."""
    to_start = np.arange(samples.shape[-1])
    to_edge = np.minimum(to_start, to_start[::-1])
    return samples * np.minimum(to_edge / (_EDGE_SECONDS * sample_rate), 1)


def _loudest_passage(folder: Path, level: Level) -> FloatArray:
    audio = read_audio(audio_path(folder, level.audio))
    frames, rate = audio.samples.shape[-1], audio.sample_rate
    length = min(RISE_SECONDS * rate, frames)
    start = np.clip(round(level.loudest_moment_seconds * rate) - length // 2, 0, frames - length)
    return with_soft_edges(audio.samples[:, start : start + length], rate)


def _looped(samples: FloatArray, frames: int) -> FloatArray:
    return samples.take(np.arange(frames), axis=-1, mode="wrap")


def _rising(samples: FloatArray, sample_rate: int) -> FloatArray:
    risen = np.minimum(np.arange(samples.shape[-1]) / (RISE_SECONDS * sample_rate), 1)
    return with_soft_edges(samples * 10 ** (RISE_DB * (risen - 1) / 20), sample_rate)


def _joined(parts: Sequence[FloatArray], sample_rate: int) -> FloatArray:
    gap = round(_GAP_SECONDS * sample_rate)
    return np.hstack([np.pad(part, [(0, 0), (0, gap)]) for part in parts])[:, :-gap]


def _headphone_check(loudest: FloatArray, sample_rate: int) -> FloatArray:
    """Return noise for both ears, of which the page mutes one.

    Each ear's is as loud as its loudest stimulus, as far as full scale allows. Were it much
    quieter, people would turn the volume up to hear it, just before the loudest stimulus.
    """
    ears = [loudness_lufs(_looped(ear, len(ear) + sample_rate), sample_rate) for ear in loudest]
    quietest = min((lufs for lufs in ears if lufs is not None), default=-70)
    targets = [quietest if lufs is None else lufs for lufs in ears]
    noise, noise_lufs = _pulsed_pink_noise(sample_rate)
    gains_db = np.minimum(np.broadcast_to(targets, 2) - noise_lufs, 0)
    return _rising(np.outer(10 ** (gains_db / 20), noise), sample_rate)


@cache
def _pulsed_pink_noise(sample_rate: int) -> tuple[FloatArray, float | None]:
    """Return the noise and its loudness."""
    times = np.arange(_CHECK_SECONDS * sample_rate) / sample_rate
    frequencies = np.fft.rfftfreq(len(times), 1 / sample_rate)
    lowest, highest = _CHECK_BAND_HZ
    in_band = (lowest <= frequencies) & (frequencies <= highest)
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, len(frequencies))
    noise = np.fft.irfft(in_band * np.exp(1j * phases) / np.sqrt(np.maximum(frequencies, lowest)))
    pulses = np.minimum(2 * np.sin(np.pi * _PULSES_PER_SECOND * times) ** 2, 1)
    noise = np.tanh(2 * noise / rms(noise)) * pulses  # With its peaks squashed, it can be louder.
    return noise, loudness_lufs(noise, sample_rate)
