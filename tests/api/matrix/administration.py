from tests.support.matrix import ADMIN, AGENT, PUBLIC, SIGNED_IN, Entry, nothing

ENTRIES = [
    Entry("GET", "/healthz", PUBLIC, nothing),
    Entry("GET", "/readyz", PUBLIC, nothing),
    Entry("GET", "/openapi.json", PUBLIC, nothing),
    Entry("GET", "/v1/me", SIGNED_IN, nothing),
    Entry("POST", "/v1/tokens", ADMIN | AGENT),
    Entry("GET", "/v1/keys", ADMIN, nothing),
    Entry("POST", "/v1/keys", ADMIN, lambda case: {"role": "admin"}),
    Entry("DELETE", "/v1/keys", ADMIN, lambda case: {"key_id": case.tenant.key("agent").key_id}),
    Entry("GET", "/v1/audit", ADMIN),
    Entry("GET", "/v1/status", ADMIN, nothing),
    Entry("GET", "/v1/dead-letters", ADMIN, nothing),
    Entry("POST", "/v1/dead-letters/replay", ADMIN, lambda case: {"all": True}),
    Entry("POST", "/v1/dead-letters/discard", ADMIN, lambda case: {"all": True}),
]
