"""The client, from a write to an exact sum. Needs an admin's key in LORELOG_API_KEY: `python examples/client.py`."""

from decimal import Decimal

from lorelog import Client

with Client() as lorelog:
    li_na = lorelog.for_user("li_na")
    li_na.remember("我不吃香菜")
    li_na.remember_preference("report_format", "Excel")
    # With an id of your own, running this twice stores the approval once.
    li_na.record("approval", event_id="a-17", target_id="PO-2026-017", amount=Decimal("1280.50"), currency="CNY")

    print(li_na.recall("点菜的时候要注意香菜吗？").context)
    for total in li_na.aggregate(action_type="approval", group_by="month").items:
        print(total.key, total.count, total.sum, total.currency)
    for action in li_na.paginate(li_na.actions):
        print(action.timestamp, action.action_type)
