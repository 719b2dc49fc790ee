"""One Kafka node in KRaft mode, from Maven's jars."""

import base64
import hashlib
import shutil
import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lorelog_cli.launcher import probes
from lorelog_cli.launcher.cache import FILES, Cache, on_path
from lorelog_cli.launcher.home import HOST, Home, assignments, write_private
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service, Site
from lorelog_schemas.errors import Halt

VERSION = "4.3.2"
USERNAME = "lorelog"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
SYSTEM_TRUST_STORES = (Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts"))
JVM_OPTIONS = ("-Xms256m", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:+ExitOnOutOfMemoryError")
# The one request that needs no login. A broker answers it only once it has joined the cluster.
API_VERSIONS_REQUEST = struct.pack(">ihhih", 10, 18, 0, 1, -1)

SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    "log.flush.interval.messages": 1,  # with no replica, only the disk survives a power cut
}


def prepare(site: Site) -> Service:
    java = on_path("java", "-version", (17,)) or _conda_java(site.cache) / "bin/java"
    jars = site.cache.install(f"kafka-{VERSION}", partial(_fetch_jars, site.cache))
    folder, port, password = site.home.folder("kafka"), site.home.port("kafka"), site.home.secret("kafka")
    properties = _properties(port, site.home.port("kafka-controller"), password)
    write_private(folder / "server.properties", assignments(properties))
    shutil.copyfile(FILES / "log4j2.properties", folder / "log4j2.properties")
    jvm = [str(java), *JVM_OPTIONS, "-Dlog4j2.configurationFile=log4j2.properties", "-cp", f"{jars}/*"]
    env = {"LC_ALL": "C.UTF-8"}  # Java cannot open a folder with a Chinese name otherwise
    if not site.home.recall("kafka.formatted") or not (folder / "data").exists():
        cluster = f"--cluster-id={cluster_id(site.home)}"
        formatting = ["format", "--ignore-formatted", cluster, "--config=server.properties"]
        site.processes.run(Command("kafka", [*jvm, "kafka.tools.StorageTool", *formatting], env, folder))
        site.home.remember("kafka.formatted", True)
    return Service(
        Command("kafka", [*jvm, "kafka.Kafka", "server.properties"], env, folder),
        partial(probes.answers, port, API_VERSIONS_REQUEST),
        client_variables(f"{HOST}:{port}", password),
    )


def client_variables(brokers: str, password: str) -> dict[str, str]:
    return {
        "LORELOG_KAFKA_BROKERS": brokers,
        "LORELOG_KAFKA_SECURITY_PROTOCOL": "SASL_PLAINTEXT",
        "LORELOG_KAFKA_SASL_MECHANISM": "PLAIN",
        "LORELOG_KAFKA_USERNAME": USERNAME,
        "LORELOG_KAFKA_PASSWORD": password,
    }


def cluster_id(home: Home) -> str:
    return base64.urlsafe_b64encode(bytes.fromhex(home.secret("kafka-cluster"))).decode().rstrip("=")


def login_properties(password: str, listeners: Sequence[str] = ("CLIENT", "CONTROLLER")) -> dict[str, str]:
    """Makes every listener ask for the password."""
    login = (
        "org.apache.kafka.common.security.plain.PlainLoginModule required "
        f'username="{USERNAME}" password="{password}" user_{USERNAME}="{password}";'
    )
    return {
        "listener.security.protocol.map": ",".join(f"{name}:SASL_PLAINTEXT" for name in listeners),
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "sasl.mechanism.controller.protocol": "PLAIN",
        **{f"listener.name.{name.lower()}.plain.sasl.jaas.config": login for name in listeners},
    }


def librdkafka_properties(brokers: str, password: str) -> str:
    """A configuration file for kcat and other clients built on librdkafka."""
    connection = {"bootstrap.servers": brokers, "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
    return assignments(connection | {"sasl.username": USERNAME, "sasl.password": password})


def _properties(port: int, controller_port: int, password: str) -> dict[str, object]:
    return {
        **SINGLE_NODE,
        **login_properties(password),
        "listeners": f"CLIENT://{HOST}:{port},CONTROLLER://{HOST}:{controller_port}",
        "controller.quorum.voters": f"1@{HOST}:{controller_port}",
        "log.dirs": "data",
        # After kill -9 the node waits this long for its own last session to lapse.
        "broker.session.timeout.ms": 6000,
        "broker.heartbeat.interval.ms": 500,
    }


def _conda_java(cache: Cache) -> Path:
    return cache.conda("openjdk-21", "openjdk 21.*", "maven 3.9.*")


def _fetch_jars(cache: Cache, target: Path, scratch: Path) -> None:
    options, env = [f"-DoutputDirectory={target}", f"-Dmaven.repo.local={scratch / 'repository'}"], {}
    if not (maven := on_path("mvn", "--version", (3, 6, 3))):
        prefix = _conda_java(cache)
        maven, env = prefix / "bin/mvn", {"JAVA_HOME": str(prefix / "lib/jvm")}
        # conda-forge's JDK does not know the system's certificates.
        options += [f"-Djavax.net.ssl.trustStore={store}" for store in SYSTEM_TRUST_STORES if store.exists()][:1]
    shutil.copyfile(FILES / "pom.xml", scratch / "pom.xml")
    cache.run(target.name, [maven, "--batch-mode", "--quiet", "--update-snapshots", *options, COPY_JARS], scratch, env)
    if wrong := unexpected_jars(target):
        shutil.rmtree(scratch)
        raise Halt(f"Kafka's jars do not match their pinned checksums: {', '.join(wrong)}. Check your Maven mirror.")


def unexpected_jars(folder: Path) -> list[str]:
    """The jars that are missing, changed or not pinned at all."""
    pinned = {tuple(line.split()) for line in (FILES / "kafka.sha256").read_text().splitlines()}
    found = {(hashlib.sha256(jar.read_bytes()).hexdigest(), jar.name) for jar in folder.glob("*.jar")}
    return sorted({name for _, name in pinned ^ found})
