"""The Typer app, with only the command that is asked for."""

import pkgutil
from importlib import import_module

import typer

from lorelog_cli import commands


def build_app(asked: str) -> typer.Typer:
    modules = {module.name.replace("_", "-"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_lorelog)
    for name in [asked] if asked in modules else modules:
        command: typer.Typer = import_module(f"{commands.__name__}.{modules[name]}").app
        if len(command.registered_commands) == 1 and not command.info.help:
            command.registered_commands[0].name = name
            app.add_typer(command)
        else:
            app.add_typer(command, name=name, no_args_is_help=True)
    return app


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("lorelog"))
        raise typer.Exit


def _lorelog(version: bool = typer.Option(False, "--version", is_eager=True, callback=_version)) -> None:
    """Long-term user memory for AI agents. Settings come from LORELOG_* variables, else from LORELOG_HOME/env."""
