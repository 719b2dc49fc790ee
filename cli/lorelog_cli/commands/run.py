import asyncio
import gc
import logging
import os
import signal
from importlib import import_module
from typing import Annotated

import typer
import uvloop

from lorelog_cli import logs
from lorelog_cli.roles import ROLES
from lorelog_schemas.errors import LorelogError
from lorelog_schemas.settings import Settings

app = typer.Typer()
log = logging.getLogger(__name__)
_STOP_SECONDS = 12


@app.command()
def run(roles: Annotated[list[str], typer.Argument(metavar="ROLE...", help=f"{', '.join(ROLES)} or all")]) -> None:
    """Run roles in this process, against the configured servers."""
    if unknown := set(roles) - {*ROLES, "all"}:
        raise typer.BadParameter(f"`{min(unknown)}` is not one of {', '.join(ROLES)}, all")
    settings = Settings.load()
    logs.configure(",".join(roles), settings.log_level)
    uvloop.run(_supervise(settings, [role for role in ROLES if role in roles or "all" in roles]))


async def _supervise(settings: Settings, roles: list[str]) -> None:
    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    serving = asyncio.create_task(_serve(settings, roles))
    await asyncio.wait([serving, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    serving.cancel()
    await asyncio.wait([serving], timeout=_STOP_SECONDS)
    failure = serving.exception() if serving.done() and not serving.cancelled() else None
    while isinstance(failure, BaseExceptionGroup):
        failure = failure.exceptions[0]
    if isinstance(failure, LorelogError):
        log.critical("%s", failure)
    elif failure or not stop.is_set():
        log.critical("stopped unexpectedly", exc_info=failure)
    logging.shutdown()
    os._exit(0 if stop.is_set() and not failure else 1)  # A plain exit would wait for Faust's consumer thread.


async def _serve(settings: Settings, roles: list[str]) -> None:
    from lorelog_cli.probes import serve_probes
    from lorelog_sinks.health import Health

    modules = {Health(role): import_module(ROLES[role]) for role in roles}
    # A batch makes many objects and no cycles, so frequent collections would find nothing.
    gc.freeze()
    gc.set_threshold(100_000, 5, 5)
    async with serve_probes(settings, list(modules)), asyncio.TaskGroup() as tasks:
        for health, module in modules.items():
            tasks.create_task(module.run(settings, health))
