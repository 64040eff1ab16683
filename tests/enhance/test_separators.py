"""The separators that need no torch, the chunks and the cache."""

import json
import shlex
import shutil
import sys
from dataclasses import dataclass, field

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit.core.errors import InputError
from clarity_kit.data.dataset import load_dataset
from clarity_kit.enhance.separators import Track
from clarity_kit.enhance.separators.cache import cached
from clarity_kit.enhance.separators.chunks import ChunkedSeparator, cad1_chunks
from clarity_kit.enhance.separators.spectral import Spectral
from tests.enhance.support import (
    CAD1,
    RATE,
    contents,
    noise,
    read_signal,
    run,
    separated,
    write_data,
    write_song,
)

QUARTERS = """
import pathlib, sys, wave, array
source, output = map(pathlib.Path, sys.argv[1:3])
(folder := output / "model" / source.stem).mkdir(parents=True)
with wave.open(str(source)) as file:
    header, samples = file.getparams(), array.array("h", file.readframes(-1))
for stem in ("bass", "drums", "other", "vocals"):
    with wave.open(str(folder / f"{stem}.wav"), "wb") as file:
        file.setparams(header)
        file.writeframes(array.array("h", (round(each / 4) for each in samples)).tobytes())
with pathlib.Path(__file__).with_name("calls").open("a") as calls:
    calls.write(".")
"""


@pytest.fixture(scope="module")
def long_song(tmp_path_factory):
    return write_song(tmp_path_factory.mktemp("song"), seconds=23)


def track_of(length):
    track = Track(None, RATE, CAD1.stems)
    vars(track)["length"] = length
    return track


def test_chunks_are_cad1s():
    spans = [(chunk.start, chunk.stop) for chunk in cad1_chunks(track_of(1_000_000))]
    assert spans == [(0, 485_100), (480_690, 970_200), (965_790, 1_000_000)]


@given(st.integers(1, 1_500_000) | st.integers(485_098, 485_102) | st.integers(970_198, 970_202))
def test_chunk_weights_sum_to_one_so_nothing_is_faded(length):
    total = np.zeros(length)
    for chunk in cad1_chunks(track_of(length)):
        total[chunk.start : chunk.stop] += chunk.weight
    assert np.abs(total - 1).max() < 1e-6


@dataclass(frozen=True)
class Counting(ChunkedSeparator):
    starts: list = field(default_factory=list)

    def chunks(self, track):
        return cad1_chunks(track)

    def separate_chunk(self, track, chunk):
        self.starts.append(chunk.start)
        return dict.fromkeys(track.stems, track.mixture[:, chunk.start : chunk.stop])


def test_only_the_chunks_that_are_needed_run_and_each_only_once(long_song):
    separator, track = Counting(), Track(long_song, RATE, CAD1.stems)
    separator.separate(track, [slice(12 * RATE, 13 * RATE), slice(14 * RATE, 20 * RATE)])
    assert separator.starts == [480_690]
    np.testing.assert_allclose(separated(separator, long_song)[0], track.mixture, atol=1e-7)
    assert separator.starts == [480_690, 0, 965_790]


def test_spectral_stems_sum_to_the_mixture_and_a_span_is_exact(long_song):
    whole, span = separated(Spectral(), long_song), slice(21 * RATE, 23 * RATE)
    np.testing.assert_allclose(
        whole.sum(axis=0), long_song.read("mixture", sample_rate=RATE), atol=1e-6
    )
    assert np.array_equal(separated(Spectral(), long_song, span), whole[..., span])


def test_spectral_beats_an_equal_split_for_every_stem_of_real_songs(real_data):
    improvements_db = []
    for song in load_dataset(real_data / "cadenza", "test").songs.values():
        span = slice(0, 5 * RATE)
        true = np.array([song.read(name, sample_rate=RATE, cut=span) for name in CAD1.stems])
        estimates = (true.mean(axis=0), separated(Spectral(), song, span))
        equal, ours = (np.sum((true - estimate) ** 2, axis=(1, 2)) for estimate in estimates)
        improvements_db.append(10 * np.log10(equal / ours))
    assert np.median(improvements_db, axis=0).min() > 0.5


