"""Writes the configuration of docker-compose.yml's containers, one folder each: `python -m ... FOLDER`.

Credentials are generated the first time, and kept in FOLDER/secrets. Each other folder is a volume that only its own
container mounts, under a user id of that image's choosing, so the files in it are readable to all.
"""

import json
import sys
from pathlib import Path

from lorelog_cli.launcher import kafka, opa, postgres, weaviate
from lorelog_cli.launcher.cache import FILES
from lorelog_cli.launcher.home import HOST, Home, assignments, write_private
from lorelog_cli.roles import ROLES

KAFKA_INSIDE = "kafka:29092"
OWNER_URL = "LORELOG_DATABASE_OWNER_URL"  # With it, a role that was broken into could rewrite the audit log.


def configure(root: Path) -> None:
    home = Home(root / "secrets")
    with home.claim():
        folders = {
            "kafka": _kafka(home),
            "postgres": _postgres(home),
            "weaviate": {"env": assignments(weaviate.server_variables(home, "/var/lib/weaviate"))},
            "lorelog": _lorelog(home, without=OWNER_URL),
            "owner": _lorelog(home),
            "prometheus": _prometheus(),
            "grafana": _grafana(home),
        }
    for name, files in folders.items():
        for file, text in files.items():
            (root / name / file).parent.mkdir(parents=True, exist_ok=True)
            write_private(root / name / file, text).chmod(0o644)
    opa.copy_policy(root / "opa")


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


def _lorelog(home: Home, without: str = "") -> dict[str, str]:
    variables = {
        **kafka.client_variables(KAFKA_INSIDE, home.secret("kafka")),
        **postgres.databases_at(home, "postgres:5432", Path("psql")).variables(postgres.DATABASE),
        **weaviate.client_variables(home, "weaviate:8080", 50051),
        "LORELOG_OPA_URL": "http://opa:8181",
        "LORELOG_API_URL": "http://api:8000",
    }
    return {
        "env": assignments({name: value for name, value in variables.items() if name != without}),
        "kcat.conf": kafka.librdkafka_properties(f"{HOST}:9092", home.secret("kafka")),
    }


def _prometheus() -> dict[str, str]:
    """JSON is YAML. Targets are found by DNS, so that `--scale` works."""
    job = {
        "job_name": "lorelog",
        "dns_sd_configs": [{"names": list(ROLES), "type": "A", "port": 9400, "refresh_interval": "10s"}],
        "relabel_configs": [{"source_labels": ["__meta_dns_name"], "target_label": "component"}],
    }
    intervals = {"scrape_interval": "15s", "evaluation_interval": "15s"}
    config = {"global": intervals, "rule_files": ["/rules/alerts.yaml"], "scrape_configs": [job]}
    return {"prometheus.yaml": json.dumps(config, indent=2)}


def _grafana(home: Home) -> dict[str, str]:
    source = {"name": "Prometheus", "type": "prometheus", "access": "proxy", "url": "http://prometheus:9090"}
    boards = {"name": "lorelog", "folder": "Lorelog", "type": "file", "options": {"path": "/dashboards"}}
    return {
        "password": home.secret("grafana"),
        "datasources/prometheus.yaml": json.dumps({"apiVersion": 1, "datasources": [source | {"isDefault": True}]}),
        "dashboards/lorelog.yaml": json.dumps({"apiVersion": 1, "providers": [boards]}),
    }


if __name__ == "__main__":
    configure(Path(sys.argv[1]))
