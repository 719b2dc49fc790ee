import pytest

from tests.support.deployment import deployment


@pytest.fixture(scope="package")
def pipeline(servers):
    """Ingest and notify, running. Each test makes its own tenants."""
    with deployment(servers, vectors=False, checkpoint_interval=1) as running:
        running.ingest = running.start("ingest", wait=False)
        running.notify = running.start("notify")
        running.ingested()
        yield running
