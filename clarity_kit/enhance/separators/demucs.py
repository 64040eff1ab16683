"""Any model of the demucs package."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from clarity_kit.core.errors import ClarityKitError, InputError, unknown_name
from clarity_kit.data.files import read_yaml
from clarity_kit.enhance.separators.base import MUSDB_SAMPLE_RATE, MUSDB_STEMS, Track
from clarity_kit.enhance.separators.chunks import Chunk
from clarity_kit.enhance.separators.neural import NeuralSeparator, first_line

_UNTRAINED = "demucs_unittest"


@dataclass(frozen=True, kw_only=True)
class Demucs(NeuralSeparator):
    """A model of the demucs package, by name or from a folder, with no random shifts."""

    model: str = "htdemucs"
    folder: Path | None = None
    overlap: Annotated[float, Field(ge=0, le=0.9)] = 0.25

    name = "demucs"
    package = "demucs"
    offline_remedy = "Give separator.folder=DIR with a copy of the model's .yaml and weights."

    def load_network(self) -> Any:
        torch = self.library("torch")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # The package's test model has random weights.
            network = self._from_folder(self.folder) if self.folder else self._by_name()
        is_stereo = network.samplerate == MUSDB_SAMPLE_RATE and network.audio_channels == 2
        if not is_stereo or not set(MUSDB_STEMS) <= set(network.sources):
            raise InputError(
                f"The demucs model {self.model!r} does not give {', '.join(MUSDB_STEMS)} in stereo "
                f"at {MUSDB_SAMPLE_RATE} Hz. Choose another with separator.model=NAME."
            )
        return network

    def chunks(self, track: Track) -> list[Chunk]:
        """Return the package's own segments, with their triangular weights."""
        size = self._segment_samples()
        triangle = np.minimum(np.arange(1, size + 1), np.arange(size, 0, -1)).astype(np.float32)
        starts = range(0, track.length, int((1 - self.overlap) * size))
        spans = [slice(start, min(start + size, track.length)) for start in starts]
        total = np.zeros(track.length, np.float32)
        for span in spans:
            total[span] += triangle[: span.stop - span.start]
        return [
            Chunk(span.start, span.stop, triangle[: span.stop - span.start] / total[span])
            for span in spans
        ]

    def margin_samples(self) -> int:
        """A model pads a short chunk with the song around it."""
        return self._segment_samples()

    def infer(self, batch: Any, chunk: slice) -> Mapping[str, Any]:
        apply = self.library("demucs.apply")
        piece = apply.TensorChunk(batch, chunk.start, chunk.stop - chunk.start)
        sources = apply.apply_model(self.network, piece, shifts=0, split=False)[0]
        stems = dict(zip(self.network.sources, sources, strict=True))
        extras = [stems.pop(name) for name in self.network.sources if name not in MUSDB_STEMS]
        return stems | {"other": sum(extras, stems["other"])}

    def _segment_samples(self) -> int:
        members = getattr(self.network, "models", [self.network])
        return int(min(member.segment for member in members) * MUSDB_SAMPLE_RATE)

    def _by_name(self) -> Any:
        pretrained = self.library("demucs.pretrained")
        known = [path.stem for path in pretrained.REMOTE_ROOT.glob("*.yaml")]
        is_signature = f"\n{self.model}-" in (pretrained.REMOTE_ROOT / "files.txt").read_text()
        is_on_a_hub = self.model.startswith("hf://") or "/" in self.model
        if not (self.model in (*known, _UNTRAINED) or is_signature or is_on_a_hub):
            raise unknown_name("demucs model", self.model, known)
        with self.downloading():
            return pretrained.get_model(self.model)

    def _from_folder(self, folder: Path) -> Any:
        known = {path.stem.rsplit("-", 1)[0] for path in folder.glob("*.th")}
        known |= {path.stem for path in folder.glob("*.yaml")}
        if self.model not in known:
            raise InputError(
                f"{folder}: {unknown_name('demucs model', self.model, known or ['(none)'])} "
                "Name it with separator.model=NAME."
            )
        try:
            if any(folder.glob("*.safetensors")):
                return self._from_hub_layout(folder)
            return self.library("demucs.pretrained").get_model(self.model, repo=folder)
        except ClarityKitError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The demucs model {self.model!r} in {folder} did not load ({first_line(error)}). "
                "Copy its files again."
            ) from error

    def _from_hub_layout(self, folder: Path) -> Any:
        bag, load = read_yaml(folder / f"{self.model}.yaml"), self.library("demucs.hf")
        members = [
            load.load_safetensors_model(folder / f"{each}.safetensors") for each in bag["models"]
        ]
        return load.BagOfModels(members, bag.get("weights"), bag.get("segment"))
