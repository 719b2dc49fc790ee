"""The folder of exported models. An export appears whole or not at all, and one process at a time makes it."""

import fcntl
import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from lorelog_schemas.errors import Halt

log = logging.getLogger(__name__)

FORMAT = 1  # Raise it when earlier exports must be made again.


class Kind(NamedTuple):
    noun: str
    setting: str
    folder: str
    exporter: str  # the module that a child process runs


EMBEDDING = Kind("embedding model", "LORELOG_EMBEDDING_MODEL", "encoders", "lorelog_sinks.encoder.export")
RERANKING = Kind("reranker", "LORELOG_RERANK_MODEL", "rerankers", "lorelog_sinks.encoder.export_reranker")


def canonical_name(model: str, kind: Kind = EMBEDDING) -> str:
    """A folder's absolute path, or a hub name with its publisher."""
    path = Path(model).expanduser()
    if path.is_dir():
        return str(path.absolute())
    if model.startswith(("/", ".", "~")):
        raise Halt(f"The {kind.noun}'s folder {model} does not exist. Check {kind.setting}.")
    return model if "/" in model else f"sentence-transformers/{model}"


def exported(cache: Path, model: str, kind: Kind = EMBEDDING) -> Path:
    """The folder of the model's export, which is made first if there is none."""
    try:
        folder = cache / kind.folder / _folder_name(model)
        if not folder.is_dir():
            _export_once(model, folder, kind)
    except OSError as error:
        raise Halt(f"Cannot export the {kind.noun} {model} to {cache} (LORELOG_CACHE): {error}") from error
    return folder


def _folder_name(model: str) -> str:
    identity = repr((FORMAT, model, _listing(Path(model)) if Path(model).is_absolute() else []))
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", Path(model).name)[:80]
    return f"{readable}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    """Shows that a model was changed in place, without reading gigabytes at each start."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    visible = (path for path in files if not any(part.startswith(".") for part in path.relative_to(folder).parts))
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in visible]


def _export_once(model: str, folder: Path, kind: Kind) -> None:
    _make_readable_folder(folder.parent)
    with folder.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.is_dir():
            return
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        try:
            _make_readable_folder(partial)
            _run_export(model, partial, lock.fileno(), kind)
            _publish(partial, folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _run_export(model: str, partial: Path, lock: int, kind: Kind) -> None:
    """A child does it, because exporting takes gigabytes that a process never gives back."""
    log.info("Preparing the %s %s; this happens once", kind.noun, model)
    command = [sys.executable, "-P", "-m", kind.exporter, model, str(partial)]
    # The child ends when its input closes, and shares the lock until then, so no orphan writes into a later export.
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output, pass_fds=[lock]) as child,
    ):
        if child.wait() == 0:
            return
        output.seek(0)
        lines = output.read().decode(errors="replace").strip().splitlines()
    killed = f"the export was ended by signal {-child.returncode}, perhaps for lack of memory"
    cause = lines[-1] if lines and child.returncode > 0 else killed
    raise Halt(f"Cannot prepare the {kind.noun} {model} ({kind.setting}): {cause}")


def _publish(partial: Path, folder: Path) -> None:
    for path in partial.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    partial.rename(folder)


def _make_readable_folder(folder: Path) -> None:
    """Whatever the umask: an image is often built by one user and run by another."""
    if not folder.is_dir():
        _make_readable_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
