"""`lorelog up`: the whole product on this machine, without Docker."""

import json
import os
import shlex
import sys
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from lorelog_cli.launcher import environment, kafka
from lorelog_cli.launcher.home import write_private
from lorelog_cli.launcher.servers import print_progress
from lorelog_cli.launcher.signals import interrupt_on_signals
from lorelog_cli.launcher.stack import Stack
from lorelog_schemas.settings import PREFIX, Settings

app = typer.Typer()


class Vectors(StrEnum):
    WEAVIATE = "weaviate"
    PGVECTOR = "pgvector"


@app.command()
def up(
    vectors: Annotated[
        Vectors | None, typer.Option(help="Where vectors are kept.", show_default="as last time, else weaviate")
    ] = None,
    redis: Annotated[bool, typer.Option("--redis", help="Also start Redis, as a cache.")] = False,
    ingest_workers: Annotated[int, typer.Option(min=1, max=16, help="Processes that share the partitions.")] = 1,
) -> None:
    """Start the servers and every role in the foreground. Data stays in LORELOG_HOME."""
    # An env file that is already there belongs to another run, so only the environment counts.
    given = {name: value for name, value in os.environ.items() if name.startswith(PREFIX)}
    settings = msgspec.structs.replace(Settings.load(), variables=given)
    if foreign := sorted(environment.CONNECTION & given.keys()):
        print_progress(f"Ignoring {', '.join(foreign)}. Unset them for other commands to reach this stack.")
    stack = Stack(settings, vectors=vectors.value if vectors else None, redis=redis, ingest_workers=ingest_workers)
    with interrupt_on_signals(), stack, suppress(KeyboardInterrupt):
        print(_next_steps(settings, stack.variables), flush=True)
        stack.wait()


def _next_steps(settings: Settings, variables: dict[str, str]) -> str:
    # Spelled out in full, so that they work in a terminal that has neither this PATH nor this LORELOG_HOME.
    script = Path(sys.executable).with_name("lorelog")
    lorelog = shlex.join([str(script)] if script.exists() else [sys.executable, "-m", "lorelog_cli"])
    brokers = variables["LORELOG_KAFKA_BROKERS"]
    client = kafka.librdkafka_properties(brokers, variables["LORELOG_KAFKA_PASSWORD"])
    kcat = ["kcat", "-F", str(write_private(settings.home / "kcat.conf", client)), "-P", "-t", settings.events_topic]
    url = variables.get("LORELOG_API_URL")
    api = f"\n  API       {url}\n  Console   {url}/console" if url else ""
    return f"""
Lorelog is ready. Ctrl-C stops it, and keeps its data.{api}
  Kafka     {brokers}
  Settings  {settings.home / "env"}
  Logs      {settings.home / "logs"}

In another terminal:
  export LORELOG_HOME={shlex.quote(str(settings.home))}
  {lorelog} tenant create acme
  echo {_sample("e1", "I prefer a window seat")} | {lorelog} send - --tenant acme
  {lorelog} search 'window seat' --tenant acme --user alice

Sign in to the console with the api_key that `tenant create` prints, and open the user alice. For another key:
  {lorelog} key create --tenant acme --role admin

Any Kafka producer will do, such as kcat:
  echo {_sample("e2", "我对花生过敏")} | {shlex.join(kcat)}
"""


def _sample(event_id: str, text: str) -> str:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    event = {"event_id": event_id, "tenant_id": "acme", "user_id": "alice", "action_type": "note", "timestamp": now}
    return shlex.quote(json.dumps(event | {"text": text}, ensure_ascii=False, separators=(",", ":")))
