import httpx

from tests.support.matrix import ADMIN, FOR_PERSON, Entry, nothing

# It matches no change, so nothing is ever sent to it.
WEBHOOK = {"url": "https://hooks.invalid/lorelog", "types": ["never_written"]}


def read_stream(credential, case):
    """Reads as many changes as polling gives."""
    query = {"user_id": case.user}
    with credential.api.http.stream("GET", "/v1/changes/stream", params=query, headers=credential.headers) as answer:
        if answer.status_code != 200:
            answer.read()
            return answer
        count, lines, read = len(credential.get("/v1/changes", **query, limit=1000)["items"]), answer.iter_lines(), []
        while len(read) < count:
            read += [line for line in [next(lines)] if line.startswith("data:")]
        return httpx.Response(200, text="\n".join(read), request=answer.request)


def a_webhook(case):
    admin = case.tenant.admin
    hook = next(iter(admin.get("/v1/webhooks")["items"]), None) or admin.post("/v1/webhooks", **WEBHOOK)
    return {"webhook_id": hook["webhook_id"]}


ENTRIES = [
    Entry("GET", "/v1/changes", FOR_PERSON, lambda case: {"user_id": case.user, "limit": 1000}, shows="all"),
    Entry("GET", "/v1/changes/stream", FOR_PERSON, send=read_stream, shows="all"),
    Entry("POST", "/v1/changes/ticket", FOR_PERSON),
    Entry("POST", "/v1/webhooks", ADMIN, lambda _: WEBHOOK),
    Entry("GET", "/v1/webhooks", ADMIN, nothing),
    Entry("GET", "/v1/webhooks/deliveries", ADMIN, a_webhook),
    Entry("POST", "/v1/webhooks/redeliver", ADMIN, a_webhook),
    Entry("DELETE", "/v1/webhooks", ADMIN, a_webhook),
]
