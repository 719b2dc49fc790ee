"""Kafka and PostgreSQL as in production: TLS from a private authority, SCRAM, and access lists."""

import os
import shutil

import yaml
from confluent_kafka import admin as rights

from lorelog_cli.launcher import kafka
from lorelog_cli.launcher.home import assignments
from lorelog_schemas.settings import Settings
from tests.ops.chart import EXAMPLES
from tests.support.kafka import Kafka

USER, PASSWORD = "lorelog-kafka", "a-password-for-scram"


def require_tls(servers, issued):
    data = servers.site.home.folder("postgres") / "data"
    for file in issued.file, issued.key:
        copy = shutil.copy(file, data)
        os.chown(copy, data.stat().st_uid, data.stat().st_gid)
    (data / "postgresql.auto.conf").write_text("ssl = on\n")
    (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
    servers.start("postgres")


def start_kafka(site, issued):
    """Has the topics and the user of the Strimzi example. Returns the TLS listener's address, and an admin's client."""
    service, folder = kafka.prepare(site), site.home.folder("kafka")
    address = f"127.0.0.1:{site.home.port('kafka-tls')}"
    (folder / "server.pem").write_text(issued.key.read_text() + issued.file.read_text())
    plain = dict(line.split("=", 1) for line in (folder / "server.properties").read_text().splitlines())
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    secure = {
        "listeners": f"{plain['listeners']},SECURE://{address}",
        "listener.security.protocol.map": f"{plain['listener.security.protocol.map']},SECURE:SASL_SSL",
        "listener.name.secure.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.secure.plain.sasl.jaas.config": (
            f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        ),
        "listener.name.secure.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.secure.scram-sha-512.sasl.jaas.config": scram,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": "server.pem",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:{kafka.USERNAME}",
    }
    (folder / "server.properties").write_text(assignments(plain | secure))
    service.start_and_wait(site.processes)
    client = Kafka(Settings.load({**service.variables, "LORELOG_HOME": str(folder)}))
    _apply_example(client.admin)
    return address, client


def allow(admin, kind, name, operations):
    bindings = [
        rights.AclBinding(
            kind.upper(),
            name,
            "LITERAL",
            f"User:{USER}",
            "*",
            operation.replace("Configs", "_Configs").upper(),
            "ALLOW",
        )
        for operation in operations
    ]
    _finish(admin.create_acls(bindings))


def _apply_example(admin):
    example = list(yaml.safe_load_all((EXAMPLES / "strimzi.yaml").read_text()))
    topics = [
        rights.NewTopic(spec["topicName"], min(spec["partitions"], 2), 1, config=spec["config"])
        for spec in (item["spec"] for item in example if item["kind"] == "KafkaTopic")
    ]
    _finish(admin.create_topics(topics))
    for acl in example[-1]["spec"]["authorization"]["acls"]:
        allow(admin, acl["resource"]["type"], acl["resource"]["name"], acl["operations"])
    for mechanism in rights.ScramMechanism.SCRAM_SHA_256, rights.ScramMechanism.SCRAM_SHA_512:
        login = rights.UserScramCredentialUpsertion(
            USER, rights.ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
        )
        _finish(admin.alter_user_scram_credentials([login]))


def _finish(futures):
    for future in futures.values():
        future.result(60)
