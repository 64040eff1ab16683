"""E012's remix, from the library's steps."""

from clarity_kit import Listener
from clarity_kit.enhance.contracts import Stems
from clarity_kit.enhance.steps import stem_compressor, stem_gains


def favour_vocals(
    stems: Stems,
    *,
    listener: Listener,
    sample_rate: int,
    from_db_hl: float,
    crossovers_hz: tuple[float, ...],
    threshold_db: float,
    ratio: float,
    attack_ms: float,
    release_ms: float,
    accompaniment_db: float,
) -> Stems:
    """Duck and lower the accompaniment, if any threshold of either ear reaches `from_db_hl`."""
    if max(max(ear.levels) for ear in listener.audiograms) < from_db_hl:
        return stems
    ducked = stem_compressor(
        stems,
        sample_rate=sample_rate,
        stem="other",
        side_chain="vocals",
        crossovers_hz=crossovers_hz,
        threshold_db=threshold_db,
        ratio=ratio,
        attack_ms=attack_ms,
        release_ms=release_ms,
    )
    return stem_gains(
        ducked, bass_db=accompaniment_db, drums_db=accompaniment_db, other_db=accompaniment_db
    )
