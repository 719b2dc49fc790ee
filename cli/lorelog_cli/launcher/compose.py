"""Writes the configuration of docker-compose.yml's containers, one folder each: `python -m ... FOLDER`.

Credentials are generated the first time, and kept in FOLDER/secrets. Each other folder is a volume that only its own
container mounts, under a user id of that image's choosing, so the files in it are readable to all.
"""

import shutil
import sys
from pathlib import Path

from lorelog_cli.launcher import kafka, opa, postgres, weaviate
from lorelog_cli.launcher.cache import FILES
from lorelog_cli.launcher.home import HOST, Home, assignments, write_private

KAFKA_INSIDE = "kafka:29092"


def configure(root: Path) -> None:
    home = Home(root / "secrets")
    with home.claim():
        folders = {
            "kafka": _kafka(home),
            "postgres": _postgres(home),
            "weaviate": {"env": assignments(weaviate.server_variables(home, "/var/lib/weaviate"))},
            "lorelog": _lorelog(home),
        }
    for name, files in folders.items():
        (root / name).mkdir(exist_ok=True)
        for file, text in files.items():
            write_private(root / name / file, text).chmod(0o644)
    _copy_policy(root / "opa")


def _kafka(home: Home) -> dict[str, str]:
    properties = {
        **kafka.SINGLE_NODE,
        **kafka.login_properties(home.secret("kafka"), ("CLIENT", "CONTROLLER", "OUTSIDE")),
        "listeners": f"CLIENT://:29092,OUTSIDE://:9092,CONTROLLER://{HOST}:9093",
        "advertised.listeners": f"CLIENT://{KAFKA_INSIDE},OUTSIDE://{HOST}:9092",
        "controller.quorum.voters": f"1@{HOST}:9093",
        "log.dirs": "/var/lib/kafka/data",
    }
    return {"server.properties": assignments(properties), "cluster-id": kafka.cluster_id(home)}


def _postgres(home: Home) -> dict[str, str]:
    passwords = postgres.databases_at(home, "postgres:5432", Path("psql")).role_passwords()
    settings = {**postgres.SETTINGS, "listen_addresses": "*", "shared_buffers": postgres.shared_buffers()}
    return {
        "password": home.secret("postgres"),
        "env": assignments(passwords | {"PGPASSWORD": home.secret("postgres")}),
        "postgresql.conf": assignments({name: f"'{value}'" for name, value in settings.items()}),
        **{script: (FILES / script).read_text() for script in ("roles.sql", "create_database.sql")},
    }


def _lorelog(home: Home) -> dict[str, str]:
    variables = {
        **kafka.client_variables(KAFKA_INSIDE, home.secret("kafka")),
        **postgres.databases_at(home, "postgres:5432", Path("psql")).variables(postgres.DATABASE),
        **weaviate.client_variables(home, "weaviate:8080", 50051),
        "LORELOG_OPA_URL": "http://opa:8181",
        "LORELOG_API_URL": "http://api:8000",
    }
    return {
        "env": assignments(variables),
        "kcat.conf": kafka.librdkafka_properties(f"{HOST}:9092", home.secret("kafka")),
    }


def _copy_policy(folder: Path) -> None:
    shutil.rmtree(folder / "policy", ignore_errors=True)  # an upgrade may have dropped a file
    (folder / "policy").mkdir(parents=True)
    if opa.default_policy().exists():
        shutil.copytree(opa.default_policy(), folder / "policy", dirs_exist_ok=True)
    shutil.copyfile(FILES / "authz.rego", folder / "authz.rego")


if __name__ == "__main__":
    configure(Path(sys.argv[1]))
