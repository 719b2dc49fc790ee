"""LangGraph: `python examples/with_langgraph.py USER "I never eat coriander"`, then ask about it in a new run.

Needs an agent's key in LORELOG_API_KEY. The scripted model repeats its system prompt: put your own in its place.
"""

import os
import sys
import uuid

from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore

from lorelog import Client
from lorelog.adapters.langgraph import LorelogStore

os.environ["LANGSMITH_TRACING"] = "false"
model = RunnableLambda(lambda messages: ("assistant", messages[0][1]))


def chat(state: MessagesState, store: BaseStore) -> dict:
    said = state["messages"][-1].text
    known = [item.value["text"] for item in store.search(("memories",), query=said)]
    store.put(("memories",), uuid.uuid4().hex, {"text": said})
    return {"messages": [model.invoke([("system", f"What the user said before: {known}"), *state["messages"]])]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile(store=LorelogStore(Client()))

user_id, message = sys.argv[1:]
result = graph.invoke({"messages": [("user", message)]}, {"configurable": {"user_id": user_id}})
print(result["messages"][-1].text)
