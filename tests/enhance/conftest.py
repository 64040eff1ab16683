import pytest

from tests.enhance.support import write_data


@pytest.fixture
def data(tmp_path):
    """Two short synthetic songs and two listeners."""
    return write_data(tmp_path / "data")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(autouse=True)
def stem_cache(tmp_path, monkeypatch):
    """An empty cache for each test."""
    monkeypatch.setenv("CLARITY_KIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
