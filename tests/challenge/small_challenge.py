"""A tiny synthetic challenge in CAD1's layout, and ways to handle its submissions."""

import json
import tarfile
import zipfile

from clarity_kit.data.audio import write_audio
from clarity_kit.demo.songs import TUNES, synthesise

SONGS = ['Zoë\'s "Song", 夜', "=1+1 <b>x"]
LEVELS = {"Lmild": 21.5, "Lmoderate": 41.5, "Lsevère": 61.5}
SEGMENTS = {
    "objective_evaluation": {"start": 0.21, "end": 0.81, "duration": 0.6},
    "subjective_evaluation": {"start": 0.5, "end": 1.3, "duration": 0.8},
}


def write_metadata(root, songs=SONGS, levels=LEVELS):
    listeners = {
        name: {
            "name": name,
            "audiogram_cfs": [250, 1000, 4000],
            "audiogram_levels_l": [level - 5, level, level + 5],
            "audiogram_levels_r": [level, level + 5, level + 15],
        }
        for name, level in levels.items()
    }
    files = {
        "listeners.test.json": listeners,
        "musdb18.test.json": [{"Track Name": song, "Split": "test"} for song in songs],
        "musdb18.segments.test.json": dict.fromkeys(songs, SEGMENTS),
    }
    (root / "metadata").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / "metadata" / name).write_text(json.dumps(content))


def write_challenge(root, songs=SONGS, levels=LEVELS):
    write_metadata(root, songs, levels)
    for song, tune in zip(songs, TUNES, strict=False):
        stems = {stem: audio[:, :66150] for stem, audio in synthesise(tune).items()}
        for part, audio in (stems | {"mixture": sum(stems.values())}).items():
            write_audio(song_folder(root, song) / f"{part}.wav", audio, sample_rate=44100)
    return root


def song_folder(root, song):
    return root / "audio" / "musdb18hq" / "test" / song


def pair_file(submission, ending, listener="Lmild", song=SONGS[0]):
    return submission / listener / song / f"{listener}_{song}_{ending}"


def pair_files(submission):
    """CAD1's own files, by relative path."""
    paths = sorted([*submission.glob("L*/*/*.flac"), *submission.glob("L*/*/*.txt")])
    return {path.relative_to(submission).as_posix(): path.read_bytes() for path in paths}


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_tar(path, folder):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        archive.add(folder, "submission_E001")
    return path
