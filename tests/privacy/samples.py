import uuid
from datetime import UTC, datetime


def unique(word):
    """Tests share a database, and scan all of it."""
    return f"{word}{uuid.uuid4().hex[:12]}"


def note(user_id="li_na", text="我常坐高铁", **fields):
    return {"user_id": user_id, "action_type": "note", "text": text} | fields


def preference(user_id, value, **fields):
    return {
        "user_id": user_id,
        "action_type": "preference",
        "metadata": {"category": "format", "value": value},
    } | fields


def now():
    return datetime.now(UTC).isoformat()


def event_ids(credential, user_id):
    return sorted(item["event_id"] for item in credential.get("/v1/actions", user_id=user_id, limit=1000)["items"])


def replay_from_the_start(deployment):
    deployment.cli("offsets", "rewind", "--to-offset", 0)
    deployment.ingested()
