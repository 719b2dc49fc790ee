"""Short ways to store memories and to search them."""


def note(text, **fields):
    return {"action_type": "note", "text": text} | fields


def message(text, minute, session_id="s1", **fields):
    when = f"2026-03-18T10:{minute:02}:00+08:00"
    return {"action_type": "message", "text": text, "session_id": session_id, "timestamp": when} | fields


def order(number, **fields):
    text = f"批准了采购单PO-2026-{number:03}，用于机房交换机"
    return {"action_type": "approval", "text": text, "target_id": f"PO-2026-{number:03}"} | fields


def search(credential, query=None, user_id="li_na", **fields):
    return credential.post("/v1/search", user_id=user_id, query=query, **fields)


def found(credential, query=None, field="text", **fields):
    answer = search(credential, query, **fields)
    assert answer["found"] == bool(answer["items"])
    assert not answer["degraded"]
    return [item[field] for item in answer["items"]]
