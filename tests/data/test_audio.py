import io
import signal
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from clarity_kit import InputError
from clarity_kit.data.audio import encode_audio, read_audio, read_stereo, to_pcm16, write_audio

SAMPLES = np.random.default_rng(0).integers(-20000, 20000, (2, 4410)) / 32768


@pytest.mark.parametrize(
    ("format_", "subtype"),
    [
        ("WAV", "PCM_16"),
        ("WAV", "PCM_24"),
        ("WAV", "FLOAT"),
        ("WAVEX", "PCM_32"),
        ("FLAC", "PCM_24"),
    ],
)
def test_every_depth_reads_the_same(tmp_path, format_, subtype):
    soundfile.write(tmp_path / "a", SAMPLES.T, 44100, subtype, format=format_)
    assert np.array_equal(read_audio(tmp_path / "a").samples, SAMPLES)


def test_mono_at_48_khz_becomes_stereo_at_the_rate_asked(tmp_path):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    soundfile.write(tmp_path / "a.wav", tone(48000), 48000, "FLOAT")
    stereo = read_stereo(tmp_path / "a.wav", sample_rate=44100, frames=slice(500, 40000))
    assert stereo == pytest.approx(np.tile(tone(44100)[500:40000], (2, 1)), abs=1e-4)


def test_quantising_truncates_toward_zero():
    assert to_pcm16(np.array([1.9, -1.9, 0.9]) / 32768).tolist() == [1, -1, 0]


def test_samples_beyond_full_scale_are_saturated_and_counted(tmp_path):
    assert write_audio(tmp_path / "a.flac", np.array([[1.5, -3, 0.5]]), sample_rate=32000) == 2
    assert read_audio(tmp_path / "a.flac").samples.tolist() == [[32767 / 32768, -1, 0.5]]


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([0, np.nan], 44100, "NaN"),
        ([0, np.inf], 44100, "infinite"),
        ([0, 0.1], 1000, "sample rate of 1000"),
        ([], 44100, "no samples"),
        (np.zeros((9, 6)), 44100, "6 channels"),
    ],
)
def test_unusable_audio_is_refused_by_name(tmp_path, samples, rate, cause):
    soundfile.write(tmp_path / "song.wav", np.array(samples, float), rate, "FLOAT")
    with pytest.raises(InputError, match=rf"song\.wav.*{cause}"):
        read_stereo(tmp_path / "song.wav", sample_rate=44100)


def test_a_wav_file_cut_short_is_refused(tmp_path):
    path = tmp_path / "a.wav"
    write_audio(path, SAMPLES, sample_rate=44100)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="ends before"):
        read_audio(path)


def test_a_wav_file_written_to_a_pipe_is_read(tmp_path):
    path = tmp_path / "a.wav"
    write_audio(path, SAMPLES, sample_rate=44100)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    assert np.array_equal(read_audio(bytes(content)).samples, SAMPLES)


def test_nan_is_never_written(tmp_path):
    with pytest.raises(InputError, match="NaN"):
        write_audio(tmp_path / "a.flac", np.array([[np.nan]]), sample_rate=44100)
    assert list(tmp_path.iterdir()) == []


def test_headerless_audio_is_refused(tmp_path):
    (tmp_path / "a.raw").write_bytes(bytes(1000))
    with pytest.raises(InputError, match="no header"):
        read_audio(tmp_path / "a.raw")


@pytest.mark.parametrize("method", ["readinto", "write"])
def test_control_c_during_coding_is_not_lost(monkeypatch, method):
    class Interrupted(io.BytesIO):
        is_pressed = False

    def press_once(file, data):
        if not file.is_pressed:
            file.is_pressed = True
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return getattr(Interrupted.__base__, method)(file, data)

    setattr(Interrupted, method, press_once)
    monkeypatch.setattr("clarity_kit.data.audio.io", SimpleNamespace(BytesIO=Interrupted))
    with pytest.raises(KeyboardInterrupt):
        read_audio(encode_audio(SAMPLES, sample_rate=44100))
