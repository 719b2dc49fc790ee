"""What can be checked of docker-compose.yml without a Docker engine."""

from pathlib import Path

import pytest
import yaml

from lorelog_cli.launcher import compose, opa
from lorelog_cli.roles import ROLES
from lorelog_schemas.settings import Settings
from tests.support import containers

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]


@pytest.mark.parametrize("role", ROLES)
def test_every_role_has_a_service(role):
    assert SERVICES[role]["command"] == ["run", role]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_the_servers_are_those_that_the_tests_use():
    assert [SERVICES[name]["image"] for name in ("kafka", "postgres", "weaviate", "opa")] == [
        containers.KAFKA_IMAGE,
        containers.POSTGRES_IMAGE,
        containers.WEAVIATE_IMAGE,
        f"openpolicyagent/opa:{opa.VERSION}",
    ]
    assert set(opa.OPTIONS) <= set(SERVICES["opa"]["command"])


def test_credentials_are_generated_once_and_agree_between_containers(tmp_path):
    def configured(root):
        compose.configure(root)
        return Settings.load({"LORELOG_HOME": str(root / "lorelog")})

    settings = configured(tmp_path / "a")
    assert configured(tmp_path / "a") == settings
    assert configured(tmp_path / "b").kafka_password != settings.kafka_password
    assert settings.kafka_password in (tmp_path / "a/kafka/server.properties").read_text()
    assert settings.weaviate_api_key in (tmp_path / "a/weaviate/env").read_text()
    assert (tmp_path / "a/postgres/password").read_text() not in (tmp_path / "a/lorelog/env").read_text()


def test_only_the_two_jobs_get_the_owners_url(tmp_path):
    compose.configure(tmp_path)
    folders = dict(volume.split(":/config/") for volume in SERVICES["configure"]["volumes"])
    owners = {
        name
        for name, service in SERVICES.items()
        for volume in service.get("volumes", [])
        if ":/etc/lorelog" in volume
        and Settings.load({"LORELOG_HOME": str(tmp_path / folders[volume.partition(":")[0]])}).database_owner_url
    }
    assert owners == {"migrate", "audit-archive"}
