"""The signal features beside librosa, on a 15 s stereo remix at 32 kHz."""

import librosa
from threadpoolctl import threadpool_limits

from benchmarks.haaqi_cases import songs
from benchmarks.timing import in_turn, print_table, real_data
from clarity_kit.core.arrays import FloatArray
from clarity_kit.data.audio import read_audio
from clarity_kit.dsp.loudness import rms
from clarity_kit.metrics.features import signal_features
from clarity_kit.metrics.spectrum import frame_layout, spectral_features

RATE = 32_000
LENGTH, HOP = frame_layout(RATE)
FRAMES = {"n_fft": LENGTH, "hop_length": HOP, "window": "hamming", "center": False}


def librosa_features(audio: FloatArray, **spectral: object) -> None:
    """The five that librosa has: centroid, spread, flatness, roll-off and RMS."""
    librosa.feature.spectral_centroid(sr=RATE, **spectral)
    librosa.feature.spectral_bandwidth(sr=RATE, **spectral)
    librosa.feature.spectral_flatness(**spectral)
    librosa.feature.spectral_rolloff(sr=RATE, roll_percent=0.95, **spectral)
    librosa.feature.rms(y=audio, frame_length=LENGTH, hop_length=HOP, center=False)


def main() -> None:
    audio = read_audio(songs(real_data())[0] / "mixture.flac").at_rate(RATE)[:, : 15 * RATE]
    calls = {
        "librosa, five features, each from the audio": lambda: librosa_features(
            audio, y=audio, **FRAMES
        ),
        "librosa, five features from one spectrogram": lambda: librosa_features(
            audio, S=abs(librosa.stft(audio, **FRAMES)) ** 2
        ),
        "Clarity Kit, those five and the other six spectral ones": lambda: [
            (spectral_features(channel, RATE), rms(channel)) for channel in audio
        ],
        "Clarity Kit, all 17, with loudness and true peak": lambda: signal_features(
            audio, sample_rate=RATE
        ),
    }
    times = in_turn(*calls.values(), rounds=15)
    print_table(
        "Signal features of 15 s of stereo at 32 kHz, CPU time on one core",
        ("program", "ms", "share of the first row", "share of the second"),
        [
            (name, f"{1000 * time:.1f}", f"{time / times[0]:.2f}", f"{time / times[1]:.2f}")
            for name, time in zip(calls, times, strict=True)
        ],
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
