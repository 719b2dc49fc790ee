"""`python -m tests.support.crashing before|after run ingest` is killed by SIGKILL around a batch's commit."""

import os
import signal
import sys

from lorelog_cli.main import main
from lorelog_sinks.postgres import checkpoints
from lorelog_sinks.postgres.ingest import Ingest


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


async def move_and_die(*arguments, move=checkpoints.move_checkpoint):
    await move(*arguments)
    die()


if sys.argv.pop(1) == "before":
    checkpoints.move_checkpoint = move_and_die  # the transaction's last statement
else:
    Ingest._remember = die  # the first step after the commit
main()
