"""Waiting for a condition. Deadlines are generous, because they only end a test that has already failed."""

import time


def eventually(check, seconds=90, pause=0.05):
    """Calls `check` until it returns something true, which is returned."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(pause)
    return result
