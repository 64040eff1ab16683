"""The two decorators that compile a function, and the disk cache behind them."""

import hashlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Kernels allocate nothing, so they need no reference counting (`_nrt`).
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}


def _digest_of_sources() -> str:
    sources = sorted(Path(__file__).parent.parent.glob("*/*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


_SOURCE_DIGEST = _digest_of_sources()


def inline(function: Callable[..., Any]) -> Any:
    """Compile a step that is merged into the kernels that call it. Python cannot call it."""
    return numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk.

    Numba caches beside the source, or in the user's cache folder if that is read-only. It watches
    only the kernel's own file, so the cache's name includes a digest of all that can be inlined.
    """
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        warnings.warn(
            "No cache folder can be written, so HAAQI is compiled again at every start. "
            "Set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=1,
        )
    return compiled
