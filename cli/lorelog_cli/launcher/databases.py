"""Creates Lorelog's roles and databases in a running PostgreSQL server, through psql."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from lorelog_cli.launcher.cache import FILES
from lorelog_schemas.errors import Unavailable

URL_VARIABLES = {
    "owner": "LORELOG_DATABASE_OWNER_URL",
    "writer": "LORELOG_DATABASE_URL",
    "reader": "LORELOG_DATABASE_READER_URL",
}


@dataclass(frozen=True)
class Databases:
    """`passwords` has the keys of `URL_VARIABLES`."""

    psql: Path
    superuser_url: str = field(repr=False)
    passwords: Mapping[str, str] = field(repr=False)

    def create_roles(self) -> None:
        self._run("roles.sql", env=self.role_passwords())

    def role_passwords(self) -> dict[str, str]:
        """The environment that roles.sql reads."""
        return {f"{role.upper()}_PASSWORD": secret for role, secret in self.passwords.items()}

    def create(self, name: str) -> dict[str, str]:
        """Creates the database unless it exists, and returns its three URL variables."""
        self._run("create_database.sql", f"--set=name={name}")
        return self.variables(name)

    def drop(self, name: str) -> None:
        self._run("drop_database.sql", f"--set=name={name}")

    def variables(self, name: str) -> dict[str, str]:
        place = f"{urlsplit(self.superuser_url).netloc.rpartition('@')[2]}/{quote(name, safe='')}"
        return {
            variable: f"postgresql://lorelog_{role}:{quote(self.passwords[role], safe='')}@{place}"
            for role, variable in URL_VARIABLES.items()
        }

    def _run(self, script: str, *options: str, env: Mapping[str, str] | None = None) -> None:
        url = urlsplit(self.superuser_url)
        connection = {
            "PGHOST": url.hostname or "",
            "PGPORT": str(url.port or 5432),
            "PGUSER": unquote(url.username or ""),
            "PGPASSWORD": unquote(url.password or ""),
            "PGDATABASE": "postgres",
            "PGCONNECT_TIMEOUT": "30",
        }
        result = subprocess.run(
            [self.psql, "--no-psqlrc", "--no-password", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", *options],
            input=(FILES / script).read_text(),
            env={"PATH": os.defpath, **connection, **(env or {})},
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise Unavailable(f"PostgreSQL could not run {script}: {result.stderr.strip()}")
