from contextlib import ExitStack, closing

import pytest

from tests.devices.support import Device, Receiver
from tests.support.api import Api
from tests.support.deployment import deployment

SETTINGS = {
    "api_wait_timeout": 90,
    "opa_timeout": 30,
    "api_cors_origins": "https://app.example",
    "stream_heartbeat": 1,
    "stream_stall": 3,
    "stream_limit_per_user": 5,
    "webhook_allowed_networks": "127.0.0.1/32",
    "webhook_first_retry": 0.01,
    "webhook_attempts": 4,
    "webhook_timeout": 120,
}


@pytest.fixture(scope="package")
def gateway(servers, issued):
    with deployment(servers, vectors=False, other={"SSL_CERT_FILE": str(issued.authority)}, **SETTINGS) as made:
        yield Api(made, "ingest", "notify")


@pytest.fixture
def api(gateway):
    start = len(gateway.role.log)
    yield gateway
    print(gateway.role.log[start:])


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda *args, **query: stack.enter_context(closing(Device(*args, **query)))


@pytest.fixture
def receive():
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(closing(Receiver(*args, **options)))
