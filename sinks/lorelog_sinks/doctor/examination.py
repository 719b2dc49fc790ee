"""Runs every check. One that cannot run says why, and never hides the others."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from typing import NamedTuple

import asyncpg

from lorelog_schemas.errors import Halt, LorelogError, Rejected
from lorelog_sinks.doctor import kafka, postgres, rows, services, vectors
from lorelog_sinks.doctor.findings import Finding, Patient, failed, ok, skipped


class Check(NamedTuple):
    name: str
    run: Callable[[Patient], AsyncIterator[Finding]]
    sound: str  # what to say if it finds nothing
    needs: tuple[str, ...] = ()  # earlier checks that must not have failed


_SCHEMA = ("postgres", "schema")
CHECKS = (
    Check("postgres", postgres.connections, ""),
    Check("schema", postgres.schema, "up to date", ("postgres",)),
    Check("postgres_settings", postgres.server_settings, "commits are durable", ("postgres",)),
    Check("privileges", postgres.privileges, "each role has what it needs and no more", _SCHEMA),
    Check("row_security", postgres.row_security, "the reader sees one tenant at a time", _SCHEMA),
    Check("kafka", kafka.connection, ""),
    Check("topics", kafka.topics, "set up so that nothing is lost", ("kafka",)),
    Check("checkpoints", kafka.checkpoints, "each lies within its log", (*_SCHEMA, "kafka")),
    Check("ledger", rows.ledger, "the sampled rows all have their entry", _SCHEMA),
    Check("counts", rows.counts, "the sampled users' counts match their rows", _SCHEMA),
    Check("erasures", rows.erasures, "none is overdue", _SCHEMA),
    Check("vector_store", vectors.server, ""),
    Check("vector_index", vectors.index, "one index, of the configured model and store", _SCHEMA),
    Check("vector_drift", vectors.drift, "", (*_SCHEMA, "vector_store")),
    Check("opa", services.opa, "it answers, and refuses a caller without a role"),
    Check("redis", services.redis, "it answers"),
)


async def examine(patient: Patient, only: Collection[str] | None = None) -> list[Finding]:
    """Checks run side by side, so that several servers that are down cost one time-out."""
    if unknown := set(only or ()) - {check.name for check in CHECKS}:
        raise Rejected(f"`{min(unknown)}` is not one of {', '.join(check.name for check in CHECKS)}.")
    chosen = [check for check in CHECKS if not only or check.name in only]
    running: dict[str, asyncio.Task[list[Finding]]] = {}

    async def after_needs(check: Check) -> list[Finding]:
        for need in check.needs:
            if need in running and any(finding.level == "failed" for finding in await running[need]):
                return [skipped(f"the check `{need}` failed")]
        return await _run(check, patient)

    running |= {check.name: asyncio.create_task(after_needs(check)) for check in chosen}
    return [Finding(f.level, f.detail, f.advice, name) for name, task in running.items() for f in await task]


async def _run(check: Check, patient: Patient) -> list[Finding]:
    findings = []
    try:
        async for finding in check.run(patient):
            findings.append(finding)
    except Halt as error:
        findings.append(Finding("failed", str(error)))  # Its message names the way on.
    except LorelogError as error:
        findings.append(failed(str(error), "Check that the server runs, and its address, login and certificate."))
    except asyncpg.InsufficientPrivilegeError as error:
        findings.append(failed(f"PostgreSQL refuses: {error}", "Grant it again; see the check `privileges`."))
    return findings or [ok(check.sound)]