def test_the_cache_is_bounded_and_keeps_what_was_used_last(stem_cache, monkeypatch):
    monkeypatch.setenv("CLARITY_KIT_CACHE_GB", "0.00025")
    for name in "abac":
        cached(name, lambda: np.zeros(25_000, np.float32))
    assert sorted(path.stem for path in stem_cache.rglob("*.npz")) == ["a", "c"]


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:500], lambda old: old[:900] + b"?" + old[901:]]
)
def test_a_damaged_cache_entry_is_computed_again(damage, stem_cache):
    cached("a", lambda: np.zeros(1000))
    (path,) = stem_cache.rglob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    assert cached("a", lambda: np.ones(1000)).all()


def test_a_cache_that_cannot_be_written_is_reported_and_done_without(stem_cache, caplog):
    stem_cache.touch()
    assert cached("a", lambda: np.ones(3)).all()
    assert "not cached" in caplog.text


def test_the_oracle_refuses_a_song_with_no_stems(data, out):
    for stem in CAD1.stems:
        (data / "second" / f"{stem}.wav").unlink()
    with pytest.raises(InputError, match=r"true stems.*'second'"):
        run("baseline", data, out, "separator=oracle")
    assert not out.exists()


def uses_true_stems(out):
    return json.loads((out / "record.json").read_text())["uses_true_stems"]


def test_precomputed_stems_are_read_tracked_and_marked_if_they_are_the_true_ones(
    data, out, tmp_path
):
    folder = shutil.copytree(data, tmp_path / "séparés par moi")
    overrides = ("separator=precomputed", f"separator.folder={folder}")
    run("baseline", data, out, *overrides)
    assert uses_true_stems(out)
    for path in folder.glob("*/*.wav"):
        soundfile.write(path, noise(0.495, level=0)[0], RATE, "FLOAT")
    assert run("baseline", data, out, *overrides).made == 4
    assert not uses_true_stems(out)
    assert not read_signal(out, "remix").any()
    soundfile.write(folder / "second" / "bass.wav", noise(0.2).T, RATE)
    with pytest.raises(InputError, match=r"bass.wav lasts 0.200 s"):
        run("baseline", data, out, *overrides)


def command(tmp_path, script):
    (path := tmp_path / "my tool.py").write_text(script)
    words = f"{shlex.quote(sys.executable)} {shlex.quote(str(path))} {{input}} {{output}}"
    return "separator=command", f"separator.command={words}"


def test_a_command_runs_once_for_recipes_that_share_it_and_again_when_it_changes(tmp_path, out):
    data = write_data(tmp_path / "data", ["first", "it's; $(here)"])
    run("do_nothing", data, tmp_path / "plain")
    run("do_nothing", data, out, *command(tmp_path, QUARTERS))
    np.testing.assert_allclose(
        read_signal(out, "remix"), read_signal(tmp_path / "plain", "remix"), atol=2e-4
    )
    out = tmp_path / "other"
    run("e016", data, out, *command(tmp_path, QUARTERS))
    assert (tmp_path / "calls").read_text() == ".."
    assert run("e016", data, out, *command(tmp_path, QUARTERS + "# Changed.")).made == 4
    assert (tmp_path / "calls").read_text() == "...."
    assert len(contents(out)) == 4 * 17 + 2


@pytest.mark.parametrize(
    ("script", "extra", "message"),
    [
        (
            "raise SystemExit('no model')",
            [],
            "status 1 on the song 'first'. Its output ends:\nno model",
        ),
        ("pass", [], "wrote 0 sets of stems for the song 'first'"),
        ("import time; time.sleep(60)", ["separator.timeout_minutes=0.002"], "ran past"),
        ("", ["separator.command=no-such-tool {input} {output}"], "'no-such-tool' was not found"),
        ("", ["separator.command=tool"], "must hold"),
    ],
)
def test_a_failing_command_is_explained(script, extra, message, data, out, tmp_path):
    with pytest.raises(InputError, match=message):
        run("baseline", data, out, *command(tmp_path, script), *extra)
