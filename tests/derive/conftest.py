import pytest

from tests.support.api import Api
from tests.support.deployment import deployment


@pytest.fixture(scope="package")
def resting_api(servers):
    """The API and ingest without the derive role, so that a test decides when its steps run."""
    with deployment(servers, vectors=False, api_wait_timeout=90, opa_timeout=30) as made:
        yield Api(made, "ingest", "notify")


@pytest.fixture
def tenant(resting_api):
    return resting_api.tenant(timezone="Asia/Shanghai")
