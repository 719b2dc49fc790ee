"""The programs that these tests need, installed into the launcher's cache on first use. None needs root."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from lorelog_cli.launcher.servers import open_site
from tests.support.servers import CACHE

_CONDA = {
    "helm": ("helm-4", "kubernetes-helm 4.*"),
    "prometheus": ("prometheus-2", "prometheus >=2.34,<3"),
    "docker-compose": ("docker-compose", "docker-compose >=2.24"),
}
# conda-forge has none of these. Each has its package, and its name there.
_DEBIAN = {
    "alertmanager": ("prometheus-alertmanager", "prometheus-alertmanager"),
    "pgbouncer": ("pgbouncer", "pgbouncer"),
    "promtool": ("prometheus", "promtool"),
}


@cache
def program(name):
    """Give it absolute paths: it may run in a folder of its own."""
    if name in _DEBIAN and (found := shutil.which(name) or shutil.which(_DEBIAN[name][1])):
        return Path(found)
    with tempfile.TemporaryDirectory(prefix="lorelog-test-") as home, open_site(Path(home), CACHE) as site:
        if name in _DEBIAN:
            return _from_debian(site.cache, name)
        return site.cache.conda(*_CONDA[name]) / "bin" / name


def _from_debian(store, name):
    """Unpacks the package, and the libraries that the system lacks. Installing it would also start its service."""
    package, file = _DEBIAN[name]
    assert shutil.which("apt-get"), f"This test needs `{name}` on the PATH (Debian's package is {package})."

    def build(target, scratch):
        for folder in "lists/partial", "archives/partial":
            (scratch / folder).mkdir(parents=True, exist_ok=True)
        places = {"Dir::State::Lists": scratch / "lists", "Dir::Cache": scratch, "Debug::NoLocking": "true"}
        apt = ["apt-get", "--yes", *(f"--option={option}={value}" for option, value in places.items())]
        store.run(package, [*apt, "update"], scratch)
        fetch = ["install", "--reinstall", "--download-only", "--no-install-recommends", package]
        store.run(package, [*apt, *fetch], scratch)
        for archive in scratch.glob("archives/*.deb"):
            store.run(package, ["dpkg-deb", "--extract", archive, target], scratch)
        [binary] = target.glob(f"usr/*bin/{file}")
        # Alertmanager has its templates' place compiled in. As conda does, give it another of the same length.
        binary.write_bytes(binary.read_bytes().replace(b"/usr/share/prometheus/", b"usr//share/prometheus/"))
        libraries = os.pathsep.join(map(str, target.glob("**/lib/*-linux-gnu")))
        script = f"#!/bin/sh\ncd '{target}' && LD_LIBRARY_PATH='{libraries}' exec '{binary}' \"$@\"\n"
        (target / name).write_text(script)
        (target / name).chmod(0o755)

    return store.install(f"debian-{package}", build) / name
