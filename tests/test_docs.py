"""Runs every `sh` and `python` block of each page, in order, in a folder of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from clarity_kit.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PREAMBLE = """
import subprocess
def _shell(code):
    subprocess.run(["bash", "-ec", code], check=True)
"""


def page_name(page):
    return page.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=page_name
)
def test_the_commands_work(page, real_data, tmp_path):
    (tmp_path / "data").symlink_to(real_data)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = ""
    for language, code in BLOCK.findall(page.read_text()):
        script += code if language == "python" else f"_shell({code!r})\n"
    result = subprocess.run(
        [sys.executable, "-c", PREAMBLE + script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr[-4000:]


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def commands(command, words=()):
    subcommands = getattr(command, "commands", {})
    if not subcommands:
        yield " ".join(words), command
    for name, subcommand in subcommands.items():
        yield from commands(subcommand, (*words, name))


def test_the_reference_has_every_command_and_option():
    reference = (ROOT / "docs" / "commands.md").read_text()
    expected = {
        word
        for name, command in commands(typer.main.get_command(app))
        for word in (
            f"clarity-kit {name}",
            *(o for p in command.params for o in p.opts if "--" in o),
        )
    }
    assert {word for word in expected if word not in reference} == set()
