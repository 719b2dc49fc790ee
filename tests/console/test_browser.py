"""The console as its visitors use it, on a real API."""

import json
import re
from datetime import date

import msgspec
from playwright.sync_api import expect

from lorelog_cli.demo import history
from tests.support.deployment import event
from tests.support.waiting import eventually

PERSONAL = ["overview", "timeline", "preferences", "facts", "habits", "documents", "identities", "changes", "recall"]
PERSONAL += ["privacy"]
OPERATIONS = ["backlog", "letters", "audit", "receipts"]


def markup(name):
    return f'"><img src=x onerror=alert(1)><u>{name}</u>{{user}}'


def said(action_type, **metadata):
    return {"action_type": action_type, "metadata": metadata}


def note(text, **fields):
    return {"action_type": "note", "text": text} | fields


def texts(credential, **filters):
    return [item["text"] for item in credential.get("/v1/actions", user_id="li_na", **filters)["items"]]


def offered(tab):
    return [link.get_attribute("href")[1:] for link in tab.page.locator("nav a").all()]


def test_markup_in_every_field_stays_text(api, tenant, visit):
    user, other = markup("user"), markup("other")
    labels = ("event_id", "action_type", "target_id", "status", "text", "session_id", "scope")
    wednesdays = [f"{date.fromisocalendar(2026, week, 3)}T14:10:00" for week in range(1, 13)]
    stored = [
        {name: markup(name) for name in labels} | {"metadata": {markup("key"): markup("entry")}},
        said("profile", **{markup("attribute"): markup("alias")}),
        said("preference", category=markup("category"), value=markup("value"), confidence=0.6),
        said("preference", category="nested", value={"onclick": "alert(1)", "class": "injected"}),
        said("fact", subject=markup("subject"), predicate=markup("predicate"), object=markup("object")),
        *({"action_type": markup("habit"), "timestamp": at} for at in wednesdays),
    ]
    stored[0]["timestamp"] = "2026-04-01T00:00:00"
    tenant.store(*(fields | {"user_id": user} for fields in stored))
    tenant.admin.post("/v1/identities/link", user_id=user, other_id=other)
    upload = {"user_id": user, "filename": f"{markup('file')}.md"}
    document = f"# Title\n\n{markup('passage')}"
    tenant.admin.request("POST", "/v1/documents", {"Content-Type": "text/markdown"}, params=upload, content=document)
    api.deployment.ingested([event(tenant.name, timestamp=None, text=markup("letter").replace('"', ""))])
    eventually(lambda: tenant.admin.get("/v1/habits", user_id=user)["items"])
    tab = visit().sign_in(tenant.admin)

    def shows(*names, place=tab.main):
        for name in names:
            expect(place).to_contain_text(markup(name)[1:])
        expect(tab.page.locator("u, .injected, [onclick], img:not(.brand img)")).to_have_count(0)

    def shows_in_dialog(button, row, *names):
        tab.click(button, tab.row(row).first)
        shows(*names, place=tab.dialog)
        tab.page.keyboard.press("Escape")

    tab.click("Show recently active people")
    tab.click(user)
    shows("attribute", "alias", "category", "value", "action_type", "text")
    tab.open("timeline")
    shows("action_type", "target_id", "status", "text")
    shows_in_dialog("Details", "<u>status", *labels, "user", "key", "entry")
    tab.open("preferences")
    shows("category", "value")
    shows_in_dialog("Sources", "<u>value", "category")
    tab.open("facts")
    shows("subject", "predicate", "object")
    shows_in_dialog("Correct…", "<u>subject", "object")
    tab.open("habits")
    shows("habit")
    expect(tab.rows.first).to_contain_text("Every Wednesday")
    tab.open("documents")
    shows("file")
    shows_in_dialog("Read", "<u>file", "file", "passage")
    tab.open("identities")
    shows("user", "other")
    shows_in_dialog("Unlink", "<u>other", "other")
    tab.open("changes")
    expect(tab.main).to_contain_text("Connected")
    tenant.store({"user_id": other} | {name: markup(f"live {name}") for name in ("action_type", "target_id", "status")})
    shows("live action_type", "live target_id", "live status", "other")
    tab.open("recall")
    tab.enter("[name=query]", f"{markup('query')} recently")
    shows("query", "text")
    tab.open("privacy")
    tab.click("Erase…")
    shows("user", "other", place=tab.dialog)
    tab.click("Cancel", tab.dialog)
    tab.open("letters")
    shows_in_dialog("Details", "timestamp", "letter")
    tab.open("audit")
    shows("user")


