"""The register of vector indexes. Each holds the vectors of one model, so two models are never mixed."""

from typing import Literal, NamedTuple

from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
State = Literal["building", "active", "retired"]


class Generation(NamedTuple):
    number: int
    state: State
    store: str
    model: str
    fingerprint: str
    dimensions: int


async def all_generations(db: Connection) -> list[Generation]:
    return [Generation(*row) for row in await db.fetch(SQL["all"])]


async def find_generation(db: Connection, state: State = "active") -> Generation | None:
    return next((generation for generation in await all_generations(db) if generation.state == state), None)


async def add_generation(db: Connection, store: str, model: str, fingerprint: str, dimensions: int) -> Generation:
    """Call in a transaction. The new one is building, and takes the place of any that was."""
    await retire_building(db)
    [row] = await db.fetch(SQL["add"], "building", store, model, fingerprint, dimensions)
    return Generation(*row)


async def retire_building(db: Connection) -> None:
    await db.execute(SQL["lock_all"])  # Waits for batches that are being marked as done.
    await db.execute(SQL["change_state"], "building", "retired")


async def activate_building(db: Connection) -> None:
    """Call in a transaction."""
    await db.execute(SQL["lock_all"])
    await db.execute(SQL["change_state"], "active", "retired")
    await db.execute(SQL["change_state"], "building", "active")


async def remove_generation(db: Connection, generation: Generation) -> None:
    await db.execute(SQL["remove"], generation.number)
