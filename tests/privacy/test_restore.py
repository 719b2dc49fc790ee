import json
import subprocess

import pytest

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.kafka.topics import create_topics
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.privacy.recovery import catch_up
from lorelog_sinks.privacy.restore import guarded_database
from tests.privacy.samples import event_ids, note, now, unique
from tests.support.api import Api
from tests.support.deployment import event
from tests.support.scan import count_vectors, tenant_number, traces_of
from tests.support.servers import psql_program
from tests.support.waiting import eventually

PATIENT = {"api_wait_timeout": 90, "opa_timeout": 30, "erasure_wait": 200}
LINK, UNLINK = "/v1/identities/link", "/v1/identities/unlink"


class Backup:
    """The commands of docs/backup.md."""

    def __init__(self, servers, running):
        self._servers, self._running = servers, running
        self._name, self._file = running.settings.database_url.rpartition("/")[2], running.folder / "backup.dump"
        self._run("pg_dump", "--format=custom", f"--file={self._file}", f"--dbname={self._url(self._name)}")

    def restore(self):
        eventually(lambda: not self._running.value("select count(*) from journal where not sent"))
        for role in self._running.roles:
            role.kill()
        self._servers.drop_database(self._name)
        self._run("pg_restore", "--create", "--exit-on-error", f"--dbname={self._url('postgres')}", self._file)

    def _url(self, name):
        return f"{self._servers.superuser_url.rpartition('/')[0]}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run([psql_program().with_name(program), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def epoch(running):
    return running.value("select epoch from installation")


def ids_of(admin, user_id):
    return admin.get("/v1/identities", user_id=user_id)["user_ids"]


def test_a_restore_undoes_nothing(servers, deploy):
    running, marker = deploy(**PATIENT), unique("marker")
    api = Api(running, "ingest", "notify")
    tenant, doomed = api.tenant(), api.tenant()
    admin, revoked, early, late = tenant.admin, tenant.key("admin"), unique("early"), unique("late")
    tenant.store(
        note(early, marker), note("a", marker, event_id="early"), note("a", event_id="a1"), note("b"), note("c")
    )
    doomed.store(note(text=marker))
    admin.post(LINK, user_id="a", other_id="c")
    running.flush()
    backup = Backup(servers, running)

    tenant.store(note(late, marker), note("a", marker, event_id="late"), note("newcomer", "我不吃香菜", event_id="n1"))
    running.ingested([json.dumps(event(tenant.name, **note(late, marker))).encode()[:-1]])
    running.flush()
    admin.post(LINK, user_id=early, other_id=late)
    receipt = admin.post("/v1/erase", user_id=early)
    afresh = tenant.store(note(late, timestamp=now()))
    admin.post("/v1/forget", user_id="a", event_id=["early", "late"])
    admin.post(LINK, user_id="a", other_id="b")
    admin.post(LINK, user_id="newcomer", other_id="a")
    admin.post(UNLINK, user_id="a", other_id="c")
    admin.delete("/v1/keys", key_id=revoked.key_id)
    doomed.admin.post("/v1/erase/tenant", confirm=doomed.name)
    cursor, memory = admin.get("/v1/changes", user_id="c", cursor="now")["next_cursor"], event_ids(admin, "a")
    assert traces_of(running, early) == set()

    backup.restore()
    assert running.cli_json("restore") == {"journal_entries": 8, "embedded": 3, "pending_erasures": 0}
    assert traces_of(running, marker, early) == set()
    api = Api(running, "ingest", "notify")
    running.ingested()
    admin = admin.on(api)
    eventually(lambda: ids_of(admin, "a") == ["a", "b", "newcomer"])
    eventually(lambda: not running.value("select count(*) from dead_letters"))
    assert (event_ids(admin, "a"), event_ids(admin, late), ids_of(admin, late)) == (memory, afresh, [late])
    assert traces_of(running, marker, early) == set()
    assert revoked.on(api).call("GET", "/v1/me").status_code == 401
    assert doomed.admin.on(api).call("GET", "/v1/me").status_code == 401
    assert admin.call("GET", "/v1/changes", user_id="c", cursor=cursor).status_code == 410
    assert admin.get("/v1/erasures", receipt_id=receipt["receipt_id"])["items"][0]["status"] == "done"
    running.flush()
    assert count_vectors(running, tenant_number(running, tenant.name)) == 5
    assert admin.post("/v1/search", user_id="b", query="香菜")["items"][0]["event_id"] == "n1"
    assert not running.call(catch_up(running.settings)).restored


def test_a_restore_drops_the_indexes_that_are_younger_than_the_backup(deploy):
    running = deploy()

    async def index_numbers(*made):
        async with Indexes(running.settings, await load_installation(running.database)) as indexes:
            async with running.database.writer() as db:
                active = await require_generation(db)
            for number in made:
                await indexes.store(active._replace(number=number)).create(8)
            return sorted(await indexes.beside(active))

    assert running.call(index_numbers(2, 70)) == [1, 2, 70]
    running.cli("restore")
    assert running.call(index_numbers()) == [2]


@pytest.fixture
def analysts(deploy):
    """A deployment, and three PostgreSQL roles. Roles outlive a database, so they are dropped here."""
    running = deploy(vectors=False, webhook_allowed_networks="127.0.0.1/32", **PATIENT)
    roles = [unique(name) for name in ("kept", "narrowed", "unbound")]
    for role in roles:
        running.rows(f'create role "{role}"', superuser=True)
    yield running, roles
    for role in roles:
        running.rows(f'drop owned by "{role}"', superuser=True)
        running.rows(f'drop role "{role}"', superuser=True)


