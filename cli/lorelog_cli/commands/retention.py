from typing import Annotated

import typer

from lorelog_cli.erasing import exact_id, open_eraser, with_installation
from lorelog_cli.output import AsJson, note, show, show_items
from lorelog_schemas.errors import Rejected
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.audit import record_operator
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import Installation
from lorelog_sinks.postgres.tenants import require_tenant
from lorelog_sinks.privacy import retention
from lorelog_sinks.privacy.retention import Expired, Policy

app = typer.Typer(help="Forget a tenant's events once they are old. By default nothing expires.")
TenantName = Annotated[str, typer.Option(callback=exact_id)]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count what would be forgotten now.")]


@app.command("set")
def set_policy(
    tenant: TenantName,
    days: Annotated[int, typer.Option(min=1, max=36_500, help="Counted from each event's own time.")],
    action_type: Annotated[list[str] | None, typer.Option(help="Only these types. Repeat it for several.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Set the tenant's policy, and count what it will forget. The first run is an hour later."""

    async def work(_: Settings, database: Database, installation: Installation) -> Expired:
        async with database.transaction() as db:
            policy = Policy(await require_tenant(db, tenant), days, action_type or None)
            if not dry_run:
                await record_operator(db, policy.tenant, "set_retention", f"{days} days")
                await retention.set_policy(db, installation.hasher, policy)
        async with database.writer() as db:
            return await retention.count_expired(db, policy)

    show(with_installation(work), as_json)
    note("Nothing was changed." if dry_run else "These go in an hour, or with `lorelog retention run`.")


@app.command()
def clear(tenant: TenantName, as_json: AsJson = False) -> None:
    """Keep the tenant's events for ever again."""

    async def work(_: Settings, database: Database, installation: Installation) -> bool:
        async with database.transaction() as db:
            owner = await require_tenant(db, tenant)
            await record_operator(db, owner, "clear_retention")
            return await retention.clear_policy(db, installation.hasher, owner)

    show({"cleared": with_installation(work)}, as_json)


@app.command("list")
def list_policies(as_json: AsJson = False) -> None:
    """List the policies."""

    async def work(_: Settings, database: Database, __: Installation) -> list[Policy]:
        async with database.writer() as db:
            return await retention.all_policies(db)

    policies = with_installation(work)
    show_items(
        [{"tenant_id": p.tenant.name, "days": p.days, "action_types": p.action_types} for p in policies], as_json
    )


@app.command()
def run(
    tenant: Annotated[str | None, typer.Option(callback=exact_id, help="Without it, every tenant.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Apply the policies now. The api role does so every hour."""

    async def work(settings: Settings, database: Database, installation: Installation) -> list[Expired]:
        async with database.writer() as db:
            policies = [policy for policy in await retention.all_policies(db) if tenant in (None, policy.tenant.name)]
            if tenant and not policies:
                raise Rejected(f"`{tenant}` has no policy. Give it one with `lorelog retention set`.")
            if dry_run:
                return [await retention.count_expired(db, policy) for policy in policies]
        results = [await retention.expire(database, installation.hasher, policy) for policy in policies]
        async with open_eraser(settings, database, installation) as eraser:
            await eraser.attempt_unfinished()
        return results

    show_items(with_installation(work), as_json)
