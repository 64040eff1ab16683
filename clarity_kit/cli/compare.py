"""`clarity-kit compare`."""

import json
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer


def compare(
    reference: Annotated[Path, typer.Argument(help="The original audio.")],
    processed: Annotated[Path, typer.Argument(help="The same passage, as the listener gets it.")],
    listeners: Annotated[
        Path, typer.Option(metavar="FILE", help="Audiograms, as CAD1's JSON, CSV or Excel.")
    ],
    listener: Annotated[str, typer.Option(metavar="ID", help="Who listens.")],
    reference_level: Annotated[
        float | None,
        typer.Option(
            metavar="DB_SPL", min=0, max=140, help="The reference's level (default: CAD1's 65)."
        ),
    ] = None,
    reference_amplified: Annotated[
        bool, typer.Option("--reference-amplified", help="Do not apply NAL-R to the reference.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, at full precision.")] = False,
) -> None:
    """Give HAAQI, its parts and the signal features for two files and one listener."""
    from clarity_kit.data.listeners import read_listener
    from clarity_kit.metrics.compare import compare_files

    with warnings.catch_warnings(record=True) as caught:
        comparison = compare_files(
            reference,
            processed,
            read_listener(listeners, listener),
            reference_level_db_spl=reference_level,
            reference_amplified=reference_amplified,
        ).as_dict()
    for warning in caught:
        typer.echo(f"Warning: {warning.message}", err=True)
    typer.echo(json.dumps(comparison, indent=2) if as_json else _as_text(comparison))


def _as_text(comparison: dict[str, Any]) -> str:
    ears = {ear: comparison[ear] or {} for ear in ("left", "right")}
    files = {file: comparison[f"{file}_features"] for file in ("reference", "processed")}
    return "\n\n".join(
        [
            f"HAAQI {comparison['score']:.4f} for {comparison['listener']}",
            _table("HAAQI", ears, ".4f"),
            _table(f"Features, {comparison['features_sample_rate']} Hz", files, ".4g"),
        ]
    )


def _table(title: str, columns: dict[str, dict[str, float | None]], style: str) -> str:
    rows = [(title, list(columns))]
    for name in max(columns.values(), key=len):
        values = [column.get(name) for column in columns.values()]
        rows.append((name, ["-" if value is None else format(value, style) for value in values]))
    return "\n".join(f"{name:<20}" + "".join(f"{x:>12}" for x in cells) for name, cells in rows)
