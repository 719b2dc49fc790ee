"""What the chart renders from its example, against TLS, SCRAM, access lists and a Weaviate key."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import aclosing
from functools import partial

import httpx
import pytest

from lorelog.producer import AsyncProducer
from lorelog.sender import Sender
from lorelog.subscriber import Subscriber
from lorelog_cli.launcher import probes
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service
from lorelog_cli.roles import ROLES
from lorelog_schemas.errors import Halt, LorelogError
from lorelog_schemas.settings import Settings
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.kafka.configs import describe_topics
from lorelog_sinks.kafka.follow import follow
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.kafka.topics import create_topics
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.generations import all_generations
from lorelog_sinks.postgres.installation import load_installation
from tests.ops import secured
from tests.ops.chart import pods, render
from tests.support.certificates import certificate
from tests.support.deployment import Role, event
from tests.support.servers import CACHE, opa_program, private_servers
from tests.support.waiting import eventually


class Cluster:
    """Does a kubelet's part: fills in secrets and volumes, and gives each pod ports of its own."""

    def __init__(self, site, shared, postgres):
        self.site, self.roles = site, {}
        self.issued = certificate(site.home.folder("certificates"))
        restarting = site.processes.background(partial(secured.require_tls, postgres, self.issued))
        broker, self.kafka = secured.start_kafka(site, self.issued)
        restarting.result()
        own = {name: shared[f"LORELOG_{name}"] for name in ("WEAVIATE_URL", "WEAVIATE_GRPC_PORT")}
        own |= {"KAFKA_BROKERS": broker, "WEAVIATE_REPLICATION": 1, "API_KAFKA_TIMEOUT": 60, "API_WAIT_TIMEOUT": 90}
        self.pods = pods(render({"settings": own | {"OPA_TIMEOUT": 30}}, example=True))
        self.secrets = {
            ("lorelog", "database-url"): postgres.variables["LORELOG_DATABASE_URL"],
            ("lorelog", "database-reader-url"): postgres.variables["LORELOG_DATABASE_READER_URL"],
            ("lorelog", "database-owner-url"): postgres.variables["LORELOG_DATABASE_OWNER_URL"],
            ("lorelog", "weaviate-api-key"): shared["LORELOG_WEAVIATE_API_KEY"],
            ("lorelog-kafka", "password"): secured.PASSWORD,
        }

    def here(self, text):
        home = self.site.home
        if text.startswith("/etc/lorelog/"):
            return str(self.issued.authority)
        if text.startswith(("/opa", "/archive")):
            return str(home.folder(text.split("/")[1]).parent) + text
        return text.replace(":8181", f":{home.port('opa')}")

    def environment(self, component):
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("LORELOG_", "PG"))}
        variables |= {"LORELOG_HOME": str(self.site.home.folder("empty")), "LORELOG_CACHE": str(CACHE)}
        for entry in self.pods[component]["spec"]["containers"][0]["env"]:
            if "value" in entry:
                variables[entry["name"]] = self.here(entry["value"])
                continue
            source = entry["valueFrom"]["secretKeyRef"]
            if (place := (source["name"], source["key"])) in self.secrets or not source["optional"]:
                variables[entry["name"]] = self.secrets[place]
        return variables | {"LORELOG_METRICS_PORT": "0", "LORELOG_API_PORT": str(self.site.home.port("api"))}

    def command(self, component, *arguments):
        given = arguments or self.pods[component]["spec"]["containers"][0]["args"]
        return [sys.executable, "-m", "lorelog_cli", *map(self.here, given)]

    def run(self, component, *arguments):
        command = self.command(component, *arguments)
        done = subprocess.run(command, env=self.environment(component), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self):
        self.run("migrate")
        for role in ROLES:
            self.roles[role] = Role(self.command(role), self.environment(role), self.site.home.log(role))
        policy, sidecar = self.pods["api"]["spec"]["initContainers"]
        subprocess.run([sys.executable, *map(self.here, policy["command"][1:])], check=True)
        opa = Command("opa", [opa_program(), *map(self.here, sidecar["args"])])
        Service(opa, partial(probes.http_ok, self.site.home.port("opa"), "/health")).start_and_wait(self.site.processes)
        eventually(lambda: all(role.is_ready() for role in self.roles.values()), 240, pause=0.3)

    def settings(self, **changes):
        changed = {f"LORELOG_{name.upper()}": value for name, value in changes.items()}
        verified = f"?sslmode=verify-full&sslrootcert={self.issued.authority}"
        variables = self.environment("migrate")
        return Settings.load(
            variables | {"LORELOG_DATABASE_URL": variables["LORELOG_DATABASE_URL"] + verified} | changed
        )

    async def drop_index(self):
        async with Database(settings := self.settings(), "test") as database, database.writer() as db:
            async with Indexes(settings, await load_installation(database)) as indexes:
                for generation in await all_generations(db):
                    await indexes.store(generation).drop()


