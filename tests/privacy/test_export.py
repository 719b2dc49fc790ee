import json
from collections import Counter
from decimal import Decimal

import pytest

from lorelog_schemas.errors import Unavailable
from lorelog_sinks.postgres.filters import EVERYTHING
from lorelog_sinks.postgres.people import find_person
from lorelog_sinks.postgres.tenants import require_tenant
from lorelog_sinks.privacy.export import export_person
from tests.privacy.samples import note, preference
from tests.support.deployment import event


def lines_of(text):
    return [json.loads(line, parse_float=Decimal) for line in text.split("\n")[:-1]]


def events_of(text):
    return sorted((line for line in lines_of(text) if "memory.kind" not in line), key=lambda line: line["event_id"])


def test_an_export_is_whole_and_loads_into_another_tenant(api, tenant):
    deployment, other = api.deployment, api.tenant()
    fact = {"action_type": "fact", "metadata": {"subject": "me", "predicate": "likes", "object": "tea"}}
    exact = {"amount": "0.10", "currency": "USD", "scope": "sales", "metadata": {"rate": 0.1, "名": ["\n"]}}
    tenant.store(note(text="一\n二\u2028"), preference("feishu:f1", "excel"), fact, exact, note("wang", "not hers"))
    deployment.ingested([event(tenant.name, timestamp=1_700_000_000 + 40_000 * n) for n in range(2100)])
    deployment.ingested([event(tenant.name, metadata={"big": "x" * 900_000}) for _ in range(6)])
    tenant.admin.post("/v1/identities/link", user_id="li_na", other_id="feishu:f1")
    tenant.admin.post("/v1/recall", user_id="li_na", query="tea")

    text = tenant.admin.call("GET", "/v1/export", user_id="li_na").text
    kinds = Counter(line.get("memory.kind") for line in lines_of(text))
    assert kinds == {None: 2110, "identity": 2, "preference": 1, "fact": 1, "recall": 1}
    assert "not hers" not in text
    assert [(line["amount"], line["metadata"]) for line in events_of(text) if "amount" in line] == [
        ("0.10", {"rate": Decimal("0.1"), "名": ["\n"]})
    ]

    assert deployment.cli_json("send", "-", "--tenant", other.name, stdin=text)["sent"] == 2110
    deployment.ingested()
    deployment.cli("link", "li_na", "feishu:f1", "--tenant", other.name)
    assert events_of(deployment.cli("export", "--tenant", other.name, "--user", "feishu:f1").stdout) == events_of(text)


def test_an_unknown_user_has_an_empty_export(tenant):
    response = tenant.admin.call("GET", "/v1/export", user_id="nobody")
    assert (response.status_code, response.text) == (200, "")


def test_an_export_that_an_erasure_cuts_short_fails(api, tenant):
    deployment = api.deployment
    tenant.store(note())

    async def begin():
        async with deployment.database.writer() as db:
            owner = await require_tenant(db, tenant.name)
            person = await find_person(db, owner.id, "li_na")
        chunks = export_person(deployment.settings, deployment.database, owner, person, EVERYTHING)
        await anext(chunks)
        return chunks

    async def rest(chunks):
        return [chunk async for chunk in chunks]

    chunks = deployment.call(begin())
    tenant.admin.post("/v1/erase", user_id="li_na")
    with pytest.raises(Unavailable, match="during the export"):
        deployment.call(rest(chunks))