def test_signing_in_and_what_each_credential_is_offered(tenant, visit):
    tenant.store(note("her own"), note("not hers", user_id="wang"))
    tab = visit()
    for wrong in ("llk_" + "0" * 64, "密钥"):
        tab.enter("[name=secret]", wrong)
        expect(tab.main.get_by_role("alert")).to_contain_text("This credential is not valid.")

    for credential, pages in [
        (tenant.admin, PERSONAL + OPERATIONS),
        (tenant.key("agent"), [name for name in PERSONAL if name != "identities"]),
        (tenant.key("approver"), ["overview", "timeline"]),
        (tenant.key("producer"), []),
    ]:
        assert offered(tab.sign_in(credential)) == pages
        tab.click("Sign out", tab.page)
        assert tab.page.evaluate("sessionStorage.length") == 0

    key = tenant.key("agent")
    assert offered(tab.sign_in(key.token("li_na"))) == PERSONAL
    tab.open("timeline")
    tab.page.reload()
    expect(tab.rows).to_have_text([re.compile("her own")])
    assert (tab.page.evaluate("localStorage.length"), tab.context.cookies()) == (0, [])

    tab.open("privacy")
    expect(tab.main.get_by_role("button")).to_have_text(["Forget"])

    tenant.admin.delete("/v1/keys", key_id=key.key_id)
    tab.page.locator("nav a[href='#timeline']").click()
    expect(tab.main).to_contain_text("expired or was revoked")
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_the_timeline_and_chart_are_exact_and_in_the_tenants_zone(tenant, visit):
    amount, number = "123456789012345678901234.50", 123456789012345678901234567890
    late = {"action_type": "approval", "timestamp": "2026-03-31T16:30:00Z", "amount": amount}
    tenant.store(*(note(f"n{n}", timestamp=f"2026-03-31T09:{n:02}:00") for n in range(30)))
    tenant.store(late | {"metadata": {"account": number}}, late | {"currency": "USD", "amount": "0.10"})
    tab = visit().sign_in(tenant.admin, "li_na")

    expect(tab.main.get_by_label("2026-04-01, events: 2")).to_be_visible()
    tab.main.get_by_text("Weeks").click()
    expect(tab.main.get_by_label("2026-03-30 – 2026-04-05, events: 32")).to_be_visible()
    tab.main.get_by_text("Months").click()
    tab.main.get_by_label("2026-04, events: 2").press("ArrowLeft")
    expect(tab.main.get_by_label("2026-03, events: 30")).to_be_focused()
    tab.page.keyboard.press("Enter")

    expect(tab.main.get_by_label("Last day")).to_have_value("2026-03-31")
    expect(tab.rows).to_have_count(25)
    expect(tab.rows.first).to_contain_text("n29")
    tab.click("Next")
    expect(tab.rows).to_have_count(5)
    tab.click("Previous")
    expect(tab.rows).to_have_count(25)
    tab.click("Clear")
    tab.enter("[name=amount_gte]", "1")
    expect(tab.rows).to_have_count(1)
    for text in "2026-04-01 00:30", f"{amount} CNY", f"account: {number}":
        expect(tab.rows).to_contain_text(text)
    tab.enter("[name=amount_gte]", "much")
    expect(tab.main.get_by_role("alert")).to_contain_text("amount_gte")


