"""The CAD1 baseline's separator."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clarity_kit.enhance.separators.neural import NeuralSeparator

_SOURCES = ("drums", "bass", "other", "vocals")


@dataclass(frozen=True, kw_only=True)
class HDemucs(NeuralSeparator):
    """torchaudio's HDEMUCS_HIGH_MUSDB, with CAD1's normalisation and chunks."""

    weights: Path | None = None

    name = "hdemucs"
    package = "torchaudio"
    extra = "torch"
    offline_remedy = (
        "Give separator.weights=FILE with a copy of "
        "https://download.pytorch.org/torchaudio/models/hdemucs_high_musdbhq_only.pt."
    )

    def load_network(self) -> Any:
        torchaudio = self.library()
        if self.weights is None:
            with self.downloading():
                return torchaudio.pipelines.HDEMUCS_HIGH_MUSDB.get_model()
        network = torchaudio.models.hdemucs_high(sources=list(_SOURCES))
        self.load_weights(network, self.weights)
        return network

    def infer(self, batch: Any, chunk: slice) -> Mapping[str, Any]:
        return dict(zip(_SOURCES, self.network(batch)[0], strict=True))
