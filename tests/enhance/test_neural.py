"""The real architectures with seeded weights. Downloads are always replaced by a stand-in."""

import json
import sys
import urllib.error
from dataclasses import replace

import demucs.api
import demucs.pretrained
import numpy as np
import openunmix
import pytest
import safetensors.torch
import soundfile
import torch
import torchaudio
from demucs.hdemucs import HDemucs as DemucsHybrid
from demucs.htdemucs import HTDemucs

from clarity_kit.core.errors import ClarityKitError, InputError, MissingExtraError
from clarity_kit.enhance.recipe import load_recipe
from clarity_kit.enhance.separators import chunks, neural
from tests.enhance.support import CAD1, RATE, noise, run, separated, write_song

SOURCES = ["drums", "bass", "other", "vocals"]
TO_PROTOCOL_ORDER = [SOURCES.index(name) for name in CAD1.stems]


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    def offline(*_, **__):
        raise urllib.error.URLError("offline")

    for download in (
        "torchaudio.utils._download_asset",
        "torch.hub.load_state_dict_from_url",
        "huggingface_hub.hf_hub_download",
    ):
        monkeypatch.setattr(download, offline)
    monkeypatch.setenv("CLARITY_KIT_CACHE_GB", "0")
    torch.manual_seed(0)


def separator(name, **settings):
    overrides = [f"separator.{key}={value}" for key, value in settings.items()]
    return load_recipe(
        "baseline", [f"separator={name}", "separator.device=cpu", *overrides]
    ).separator


def mixture_of(song):
    return torch.from_numpy(song.read("mixture", sample_rate=RATE)).float()


def assert_close(stems, expected):
    np.testing.assert_allclose(stems, expected, atol=1e-4 * np.abs(np.asarray(expected)).max())


@pytest.fixture(scope="module")
def hdemucs(tmp_path_factory):
    torch.manual_seed(0)
    network = torchaudio.models.hdemucs_high(sources=SOURCES).eval()
    path = tmp_path_factory.mktemp("weights") / "poids entraînés.pt"
    torch.save(network.state_dict(), path)
    yield network, path
    path.unlink()


@torch.no_grad()
def test_hdemucs_normalises_over_the_song_and_cross_fades_chunks(hdemucs, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CAD1_CHUNK_SECONDS", 0.5)
    (network, path), song = hdemucs, write_song(tmp_path / "song", seconds=0.8)
    mid = mixture_of(song).mean(0)
    normalised = (mixture_of(song) - mid.mean()) / mid.std(correction=0)
    first, second = (
        network(part[None])[0] for part in (normalised[:, :22_050], normalised[:, 17_640:])
    )
    expected = torch.zeros(4, 2, len(mid))
    expected[..., :22_050] += torchaudio.transforms.Fade(0, 4410)(first)
    expected[..., 17_640:] += torchaudio.transforms.Fade(4410, 0)(second)
    expected = (expected * mid.std(correction=0) + mid.mean())[TO_PROTOCOL_ORDER]
    ours = separator("hdemucs", weights=path)
    whole, span = separated(ours, song), slice(23_000, 30_000)
    assert_close(whole, expected)
    assert np.array_equal(separated(ours, song, span), whole[..., span])


def test_hdemucs_loads_the_bundles_own_checkpoint_by_default(hdemucs, tmp_path, monkeypatch):
    asked, song = [], write_song(tmp_path / "song", seconds=0.05)
    from_file = separated(separator("hdemucs", weights=hdemucs[1]), song)
    monkeypatch.setattr(
        "torchaudio.utils._download_asset", lambda key: asked.append(key) or hdemucs[1]
    )
    assert np.array_equal(separated(separator("hdemucs"), song), from_file)
    assert asked == ["models/hdemucs_high_musdbhq_only.pt"]
    neural._loaded_networks.clear()


@pytest.mark.parametrize("name", ["hdemucs", "demucs", "openunmix"])
def test_without_weights_it_stops_and_names_the_alternatives(name, data, out):
    with pytest.raises(ClarityKitError, match=r"no weights.*offline.*separator=spectral.*=oracle"):
        run("baseline", data, out, f"separator={name}")
    assert not out.exists()


def test_without_torch_it_gives_the_install_command(data, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchaudio", None)
    with pytest.raises(MissingExtraError, match=r"clarity-kit\[torch\].*separator=spectral"):
        run("baseline", data, out)


@pytest.fixture(scope="module")
def unmix(tmp_path_factory):
    torch.manual_seed(0)
    network, folder = (
        openunmix.umxhq(pretrained=False, niter=0).eval(),
        tmp_path_factory.mktemp("umx"),
    )
    for stem, target in network.target_models.items():
        # The published files also hold the keys of a transform that has since moved.
        torch.save(
            target.state_dict() | {"stft.window": torch.ones(4096)}, folder / f"{stem}-0.pth"
        )
    return network, folder


@torch.no_grad()
def test_openunmix_matches_the_library(unmix, tmp_path):
    (network, folder), song = unmix, write_song(tmp_path / "song")
    expected = network.to_dict(network(mixture_of(song)[None]))
    stems = separated(separator("openunmix", weights=folder), song)
    assert_close(stems, torch.cat([expected[name] for name in CAD1.stems]))
    short = write_song(tmp_path / "short", seconds=0.01)
    assert separated(separator("openunmix", weights=folder), short).shape == (4, 2, 441)


@pytest.mark.parametrize("content", [b"<html>Not found</html>", {"other.weight": torch.ones(1)}])
def test_a_file_that_is_not_the_models_weights_is_refused(content, tmp_path):
    path = tmp_path / "vocals.pth"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(InputError, match=r"vocals.pth is not a state dict"):
        separator("openunmix", weights=tmp_path).check(CAD1)


def save_demucs(folder, kind=DemucsHybrid, **arguments):
    arguments = {"sources": SOURCES, "channels": 4, "segment": 1} | arguments
    folder.mkdir(exist_ok=True)
    package = {
        "klass": kind,
        "args": (),
        "kwargs": arguments,
        "state": kind(**arguments).state_dict(),
    }
    torch.save(package, folder / "0a1b2c3d.th")
    (folder / "tiny.yaml").write_text("models: [0a1b2c3d]")
    return package


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"kind": HTDemucs, "channels": 8, "t_layers": 1, "sources": [*SOURCES, "guitar", "piano"]},
    ],
    ids=["hybrid", "six-stem transformer"],
)
def test_demucs_matches_the_library_and_is_repeatable(arguments, tmp_path):
    folder, song = tmp_path / "models", write_song(tmp_path / "song", seconds=2.4)
    save_demucs(folder, **arguments)
    _, stems = demucs.api.Separator("tiny", folder, "cpu", shifts=0).separate_tensor(
        mixture_of(song)
    )
    stems["other"] = stems["other"] + stems.get("guitar", 0) + stems.get("piano", 0)
    ours = separator("demucs", model="tiny", folder=folder)
    whole, span = separated(ours, song), slice(80_000, 90_000)
    assert_close(whole, torch.stack([stems[name] for name in CAD1.stems]))
    assert np.array_equal(separated(ours, song, span), whole[..., span])


