"""Figures in one colour-blind-safe style, as images that a page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
import matplotlib.rcsetup
from matplotlib.figure import Figure

# Okabe and Ito's palette, with its yellow darkened to show on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#999933")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X")
_LINE_STYLES = ("-", "--", ":", "-.")

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.family": "sans-serif",
    "font.size": 10,
    "grid.color": "#e3e3e3",
    "image.cmap": "viridis",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "clarity-kit",
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Plot:
    """A finished figure. Its caption is also its text for screen readers."""

    data_url: str
    caption: str
    width_inches: float


def plot(
    draw: Callable[[Figure], object], caption: str, *, size_inches: tuple[float, float] = (7.5, 4)
) -> Plot:
    """Call `draw` on an empty figure and return the result as SVG.

    Labels are never read as mathematics. Pass `rasterized=True` when drawing very many points.
    """
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        figure = Figure(figsize=size_inches, layout="constrained")
        draw(figure)
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(image.getvalue()).decode()
    return Plot(f"data:image/svg+xml;base64,{encoded}", caption, size_inches[0])


def series_style(position: int) -> dict[str, Any]:
    """Return a colour, marker and line style, so that series differ by more than colour."""
    return {
        "color": COLOURS[position % len(COLOURS)],
        "marker": _MARKERS[position % len(_MARKERS)],
        "linestyle": _LINE_STYLES[position // len(COLOURS) % len(_LINE_STYLES)],
    }
