"""What the benchmarks share. Run each from the checkout's root: `./run python -m benchmarks.NAME`."""

import os
import platform
import re
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.deployment import deployment
from tests.support.servers import shared_servers


@contextmanager
def installation(**options):
    """A throwaway `Deployment` on servers of its own, or on those of LORELOG_TEST_SERVERS."""
    print(hardware(), flush=True)
    with shared_servers() as servers, deployment(servers, **options) as made:
        yield made


def hardware():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, "
        f"Python {platform.python_version()}; {psutil.cpu_percent(1):.0f}% busy before the start"
    )


def percentile(values, share):
    ordered = sorted(values)
    return ordered[min(int(share * len(ordered)), len(ordered) - 1)]


def latencies(call, arguments):
    """Milliseconds for `call(argument)`, one at a time."""
    spent = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        spent.append((time.perf_counter() - start) * 1000)
    return spent


def summary(milliseconds):
    return ", ".join(f"p{share} {percentile(milliseconds, share / 100):.1f} ms" for share in (50, 95, 99))


def peak_megabytes(pid):
    """The most memory that the process has had resident."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024