@pytest.fixture(scope="module")
def cluster(site, servers):
    with private_servers("postgres") as postgres:
        made = Cluster(site, servers.variables, postgres)
        try:
            made.start()
            made.key = json.loads(made.run("api", "tenant", "create", "bank_a", "--json"))["api_key"]
            yield made
        finally:
            for role in made.roles.values():
                role.kill()
            site.processes.background(lambda: asyncio.run(made.drop_index())).exception()


def test_an_event_goes_all_the_way(cluster):
    url, headers = f"http://127.0.0.1:{cluster.site.home.port('api')}", {"Authorization": f"Bearer {cluster.key}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as http:
        written = http.post(
            "/v1/events?wait=true", json=event(event_id="secured", action_type="note", text="我常坐高铁")
        )
        assert written.json()["items"][0]["status"] == "stored"
        found = http.post("/v1/search", json={"user_id": "li_na", "query": "高铁"}).json()
        assert [item["event_id"] for item in found["items"]] == ["secured"]
        http.post("/v1/erase", json={"user_id": "somebody"}).raise_for_status()
    eventually(lambda: any(b"secured" in change.value() for change in cluster.kafka.messages("user_memory_update")))
    eventually(lambda: cluster.roles["notify"].metric("lorelog_topic_retention_seconds") == 7 * 86_400)
    eventually(lambda: cluster.roles["ingest"].metric("lorelog_checkpoint_timestamp_seconds"))


def test_doctor_finds_nothing_wrong_and_the_archive_job_runs(cluster):
    findings = json.loads(cluster.run("api", "doctor", "--strict", "--json"))["items"]
    assert sum("over TLS" in finding["detail"] for finding in findings) == 2
    assert json.loads(cluster.run("audit-archive")) == {"items": []}


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
async def test_every_other_client_logs_in(cluster, mechanism):
    settings = cluster.settings(kafka_sasl_mechanism=mechanism)
    assert await create_topics(settings) == []
    assert (await describe_topics(settings, [settings.journal_topic]))[settings.journal_topic].partitions == 1
    async with AsyncProducer(settings=settings) as producer:
        [sent] = await producer.send([event()])
    async with aclosing(follow(settings, settings.changes_topic, from_beginning=True)) as batches:
        while not any(json.loads(value)["event_id"] == sent for value in await anext(batches)):
            pass
    secured.allow(cluster.kafka.admin, "group", mechanism, ["Read"])
    subscriber = Subscriber(mechanism, settings=settings)
    await subscriber.run(lambda change: subscriber.stop() if change.event_id == sent else None)


async def test_this_user_really_lacks_admin_rights(cluster):
    with pytest.raises(Halt, match="refuses to create the topic `another`"):
        await create_topics(cluster.settings(changes_topic="another"))
    async with Sender(cluster.settings()) as sender:
        with pytest.raises(Halt, match="does not let this user write"):
            await sender.send("lorelog-recent-changelog", [b"key"], [b"value"])


@pytest.mark.parametrize("fault", ["password", "authority", "name"])
async def test_kafka_needs_the_password_and_a_certificate_that_fits(cluster, fault):
    changes = {
        "password": {"kafka_password": "wrong"},
        "authority": {"kafka_ca_file": ""},
        "name": {"kafka_brokers": cluster.settings().kafka_brokers[0].replace("127.0.0.1", "localhost")},
    }
    async with Inspector(settings := cluster.settings(**changes[fault])) as inspector:
        with pytest.raises(LorelogError, match="Kafka"):
            await inspector.topic_id(settings.events_topic)


async def test_postgres_needs_tls_and_a_certificate_that_fits(cluster):
    url = cluster.settings().database_url
    for faulty, reason in (
        (url.replace("verify-full", "disable"), "no encryption"),
        (
            url.replace("127.0.0.1", "localhost"),
            "certificate",
        ),
    ):
        with pytest.raises(LorelogError, match=reason):
            async with Database(Settings(database_url=faulty), "test") as database, database.writer():
                pass


def test_every_role_stops_gracefully(cluster):
    assert {role: process.stop() for role, process in cluster.roles.items()} == dict.fromkeys(ROLES, 0)
