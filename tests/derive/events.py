"""Events that make claims, and the steps of the derive role."""

from datetime import UTC, datetime, timedelta

from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_sinks.knowledge.folding import fold_batch
from lorelog_sinks.knowledge.mining import mine_batch
from lorelog_sinks.postgres.tenants import require_tenant

RULES = KnowledgeSettings()
RECENTLY = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=12)


def when(at):
    """A number is minutes after a moment too recent for anything to have faded."""
    return (RECENTLY + timedelta(minutes=at)).isoformat() if isinstance(at, int) else at


def stated(value, at=0, category="report_format", scope="general", **metadata):
    return _event("preference", at, scope, {"category": category, "value": value} | metadata)


def signal(value, accepted, at, category="report_format", scope="general"):
    return _event("preference_signal", at, scope, {"category": category, "value": value, "accepted": accepted})


def fact(subject, predicate, thing, at=0, scope="general", **metadata):
    return _event("fact", at, scope, {"subject": subject, "predicate": predicate, "object": thing} | metadata)


def _event(action_type, at, scope, metadata):
    return {"action_type": action_type, "timestamp": when(at), "scope": scope, "metadata": metadata}


def run(tenant, step):
    """Awaits `step(database, tenant)` with the stored tenant."""
    deployment = tenant.api.deployment

    async def main():
        async with deployment.database.writer() as db:
            stored = await require_tenant(db, tenant.name)
        return await step(deployment.database, stored)

    return deployment.call(main())


def fold(tenant, size=1000):
    return run(tenant, lambda database, stored: fold_batch(database, stored, RULES, size))


def fold_all(tenant, size=1000):
    while fold(tenant, size):
        pass


def mine_all(tenant):
    async def sweep(database, stored):
        after = -1
        while after is not None:
            after = await mine_batch(database, stored, after, 0)

    run(tenant, sweep)


def derived_scopes(tenant):
    """Of the changes that were logged, in order."""
    statement = (
        "select scope from changes join tenants on tenants.id = tenant where name = $1 and type = 'memory.derived' "
        "order by version"
    )
    return [scope for (scope,) in tenant.api.deployment.rows(statement, tenant.name)]


def values(credential, user_id="li_na", **query):
    items = credential.get("/v1/preferences", user_id=user_id, **query)["items"]
    return [item["value"] or {"avoids": item["avoids"]} for item in items]
