from tests.support.matrix import ADMIN, FOR_PERSON, OWNER, Entry, nothing


def with_spare_id(case):
    return {"user_id": case.user, "other_id": f"spare:{case.user}"}


def own_note(case):
    return {"user_id": case.user, "event_id": f"{case.user}-note-{case.scope}"}


ENTRIES = [
    Entry("GET", "/v1/identities", ADMIN | OWNER),
    Entry("POST", "/v1/identities/link", ADMIN, with_spare_id, destroys=True),
    Entry("POST", "/v1/identities/unlink", ADMIN, with_spare_id),
    Entry("GET", "/v1/export", ADMIN, shows="all"),
    Entry("POST", "/v1/forget", FOR_PERSON, own_note, destroys=True),
    Entry("POST", "/v1/erase", ADMIN, destroys=True),
    Entry("POST", "/v1/erase/tenant", ADMIN, lambda case: {"confirm": case.tenant.name}, destroys=True),
    Entry("GET", "/v1/erasures", ADMIN, nothing),
]
