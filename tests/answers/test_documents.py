from tests.answers.pdfs import SCAN, pdf
from tests.support.api import ok


def upload(credential, data, filename="rules.pdf", headers=None, **query):
    query = {"user_id": "li_na", "filename": filename} | query
    return credential.request("POST", "/v1/documents", headers, params=query, content=data)


def listed(credential, **query):
    return credential.get("/v1/documents", user_id="li_na", **query)


def test_a_passage_is_found_and_cited_by_page(tenant):
    data = pdf(
        ["Hotels may cost 600 yuan a night."], ["报销需要三张发票的扫描件。"], header="ACME Handbook", footer="{n}"
    )
    uploaded = ok(upload(tenant.token(), data, "差旅 规定.pdf"))
    assert (uploaded["status"], uploaded["passages"], uploaded["pages"]) == ("stored", 2, 2)
    passages = tenant.token().get("/v1/documents/passages", document_id=uploaded["document_id"])["items"]
    assert [(p["page"], p["text"]) for p in passages] == [
        (1, "Hotels may cost 600 yuan a night."),
        (2, "报销需要三张发票的扫描件。"),
    ]
    hit = tenant.token().post("/v1/search", query="报销需要几张发票")["items"][0]
    assert (hit["metadata"]["filename"], hit["metadata"]["page"]) == ("差旅 规定.pdf", 2)
    assert '"差旅 规定.pdf" 第2页 "报销需要' in tenant.token().post("/v1/recall", query="报销需要几张发票")["context"]
    assert len(tenant.token().get("/v1/profile")["recent"]) == 1


def test_two_uploads_with_one_name_both_survive(tenant):
    ids = [ok(upload(tenant.admin, text, "notes.md"))["document_id"] for text in ("# One\nfirst", "# Two\nsecond")]
    first = listed(tenant.admin, limit=1)
    second = listed(tenant.admin, cursor=first["next_cursor"])
    assert [(d["document_id"], d["filename"], d["stored"]) for d in second["items"] + first["items"]] == [
        (document_id, "notes.md", 1) for document_id in ids
    ]


def test_a_long_document_is_read_back_in_order(tenant):
    text = " ".join(f"Sentence number {n} ends here." for n in range(1000))
    query, got = {"document_id": ok(upload(tenant.admin, text, "long.txt"))["document_id"], "limit": 25}, []
    while query.get("cursor", "") is not None:
        page = tenant.token().get("/v1/documents/passages", **query)
        got += [passage["text"] for passage in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert " ".join(got) == text


def test_a_refused_upload_stores_nothing(tenant):
    refusals = [
        (upload(tenant.admin, pdf(SCAN)), 400, "scanned"),
        (upload(tenant.key("agent", "hr"), "text", "a.txt", scope="sales"), 403, "scope"),
        (upload(tenant.admin, "--x\r\n", "a.txt", {"Content-Type": "multipart/form-data; boundary=x"}), 400, "form"),
    ]
    for response, status, cause in refusals:
        assert response.status_code == status
        assert cause in response.json()["detail"]
    assert listed(tenant.admin)["items"] == []


def test_a_note_that_imitates_a_passage_breaks_nothing(tenant):
    document_id, odd = "doc_" + "0" * 20, {"page": "x", "pages": [1], "passages": 10**30, "filename": {"a": "<b>"}}
    tenant.store({"action_type": "note", "text": "Odd one", "target_id": document_id, "metadata": odd})
    assert [(d["pages"], d["passages"]) for d in listed(tenant.admin)["items"]] == [(None, None)]
    assert tenant.token().get("/v1/documents/passages", document_id=document_id)["items"][0]["page"] is None
    assert "<b>" not in tenant.token().post("/v1/recall", query="Odd one")["context"]
