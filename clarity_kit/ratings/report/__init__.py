"""The CAD1 paper's analysis as one page, with each table as CSV."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from clarity_kit.core.errors import InputError
from clarity_kit.data.files import PathLike, file_digest
from clarity_kit.data.records import Record, read_record, record_kind, write_record
from clarity_kit.ratings.analysis import Analysis
from clarity_kit.ratings.columns import Reading
from clarity_kit.ratings.estimates import ConvergenceError
from clarity_kit.ratings.fit import check_engine
from clarity_kit.ratings.panel import read_panel
from clarity_kit.ratings.plan import Plan, load_plan
from clarity_kit.ratings.report import attributes, checks, features, overview, systems
from clarity_kit.report import Block, Note, Page, Section, Tab, Table, Text, write_page
from clarity_kit.runner.workspace import claim_folder

logger = logging.getLogger(__name__)

_Maker = Callable[[Analysis], Iterator[Block]]
_TABS: dict[str, dict[str, _Maker]] = {
    "Panel": {
        "The ratings": overview.study,
        "Audiograms": overview.audiograms,
        "Mean ratings": overview.descriptives,
        "Quality against HAAQI": overview.against_haaqi,
    },
    "Systems": {
        "Rated quality": systems.distributions,
        "The model of systems": systems.model,
        "Severity within each system": systems.severity_contrasts,
        "Systems compared": systems.system_contrasts,
        "Systems compared, allowing for each listener's taste": systems.varying_by_listener,
    },
    "Attributes": {"Quality, the attributes and liking": attributes.attributes},
    "Signal features": {
        "Feature screening": features.screening,
        "Principal components": features.rotated_components,
        "Ratings on the components": features.component_models,
        "Component scores": features.component_scores,
    },
    "Diagnostics": {
        "Simulated residuals": checks.simulated_residuals,
        "A linear mixed model, for comparison": checks.linear_model,
    },
}


class ReportRecord(Record):
    """What a report was made from."""

    kind: str = "ratings report"
    ratings_file: str
    ratings_sha256: str
    simulated: bool
    engine: str
    reading: dict[str, Any]
    plan: Plan
    tables: list[str]


def write_ratings_report(
    file: PathLike,
    out: PathLike,
    *,
    results: PathLike | None = None,
    listeners: PathLike | None = None,
    reading: Reading | None = None,
    plan: PathLike = "cad1",
    engine: str = "native",
) -> Path:
    """Analyse a table of ratings, and return the path of the report's page.

    A section that the data cannot support is left out, and the page says why.

    Parameters
    ----------
    results
        A folder of scores and features, joined by system, song and listener.
    listeners
        Audiograms, which then decide each listener's severity.
    reading
        Column names, the scale, and the choice to follow the paper exactly.
    plan
        An analysis plan, by name or path.
    """
    check_engine(engine)
    out, reading, chosen = Path(out), reading or Reading(), load_plan(plan)
    names = chosen.features.candidates
    panel = read_panel(file, reading, features=names, results=results, listeners=listeners)
    with threadpool_limits(1):
        page = _page(Analysis(panel, chosen, reading.as_published, engine))
    blocks = [block for tab in page.tabs for section in tab.sections for block in section.blocks]
    tables = [block.csv_name for block in blocks if isinstance(block, Table) and block.csv_name]
    record = ReportRecord(
        ratings_file=panel.path.name,
        ratings_sha256=file_digest(file),
        simulated=panel.simulated,
        engine=engine,
        reading=asdict(reading),
        plan=chosen,
        tables=tables,
    )
    with claim_folder(out, kind=record.kind, writes=("index.html", *tables)):
        _remove_earlier_tables(out)
        write_record(out, record)
        return write_page(out / "index.html", page)


def _remove_earlier_tables(out: Path) -> None:
    """A table of an earlier report, whose section is now left out, must not pass for a new one."""
    earlier = read_record(out, ReportRecord).tables if record_kind(out) else []
    for path in out.glob("*.csv"):
        if path.name in earlier:
            path.unlink()


def _page(analysis: Analysis) -> Page:
    left_out: dict[str, InputError] = {}
    made = {tab: list(_sections(analysis, makers, left_out)) for tab, makers in _TABS.items()}
    if left_out:
        made["Panel"].append(Section("Left out of this report", list(_reasons(left_out))))
    tabs = [Tab(tab, sections) for tab, sections in made.items() if sections]
    if analysis.panel.simulated:
        warning = Note("SIMULATED DATA. No listener gave these ratings, so they show nothing real.")
        return Page("Ratings report: simulated data", tabs, [warning])
    warning = Note("SYNTHETIC AUDIO. These are ratings of generated signals, not of real music.")
    return Page("Ratings report", tabs, [warning] * analysis.panel.synthetic_audio)


def _labelled(block: Block) -> Block:
    """A CSV file travels without its page, so it says for itself that it is simulated."""
    return replace(block, csv_labels={"simulated": "yes"}) if isinstance(block, Table) else block


def _sections(
    analysis: Analysis, makers: dict[str, _Maker], left_out: dict[str, InputError]
) -> Iterator[Section]:
    """Yield as much of each section as the data supports. Add empty ones to `left_out`."""
    for title, make in makers.items():
        blocks: list[Block] = []
        try:
            for block in make(analysis):
                blocks.append(_labelled(block) if analysis.panel.simulated else block)
        except InputError as error:
            if not blocks:
                left_out[title] = error
                continue
            blocks.append(Text(f"The rest is left out. {error}"))
        yield Section(title, blocks)


def _reasons(left_out: dict[str, InputError]) -> Iterator[Block]:
    """Give each reason once. A missing column is no surprise, but a model that fails is."""
    for reason, error in {str(error): error for error in left_out.values()}.items():
        titles = "; ".join(title for title, cause in left_out.items() if str(cause) == reason)
        if failed := isinstance(error, ConvergenceError):
            logger.warning("Left out of the report: %s. %s", titles, reason)
        yield (Note if failed else Text)(f"{titles}. {reason}")
