"""Run a recipe on one file for one listener, to be listened to."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError
from clarity_kit.core.listener import Listener, check_listener
from clarity_kit.data.audio import AudioInfo, audio_info, format_of, read_stereo, write_audio
from clarity_kit.data.files import PathLike, existing_file
from clarity_kit.data.listeners import read_listeners
from clarity_kit.data.names import normal_name
from clarity_kit.data.protocol import Protocol, load_protocol
from clarity_kit.data.settings import Overrides
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.dsp.loudness import gated_power, momentary_powers, rms
from clarity_kit.enhance.recipe import Recipe, load_recipe
from clarity_kit.enhance.slot import SongSlot, check_inputs

_MARGIN_DB = 0.01  # Covers the rounding to 16 bits.
_MOST_ADJUSTMENTS = 4
_SILENCE = 1e-20

_logger = logging.getLogger(__name__)


def enhance_file(
    source: PathLike,
    out: PathLike,
    listener: Listener,
    *,
    recipe: str | PathLike = "headroom",
    overrides: Overrides = (),
    full_level: bool = False,
) -> float:
    """Write a recipe's remix of a file as 16-bit stereo, at the file's own rate and length.

    Parameters
    ----------
    full_level
        Keep the level that a submission would have. By default the remix is turned down until it
        is no louder than the input, since a prescription can add over 30 dB.

    Returns
    -------
    float
        How far the remix was turned down, in dB.
    """
    check_listener(listener)
    source, info, protocol = existing_file(source), audio_info(source), load_protocol()
    _check_destination(source, Path(out))
    loaded, song = load_recipe(recipe, overrides), _OneFile.at(source)
    check_inputs(loaded, [song], protocol)
    rate = info.sample_rate
    original = None if full_level else _Levels.of(read_stereo(source, sample_rate=rate), rate)
    remix = _remix(loaded, song, listener, protocol, info)
    down_db = _Levels.of(remix, rate).excess_db_over(original) if original else 0.0
    if down_db:
        _logger.info(
            "Turned down by %.1f dB, to be no louder than the input. "
            "For a file to score with `compare`, give --full-level.",
            down_db,
        )
    remix *= 10 ** (-down_db / 20)
    write_audio(out, remix, sample_rate=rate)
    return down_db


def only_listener(path: PathLike) -> Listener:
    """Return the listener of a file that has only one."""
    first, *others = read_listeners(path).values()
    if others:
        raise InputError(
            f"{path} has {len(others) + 1} listeners. Choose one, as in --listener {first.name}"
        )
    return first


@dataclass(frozen=True)
class _OneFile(Song):
    """A mixture under any name. Only one named `mixture` has true stems beside it."""

    mixture: Path = Path()

    @classmethod
    def at(cls, path: Path) -> "_OneFile":
        folder = path.absolute().parent
        name = folder.name if path.stem.casefold() == MIXTURE else path.stem
        return cls(normal_name(name), folder, mixture=path)

    def find(self, part: str) -> Path | None:
        if part == MIXTURE:
            return self.mixture
        return super().find(part) if self.mixture.stem.casefold() == MIXTURE else None


def _check_destination(source: Path, out: Path) -> None:
    format_of(out.suffix)
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give the name of a file to write.")
    if out.exists() and out.samefile(source):
        raise InputError(f"{out} is the input, which would be lost. Choose another name.")


def _remix(
    recipe: Recipe, song: Song, listener: Listener, protocol: Protocol, info: AudioInfo
) -> FloatArray:
    """Return the remix within full scale, at the file's rate and length."""
    slot = SongSlot(recipe, song, protocol, with_stems=False)
    _, remix = next(slot.signals(listener, remix_rate=info.sample_rate, stem_rate=info.sample_rate))
    remix = np.pad(remix[:, : info.frames], ((0, 0), (0, max(0, info.frames - remix.shape[-1]))))
    if recipe.soft_clip:
        return np.tanh(remix, out=remix)
    if saturated := np.count_nonzero(np.abs(remix) > 1):
        _logger.warning("%d samples were beyond full scale, and were clipped.", saturated)
    return np.clip(remix, -1, 1, out=remix)


@dataclass(frozen=True)
class _Levels:
    """Each ear's mean square, and its loudness in each 0.4 s block as a power."""

    mean_squares: FloatArray
    momentary: FloatArray

    @classmethod
    def of(cls, audio: FloatArray, sample_rate: int) -> "_Levels":
        mean_squares = np.array([rms(ear) ** 2 for ear in audio])
        return cls(mean_squares, np.array([momentary_powers(ear, sample_rate) for ear in audio]))

    def excess_db_over(self, original: "_Levels") -> float:
        """Return the least reduction after which no measure of level is above the original's.

        Loudness is gated, so it does not follow a gain exactly and is measured again.
        """
        limits, down_db = original.powers(), 0.0
        for _ in range(_MOST_ADJUSTMENTS):
            excess = np.max(self.powers(down_db)[limits > 0] / limits[limits > 0])
            if excess <= 1:
                break
            down_db += 10 * float(np.log10(excess)) + _MARGIN_DB
        return down_db

    def powers(self, down_db: float = 0) -> FloatArray:
        """Return the mean square, loudness and loudest moment, of both ears and the louder one."""
        scale = 10 ** (-down_db / 10)
        squares, momentary = self.mean_squares * scale + _SILENCE, self.momentary * scale
        both = momentary.sum(axis=0)
        together = [squares.sum(), gated_power(both), both.max()]
        return np.array(
            [*together, squares.max(), max(map(gated_power, momentary)), momentary.max()]
        )
