"""A small simulated panel, and R's recorded answers on it."""

import json
from pathlib import Path

import pandas as pd
import pytest

RECORDED = Path(__file__).with_name("recorded")


@pytest.fixture(scope="session")
def panel_file():
    return RECORDED / "panel_simulated.csv"


@pytest.fixture
def panel(panel_file):
    """The table as it is in the file."""
    return pd.read_csv(panel_file)


@pytest.fixture
def frame(panel):
    """The table that R was given."""
    return panel.assign(
        y=panel.audio_quality_overall / 100, listener=panel.participant_id, x=panel.clarity / 100
    )


@pytest.fixture(scope="session")
def answers():
    return json.loads((RECORDED / "answers.json").read_text())


@pytest.fixture
def saved(tmp_path):
    """Write a frame as CSV, and return the path."""

    def save(table, name="ratings.csv", **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save