def test_confirming_and_correcting(tenant, visit):
    tenant.store(
        said("preference", category="seat", value="window", confidence=0.6),
        said("preference", category="meal", value="fish", confidence=0.6),
        said("preference", category="copies", value=2),
        said("fact", subject="audit", predicate="depends on", object="ledger"),
        said("profile", alias="Ms Lee") | {"scope": "hr"},
        note("allergic to penuts", scope="hr"),
    )
    user = tenant.token("li_na")
    tab = visit().sign_in(user)
    tab.click("Correct…")
    tab.answer("Save", value="Ms Li")
    expect(tab.main.locator("dd").first).to_contain_text("Ms Li")
    assert {item["scope"] for item in user.get("/v1/actions", action_type="profile")["items"]} == {"hr"}

    tab.open("preferences")
    questions = tab.main.get_by_role("listitem")
    tab.click("Yes", questions.filter(has_text="seat"))
    expect(tab.row("window")).to_contain_text("100%")
    tab.click("No", questions.filter(has_text="meal"))
    expect(tab.row("fish").filter(has_not_text="Current")).to_be_visible()
    tab.click("Correct…", tab.rows.first)
    tab.answer("Save", value="three")
    expect(tab.dialog).to_contain_text("This value is JSON")
    tab.answer("Save", value="3")
    expect(tab.rows).to_have_count(4)
    assert {p["category"]: p["value"] for p in user.get("/v1/profile")["preferences"]} == {
        "copies": 3,
        "seat": "window",
    }

    tab.open("facts")
    for corrected in "general ledger", "General Ledger":
        tab.click("Correct…")
        tab.answer("Save", value=corrected)
        expect(tab.rows).to_have_text([re.compile(corrected)])
    tab.click("Retract")
    tab.answer("Retract")
    expect(tab.main).to_contain_text("No facts yet")

    tab.open("timeline")
    tab.click("Details", tab.row("penuts"))
    tab.answer("Correct…")
    tab.answer("Save", text="allergic to peanuts")
    expect(tab.dialog).to_contain_text("Memories forgotten")
    assert texts(user, action_type="note", scope="hr") == ["allergic to peanuts"]


def test_documents_links_forgetting_export_and_erasure(tenant, visit):
    tenant.store(note("keep"), note("drop"), note("from the phone", user_id="phone"))
    tab = visit().sign_in(tenant.admin, "li_na")
    tab.open("documents")
    tab.click("Upload a file")
    file = {"name": "规定.md", "mimeType": "application/octet-stream", "buffer": "出差须提前申请".encode("gb18030")}
    tab.dialog.locator("[name=file]").set_input_files(file)
    tab.answer("Upload", encoding="gb18030")
    expect(tab.row("规定.md")).to_be_visible()
    assert "出差须提前申请" in texts(tenant.admin)
    tab.click("Forget")
    tab.answer("Forget")
    tab.answer("Close")
    expect(tab.main).to_contain_text("No documents yet")

    tab.open("identities")
    tab.click("Link an id")
    tab.answer("Link", other_id="stranger")
    tab.click("Unlink")
    tab.answer("Unlink")
    expect(tab.rows).to_have_count(1)
    tab.click("Link an id")
    tab.answer("Link", other_id="phone")
    expect(tab.rows).to_have_count(2)

    tab.open("timeline")
    tab.click("Details", tab.row("drop"))
    tab.answer("Forget")
    expect(tab.dialog).to_contain_text("cannot be undone")
    assert "drop" in texts(tenant.admin)
    tab.answer("Forget")
    expect(tab.dialog).to_contain_text("Memories forgotten")
    tab.answer("Close")
    expect(tab.rows).to_have_count(2)

    tab.open("privacy")
    with tab.page.expect_download() as download:
        tab.click("Download export")
    lines = [json.loads(line) for line in download.value.path().read_text().splitlines()]
    assert {line["text"] for line in lines if "memory.kind" not in line} == {"keep", "from the phone"}

    tab.click("Erase…")
    tab.answer("Erase for good", typed="li_n")
    expect(tab.dialog).to_contain_text("Nothing was erased")
    assert len(texts(tenant.admin)) == 2
    tab.answer("Erase for good", typed="li_na")
    with tab.page.expect_download() as download:
        tab.answer("Download receipt")
    receipt = json.loads(download.value.path().read_text())
    assert (receipt["kind"], texts(tenant.admin)) == ("person", [])
    tab.answer("Close")
    tab.open("receipts")
    expect(tab.rows.first).to_contain_text(receipt["receipt_id"])


