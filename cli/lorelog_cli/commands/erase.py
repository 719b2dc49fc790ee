import sys
from typing import Annotated

import msgspec
import typer

from lorelog_cli.erasing import exact_id, open_eraser, with_installation
from lorelog_cli.output import AsJson, note, show
from lorelog_schemas.api.privacy import Receipt
from lorelog_schemas.errors import Rejected
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import Installation

app = typer.Typer()


@app.command()
def erase(
    tenant: Annotated[str | None, typer.Option(callback=exact_id)] = None,
    user: Annotated[str | None, typer.Option(callback=exact_id, help="Without it, the whole tenant.")] = None,
    confirm: Annotated[str | None, typer.Option(help="The tenant's name again, to erase all of it.")] = None,
    receipt: Annotated[str | None, typer.Option(help="Finish an earlier erasure, and show its receipt.")] = None,
    as_json: AsJson = False,
) -> None:
    """Erase a person with all linked ids, or a tenant. Exits with 1 while a part is pending."""
    if (tenant is None) == (receipt is None) or (receipt and user):
        raise Rejected("Give either --tenant or --receipt.")
    if tenant and user is None:
        _require_confirmation(tenant, confirm)

    async def work(settings: Settings, database: Database, installation: Installation) -> Receipt:
        from lorelog_sinks.privacy.jobs import read_receipt

        receipt_id = await _begin(database, installation, tenant, user) if tenant else str(receipt)
        async with open_eraser(settings, database, installation) as eraser:
            await eraser.attempt(receipt_id)
        async with database.writer() as db:
            return await read_receipt(db, receipt_id)

    result = with_installation(work)
    show(result if as_json else msgspec.structs.replace(result, remains=[]), as_json)
    if not as_json:
        print("\nWhat remains:", *result.remains, sep="\n- ")
    if result.pending:
        note(f"The api role finishes the rest, and so does `lorelog erase --receipt {result.receipt_id}`.")
        raise typer.Exit(1)


def _require_confirmation(tenant: str, confirm: str | None) -> None:
    if confirm is None and sys.stdin.isatty():
        confirm = typer.prompt("This erases all users and keys of the tenant. Type its name", err=True)
    if confirm != tenant:
        raise Rejected("To erase a whole tenant, repeat its name with --confirm. For one person, give --user.")


async def _begin(database: Database, installation: Installation, name: str, user_id: str | None) -> str:
    from lorelog_sinks.postgres.audit import record_operator
    from lorelog_sinks.postgres.tenants import require_tenant
    from lorelog_sinks.privacy.erasure import begin_erasure
    from lorelog_sinks.privacy.jobs import new_receipt_id

    async with database.writer() as db:
        tenant, receipt_id = await require_tenant(db, name), new_receipt_id()
        await record_operator(
            db, tenant, "erase" if user_id else "erase_tenant", receipt_id, about=[user_id] if user_id else []
        )
    await begin_erasure(database, installation.hasher, tenant, user_id, receipt_id)
    return receipt_id
