import pytest

from benchmarks.kill_cases import STORED_FARM
from scheduler.backups.restoring import restore


@pytest.fixture
def stored(farm):
    """The test's farm, with the stored farm's records."""
    restore(farm, STORED_FARM)
    return farm
