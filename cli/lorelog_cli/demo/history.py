"""The months before the story, so that `lorelog demo --keep` has habits, facts and changing preferences to explore."""

import asyncio
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec

from lorelog.sender import Sender
from lorelog_cli.demo.story import TENANT, TIMEZONE, USER
from lorelog_schemas.settings import Settings

Dated = tuple[datetime, dict[str, object]]
_DAYS = 120
_PURCHASES = (
    ("Laptops for the risk team", "Northgate Computing"),
    ("网点叫号机的年度维保", "华远科技"),
    ("Card printer ribbons", "Harbour Office Supply"),
    ("数据中心的备用电池", "恒安电源"),
    ("Courier contract for the branches", "Swallow Express"),
    ("新员工培训教材的印刷", "文汇印务"),
)
_FACTS = (
    (110, "采购部", "manager", "王总"),
    (30, "采购部", "manager", "赵总"),
    (75, "expense claim", "needs", "three invoice scans"),
    (60, "机房改造", "depends on", "PO-2026-001"),
    (20, "quarterly report", "deadline", "the fifth working day"),
)


def publish(settings: Settings) -> None:
    records = [msgspec.json.encode(event) for event in events()]

    async def send() -> None:
        async with Sender(settings) as sender:
            await sender.send(settings.events_topic, [USER.encode()] * len(records), records)

    asyncio.run(send())


def events() -> list[dict[str, object]]:
    today = datetime.now(ZoneInfo(TIMEZONE)).replace(hour=0, minute=0, second=0, microsecond=0)
    dated = sorted([*_work(today), *_knowledge(today)], key=lambda pair: pair[0])
    own = {"tenant_id": TENANT, "user_id": USER}
    return [fields | own | {"event_id": f"h-{n}", "timestamp": at} for n, (at, fields) in enumerate(dated, 1)]


def _work(today: datetime) -> Iterator[Dated]:
    """Orders come on any working day, and the budget is reviewed on Wednesday afternoons."""
    chance = random.Random(1)
    numbers = iter(range(100, 1000))
    for day in (today - timedelta(days=ago) for ago in range(_DAYS, 0, -1)):
        if day.isoweekday() == 3:
            at = day + timedelta(hours=14, minutes=chance.randrange(50))
            yield at, {"action_type": "review", "text": "Reviewed the week's purchasing budget"}
        for _ in range(chance.randrange(4) if day.isoweekday() <= 5 else 0):
            text, supplier = chance.choice(_PURCHASES)
            amount = f"{chance.randrange(800, 90_000)}.{chance.choice(('00', '50'))}"
            order = {"target_id": f"PO-2026-{next(numbers)}", "amount": amount, "metadata": {"supplier": supplier}}
            at = day + timedelta(hours=9, minutes=chance.randrange(420))
            yield at, {"action_type": "create", "status": "pending", "text": text, **order}
            status = "approved" if chance.random() < 0.85 else "rejected"
            at += timedelta(minutes=chance.randrange(10, 55))
            yield at, {"action_type": "approval", "status": status, "text": text, **order}


def _knowledge(today: datetime) -> Iterator[Dated]:
    def said(ago: int, action_type: str, **metadata: object) -> Dated:
        return today - timedelta(days=ago, hours=-11), {"action_type": action_type, "metadata": metadata}

    yield said(115, "preference", category="report_format", value="Excel")
    for ago in 64, 57, 50:
        yield said(ago, "preference_signal", category="report_format", value="PDF", accepted=True)
    yield said(90, "preference", category="travel", value="高铁")
    for ago in 21, 12:
        yield said(ago, "preference_signal", category="reminders", value="WeChat", accepted=True)
    for ago, subject, predicate, thing in _FACTS:
        yield said(ago, "fact", subject=subject, predicate=predicate, object=thing)
