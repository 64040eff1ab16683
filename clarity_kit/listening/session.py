"""One participant's way through a test: all that their browser may learn, and may save."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from clarity_kit.data.files import fingerprint
from clarity_kit.data.models import StrictModel
from clarity_kit.listening.definition import RATING_RANGE, RatingsTest
from clarity_kit.listening.study import Study, audio_path
from clarity_kit.listening.trials import Participant, Trial

_WORDING = {"title", "instructions", "consent", "contact", "scales"}
_SHOWN = {*_WORDING, "kind", "playback_gain_db", "max_plays"}

Rating = Annotated[StrictInt, Field(ge=RATING_RANGE[0], le=RATING_RANGE[1])]


class Reply(StrictModel):
    """What a page sends for one trial: ratings by column, or the label that was chosen."""

    answer: dict[str, Rating] | str
    plays: StrictInt = Field(ge=1, le=100_000)
    seconds: float = Field(ge=0)
    visit: str = Field(pattern=r"^[0-9a-z]{1,32}$")
    headphones: Literal["both ears", "left only", "right only"]


@dataclass(frozen=True)
class Session:
    """A participant in an open study."""

    study: Study
    participant: Participant

    def presentation(self) -> dict[str, Any]:
        """Return the test's wording and choices, and nothing of its conditions."""
        record = self.study.record
        return record.test.model_dump(include=_SHOWN) | {
            "labels": record.labels,
            "has_pictures": record.has_pictures,
            "synthetic": record.synthetic,
            "participant": self.participant.name,
            "storage_key": fingerprint(self.participant.token)[:16],
        }

    def position(self) -> dict[str, Any]:
        """Return how far the participant has come."""
        return asdict(self.study.database.position(self.participant.name))

    def consent(self) -> None:
        """Record that the participant agreed to take part."""
        self.study.database.record_consent(self.participant.name)

    def audio(self, step: int) -> Path | None:
        """Return the audio of a step, if that is the one to be answered now."""
        trial = self._trial_at(step)
        return audio_path(self.study.folder, trial.stimulus.audio) if trial else None

    def is_complete(self, reply: Reply) -> bool:
        """Tell whether a reply rates every scale and no other, or names one of the labels."""
        record = self.study.record
        if isinstance(record.test, RatingsTest):
            columns = {scale.column for scale in record.test.scales}
            return isinstance(reply.answer, dict) and set(reply.answer) == columns
        return reply.answer in record.labels

    def save(self, step: int, reply: Reply) -> dict[str, Any]:
        """Keep a reply if its step is the next, inside the database's transaction.

        The result's `is_saved` tells whether the step now holds this answer, from this call or an
        earlier one. Its `label` is the feedback in familiarisation, and None otherwise.
        """
        database, name = self.study.database, self.participant.name
        if trial := self._trial_at(step):
            is_done = _feedback(trial) in (None, reply.answer)
            conduct = reply.model_dump(exclude={"answer"})
            database.add_response(name, trial, reply.answer, conduct, is_done=is_done)
        kept = database.response(name, step) if step < database.next_step(name) else None
        if kept is None or kept.answer != reply.answer:
            return {"is_saved": False, "label": None, "position": self.position()}
        return {"is_saved": True, "label": _feedback(kept.trial), "position": self.position()}

    def _trial_at(self, step: int) -> Trial | None:
        database, name = self.study.database, self.participant.name
        is_next = database.has_consented(name) and step == database.next_step(name)
        return database.next_trial(name) if is_next else None


def _feedback(trial: Trial) -> str | None:
    return trial.stimulus.condition.get("label") if trial.is_practice else None
