"""The entry point, which turns expected errors into one line."""

import atexit
import gc
import io
import sys

from lorelog_schemas.errors import LorelogError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A memory may hold what the terminal's encoding lacks.
    # Importing makes many objects and little garbage, and the end of the process frees everything anyway.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        from lorelog_cli.app import build_app  # The base install has this command, but not its libraries.

        build_app(sys.argv[1:])(prog_name="lorelog")
    except LorelogError as error:
        sys.exit(f"lorelog: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"lorelog: `{error.name}` is missing. The commands need the `server` extra: pip install '.[server]'")
