"""What the separators that run on torch share."""

import functools
import importlib.metadata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveInt

from clarity_kit.core.errors import ClarityKitError, InputError, MissingExtraError, import_extra
from clarity_kit.data.protocol import Protocol
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.parameters import identity_of
from clarity_kit.enhance.separators.base import Track, check_musdb_stems
from clarity_kit.enhance.separators.chunks import Chunk, ChunkedSeparator, cad1_chunks

_ALTERNATIVES = (
    "Or choose separator=spectral, which needs no weights; separator=precomputed or "
    "separator=command, for another tool's stems; or separator=oracle, for the true stems."
)
_QUIETEST_DEVIATION = 1e-8
_loaded_networks: dict[str, Any] = {}


@dataclass(frozen=True, kw_only=True)
class NeuralSeparator(ChunkedSeparator):
    """A torch model. The thread count is a setting, since it can change the last bit of a sum."""

    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    threads: PositiveInt = 1

    name: ClassVar[str]
    package: ClassVar[str]
    extra: ClassVar[str] = "separators"
    offline_remedy: ClassVar[str]
    is_normalised: ClassVar[bool] = True
    memory_gb = 3.0

    def load_network(self) -> Any:
        """Build the network and load its weights."""
        raise NotImplementedError

    def infer(self, batch: Any, chunk: slice) -> Mapping[str, Any]:
        """Return a (2, time) tensor for each stem of a chunk of a (1, 2, time) tensor."""
        raise NotImplementedError

    @property
    def network(self) -> Any:
        """The network. A process holds one at a time, and loads it once."""
        key = repr(self.identity())
        if key not in _loaded_networks:
            _loaded_networks.clear()
            _loaded_networks[key] = self.load_network().eval()
        return _loaded_networks[key]

    @functools.cached_property
    def _identity(self) -> Any:
        self.library()
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        return [self.name, importlib.metadata.version(self.package), identity_of(settings)]

    def identity(self) -> Any:
        return self._identity

    def library(self, module: str | None = None) -> ModuleType:
        """Import the model's package, or one of its modules."""
        try:
            return import_extra(module or self.package, extra=self.extra)
        except MissingExtraError as error:
            raise MissingExtraError(f"{error}. {_ALTERNATIVES}") from error

    def check(self, protocol: Protocol) -> None:
        check_musdb_stems(self.name, protocol)
        _ = self.network

    def uses_gpu(self) -> bool:
        return self._device() != "cpu"

    def chunks(self, track: Track) -> list[Chunk]:
        return cad1_chunks(track)

    def separate_chunk(self, track: Track, chunk: Chunk) -> Stems:
        mean, deviation = track.mid_mean_and_deviation if self.is_normalised else (0.0, 1.0)
        if deviation < _QUIETEST_DEVIATION:  # Silence, or left = -right.
            deviation = max(float(track.mixture.std()), _QUIETEST_DEVIATION)
        margin = self.margin_samples()
        first = max(0, chunk.start - margin)
        audio = (track.mixture[:, first : chunk.stop + margin] - mean) / deviation
        within = slice(chunk.start - first, chunk.stop - first)
        with self._inference(track) as (torch, device):
            self.network.to(device)
            stems = self.infer(torch.from_numpy(audio)[None].to(device), within)
            return {name: stem.cpu().numpy() * deviation + mean for name, stem in stems.items()}

    def margin_samples(self) -> int:
        """Return how much of the song `infer` is given on each side of a chunk."""
        return 0

    @contextmanager
    def downloading(self) -> Iterator[None]:
        """Turn a failure to fetch pretrained weights into a message that names the alternatives."""
        try:
            yield
        except ClarityKitError:
            raise
        except Exception as error:
            raise ClarityKitError(
                f"The {self.name} separator has no weights: they could not be downloaded "
                f"({first_line(error)}). {self.offline_remedy} {_ALTERNATIVES}"
            ) from error

    def load_weights(self, network: Any, path: Path) -> None:
        """Load a state dict, from safetensors or from a checkpoint that is read as data only."""
        try:
            if path.suffix == ".safetensors":
                state = self.library("safetensors.torch").load_file(path)
            else:
                state = self.library("torch").load(path, map_location="cpu", weights_only=True)
            missing = network.load_state_dict(state, strict=False).missing_keys
        except ClarityKitError:
            raise
        except Exception as error:
            raise self._wrong_weights(path, first_line(error)) from error
        if missing:
            raise self._wrong_weights(path, f"it lacks {missing[0]} and {len(missing) - 1} more")

    def _wrong_weights(self, path: Path, cause: str) -> InputError:
        return InputError(
            f"{path} is not a state dict for the {self.name} separator ({cause}). "
            f"{self.offline_remedy}"
        )

    def _device(self) -> str:
        if self.device != "auto":
            return self.device
        return "cuda" if self.library("torch").cuda.is_available() else "cpu"

    @contextmanager
    def _inference(self, track: Track) -> Iterator[tuple[ModuleType, str]]:
        torch, device = self.library("torch"), self._device()
        threads_before = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        try:
            with torch.no_grad(), exact:
                yield torch, device
        except (RuntimeError, AssertionError) as error:
            raise ClarityKitError(
                f"The {self.name} separator failed on {device} for the song {track.song.name!r} "
                f"({first_line(error)}). Try fewer --jobs, or separator.device=cpu."
            ) from error
        finally:
            torch.set_num_threads(threads_before)


def first_line(error: BaseException) -> str:
    """Return the start of a library's long message."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"
