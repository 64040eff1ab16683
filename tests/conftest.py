"""Fixtures that every test shares."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support import skip_outside_ci

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds the real `cadenza`, `esr` and `ratings` data."""
    if not os.environ.get("CLARITY_KIT_TEST_DATA"):
        skip_outside_ci("CLARITY_KIT_TEST_DATA does not name the folder of real data")
    return Path(os.environ["CLARITY_KIT_TEST_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLARITY_KIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_thread_for_each_test_worker():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, from the PATH."""
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if executable is None:
        skip_outside_ci("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])
