"""Waiting on processes and files, for the launcher's tests."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def family(pid):
    return psutil.Process(pid).children(recursive=True)


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


@contextmanager
def python(*arguments, **options):
    """A Python child that is killed, if need be, when the block ends."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **options) as child:
        try:
            yield child
        finally:
            child.kill()
