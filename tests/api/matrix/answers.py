from tests.support.matrix import FOR_PERSON, HISTORY, QUERY, TARGET, USERS, Entry, marker

SCOPES = ("general", "sales")


def about(**fields):
    return lambda case: {"user_id": case.user, **fields}


def upload(credential, case, text="Three quotes are needed."):
    query = {"user_id": case.user, "filename": "rules.txt", "scope": case.scope}
    return credential.request("POST", "/v1/documents", params=query, content=text)


def store_documents(tenant):
    tenant.documents = {}
    for user in USERS:
        for scope in SCOPES:
            word = marker(tenant, user, "note", scope)
            query = {"user_id": user, "filename": f"{word}.txt", "scope": scope}
            answer = tenant.admin.request("POST", "/v1/documents", params=query, content=word)
            tenant.documents[user, scope] = answer.json()["document_id"]


def document(case):
    return {"user_id": case.user, "document_id": case.tenant.documents[case.user, case.scope]}


def make_traces(tenant):
    for user in USERS:
        tenant.admin.post("/v1/recall", user_id=user, query=f"{TARGET} {marker(tenant, user, 'note', 'general')}")
        for scope in SCOPES:
            tenant.key("agent", scope).post("/v1/recall", user_id=user, query=TARGET)


ENTRIES = [
    Entry("POST", "/v1/aggregate", HISTORY, about(group_by="status"), shows="all"),
    Entry("POST", "/v1/aggregate", HISTORY, about(group_by="status", last=100), shows="all"),
    Entry("POST", "/v1/insights", HISTORY, about(from_action="view", to_action="approval", group_by="status")),
    Entry("GET", "/v1/targets", HISTORY, about(target_id=TARGET), shows="some", across_users=True),
    Entry("POST", "/v1/documents", FOR_PERSON, send=upload, destroys=True),
    Entry("GET", "/v1/documents", FOR_PERSON, prepare=store_documents, shows="some"),
    Entry("GET", "/v1/documents/passages", FOR_PERSON, document, prepare=store_documents, shows="some"),
    Entry("DELETE", "/v1/documents", FOR_PERSON, document, prepare=store_documents, statuses=(200, 404), destroys=True),
    Entry("GET", "/v1/profile", FOR_PERSON, shows="some"),
    Entry("POST", "/v1/recall", FOR_PERSON, about(query=TARGET, max_tokens=10_000), shows="all"),
    Entry("POST", "/v1/recall", FOR_PERSON, about(query=QUERY), shows="some"),
    Entry("GET", "/v1/traces", FOR_PERSON, about(limit=100), prepare=make_traces, shows="some"),
]
