"""The enhancement slot: separate once for a song, then remix and amplify for each listener."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.core.listener import Listener
from clarity_kit.data.protocol import Protocol
from clarity_kit.data.songs import Song
from clarity_kit.data.submission.layout import REMIX
from clarity_kit.dsp.fir import filter_and_resample
from clarity_kit.dsp.resample import resample
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.recipe import Recipe
from clarity_kit.enhance.separators import Track
from clarity_kit.enhance.step import Item, Step


@dataclass(frozen=True)
class _Excerpt:
    """The samples that are kept, within the wider span that the steps must see."""

    span: slice
    kept: slice

    @classmethod
    def around(cls, cuts: Sequence[slice], steps: Iterable[Step], track: Track) -> list["_Excerpt"]:
        """Return an excerpt for each cut, all with one span."""
        seconds = sum(step.context_seconds for step in steps)
        margin = int(np.ceil(min(seconds * track.sample_rate, track.length)))
        bounds = [cut.indices(track.length)[:2] for cut in cuts]
        first = max(0, min(start for start, _ in bounds) - margin)
        span = slice(first, min(track.length, max(stop for _, stop in bounds) + margin))
        return [cls(span, slice(start - first, stop - first)) for start, stop in bounds]


class SongSlot:
    """A recipe at work on one song. Making it separates as much of the song as is needed."""

    def __init__(
        self,
        recipe: Recipe,
        song: Song,
        protocol: Protocol,
        *,
        with_stems: bool,
        scratch: Path | None = None,
    ) -> None:
        self._recipe, self._with_stems = recipe, with_stems
        self._track = track = Track(song, protocol.sample_rate, protocol.stems, scratch)
        self._stem_steps = [step for step in recipe.amplify if not step.remix_only]
        outputs = [protocol.remix_output, *[protocol.stem_output] * with_stems]
        cuts = [song.cut(output, sample_rate=track.sample_rate) for output in outputs]
        if recipe.slot:
            excerpts = _Excerpt.around(cuts, [recipe.slot], track)
        else:
            excerpts = _Excerpt.around(cuts[:1], recipe.remix + recipe.amplify, track)
            excerpts += _Excerpt.around(cuts[1:], self._stem_steps, track) if with_stems else []
        self._remix_excerpt, self._stem_excerpt = excerpts[0], excerpts[-1]
        self._remix_input: Stems | FloatArray
        self._stems: Stems = {}
        if recipe.separator:
            separated = recipe.separator.separate(track, [excerpt.span for excerpt in excerpts])
            self._stems = separated[-1] if with_stems else {}
            keeps_stems = any(step.takes_stems for step in recipe.remix)
            self._remix_input = separated[0] if keeps_stems else _mixed(separated[0])
        else:
            self._remix_input = track.read_mixture(self._remix_excerpt.span)
        self._mixture = functools.cache(lambda *bounds: track.read_mixture(slice(*bounds)))

    def signals(
        self, listener: Listener, *, remix_rate: int, stem_rate: int
    ) -> Iterator[tuple[str, FloatArray]]:
        """Yield the remix and then each stem, by name: amplified, cut, and at its file's rate."""
        item = self._item(listener, REMIX, self._remix_excerpt)
        if self._recipe.slot:
            remix, stems = self._from_whole_slot(self._recipe.slot, item)
        else:
            remix, stems = self._remixed(item), self._stems
        remix = _amplified(self._recipe.amplify, remix, item, self._remix_excerpt.kept, remix_rate)
        yield REMIX, self._finished(remix, item, remix_rate)
        for name in self._track.stems if self._with_stems else ():
            item, kept = self._item(listener, name, self._stem_excerpt), self._stem_excerpt.kept
            yield name, _amplified(self._stem_steps, stems[name], item, kept, stem_rate)

    def _finished(self, remix: FloatArray, item: Item, sample_rate: int) -> FloatArray:
        """Run the recipe's `output` steps."""

        def mixture() -> FloatArray:
            return _amplified((), item.mixture(), item, self._remix_excerpt.kept, sample_rate)

        output_item = replace(item, sample_rate=sample_rate, mixture=mixture)
        return _apply_steps(self._recipe.output, remix, output_item)

    def _item(self, listener: Listener, part: str, excerpt: _Excerpt) -> Item:
        mixture = functools.partial(self._mixture, excerpt.span.start, excerpt.span.stop)
        return Item(self._track.song.name, listener, self._track.sample_rate, mixture, part)

    @property
    def _remix_length(self) -> int:
        return self._remix_excerpt.span.stop - self._remix_excerpt.span.start

    def _remixed(self, item: Item) -> FloatArray:
        """Run the remix steps. The stems are summed as soon as a step wants stereo."""
        signal = self._remix_input
        for step in self._recipe.remix:
            if not step.takes_stems:
                signal = _apply_steps([step], _mixed(signal), item)
            elif not isinstance(signal, Mapping):
                raise step.mistake(item, "the stems were already mixed. Move it further up")
            elif isinstance(result := step(signal, item), Mapping):
                signal = step.checked_stems(result, self._track.stems, self._remix_length, item)
            else:
                signal = step.checked_audio(result, self._remix_length, item)
        return _mixed(signal)

    def _from_whole_slot(self, slot: Step, item: Item) -> tuple[FloatArray, Stems]:
        result, length = slot(self._remix_input, item), self._remix_length
        if not self._recipe.gives_stems:
            if isinstance(result, Mapping):
                raise slot.mistake(item, "it returned stems. Add `gives_stems: true` under `slot:`")
            return slot.checked_audio(result, length, item), {}
        has_remix = isinstance(result, Mapping) and REMIX in result
        parts = slot.checked_stems(result, self._track.stems + (REMIX,) * has_remix, length, item)
        return parts[REMIX] if has_remix else _mixed(parts), parts


def check_inputs(recipe: Recipe, songs: Iterable[Song], protocol: Protocol) -> None:
    """Refuse songs, and then a separator, that the work would fail on."""
    for song in songs:
        song.check_audio(protocol, with_stems=False)
        if recipe.separator:
            recipe.separator.check_song(song, protocol)
    if recipe.separator:
        recipe.separator.check(protocol)


def _amplified(
    steps: Sequence[Step], audio: FloatArray, item: Item, kept: slice, to_rate: int
) -> FloatArray:
    """Run steps, cut and resample. A last step that is only a filter joins the resampling."""
    rates = {"from_rate": item.sample_rate, "to_rate": to_rate}
    if steps and (last := steps[-1].as_filter(item)):
        audio = _apply_steps(steps[:-1], audio, item)
        return filter_and_resample(audio, last.taps, advance=last.advance, kept=kept, **rates)
    return resample(_apply_steps(steps, audio, item)[:, kept], **rates)


def _apply_steps(steps: Iterable[Step], audio: FloatArray, item: Item) -> FloatArray:
    """Pass stereo audio through steps, checking what each returns."""
    for step in steps:
        audio = step.checked_audio(step(audio, item), audio.shape[-1], item)
    return audio


def _mixed(signal: Stems | FloatArray) -> FloatArray:
    if not isinstance(signal, Mapping):
        return signal
    first, *others = signal.values()
    return sum(others, first)
