"""Helpers that tests import."""

import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "clarity_kit"]


def skip_outside_ci(reason):
    """Skip for want of data or a program. The project's CI has them all, so there it fails."""
    if os.environ.get("CLARITY_KIT_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def clarity_kit(*arguments, status=0, **options):
    """Run the command as a user would, and check its exit status and that it did not crash."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result
