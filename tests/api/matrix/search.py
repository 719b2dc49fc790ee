from tests.support.matrix import HISTORY, QUERY, TARGET, Entry


def asking(**fields):
    return lambda case: {"user_id": case.user, "limit": 1000} | fields


ENTRIES = [
    Entry("POST", "/v1/search", HISTORY, asking(query=QUERY), shows="all"),
    Entry("POST", "/v1/search", HISTORY, asking(query=TARGET), shows="all"),
    Entry("POST", "/v1/search", HISTORY, asking(like_event_id="alice-note-sales", min_certainty=0)),
]
