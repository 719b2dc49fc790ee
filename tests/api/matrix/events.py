import httpx

from tests.support.deployment import event
from tests.support.matrix import ADMIN, FOR_PERSON, PRODUCER, Entry


def writing(action_type):
    def send(credential, case):
        fields = event(None, user_id=case.user, action_type=action_type, text="written", scope=case.scope)
        response = credential.request("POST", "/v1/events", json=fields)
        refused = response.status_code == 200 and "may not write" in (response.json()["items"][0]["reason"] or "")
        return httpx.Response(403, text=response.text) if refused else response

    return send


ENTRIES = [
    Entry("POST", "/v1/events", FOR_PERSON | PRODUCER, send=writing("message")),
    Entry("POST", "/v1/events", ADMIN | PRODUCER, send=writing("payment")),
    Entry(
        "GET",
        "/v1/events",
        FOR_PERSON | PRODUCER,
        lambda case: {"user_id": case.user, "event_id": f"{case.user}-approval-{case.scope}"},
    ),
]
