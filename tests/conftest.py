from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.certificates import certificate  # noqa: E402
from tests.support.deployment import deployment  # noqa: E402
from tests.support.servers import shared_servers  # noqa: E402

pytest_plugins = ["tests.support.api"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def servers():
    with shared_servers() as running:
        yield running


@pytest.fixture(scope="session")
def issued(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def deploy(servers):
    """Makes deployments that end with the test. For tests that stop roles or change settings."""
    with ExitStack() as stack:
        yield lambda on=servers, **options: stack.enter_context(deployment(on, **options))
