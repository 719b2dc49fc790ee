from lorelog_sinks.status import Status
from tests.support.deployment import event


def test_the_status_shows_all_that_the_command_does(tenant):
    assert tuple(tenant.admin.get("/v1/status")) == Status.__struct_fields__


def test_an_admin_handles_their_own_dead_letters_alone(api, tenant):
    late = f"{tenant.name}_late"
    api.deployment.ingested([event(late), event(late, amount="much"), event(tenant.name, amount="more"), b"\xff"])
    admin = api.tenant(late).admin
    assert (admin.get("/v1/status")["events"], admin.get("/v1/status")["dead_letters"]) == (0, 2)
    first = admin.get("/v1/dead-letters", limit=1)
    letters = first["items"] + admin.get("/v1/dead-letters", cursor=first["next_cursor"])["items"]
    assert sorted(letter["kind"] for letter in letters) == ["invalid", "unknown_tenant"]
    assert all(late in letter["record"] for letter in letters)

    [foreign] = tenant.admin.get("/v1/dead-letters")["items"]
    assert admin.post("/v1/dead-letters/discard", ids=[foreign["id"]]) == {"discarded": 0}
    assert admin.call("POST", "/v1/dead-letters/discard").status_code == 400
    assert admin.post("/v1/dead-letters/replay", all=True) == {
        "stored": 1,
        "duplicate": 0,
        "dead_letter": 1,
        "erased": 0,
    }
    assert admin.post("/v1/dead-letters/discard", all=True) == {"discarded": 1}
    assert (admin.get("/v1/status")["events"], admin.get("/v1/status")["dead_letters"]) == (1, 0)
    assert tenant.admin.get("/v1/dead-letters")["items"] == [foreign]
