from tests.support.matrix import HISTORY, Entry

ENTRIES = [
    Entry("GET", "/v1/actions", HISTORY, lambda case: {"user_id": case.user, "limit": 1000}, shows="all"),
    Entry(
        "GET",
        "/v1/actions",
        HISTORY,
        lambda case: {"user_id": case.user, "event_id": [f"{user}-note-sales" for user in ("alice", "bob")]},
    ),
]
