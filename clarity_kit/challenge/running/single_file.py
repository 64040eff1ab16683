"""Run a recipe on one file for one listener, to be listened to."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.errors import InputError, unknown_name
from clarity_kit.core.listener import Listener
from clarity_kit.data.audio import audio_info, encode_audio, read_stereo, write_audio
from clarity_kit.data.files import PathLike, existing_file
from clarity_kit.data.listeners import read_listeners
from clarity_kit.data.names import normal_name
from clarity_kit.data.protocol import load_protocol
from clarity_kit.data.songs import MIXTURE, Song
from clarity_kit.dsp.loudness import loudness_lufs, rms
from clarity_kit.enhance.recipe import load_recipe
from clarity_kit.enhance.slot import SongSlot, check_inputs

_MARGIN_DB = 0.01  # Covers the rounding to 16 bits.
_MOST_ADJUSTMENTS = 4

_logger = logging.getLogger(__name__)


def enhance_file(
    source: PathLike,
    out: PathLike,
    listener: Listener,
    *,
    recipe: str | PathLike = "headroom",
    overrides: Sequence[str] = (),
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
    source, info, protocol = existing_file(source), audio_info(source), load_protocol()
    _check_destination(source, Path(out))
    loaded, song = load_recipe(recipe, overrides), _OneFile.at(source)
    check_inputs(loaded, [song], protocol)
    slot = SongSlot(loaded, song, protocol, with_stems=False)
    _, remix = next(slot.signals(listener, remix_rate=info.sample_rate, stem_rate=info.sample_rate))
    remix = np.pad(remix[:, : info.frames], ((0, 0), (0, max(0, info.frames - remix.shape[-1]))))
    if saturated := 0 if loaded.soft_clip else np.count_nonzero(np.abs(remix) > 1):
        _logger.warning("%d samples were beyond full scale, and were clipped.", saturated)
    remix = np.tanh(remix) if loaded.soft_clip else np.clip(remix, -1, 1)
    down_db = 0.0 if full_level else _reduction_db(source, remix, info.sample_rate)
    if down_db:
        _logger.info("Turned down by %.1f dB, to be no louder than the input.", down_db)
    write_audio(out, remix * 10 ** (-down_db / 20), sample_rate=info.sample_rate)
    return down_db


def read_listener(path: PathLike, name: str | None) -> Listener:
    """Return one listener from a file of audiograms. A file with only one needs no name."""
    listeners = read_listeners(path)
    if name is None:
        if len(listeners) > 1:
            raise InputError(
                f"{path} has {len(listeners)} listeners. Choose one, as in "
                f"--listener {next(iter(listeners))}"
            )
        return next(iter(listeners.values()))
    if normal_name(name) not in listeners:
        raise unknown_name("listener", name, listeners)
    return listeners[normal_name(name)]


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
    encode_audio(np.zeros((2, 1)), sample_rate=44_100, suffix=out.suffix)
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give the name of a file to write.")
    if out.exists() and out.samefile(source):
        raise InputError(f"{out} is the input, which would be lost. Choose another name.")


def _reduction_db(source: Path, remix: FloatArray, sample_rate: int) -> float:
    """Return the least reduction after which no measure of level is above the input's.

    Loudness is gated, so it does not follow a gain exactly and is measured again.
    """
    limits_db, down_db = _levels_db(read_stereo(source, sample_rate=sample_rate), sample_rate), 0.0
    for _ in range(_MOST_ADJUSTMENTS):
        levels_db = _levels_db(remix * 10 ** (-down_db / 20), sample_rate)
        excess_db = max(levels_db[name] - limits_db[name] for name in limits_db.keys() & levels_db)
        if excess_db <= 0:
            break
        down_db += excess_db + _MARGIN_DB
    return down_db


def _levels_db(audio: FloatArray, sample_rate: int) -> dict[str, float]:
    """Return the RMS level and the loudness, of both ears and of the louder one alone."""
    ears_lufs = [lufs for ear in audio if (lufs := loudness_lufs(ear, sample_rate)) is not None]
    levels = {
        "rms": 20 * np.log10(max(rms(audio), 1e-10)),
        "ear rms": 20 * np.log10(max(*map(rms, audio), 1e-10)),
        "loudness": loudness_lufs(audio, sample_rate),
        "ear loudness": max(ears_lufs, default=None),
    }
    return {name: float(level) for name, level in levels.items() if level is not None}
