"""What is timed. Rows run in the order given, so a row may use what an earlier one returned."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.recall import USER

QUERY = "机房的交换机采购"
ORDER = "PO-2026-0000000"
BYSTANDER = "wang_wei"  # has one event in either memory
UNTIMED = {"up", "demo", "run"}  # commands that start servers


class Row(NamedTuple):
    """`what` is a function of the `Memory` for a call, a line for a command, and the arguments for a tool."""

    name: str  # The SDK's call, the command or the tool; after a comma, the case.
    what: Callable | str | dict
    check: Callable = lambda result: True  # beyond the absence of an error
    once: bool = False
    last: int = 0  # Destructive rows run once, after all others, in this order.


def some(page):
    return page.items


def stored(outcome):
    return outcome.status == "stored"


def found(result):
    return result.found and not result.degraded


CALLS = [
    Row("me", lambda m: m.sdk.me()),
    Row("actions", lambda m: m.sdk.actions(), some),
    Row("actions, rare type", lambda m: m.sdk.actions(action_type="fact"), some),
    Row("actions, by metadata", lambda m: m.sdk.actions(metadata={"alias": "李经理"}), some),
    Row("fate", lambda m: m.sdk.fate("0-0")),
    Row("search", lambda m: m.sdk.search(QUERY), found),
    Row("search, an id", lambda m: m.sdk.search(ORDER), found),
    Row("aggregate", lambda m: m.sdk.aggregate(group_by="month")),
    Row("aggregate, by metadata", lambda m: m.sdk.aggregate(group_by="metadata.supplier")),
    Row("insights", lambda m: m.sdk.insights("create", "approval")),
    Row("target", lambda m: m.sdk.target(ORDER)),
    Row("profile", lambda m: m.sdk.profile()),
    Row("recall", lambda m: m.sdk.recall(QUERY), found),
    Row("traces", lambda m: m.sdk.traces(), some),
    Row("preferences", lambda m: m.sdk.preferences(), some),
    Row("facts", lambda m: m.sdk.facts(), some),
    Row("habits", lambda m: m.sdk.habits()),
    Row("changes", lambda m: m.sdk.changes()),
    Row("create_ticket", lambda m: m.sdk.create_ticket()),
    Row("identities", lambda m: m.sdk.identities()),
    Row("audit", lambda m: m.sdk.audit(), some),
    Row("status", lambda m: m.sdk.status()),
    Row("erasures", lambda m: m.sdk.erasures()),
    Row("export", lambda m: sum(1 for _ in m.sdk.export()), bool, once=True),
    Row("write", lambda m: m.sdk.write({"action_type": "view"})[0], stored),
    Row("record", lambda m: m.sdk.record("payment", amount="12.50"), stored),
    Row("remember", lambda m: m.sdk.remember("周五下午不开会"), stored),
    Row("remember_message", lambda m: m.sdk.remember_message("请把报告发给我"), stored),
    Row("remember_preference", lambda m: m.sdk.remember_preference("format", "table"), stored),
    Row("remember_signal", lambda m: m.sdk.remember_signal("format", "table", accepted=True), stored),
    Row("remember_fact", lambda m: m.sdk.remember_fact("机房", "位于", "三楼"), stored),
    Row("update_profile", lambda m: m.sdk.update_profile({"rank": "M3"}), stored),
    Row("upload_document", lambda m: m.sdk.upload_document("rules.txt", b"Three quotes are needed."), stored),
    Row("documents", lambda m: m.sdk.documents(), some),
    Row("passages", lambda m: m.sdk.passages(m.results["upload_document"][0].document_id), some),
    Row("create_token", lambda m: m.sdk.create_token()),
    Row("create_key", lambda m: m.sdk.create_key("agent")),
    Row("keys", lambda m: m.sdk.keys(), some),
    Row("revoke_key", lambda m: m.sdk.revoke_key(m.results["create_key"].pop().key_id)),
    Row("dead_letters", lambda m: m.sdk.dead_letters()),
    Row("replay_dead_letters", lambda m: m.sdk.replay_dead_letters(all=True)),
    Row("discard_dead_letters", lambda m: m.sdk.discard_dead_letters(all=True)),
    Row("create_webhook", lambda m: m.sdk.create_webhook(m.api.url, types=["never_written"])),
    Row("webhooks", lambda m: m.sdk.webhooks(), some),
    Row("deliveries", lambda m: m.sdk.deliveries(m.results["create_webhook"][0].webhook_id)),
    Row("redeliver", lambda m: m.sdk.redeliver(m.results["create_webhook"][0].webhook_id)),
    Row("delete_webhook", lambda m: m.sdk.delete_webhook(m.results["create_webhook"].pop().webhook_id)),
    Row("link", lambda m: m.sdk.link(USER, BYSTANDER), last=1),
    Row("unlink", lambda m: m.sdk.unlink(USER, BYSTANDER), last=1),
    Row("delete_document", lambda m: m.sdk.delete_document(m.results["upload_document"][0].document_id), last=1),
    Row("forget", lambda m: m.sdk.forget("k0"), lambda result: result.forgotten, last=1),
    Row("erase", lambda m: m.sdk.erase(USER), last=3),
    Row("erase_tenant, once emptied", lambda m: m.sdk.erase_tenant(confirm="bank"), last=4),
]

# The routes that have no call of their own in the SDK.
ROUTES = [
    Row("healthz", lambda m: m.admin.get("/healthz")),
    Row("readyz", lambda m: m.admin.get("/readyz")),
    Row("openapi", lambda m: m.admin.get("/openapi.json")),
    Row("console", lambda m: m.admin.call("GET", "/console").raise_for_status()),
    Row("asset", lambda m: m.admin.call("GET", "/console/main.js").raise_for_status()),
    Row("stream, to the first bytes", lambda m: m.first_bytes("/v1/changes/stream"), bool),
]

TOOLS = [
    Row("recall", {"query": QUERY}, lambda result: result["found"]),
    Row("search", {"query": QUERY}, lambda result: result["found"]),
    Row("aggregate", {"group_by": "month"}),
    Row("preferences", {}, lambda result: result["items"]),
    Row("remember", {"text": "出差只坐高铁"}, lambda result: result["status"] == "stored"),
    Row("forget", {"event_id": "k1"}, lambda result: result["forgotten"], last=1),
]

_PERSON = f"--tenant bank --user {USER}"
COMMANDS = [
    Row("--help", "", lambda out: "search" in out),
    Row("--version", ""),
    Row("status", ""),
    Row("doctor", "", once=True),
    Row("migrate", "", once=True),
    Row("flush", "", once=True),
    Row("search", f"{QUERY} {_PERSON}", lambda out: "交换机" in out),
    Row("export", _PERSON, bool, once=True),
    Row("tail", "--from-beginning --count 1", bool),
    Row("send", "{folder}/event.json --tenant bank"),
    Row("mcp, start and end", f"--user {USER}"),
    Row("tenant create", "other", once=True),
    Row("tenant list", "", lambda out: "bank" in out),
    Row("key create", "--tenant bank --role agent", once=True),
    Row("key list", "--tenant bank"),
    Row("key revoke", "{key}", once=True),
    Row("oidc set", "--tenant bank --issuer test --audience bank --jwks-file {folder}/jwks.json", once=True),
    Row("oidc show", "--tenant bank"),
    Row("oidc remove", "--tenant bank", once=True),
    Row("analyst bind", "{role} --tenant bank", once=True),
    Row("analyst list", ""),
    Row("analyst unbind", "{role}", once=True),
    Row("audit archive", "--dir {folder}", once=True),
    Row("audit verify", "--dir {folder}"),
    Row("dead-letters list", ""),
    Row("dead-letters replay", "--all", once=True),
    Row("dead-letters discard", "--all", once=True),
    Row("derive failures", ""),
    Row("derive retry", "", once=True),
    Row("offsets show", ""),
    Row("offsets rewind, dry run", "--dry-run", once=True),
    Row("offsets accept-gap, dry run", "--dry-run", once=True),
    Row("retention set", "--tenant bank --days 3650", once=True),
    Row("retention list", ""),
    Row("retention run, nothing due", "", once=True),
    Row("retention clear", "--tenant bank", once=True),
    Row("link", f"{USER} sso:{USER} --tenant bank", last=1),
    Row("derive rebuild", _PERSON, last=2),
    Row("reindex", "", last=2),
    Row("restore", "", last=2),
    Row("erase, a person with one event", f"--tenant bank --user {BYSTANDER}", last=2),
]
