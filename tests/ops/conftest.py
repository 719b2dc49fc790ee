import tempfile
from pathlib import Path

import pytest

from lorelog_cli.launcher.servers import open_site
from tests.support.servers import CACHE


@pytest.fixture(scope="module")
def site():
    """Free ports, and processes that end with the module."""
    with tempfile.TemporaryDirectory(prefix="lorelog-test-") as home, open_site(Path(home), CACHE) as opened:
        yield opened
