import pytest

from lorelog_schemas.settings import Settings
from tests.vectors.samples import new_name


@pytest.fixture(scope="session")
def store_settings(servers, tmp_path_factory):
    database = new_name()
    home = {"LORELOG_HOME": str(tmp_path_factory.mktemp("home"))}
    yield Settings.load(servers.variables | servers.create_database(database) | home)
    servers.drop_database(database)
