"""Ordinary mistakes on the command line, and `tail`."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from confluent_kafka.admin import NewPartitions

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import migrate
from tests.support.kafka import produce
from tests.support.waiting import eventually


def refusal(running, *arguments, **settings):
    done = running.cli(*arguments, check=False, **settings)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kafka_password": "wrong"}, "refuses LORELOG_KAFKA_USERNAME"),
        ({"kafka_security_protocol": "PLAINTEXT"}, "_SECURITY_PROTOCOL (PLAINTEXT)"),
        ({"kafka_brokers": "127.0.0.1:port"}, "LORELOG_KAFKA_BROKERS must be like"),
        ({"kafka_security_protocol": "SSL", "kafka_ca_file": __file__}, "LORELOG_KAFKA_CA_FILE"),
        ({"events_topic": "two words"}, "cannot name a Kafka topic"),
        ({"home": __file__}, "cannot be read"),
    ],
)
def test_a_wrong_setting_is_named_in_one_line(pipeline, settings, cause):
    assert cause in refusal(pipeline, "offsets", "show", **settings)


def test_wrong_arguments_and_roles_are_named_in_one_line(pipeline):
    assert "not valid UTF-8" in refusal(pipeline, "status", "--tenant", os.fsdecode(b"\xff"))
    assert "does not read" in refusal(pipeline, "offsets", "rewind", "--topic", pipeline.settings.changes_topic)
    reader = pipeline.settings.database_reader_url
    assert "LORELOG_DATABASE_URL: permission denied" in refusal(pipeline, "tenant", "create", "a", database_url=reader)


def test_a_malformed_database_url_does_not_show_its_password(pipeline):
    message = refusal(pipeline, "tenant", "list", database_url="postgresql://writer:hunter/2@127.0.0.1/lorelog")
    assert "LORELOG_DATABASE_URL: it must be like" in message
    assert "hunter" not in message


async def test_a_broker_that_never_answers_is_named(monkeypatch):
    monkeypatch.setattr("lorelog_sinks.kafka.inspector._TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        async with Inspector(Settings(kafka_brokers=(address,))) as inspector:
            with pytest.raises(Unavailable, match=f"did not answer in time.*{address}"):
                await inspector.spans("any")


def test_migrate_refuses_a_database_that_cannot_hold_all_text(deploy):
    running = deploy(migrated=False)
    name = f"{running.settings.kafka_group}_latin"
    running.rows(f"create database {name} encoding 'LATIN1' locale 'C' template template0", superuser=True)
    try:
        urls = "database_url", "database_reader_url", "database_owner_url"
        settings = Settings(**{url: f"{getattr(running.settings, url)}_latin" for url in urls})
        with pytest.raises(Halt, match="encoding is LATIN1"):
            running.call(migrate(Database(settings, "test")))
    finally:
        running.rows(f"drop database {name} with (force)", superuser=True)


def test_tail_follows_partitions_that_are_added(deploy):
    running = deploy(vectors=False, topic_partitions=1)
    topic = running.settings.changes_topic

    def announce(version, partition):
        change = dict.fromkeys(("event_id", "user_id", "target_id", "status"))
        change |= {"tenant_id": "t", "person": "p", "type": "view", "timestamp": "2026-03-18T02:05:00Z"}
        produce(running.kafka.producer(), topic, [change | {"version": version}], partition=partition)

    announce(1, partition=0)
    command = [sys.executable, "-m", "lorelog_cli", "tail", "--json", "--count", "3"]
    tail = subprocess.Popen(command, env=running.environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        assert b"Following" in tail.stderr.readline()
        announce(2, partition=0)
        running.kafka.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        announce(3, partition=1)
        announce(4, partition=0)
        output, errors = tail.communicate(timeout=60)
    finally:
        tail.kill()
    assert (sorted(json.loads(line)["version"] for line in output.splitlines()), errors) == ([2, 3, 4], b"")


def test_a_worker_of_a_group_that_was_never_migrated_says_so(pipeline):
    worker = pipeline.start("ingest", wait=False, kafka_group=f"{pipeline.settings.kafka_group}_new")
    eventually(lambda: "-recent-changelog`. Run `lorelog migrate`" in worker.log or worker.assert_alive())
    assert worker.stop() == 0


def test_output_is_whole_although_the_command_is_suspended_while_it_prints():
    program = "from lorelog_cli.output import print_json; print_json('x' * 3_000_000)"
    with subprocess.Popen([sys.executable, "-u", "-c", program], stdout=subprocess.PIPE) as command:
        start = command.stdout.read(1)
        command.send_signal(signal.SIGSTOP)
        os.waitpid(command.pid, os.WUNTRACED)
        command.send_signal(signal.SIGCONT)
        assert len(start + command.stdout.read()) == 3_000_003


def test_send_says_that_a_file_is_empty_and_prints_chinese_on_an_ascii_terminal(deploy, monkeypatch):
    running = deploy(vectors=False)
    command = "send", "-", "--tenant", running.tenant(), "--dry-run"
    assert "no rows" in running.cli(*command, stdin="user_id,action_type,timestamp\n").stderr

    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "\\u674e" in running.cli(*command, stdin="user_id,action_type,timestamp\n李,a,2026-03-18\n").stdout
