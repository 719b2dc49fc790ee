"""The events that `lorelog demo` publishes: a few days of a purchasing manager's work."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

TENANT, TIMEZONE, CURRENCY, USER = "demo_bank", "Asia/Shanghai", "CNY", "wechat:li_na"
QUESTIONS = ("network equipment", "办公家具", "Does she prefer trains or planes?", "the recipe for apple pie")
REQUEST = "查采购单PO-2026-001"
BROKEN = b'{"event_id": "a-5", "tenant_id": "demo_bank", "user_id": "wechat:li_na", "action_type": "approval"}'

_APPROVALS = (
    ("PO-2026-001", "approved", 128_000, "批准了机房交换机的采购"),
    ("PO-2026-002", "approved", "4250.50", "Approved twelve ergonomic chairs and desks for the Pudong office"),
    ("PO-2026-003", "rejected", 86_000, "驳回了年会酒店的预订，预算不足"),
    ("PO-2026-004", "approved", 36_800, "Approved the yearly external audit"),
)


def events() -> list[dict[str, object]]:
    """The last approval comes three times under one id, as from a triple click."""
    start = datetime.now(ZoneInfo(TIMEZONE)).replace(hour=10, minute=5, second=0, microsecond=0) - timedelta(days=7)
    preference = {"category": "report_format", "value": "dashboard"}
    story: list[dict[str, object]] = [
        {"event_id": "p-1", "action_type": "profile", "metadata": {"alias": "李经理", "department": "采购部"}},
        {"event_id": "p-2", "action_type": "preference", "metadata": preference},
        {"event_id": "n-1", "action_type": "note", "text": "出差时我更喜欢坐高铁，不喜欢坐飞机"},
    ]
    for number, (order, status, amount, text) in enumerate(_APPROVALS, 1):
        details = {"target_id": order, "status": status, "amount": amount, "text": text}
        story.append({"event_id": f"a-{number}", "action_type": "approval", **details})
    times = [start + timedelta(days=day) for day in range(len(story))]
    times += [times[-1] + timedelta(milliseconds=click * 180) for click in (1, 2)]
    story += [story[-1]] * 2
    return [e | {"tenant_id": TENANT, "user_id": USER, "timestamp": at} for e, at in zip(story, times, strict=True)]
