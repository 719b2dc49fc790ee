"""A memory provider for Hermes Agent. `python -m lorelog.adapters.hermes` puts it into Hermes's plug-in folder."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from lorelog.adapters.conversation import Conversation
from lorelog.client import Client
from lorelog.errors import CallError, NotStored
from lorelog.tools import INSTRUCTIONS, TOOLS, failure
from lorelog.transport import ClientSettings
from lorelog_schemas.errors import LorelogError, Rejected
from lorelog_schemas.settings import Settings

try:
    from agent.memory_provider import MemoryProvider
    from hermes_constants import get_hermes_home  # type: ignore[import-not-found]
except ImportError as error:
    raise ImportError("Install lorelog where Hermes Agent is: pip install hermes-agent lorelog") from error

log = logging.getLogger(__name__)
_PREFIX = "lorelog_"
_OWNERS_PLATFORMS = ("cli", "tui", "desktop", "acp")
# Hermes looks for the word MemoryProvider in this text.
_PLUGIN = '"""Lorelog as the MemoryProvider."""\n\nfrom lorelog.adapters.hermes import register\n'


class LorelogProvider(MemoryProvider):  # type: ignore[misc]
    """A gateway's user is `platform:id`. At the terminal it is LORELOG_USER_ID, or else the token's user."""

    name = "lorelog"

    def __init__(self) -> None:
        self._client: Client | None = None
        self._conversation: Conversation | None = None  # None: this session has no memory
        self._stores_turns = False
        self._unsent: list[dict[str, Any]] = []
        self._writer = ThreadPoolExecutor(1, "lorelog")

    def is_available(self) -> bool:
        settings = Settings.load()
        return bool(settings.api_url and settings.section(ClientSettings).api_key)

    def get_config_schema(self) -> list[dict[str, Any]]:
        fields: list[dict[str, Any]] = [
            {"key": "api_url", "description": "The address of Lorelog's API", "required": True},
            {"key": "api_key", "description": "An agent's key, or a user's token", "required": True, "secret": True},
            {"key": "user_id", "description": "Who you are at the terminal"},
        ]
        return [field | {"env_var": f"LORELOG_{field['key'].upper()}"} for field in fields]

    def initialize(self, session_id: str, **session: Any) -> None:
        settings, platform = Settings.load().section(ClientSettings), session.get("platform", "cli")
        if session.get("chat_type", "dm") != "dm":
            return  # Others would read what is recalled, and in a shared thread also write as this user.
        if session.get("user_id"):
            user_id: str | None = f"{platform}:{session['user_id']}"
        elif platform in _OWNERS_PLATFORMS:
            user_id = settings.user_id
        else:
            return  # An unnamed caller is not the owner.
        self._client = Client()
        self._conversation = Conversation(self._client, user_id, session_id=session_id, scope=settings.scope)
        self._stores_turns = session.get("agent_context", "primary") == "primary"

    def system_prompt_block(self) -> str:
        return INSTRUCTIONS if self._conversation else ""

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        try:
            return self._conversation.context(query) if self._conversation else ""
        except LorelogError as error:
            log.warning("Lorelog could not recall: %s", error)  # Hermes would keep it to its debug log.
            return "Long-term memory cannot be reached just now. Say so if the answer depends on it."

    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "", **_: Any) -> None:
        """Does not block. What cannot be sent is tried again, with the same ids, at each later turn and at the end."""
        if self._conversation and self._stores_turns:
            self.on_session_switch(session_id)
            self._unsent += self._conversation.events([("user", user_content), ("assistant", assistant_content)])
            self._writer.submit(self._send)

    def on_session_switch(self, new_session_id: str, **_: Any) -> None:
        if self._conversation and new_session_id:
            self._conversation.session_id = new_session_id

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return [
            {"name": _PREFIX + t.name, "description": t.description, "parameters": t.schema} for t in TOOLS.values()
        ]

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **_: Any) -> str:
        try:
            if self._conversation is None:
                raise Rejected("This session has no long-term memory: it is not a private one with a known user.")
            return TOOLS[tool_name.removeprefix(_PREFIX)].run(self._conversation.client, args, self._conversation.scope)
        except LorelogError as error:
            return failure(error)

    def shutdown(self) -> None:
        self._writer.shutdown()
        self._send()
        if self._unsent:
            log.error("Lorelog did not get %d messages of this session.", len(self._unsent))
        if self._client:
            self._client.close()

    def _send(self) -> None:
        if self._conversation is None or not (events := self._unsent[:]):
            return
        try:
            self._conversation.client.write(events)
        except NotStored as error:
            log.error("Lorelog refused a message: %s", error)
        except CallError as error:
            log.warning("Lorelog has not yet got %d messages: %s", len(error.events), error)
            del events[len(events) - len(error.events) :]
        del self._unsent[: len(events)]


def register(context: Any) -> None:
    context.register_memory_provider(LorelogProvider())


def install() -> Path:
    folder: Path = get_hermes_home() / "plugins" / "lorelog"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "__init__.py").write_text(_PLUGIN, encoding="utf-8")
    return folder


if __name__ == "__main__":
    print(f"Installed in {install()}. Turn it on with: hermes config set memory.provider lorelog")
