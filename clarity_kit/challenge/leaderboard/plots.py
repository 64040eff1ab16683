"""The leaderboard's figures. Systems run down the side, so any number of them fits."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clarity_kit.core.listener import Listener
from clarity_kit.data.names import printable
from clarity_kit.report import COLOURS, Plot, plot, series_style

AUDIOGRAM_FREQUENCIES_HZ = (250, 500, 1000, 2000, 4000, 6000, 8000)
_UNRANKED_COLOUR = "#777777"
_LONGEST_LABEL = 32


def interval_plot(panels: Mapping[str, pd.DataFrame], ranked: pd.Series, caption: str) -> Plot:
    """Draw a panel for each frame of (mean, low, high). All but the first are differences."""

    def draw(figure: Figure) -> None:
        for position, (axes, (label, frame)) in enumerate(_panels(figure, panels)):
            if position:
                axes.axvline(0, color="#444444", linewidth=0.8)
            for row, (system, mean, low, high) in enumerate(frame.itertuples()):
                colour = COLOURS[0] if ranked[system] else _UNRANKED_COLOUR
                face = colour if ranked[system] else "white"
                axes.plot([low, high], [row, row], color=colour, linewidth=2)
                axes.plot(mean, row, "o", color=colour, markerfacecolor=face)
            axes.set_xlabel(label)

    return plot(draw, caption, size_inches=_size(panels, row_inches=0.3))


def dot_plot(panels: Mapping[str, pd.DataFrame], caption: str) -> Plot:
    """Draw a panel for each frame, with a marker for each of its columns."""

    def draw(figure: Figure) -> None:
        for axes, (label, frame) in _panels(figure, panels):
            offsets = np.linspace(-0.3, 0.3, frame.shape[1] + 2)[1:-1]
            for position, (name, values) in enumerate(frame.items()):
                style = series_style(position)
                style["linestyle"] = "none"
                axes.plot(values, np.arange(len(frame)) + offsets[position], label=name, **style)
            axes.set_xlabel(label)
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=len(labels))

    return plot(draw, caption, size_inches=_size(panels, row_inches=0.38))


def audiogram_plot(groups: Mapping[str, Sequence[Listener]], caption: str) -> Plot:
    """Draw each group's mean audiogram over both ears, with a band of one standard deviation."""

    def draw(figure: Figure) -> None:
        axes, frequencies = figure.subplots(), AUDIOGRAM_FREQUENCIES_HZ
        for position, (group, listeners) in enumerate(groups.items()):
            ears = [ear.levels_at(frequencies) for each in listeners for ear in each.audiograms]
            mean, spread = np.mean(ears, axis=0), np.std(ears, axis=0, ddof=1)
            style = series_style(position)
            axes.plot(frequencies, mean, label=f"{group} ({len(listeners)})", **style)
            axes.fill_between(
                frequencies, mean - spread, mean + spread, color=style["color"], alpha=0.12, lw=0
            )
        axes.set(xscale="log", xlabel="Frequency (Hz)", ylabel="Threshold (dB HL)", ylim=(110, -10))
        axes.set_xticks(frequencies, map(str, frequencies))
        axes.minorticks_off()
        axes.grid()
        axes.legend(loc="lower left")

    return plot(draw, caption, size_inches=(6, 3.8))


def _panels(
    figure: Figure, panels: Mapping[str, pd.DataFrame]
) -> list[tuple[Axes, tuple[str, pd.DataFrame]]]:
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    systems = next(iter(panels.values())).index
    row[0].set_yticks(range(len(systems)), map(shortened, systems))
    row[0].set_ylim(len(systems) - 0.5, -0.5)
    for axes in row:
        axes.grid()
        axes.locator_params(axis="x", nbins=5)
    return list(zip(row, panels.items(), strict=True))


def shortened(name: str) -> str:
    """Cut the middle from a long name; the ends are what tell a sweep's systems apart."""
    return printable(name, longest=_LONGEST_LABEL)


def _size(panels: Mapping[str, pd.DataFrame], *, row_inches: float) -> tuple[float, float]:
    systems = len(next(iter(panels.values())))
    return max(6.5, 1.8 + 2.6 * len(panels)), 1.1 + row_inches * systems
