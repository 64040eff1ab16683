"""CAD1's second baseline separator."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clarity_kit.core.errors import InputError
from clarity_kit.enhance.separators.neural import NeuralSeparator

_FRAME = 4096


@dataclass(frozen=True, kw_only=True)
class OpenUnmix(NeuralSeparator):
    """Open-Unmix's umxhq, with no Wiener iterations and CAD1's chunks."""

    weights: Path | None = None

    name = "openunmix"
    package = "openunmix"
    offline_remedy = (
        "Give separator.weights=DIR with a copy of the four .pth files at "
        "https://zenodo.org/records/3370489."
    )
    is_normalised = False
    memory_gb = 1.5

    def load_network(self) -> Any:
        openunmix = self.library()
        if self.weights is None:
            with self.downloading():
                return openunmix.umxhq(niter=0)
        network = openunmix.umxhq(pretrained=False, niter=0)
        for stem, target in network.target_models.items():
            files = [*self.weights.glob(f"{stem}*.pth"), *self.weights.glob(f"{stem}*.safetensors")]
            if len(files) != 1:
                raise InputError(
                    f"{self.weights} has {len(files)} files like {stem}*.pth, and needs one. "
                    f"{self.offline_remedy}"
                )
            self.load_weights(target, files[0])
        return network

    def infer(self, batch: Any, chunk: slice) -> Mapping[str, Any]:
        at_least_a_frame = self.library("torch").nn.functional.pad(
            batch, (0, max(0, _FRAME - chunk.stop))
        )
        stems = self.network(at_least_a_frame)[0, ..., chunk]
        return dict(zip(self.network.target_models, stems, strict=True))
