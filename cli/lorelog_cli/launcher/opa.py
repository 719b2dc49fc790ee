"""Open Policy Agent, from conda-forge, serving Lorelog's policy. `python -m ... FOLDER [POLICY]` serves a sidecar."""

import shutil
import sys
from functools import partial
from importlib import resources
from pathlib import Path

from lorelog_cli.launcher import probes
from lorelog_cli.launcher.cache import FILES, Cache
from lorelog_cli.launcher.home import HOST
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service, Site
from lorelog_schemas.errors import Halt

VERSION = "1.17.0"
OPTIONS = ("--server", "--skip-version-check", "--authorization=basic", "--log-level=error", "--ignore=*_test.rego")


def program(cache: Cache) -> Path:
    return cache.conda(f"opa-{VERSION}", f"opa =={VERSION}") / "bin/opa"


def default_policy() -> Path:
    return Path(str(resources.files("lorelog_server"))) / "policy"


def prepare(site: Site, policy: Path | None = None) -> Service:
    if policy and not policy.is_dir():
        raise Halt(f"LORELOG_POLICY_DIR is not a folder: {policy}")
    folder = policy.absolute() if policy else default_policy()
    # As URLs, because OPA gives a colon in a plain path a meaning of its own.
    sources = [source.as_uri() for source in (FILES / "authz.rego", folder) if source.exists()]
    port = site.home.port("opa")
    return Service(
        Command("opa", [program(site.cache), "run", *OPTIONS, f"--addr={HOST}:{port}", *sources]),
        partial(probes.http_ok, port, "/health"),
        {"LORELOG_OPA_URL": f"http://{HOST}:{port}"},
    )


def copy_policy(folder: Path, policy: Path | None = None) -> None:
    """For an OPA in another container. Hidden entries stay behind: a ConfigMap keeps a second copy in them."""
    shutil.rmtree(folder / "policy", ignore_errors=True)  # an upgrade may have dropped a file
    shutil.copytree(policy or default_policy(), folder / "policy", ignore=shutil.ignore_patterns(".*"))
    shutil.copyfile(FILES / "authz.rego", folder / "authz.rego")


if __name__ == "__main__":
    copy_policy(*map(Path, sys.argv[1:]))