def test_an_admin_replays_and_discards_and_reads_the_audit_log(api, visit):
    api.deployment.ingested([event("late", text="early"), event("late", user_id=None), event("late", amount="x")])
    tenant = api.tenant("late")
    assert tenant.token("wang").call("GET", "/v1/actions", user_id="li_na").status_code == 403
    tab = visit().sign_in(tenant.admin)
    tab.open("backlog")
    expect(tab.main.locator(".tile", has_text="Dead letters").locator("strong")).to_have_text("3")

    tab.open("letters")
    tab.click("Replay", tab.row("early"))
    expect(tab.page.locator("#toast")).to_contain_text("Stored: 1.")
    assert texts(tenant.admin) == ["early"]
    expect(tab.rows).to_have_count(2)
    tab.click("Discard", tab.rows.first)
    tab.answer("Discard")
    expect(tab.rows).to_have_count(1)
    tab.click("Discard all")
    tab.answer("Discard")
    expect(tab.main).to_contain_text("No dead letters")

    tab.open("audit")
    tab.main.get_by_label("Outcome").select_option("refused")
    tab.click("Filter")
    expect(tab.rows).to_have_text([re.compile("read.*Refused")])


def test_refusals_and_outages_are_shown_and_passed(tenant, visit):
    tenant.store({"action_type": "approval", "target_id": "PO-1"})
    tab = visit().sign_in(tenant.token("li_na"))
    tab.open("privacy")
    tab.enter("[name=target_id]", "PO-1")
    tab.answer("Forget")
    expect(tab.dialog).to_contain_text(re.compile("not allowed.*may not forget events of that type"))
    tab.answer("Cancel")

    tab.page.route("**/v1/actions*", lambda route: route.abort(), times=1)
    tab.open("timeline")
    expect(tab.main.get_by_role("alert")).to_contain_text("cannot be reached")
    tab.page.route("**/v1/actions*", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), times=1)
    tab.click("Try again")
    expect(tab.main.get_by_role("alert")).to_contain_text("cannot answer at the moment")
    tab.click("Try again")
    expect(tab.row("PO-1")).to_be_visible()

    # The first stream ends after its heartbeat. What was stored since must come with the second.
    cursor = tenant.admin.get("/v1/changes", user_id="li_na", cursor="now")["next_cursor"]
    tenant.store({"target_id": "PO-2"})
    tab.page.route("**/stream*", lambda route: route.fulfill(body=f": heartbeat\nid: {cursor}\n\n"), times=1)
    tab.open("changes")
    expect(tab.row("PO-2")).to_have_count(1)
    tenant.admin.post("/v1/erase", user_id="li_na")
    expect(tab.rows).to_have_text([re.compile("memory.erased")])


def test_the_demos_history_fills_each_page_on_a_phone(api, tenant, visit):
    sample = [fields | {"tenant_id": tenant.name} for fields in msgspec.to_builtins(history.events())]
    api.deployment.ingested(sample)
    eventually(lambda: tenant.admin.get("/v1/habits", user_id=history.USER)["items"])
    tab = visit(locale="zh-CN", viewport={"width": 360, "height": 740}).sign_in(tenant.admin, history.USER)
    expect(tab.main.locator("h1")).to_have_text("概览")
    for name in PERSONAL + OPERATIONS:
        tab.open(name)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360, name
        expect(tab.main.get_by_role("alert")).to_have_count(0)
        if name in ("timeline", "preferences", "facts", "habits"):
            assert tab.rows.count() > 0, name
    tab.click("English", tab.page)
    expect(tab.main.locator("h1")).to_have_text("Receipts")
    expect(tab.page.locator("html")).to_have_attribute("lang", "en")
