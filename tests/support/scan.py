"""Looking for what an erasure must have removed, in every table and store, past all access control."""

from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres.generations import all_generations
from lorelog_sinks.postgres.installation import load_installation

TABLES = """
    select oid::regclass::text,
           array(select attname::text from pg_attribute where attrelid = pg_class.oid and attnum > 0)
    from pg_class where relkind in ('r', 'p') and not relispartition and relnamespace = 'public'::regnamespace
"""


def traces_of(deployment, *needles):
    """The tables, and the journal topic, that hold any of these texts, also inside bytes."""
    spellings = [spelling for needle in needles for spelling in (needle, needle.encode().hex())]
    holds = "select from {} t where exists (select from unnest($1::text[]) s where strpos(t::text, s) > 0) limit 1"
    tables = deployment.rows(TABLES, superuser=True)
    found = {table for table, _ in tables if deployment.rows(holds.format(table), spellings, superuser=True)}
    for message in deployment.kafka.messages(deployment.settings.journal_topic):
        if any(needle.encode() in message.key() + message.value() for needle in needles):
            found.add("the journal topic")
    return found


def tables_where(deployment, column, values):
    """The tables that have a row with one of these numbers in this column."""
    holds = f"select from {{}} where {column} = any($1::bigint[]) limit 1"
    tables = [table for table, columns in deployment.rows(TABLES, superuser=True) if column in columns]
    return {table for table in tables if deployment.rows(holds.format(table), list(values), superuser=True)}


def tenant_number(deployment, name):
    return deployment.value("select id from tenants where name = $1", name)


def uids_of(deployment, tenant, *user_ids):
    found = "select uid from users where tenant = $1 and external_id = any($2::text[])"
    return [uid for (uid,) in deployment.rows(found, tenant_number(deployment, tenant), user_ids)]


def count_vectors(deployment, number):
    """Of the tenant with this number, in all generations."""

    async def count():
        async with deployment.database.writer() as db:
            generations = await all_generations(db)
        async with Indexes(deployment.settings, await load_installation(deployment.database)) as indexes:
            return sum([await indexes.store(generation).count(number) for generation in generations])

    return deployment.call(count())
