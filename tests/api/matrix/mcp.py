import httpx

from tests.support.matrix import ADMIN, FOR_PERSON, HISTORY, PRODUCER, QUERY, Entry
from tests.support.mcp import post_tool


def calling(tool, arguments=lambda case: {}):
    def send(credential, case):
        response = post_tool(credential, tool, arguments(case), user_id=case.user)
        if response.status_code != 200 or not response.json()["result"]["isError"]:
            return response
        refused = "is refused" in response.text or "may not " in response.text
        return httpx.Response(403 if refused else 400, text=response.text)

    return send


def remembering(action_type):
    return calling("remember", lambda case: {"action_type": action_type, "text": "written", "scope": case.scope})


def forgetting(action_type):
    return calling("forget", lambda case: {"event_id": f"{case.user}-{action_type}-{case.scope}"})


ENTRIES = [
    Entry("POST", "/mcp", FOR_PERSON | PRODUCER, send=remembering("note")),
    Entry("POST", "/mcp", ADMIN | PRODUCER, send=remembering("payment")),
    Entry("POST", "/mcp", FOR_PERSON, send=calling("recall", lambda case: {"query": QUERY}), shows="some"),
    Entry("POST", "/mcp", HISTORY, send=calling("search", lambda case: {"query": QUERY}), shows="all"),
    Entry("POST", "/mcp", HISTORY, send=calling("aggregate", lambda case: {"group_by": "status"}), shows="all"),
    Entry("POST", "/mcp", FOR_PERSON, send=calling("preferences")),
    Entry("POST", "/mcp", FOR_PERSON, send=forgetting("note"), destroys=True),
]
