"""The error family. Each message names the input, the cause and the remedy."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class ClarityKitError(Exception):
    """A problem that the user can fix. The command prints it and exits with status 1."""


class InputError(ClarityKitError, ValueError):
    """A file, array or setting that cannot be used as it is."""


class MissingExtraError(ClarityKitError, ImportError):
    """An optional dependency that is not installed, or does not load."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, suggesting the nearest."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    suggestion = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"There is no {kind} {name!r}.{suggestion} Choose from: {choices}.")


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise MissingExtraError(
            f"This needs {module}, which could not be imported ({error}). "
            f'Install it with: pip install "clarity-kit[{extra}]"'
        ) from error
