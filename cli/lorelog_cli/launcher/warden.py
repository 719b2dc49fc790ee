"""Ends the launcher's children when the launcher itself is killed. Run as a script, so it imports nothing of ours.

Standard input carries `PID SIGNAL` when a child starts and `PID 0` when it has gone. It closes when the launcher
ends, however that happens. The arguments are files to delete then.
"""

import os
import signal
import sys
import time
from pathlib import Path

GRACE_SECONDS = 5


def signal_group(leader: int, number: int) -> bool:
    """Whether the process group still exists."""
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def main() -> None:
    for ignored in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ignored, signal.SIG_IGN)
    stop_signals: dict[int, int] = {}
    for line in sys.stdin:
        pid, number = map(int, line.split())
        stop_signals[pid] = number
    left = [pid for pid, number in stop_signals.items() if number and signal_group(pid, number)]
    for name in sys.argv[1:]:
        Path(name).unlink(missing_ok=True)
    deadline = time.monotonic() + GRACE_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.05)
        left = [pid for pid in left if signal_group(pid, 0)]
    for pid in left:
        signal_group(pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
