"""Downloads and exports the embedding model. Run as a child process, so that it can be interrupted."""

import sys

from lorelog_schemas.errors import LorelogError
from lorelog_schemas.settings import Settings
from lorelog_sinks import encoder

if __name__ == "__main__":
    try:
        encoder.prepare(Settings.load())
    except LorelogError as error:
        sys.exit(str(error))
