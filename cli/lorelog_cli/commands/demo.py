import os
import tempfile
from contextlib import suppress
from typing import Annotated

import typer

from lorelog_cli.launcher.signals import interrupt_on_signals
from lorelog_cli.launcher.stack import Stack, VectorStore
from lorelog_cli.output import AsJson, note, print_json
from lorelog_schemas.settings import PREFIX, Settings

app = typer.Typer()


@app.command()
def demo(
    vectors: Annotated[VectorStore, typer.Option(help="pgvector needs no Weaviate, so it starts sooner.")] = "weaviate",
    keep: Annotated[bool, typer.Option("--keep", help="Keep running afterwards, to be explored.")] = False,
    as_json: AsJson = False,
) -> None:
    """On a throwaway stack, publish a sample story to Kafka and show what is remembered."""
    from lorelog_cli.demo import history
    from lorelog_cli.demo.play import play
    from lorelog_cli.demo.report import print_report

    with interrupt_on_signals(), tempfile.TemporaryDirectory(prefix="lorelog-demo-") as home:
        # The caller's own installation must be neither touched nor able to change the story.
        own = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        own |= {"LORELOG_HOME": home, "LORELOG_CACHE": str(Settings.load().cache)}
        with Stack(Settings.load(own), vectors=vectors) as stack:
            settings = Settings.load(own)
            result, api_key = play(settings)
            print_json(result) if as_json else print_report(result)
            if keep:
                history.publish(settings)
                note(f"Still running; Ctrl-C removes it all. For other commands: export LORELOG_HOME={home}")
                note(f"Console: {settings.api_url}/console  Admin key: {api_key}  User: {result.user_id}")
                with suppress(KeyboardInterrupt):
                    stack.wait()
