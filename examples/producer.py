"""Publishing straight to Kafka, with the LORELOG_KAFKA_* settings: `python examples/producer.py TENANT`."""

import sys

from lorelog import Producer

with Producer(sys.argv[1]) as producer:
    ids = producer.send(
        {
            "event_id": f"paid-{order}",
            "user_id": "li_na",
            "action_type": "payment",
            "target_id": order,
            "amount": "9.90",
        }
        for order in ("PO-2026-001", "PO-2026-002")
    )
print("Kafka has", *ids)
