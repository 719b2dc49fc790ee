"""What the two search benchmarks share: the data sets as events, and a client with little overhead of its own."""

import http.client
import json
import re
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.deployment import event


class Question(NamedTuple):
    text: str
    nameless: str  # as the speakers would ask about themselves
    evidence: set[str]


class Conversation(NamedTuple):
    user_id: str
    turns: list[dict]
    questions: list[Question]


class Client:
    """Searches over HTTP with an agent's key, on one connection for each thread."""

    def __init__(self, tenant):
        self._address = urlsplit(tenant.api.url).netloc
        self._headers = tenant.key("agent").headers | {"Content-Type": "application/json"}
        self._local = threading.local()

    def search(self, user_id, query, **fields):
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection(self._address, timeout=600)
        body = json.dumps({"user_id": user_id, "query": query} | fields).encode()
        self._local.connection.request("POST", "/v1/search", body, self._headers)
        response = self._local.connection.getresponse()
        answer = json.loads(response.read())
        assert response.status == 200, answer
        assert not answer["degraded"]
        return answer["items"]


def store(tenant, events):
    """Returns once all are embedded."""
    tenant.api.deployment.ingested([event(tenant.name, **fields) for fields in events])
    tenant.api.deployment.flush()


def read_locomo(path):
    """One memory for each turn, and the questions of categories 1 to 4 that name their evidence."""
    return [_conversation(sample) for sample in json.loads(Path(path).read_text("utf-8"))]


def _conversation(sample):
    user_id, talk, turns = sample["sample_id"], sample["conversation"], []
    for session, said in talk.items():
        if isinstance(said, list):
            start = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            turns += [
                {
                    "event_id": f"{user_id}/{turn['dia_id']}",
                    "user_id": user_id,
                    "action_type": "message",
                    "timestamp": (start + timedelta(seconds=place)).isoformat(),
                    "session_id": session,
                    "text": turn["text"],
                    "metadata": {"speaker": turn["speaker"]},
                }
                for place, turn in enumerate(said)
            ]
    known, questions = {turn["event_id"] for turn in turns}, []
    name = re.compile(rf"\b({talk['speaker_a']}|{talk['speaker_b']})\b('s)?")
    for asked in sample["qa"]:
        evidence = {f"{user_id}/{turn}" for turn in re.findall(r"D\d+:\d+", " ".join(asked["evidence"]))} & known
        if asked["category"] < 5 and evidence:
            nameless = name.sub(lambda found: "my" if found[2] else "I", asked["question"])
            questions.append(Question(asked["question"], nameless, evidence))
    return Conversation(user_id, turns, questions)
