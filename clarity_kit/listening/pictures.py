"""Pictures for the labels of a sound recognition test."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageOps

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike
from clarity_kit.data.names import children
from clarity_kit.esr.clips import loose_name

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp")
_LARGEST_PIXELS = (320, 320)


def read_pictures(folder: PathLike, labels: Sequence[str]) -> list[bytes]:
    """Return each label's picture as a small PNG. A file is named as its label is."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    files: dict[str, Path] = {}
    for name, path in children(Path(folder)).items():
        is_picture = path.suffix.lower() in _SUFFIXES
        if is_picture and (other := files.setdefault(loose_name(Path(name).stem), path)) != path:
            raise InputError(f"{other} and {path} are pictures of one sound. Remove one.")
    if missing := [label for label in labels if loose_name(label) not in files]:
        raise InputError(
            f"{folder} has no picture for {', '.join(missing)}. Add one for each, named as in "
            f"{missing[0]}.png or .jpg: a label without one would stand out."
        )
    return [_thumbnail(files[loose_name(label)]) for label in labels]


def _thumbnail(path: Path) -> bytes:
    try:
        with Image.open(path) as original:
            picture = ImageOps.exif_transpose(original).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a readable picture. Save it again as PNG.") from error
    picture.thumbnail(_LARGEST_PIXELS)
    content = io.BytesIO()
    picture.save(content, "PNG")
    return content.getvalue()
