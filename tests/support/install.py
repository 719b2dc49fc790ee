"""Installs the servers and the default model, so that on a fresh machine no test's time runs out waiting for them."""

from concurrent.futures import ThreadPoolExecutor

from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import prepare
from tests.support.servers import CACHE, private_servers

with ThreadPoolExecutor() as pool:
    model = pool.submit(prepare, Settings(cache=CACHE))
    with private_servers():
        model.result()
