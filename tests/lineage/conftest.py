import pytest
from lineage.bench import Bench


@pytest.fixture
def bench(here):
    return Bench(here)
