"""The Typer app. Only the command that is asked for is imported, with its libraries."""

import ast
from importlib import import_module
from pathlib import Path

import typer

from lorelog_cli import commands


def command_files() -> dict[str, Path]:
    files = sorted(Path(commands.__file__).parent.glob("[a-z]*.py"))
    return {file.stem.replace("_", "-"): file for file in files}


def build_app(arguments: list[str]) -> typer.Typer:
    files = command_files()
    asked = next((word for word in arguments if not word.startswith("-")), "")
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_lorelog)
    if asked not in files:  # The others are only listed, or suggested for a mistyped one.
        for name, file in files.items():
            app.command(name, help=summary(file))(lambda: None)
        return app
    command: typer.Typer = import_module(f"{commands.__name__}.{files[asked].stem}").app
    if len(command.registered_commands) == 1 and not command.info.help:
        command.registered_commands[0].name = asked
        app.add_typer(command)
    else:
        app.add_typer(command, name=asked, no_args_is_help=True)
    return app


def summary(file: Path) -> str | None:
    """The `help` of the file's app, or else the docstring of its one command."""
    for node in ast.parse(file.read_bytes()).body:
        match node:
            case ast.Assign([ast.Name("app")], ast.Call(keywords=[ast.keyword("help", ast.Constant(str(text)))])):
                return text
            case ast.FunctionDef(decorator_list=[ast.Call(ast.Attribute(ast.Name("app"), "command"))]):
                return ast.get_docstring(node)
    return None


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("lorelog"))
        raise typer.Exit


def _lorelog(version: bool = typer.Option(False, "--version", is_eager=True, callback=_version)) -> None:
    """Long-term user memory for AI agents. Settings come from LORELOG_* variables, else from LORELOG_HOME/env."""
