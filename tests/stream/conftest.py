from contextlib import closing

import pytest
from live import Live


@pytest.fixture
def live(site, kafka):
    with closing(Live(site, kafka)) as running:
        yield running
