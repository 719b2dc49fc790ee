"""`python -m tests.privacy.crashing erase ...` is killed by SIGKILL in the middle of its second chunk of rows."""

import itertools
import os
import signal

from lorelog_cli.main import main
from lorelog_sinks.privacy import purge

chunks = itertools.count(1)


async def clear_or_die(*arguments, clear=purge.clear_ledger):
    if next(chunks) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    await clear(*arguments)


purge.clear_ledger = clear_or_die
main()