def test_demucs_reads_the_hubs_layout_from_a_folder_or_by_name(tmp_path, monkeypatch):
    folder, song = tmp_path / "models", write_song(tmp_path / "song")
    package = save_demucs(folder)
    expected = separated(separator("demucs", model="tiny", folder=folder), song)
    (folder / "0a1b2c3d.th").unlink()
    metadata = {
        "klass": "demucs.hdemucs.HDemucs",
        "args": "[]",
        "kwargs": json.dumps(package["kwargs"]),
    }
    safetensors.torch.save_file(package["state"], folder / "0a1b2c3d.safetensors", metadata)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: folder / name)
    for settings in ({"model": "tiny", "folder": folder}, {"model": "hf://tiny"}):
        assert np.array_equal(separated(separator("demucs", **settings), song), expected)


def test_a_misspelt_demucs_model_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'htdemucs_ft'"):
        separator("demucs", model="htdemucs-ft").check(CAD1)


def test_changed_weights_are_redone_and_moved_ones_are_not(data, out, tmp_path):
    def made(folder):
        overrides = ("separator=demucs", "separator.model=tiny", f"separator.folder={folder}")
        return run("baseline", data, out, *overrides, max_songs=1).made

    save_demucs(tmp_path / "here")
    assert made(tmp_path / "here") == 2
    assert made((tmp_path / "here").rename(tmp_path / "there")) == 0
    save_demucs(tmp_path / "there")
    assert made(tmp_path / "there") == 2


@pytest.mark.parametrize("signs", [[[0], [0]], [[1], [-1]]], ids=["silence", "left = -right"])
def test_a_song_with_no_mid_gives_finite_stems(signs, tmp_path):
    song = write_song(tmp_path / "song")
    soundfile.write(song.file("mixture"), (noise(0.5)[:1] * signs).T, RATE, "FLOAT")
    stems = separated(separator("demucs", model="demucs_unittest"), song)
    assert np.abs(stems).max() < (1 if np.any(signs) else 1e-6)


def test_a_device_that_is_not_there_is_explained(tmp_path):
    absent = replace(separator("demucs", model="demucs_unittest"), device="cuda:99")
    with pytest.raises(ClarityKitError, match=r"failed on cuda:99.*separator.device=cpu"):
        separated(absent, write_song(tmp_path / "song"))
