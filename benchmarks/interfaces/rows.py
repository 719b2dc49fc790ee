"""What is timed, in the order in which it runs. A row may use what an earlier one returned."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.interfaces.memory import BYSTANDER, QUERY
from benchmarks.recall import USER
from lorelog_cli.roles import ROLES

ORDER = "PO-2026-0000000"
_PERSON = f"--tenant bank --user {USER}"


class Row(NamedTuple):
    kind: str  # command, SDK, route or MCP
    name: str  # After a comma comes the case.
    action: Callable  # takes the `Memory`
    check: Callable = lambda result: True  # beyond the absence of an error
    once: bool = False


def command(name, options="", *check, once=False):
    return Row("command", name, lambda m: m.command(f"{name.partition(',')[0]} {options}"), *check, once=once)


def call(name, *rest, once=False):
    return Row("SDK", f"Client.{name}", *rest, once=once)


def route(path):
    """For those that have no call in the SDK."""
    return Row("route", f"GET {path}", lambda m: m.admin.call("GET", path).raise_for_status())


def tool(name, arguments, *check, once=False):
    return Row("MCP", name, lambda m: m.tool(name, arguments), *check, once=once)


def some(page):
    return page.items


def stored(outcome):
    return outcome.status == "stored"


def found(result):
    return result.found and not result.degraded


# These bring their own servers, and so have no large memory.
STACKS = [
    Row("command", "up, first start until ready", lambda stack: stack.up(), once=True),
    Row("command", "demo", lambda stack: stack.demo(), once=True),
]

STARTS = [
    *(Row("command", f"run {role}, until ready", lambda m, role=role: m.start(role), once=True) for role in ROLES),
    Row("command", "run api, until its first recall", lambda m: m.first_recall(), lambda r: r["found"], once=True),
]

_READS = [
    call("me", lambda m: m.sdk.me()),
    call("me, a new process with the import", lambda m: m.program("from lorelog import Client; Client().me()")),
    call("actions", lambda m: m.sdk.actions(), some),
    call("actions, a common type", lambda m: m.sdk.actions(action_type="approval"), some),
    call("actions, a rare business type", lambda m: m.sdk.actions(action_type="refund"), some),
    call("actions, a rare personal type", lambda m: m.sdk.actions(action_type="fact"), some),
    call("actions, rare metadata", lambda m: m.sdk.actions(metadata={"alias": "李经理"}), some),
    call("paginate, the first action", lambda m: next(m.sdk.paginate(m.sdk.actions))),
    call("fate", lambda m: m.sdk.fate("0-0")),
    call("search", lambda m: m.sdk.search(QUERY), found),
    call("search, an id", lambda m: m.sdk.search(ORDER), found),
    call("aggregate, all by month", lambda m: m.sdk.aggregate(group_by="month"), some),
    call("aggregate, all by metadata", lambda m: m.sdk.aggregate(group_by="metadata.supplier"), some),
    call("aggregate, the last 3 of a rare type", lambda m: m.sdk.aggregate(action_type="refund", last=3), some),
    call("insights, all time", lambda m: m.sdk.insights("create", "approval"), some),
    call("target", lambda m: m.sdk.target(ORDER)),
    call("profile", lambda m: m.sdk.profile(), lambda profile: profile.alias),
    call("recall", lambda m: m.sdk.recall(QUERY), found),
    call("recall, an id", lambda m: m.sdk.recall(f"查采购单{ORDER}"), found),
    call("traces", lambda m: m.sdk.traces(), some),
    call("preferences", lambda m: m.sdk.preferences(), some),
    call("facts", lambda m: m.sdk.facts(), some),
    call("habits", lambda m: m.sdk.habits()),
    call("changes", lambda m: m.sdk.changes(), some),
    call("create_ticket", lambda m: m.sdk.create_ticket()),
    call("stream, to the first bytes", lambda m: m.first_bytes("/v1/changes/stream"), bool),
    call("identities", lambda m: m.sdk.identities()),
    call("audit", lambda m: m.sdk.audit(), some),
    call("status", lambda m: m.sdk.status()),
    call("erasures", lambda m: m.sdk.erasures()),
    call("export", lambda m: sum(1 for _ in m.sdk.export()), bool, once=True),
    Row("SDK", "SyncedView.target, opening the view", lambda m: m.view().target(ORDER), once=True),
    Row("SDK", "SyncedView.status, opening the view", lambda m: m.view().status(ORDER), bool, once=True),
    Row("SDK", "SyncedView.profile, opening the view", lambda m: m.view().profile(), once=True),
    Row("SDK", "Subscriber.run, a new group's first change", lambda m: m.first_change(), once=True),
    *map(route, ("/healthz", "/readyz", "/openapi.json", "/console", "/console/main.js")),
    tool("recall", {"query": QUERY}, lambda result: result["found"]),
    tool("search", {"query": QUERY}, lambda result: result["found"]),
    tool("aggregate", {"group_by": "month"}, lambda result: result["items"]),
    tool("preferences", {}, lambda result: result["items"]),
]

_WRITES = [
    tool("remember", {"text": "出差只坐高铁"}, lambda result: result["status"] == "stored"),
    Row("SDK", "Producer.send", lambda m: m.producer.send({"user_id": USER, "action_type": "view"}), bool),
    call("write", lambda m: m.sdk.write({"action_type": "view"})[0], stored),
    call("record", lambda m: m.sdk.record("payment", amount="12.50"), stored),
    call("remember", lambda m: m.sdk.remember("周五下午不开会"), stored),
    call("remember_message", lambda m: m.sdk.remember_message("请把报告发给我"), stored),
    call("remember_preference", lambda m: m.sdk.remember_preference("format", "table"), stored),
    call("remember_signal", lambda m: m.sdk.remember_signal("format", "table", accepted=True), stored),
    call("remember_fact", lambda m: m.sdk.remember_fact("机房", "位于", "三楼"), stored),
    call("update_profile", lambda m: m.sdk.update_profile({"rank": "M3"}), stored),
    call("upload_document", lambda m: m.sdk.upload_document("rules.txt", b"Three quotes are needed."), stored),
    call("documents", lambda m: m.sdk.documents(), some),
    call("passages", lambda m: m.sdk.passages(m.made("upload_document")[0].document_id), some),
    call("create_token", lambda m: m.sdk.create_token()),
    call("create_key", lambda m: m.sdk.create_key("agent")),
    call("keys", lambda m: m.sdk.keys(), some),
    call("revoke_key", lambda m: m.sdk.revoke_key(m.made("create_key").pop().key_id)),
    call("dead_letters", lambda m: m.sdk.dead_letters()),
    call("replay_dead_letters", lambda m: m.sdk.replay_dead_letters(all=True)),
    call("discard_dead_letters", lambda m: m.sdk.discard_dead_letters(all=True)),
    call("create_webhook", lambda m: m.sdk.create_webhook(m.api.url, types=["never_written"])),
    call("webhooks", lambda m: m.sdk.webhooks(), some),
    call("deliveries", lambda m: m.sdk.deliveries(m.made("create_webhook")[0].webhook_id)),
    call("redeliver", lambda m: m.sdk.redeliver(m.made("create_webhook")[0].webhook_id)),
    call("delete_webhook", lambda m: m.sdk.delete_webhook(m.made("create_webhook").pop().webhook_id)),
]

_COMMANDS = [
    command("--help", "", lambda out: "search" in out),
    command("--version"),
    command("status"),
    command("doctor", once=True),
    command("migrate", once=True),
    command("flush, the texts written above", once=True),
    command("search", f"{QUERY} {_PERSON}", lambda out: "交换机" in out),
    command("export", _PERSON, bool, once=True),
    command("tail", "--from-beginning --count 1", bool),
    command("send", "{folder}/event.json --tenant bank"),
    command("mcp, start and end", f"--user {USER}"),
    command("tenant create", "other", once=True),
    command("tenant reserve", "bank --prefix approval-", once=True),
    command("tenant list", "", lambda out: "bank" in out),
    command("key create", "--tenant bank --role agent", once=True),
    command("key list", "--tenant bank"),
    command("key revoke", "{key}", once=True),
    command("oidc set", "--tenant bank --issuer test --audience bank --jwks-file {folder}/jwks.json", once=True),
    command("oidc show", "--tenant bank"),
    command("oidc remove", "--tenant bank", once=True),
    command("analyst bind", "{role} --tenant bank", once=True),
    command("analyst list"),
    command("analyst unbind", "{role}", once=True),
    command("audit archive", "--dir {folder}", once=True),
    command("audit verify", "--dir {folder}"),
    command("dead-letters list"),
    command("dead-letters replay", "--all", once=True),
    command("dead-letters discard", "--all", once=True),
    command("derive failures"),
    command("derive retry", once=True),
    command("offsets show"),
    command("offsets rewind, dry run", "--dry-run", once=True),
    command("offsets accept-gap, dry run", "--dry-run", once=True),
    command("retention set", "--tenant bank --days 3650", once=True),
    command("retention list"),
    command("retention run, nothing due", once=True),
    command("retention clear", "--tenant bank", once=True),
]

_DESTRUCTIVE = [
    call("link", lambda m: m.sdk.link(USER, BYSTANDER)),
    call("unlink", lambda m: m.sdk.unlink(USER, BYSTANDER)),
    call("delete_document", lambda m: m.sdk.delete_document(m.made("upload_document")[0].document_id)),
    call("forget", lambda m: m.sdk.forget("k0"), lambda result: result.forgotten),
    tool("forget", {"event_id": "k1"}, lambda result: result["forgotten"]),
    command("link", f"{USER} sso:{USER} --tenant bank"),
    command("derive rebuild", _PERSON),
    command("reindex"),
    command("restore"),
    command("erase, a person with one event", f"--tenant bank --user {BYSTANDER}"),
    call("erase", lambda m: m.sdk.erase(USER)),
    call("erase_tenant, once emptied", lambda m: m.sdk.erase_tenant(confirm="bank")),
]

SERVED = [*_READS, *_WRITES, *_COMMANDS, *(row._replace(once=True) for row in _DESTRUCTIVE)]
