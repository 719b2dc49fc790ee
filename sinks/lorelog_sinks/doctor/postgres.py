"""PostgreSQL: connections, settings, privileges and row-level security."""

from collections.abc import AsyncIterator

from lorelog_sinks.doctor.findings import Finding, Patient, failed, is_local, ok, skipped, warning
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
TESTED_VERSION = 18
_URLS = {"writer": "database_url", "reader": "database_reader_url", "owner": "database_owner_url"}
_DURABLE = "fsync", "full_page_writes", "synchronous_commit"


async def connections(patient: Patient) -> AsyncIterator[Finding]:
    for role, setting in _URLS.items():
        name = f"LORELOG_{setting.upper()}"
        if role == "owner" and not patient.settings.database_owner_url:
            yield skipped(f"{name} is not set; `migrate` and `audit archive` need it")
            continue
        async with patient.database.session(setting) as db:
            [(user, version, encrypted, client, pid, standby)] = await db.fetch(SQL["connection"])
            yield ok(f"the {role} is `{user}`, on PostgreSQL {version}{', over TLS' if encrypted else ''}")
            if not encrypted and not is_local(client):
                yield warning(f"the {role}'s connection is not encrypted", f"Add `?sslmode=verify-full` to {name}.")
            if standby:
                yield failed(f"{name} leads to a standby", "Point it at the primary.")
            if pid != db.get_server_pid():
                yield await _pooler(patient, db, setting)


async def _pooler(patient: Patient, db: Connection, setting: str) -> Finding:
    """Two open connections reach one server process only if the pooler hands it on between transactions."""
    await db.execute("select set_config('lorelog.doctor', 'here', false)")
    async with patient.database.session(setting) as other:
        shared = await other.execute(SQL["marked"]) == "SELECT 1" or await db.execute(SQL["marked"]) != "SELECT 1"
        await other.execute("reset lorelog.doctor")
    if shared:
        return failed("a pooler shares sessions, which breaks locks and LISTEN", "Set `pool_mode = session`.")
    return ok("a pooler is in between, and keeps sessions apart")


async def schema(patient: Patient) -> AsyncIterator[Finding]:
    installation = await load_installation(patient.database)
    yield ok(f"up to date; the installation is {installation.name}")


async def server_settings(patient: Patient) -> AsyncIterator[Finding]:
    async with patient.database.writer() as db:
        values: dict[str, str] = {name: value for name, value in await db.fetch(SQL["settings"])}
    for name in _DURABLE:
        if values[name] == "off":
            yield failed(f"`{name}` is off, so a crash can lose stored events", f"Set `{name} = on`.")
    if int(values["server_version_num"]) // 10_000 < TESTED_VERSION:
        yield warning(f"Lorelog is tested on PostgreSQL {TESTED_VERSION}, and this is older", "Upgrade it.")
    if values["autovacuum"] == "off":
        yield warning("`autovacuum` is off, so erased rows stay on disk and queues slow down", "Set `autovacuum = on`.")
    if values["log_statement"] in ("mod", "all") and values["log_parameter_max_length"] != "0":
        yield warning("the server's log quotes what users wrote", "Set `log_parameter_max_length = 0`.")
    if values["lock_timeout"] == "0":
        yield failed(
            "`lock_timeout` does not reach the server, so one frozen worker would block the others",
            "Behind a pooler, run `ALTER DATABASE ... SET lock_timeout = '3s'`.",
        )


async def privileges(patient: Patient) -> AsyncIterator[Finding]:
    async with patient.database.writer() as db:
        reader = await _reader_name(patient)
        for (role,) in await db.fetch(SQL["mighty"], reader):
            yield failed(f"`{role}` bypasses row-level security", f"Run `ALTER ROLE {role} NOSUPERUSER NOBYPASSRLS`.")
        for member, role in await db.fetch(SQL["memberships"], reader):
            advice = "Use three separate roles, none a member of another."
            yield failed(f"`{member}` has the rights of `{role}`", advice)
        for role, right, table in await db.fetch(SQL["excess"], reader):
            yield failed(f"`{role}` may {right} `{table}`", f"Run `REVOKE {right} ON {table} FROM {role}`.")
        for role, right, table in await db.fetch(SQL["lacking"], reader):
            yield failed(f"`{role}` may not {right} `{table}`", f"Run `GRANT {right} ON {table} TO {role}`.")


async def row_security(patient: Patient) -> AsyncIterator[Finding]:
    reader = await _reader_name(patient)
    async with patient.database.writer() as db:
        for table, protected in await db.fetch(SQL["unprotected"], reader):
            enable = f"Run `ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`."
            advice = enable if protected else f"Run `REVOKE ALL ON {table} FROM {reader}, PUBLIC`."
            yield failed(f"`{table}` is open to the reader without forced row-level security", advice)
        for policy, table in await db.fetch(SQL["open_policies"], reader):
            yield failed(f"the policy `{policy}` opens `{table}` to the reader", "Drop it, or restore its condition.")
    async with patient.database.reader(0) as db:
        if await db.fetchval(SQL["sees_anything"]):
            yield failed("the reader sees rows of other tenants", "Stop the api role, and fix the other findings.")


async def _reader_name(patient: Patient) -> str:
    async with patient.database.reader(0) as db:
        return str(await db.fetchval("select current_user"))
