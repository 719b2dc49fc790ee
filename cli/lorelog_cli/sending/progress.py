"""A progress bar, for a terminal only."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO


@contextmanager
def progress_bar(file: IO[bytes]) -> Iterator[Callable[[int], None]]:
    """Call what it yields with the number of events so far. For a pipe it can only count."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    size = os.fstat(file.fileno()).st_size if file.seekable() else None
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("0 events", total=size)
        yield lambda count: bar.update(task, description=f"{count:,} events", completed=file.tell() if size else 0)