def test_a_restore_brings_back_no_webhook_analyst_or_retention_policy_that_was_ended(servers, analysts):
    running, (kept, narrowed, unbound) = analysts
    api = Api(running, "ingest")  # Without notify, no webhook is called.
    held, longer, unchanged = api.tenant(), api.tenant(), api.tenant()
    for tenant in held, longer, unchanged:
        tenant.store(note(timestamp="2020-01-01", event_id="old"))
        running.cli("retention", "set", "--tenant", tenant.name, "--days", 30)
    for role in kept, narrowed, unbound:
        running.cli("analyst", "bind", role, "--tenant", held.name)
    hooks = [held.admin.post("/v1/webhooks", url=f"{api.url}/{name}")["webhook_id"] for name in ("kept", "deleted")]
    backup = Backup(servers, running)

    running.cli("retention", "clear", "--tenant", held.name)
    running.cli("retention", "set", "--tenant", longer.name, "--days", 36_500)
    running.cli("analyst", "bind", narrowed, "--tenant", held.name, "--scope", "sales")
    running.cli("analyst", "unbind", unbound)
    held.admin.delete("/v1/webhooks", webhook_id=hooks[1])

    backup.restore()
    said = running.cli("restore").stderr
    assert all(name in said for name in (held.name, longer.name, narrowed, unbound))
    running.cli("retention", "run")
    api = Api(running)
    assert [event_ids(tenant.admin.on(api), "li_na") for tenant in (held, longer, unchanged)] == [["old"], ["old"], []]
    assert [analyst["role"] for analyst in running.cli_json("analyst", "list")["items"]] == [kept]
    assert [hook["webhook_id"] for hook in held.admin.on(api).get("/v1/webhooks")["items"]] == hooks[:1]


def test_the_roles_apply_the_journal_by_themselves(servers, deploy):
    running, marker = deploy(vectors=False, **PATIENT), unique("marker")
    tenant = Api(running, "ingest", "notify").tenant()
    tenant.store(note(marker, marker))
    backup = Backup(servers, running)
    tenant.admin.post("/v1/erase", user_id=marker)

    epochs = [epoch(running)]
    for _ in range(2):
        backup.restore()
        admin = tenant.admin.on(Api(running))
        assert event_ids(admin, marker) == []
        epochs.append(epoch(running))
    assert epochs == sorted(set(epochs))
    eventually(lambda: not traces_of(running, marker), pause=0.5)


def test_a_tenant_that_is_younger_than_the_backup(servers, deploy):
    running, marker = deploy(vectors=False, **PATIENT), unique("marker")
    backup = Backup(servers, running)
    tenant = Api(running, "ingest", "notify").tenant()
    tenant.store(note("a", marker, event_id="secret"), note("b", event_id="b1"), note(marker, marker))
    tenant.admin.post(LINK, user_id="a", other_id="b")
    tenant.admin.post("/v1/forget", user_id="a", event_id="secret")
    tenant.admin.post("/v1/erase", user_id=marker)

    backup.restore()
    api = Api(running, "ingest", "notify")
    running.ingested()
    tenant = api.tenant(tenant.name)
    running.cli("restore")
    running.cli("dead-letters", "replay", "--tenant", tenant.name, "--all")
    tenant.store(note("a", event_id="a2"))
    eventually(lambda: event_ids(tenant.admin, "a") == ["a2", "b1"])
    assert traces_of(running, marker) == set()


def test_a_restarted_database_waits_for_kafka_and_is_not_taken_for_a_restored_one(deploy):
    running = deploy(vectors=False)
    running.rows("update journal_position set started = started - interval '1 day'")

    async def use(settings):
        async with guarded_database(settings, "test") as database, database.writer() as db:
            return await db.fetchval("select epoch from installation")

    with pytest.raises(Unavailable, match="Kafka has no topic"):
        running.call(use(Settings.load(running.variables | {"LORELOG_JOURNAL_TOPIC": unique("absent")})))
    assert running.call(use(running.settings)) == 0
    assert running.value("select journal_checked()")


def test_a_restore_without_its_journal_says_what_may_be_undone(servers, deploy):
    running = deploy(vectors=False)
    topic = running.settings.journal_topic
    running.call(catch_up(running.settings))
    backup = Backup(servers, running)
    running.kafka.admin.delete_topics([topic])[topic].result()
    eventually(lambda: running.call(create_topics(running.settings)))
    backup.restore()
    assert "repeat the erasures" in running.cli("restore").stderr


def test_a_journal_topic_that_was_lost_is_filled_again(deploy):
    running = deploy(vectors=False)
    tenant, topic = running.tenant(), running.settings.journal_topic
    running.cli("erase", "--tenant", tenant, "--user", "li_na")
    [before] = [entry.value() for entry in running.kafka.messages(topic)]
    running.call(catch_up(running.settings))

    running.kafka.admin.delete_topics([topic])[topic].result()
    eventually(lambda: running.call(create_topics(running.settings)))
    assert not running.call(catch_up(running.settings)).restored
    running.cli("link", "a", "b", "--tenant", tenant)
    assert [entry.value() == before for entry in running.kafka.messages(topic)] == [True, False]
