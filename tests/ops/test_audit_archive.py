"""A month of the audit log leaves PostgreSQL only for a file that holds all of it."""

import gzip
import io
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_sinks.postgres import audit, audit_archive
from lorelog_sinks.postgres.audit_archive import archive_due

NOW = datetime.now(UTC)
OLD, ALMOST = NOW - timedelta(days=400), NOW - timedelta(days=364)
ALL = "select * from memory_audit_log order by id"


@pytest.fixture
def made(deploy):
    made = deploy(vectors=False)
    keys = [uuid4().hex for _ in range(5000)]
    entry = audit.Entry(tenant=1, credential='k,"1\n', roles=["管理员"], action="write", uids=[7], event_keys=keys)

    async def record():
        async with made.database.writer() as db:
            for at in OLD, ALMOST, NOW:
                await audit.ensure_month(db, at)
                await audit.append(db, at, [entry] * 3)

    made.call(record())
    return made


def test_old_months_are_archived_and_can_be_loaded_again(made, tmp_path):
    before = made.rows(ALL)
    [due] = made.cli_json("audit", "archive", "--dry-run")["items"]
    assert (due["month"], due["records"], made.rows(ALL)) == (f"{OLD:%Y-%m}-01", 3, before)

    [archive] = made.cli_json("audit", "archive", audit_archive_dir=tmp_path)["items"]
    [file] = tmp_path.iterdir()
    assert (file.name, made.rows(ALL)) == (archive["file"], before[3:])
    assert made.call(archive_due(made.database, tmp_path, 365)) == []

    async def load():
        async with made.database.session("database_owner_url") as db:
            await db.execute("create temporary table loaded (like memory_audit_log)")
            await db.copy_to_table(
                "loaded", source=io.BytesIO(gzip.decompress(file.read_bytes())), format="csv", header=True
            )
            return await db.fetch("select * from loaded order by id")

    assert made.call(load()) == before[:3]
    assert made.cli_json("audit", "verify", "--dir", tmp_path)["items"][0]["problem"] is None
    file.write_bytes(file.read_bytes()[:-1])
    done = made.cli("audit", "verify", "--dir", tmp_path, check=False)
    assert (done.returncode, "checksum differs" in done.stdout) == (1, True)


def test_nothing_is_dropped_without_a_whole_file(made, tmp_path, monkeypatch):
    before, copy = made.rows(ALL), audit_archive._copy
    assert "does not exist" in made.cli("audit", "archive", "--dir", tmp_path / "unmounted", check=False).stderr
    with pytest.raises(Halt, match="stays in PostgreSQL"):
        made.call(archive_due(made.database, tmp_path / "unmounted", 365))
    for spoil in lambda data: data[:-9], lambda data: gzip.compress(gzip.decompress(data).splitlines()[0]):

        async def faulty_disk(db, table, draft, spoil=spoil):
            await copy(db, table, draft)
            draft.write_bytes(spoil(draft.read_bytes()))

        monkeypatch.setattr(audit_archive, "_copy", faulty_disk)
        with pytest.raises(Halt, match="stays in PostgreSQL"):
            made.call(archive_due(made.database, tmp_path, 365))
    assert made.rows(ALL) == before

    monkeypatch.undo()
    [archive] = made.call(archive_due(made.database, tmp_path, 365))
    assert [file.name for file in tmp_path.iterdir()] == [archive.file]


def test_a_long_reader_postpones_the_drop(made, tmp_path, monkeypatch):
    monkeypatch.setattr(audit_archive, "_DROP_ATTEMPTS", 1)

    async def while_reading():
        async with made.database.transaction() as db:
            await db.execute("select count(*) from memory_audit_log")
            await archive_due(made.database, tmp_path, 365)

    with pytest.raises(Unavailable, match="Try again"):
        made.call(while_reading())
    assert (len(made.rows(ALL)), made.rows("select from audit_archives")) == (9, [])
    [archive] = made.call(archive_due(made.database, tmp_path, 365))
    assert [file.name for file in tmp_path.iterdir()] == [archive.file]
