"""An independent Kafka client (librdkafka), as producers and subscribers would use."""

import json
import uuid

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient


class Kafka:
    def __init__(self, settings):
        self.config = {
            "bootstrap.servers": ",".join(settings.kafka_brokers),
            "security.protocol": settings.kafka_security_protocol,
            "enable.metrics.push": False,
            "log_level": 0,
        }
        if settings.kafka_username:
            self.config["sasl.mechanism"] = settings.kafka_sasl_mechanism
            self.config["sasl.username"] = settings.kafka_username
            self.config["sasl.password"] = settings.kafka_password
        if settings.kafka_ca_file:
            self.config["ssl.ca.location"] = settings.kafka_ca_file
        self.admin = AdminClient(self.config)

    def producer(self, **options):
        """Options are librdkafka's, with underscores for dots."""
        return Producer(self.config | {"acks": "all"} | {name.replace("_", "."): v for name, v in options.items()})

    def consumer(self, group=None, **options):
        defaults = {"group.id": group or uuid.uuid4().hex, "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        return Consumer(self.config | defaults | {name.replace("_", "."): v for name, v in options.items()})

    def partitions(self, topic):
        return sorted(self.admin.list_topics(topic, timeout=30).topics[topic].partitions)

    def messages(self, topic):
        """Yields all that the topic holds now, each partition in order."""
        consumer, unfinished = self.consumer(enable_partition_eof=True), set(self.partitions(topic))
        consumer.assign([TopicPartition(topic, partition, -2) for partition in unfinished])
        try:
            while unfinished:
                for message in consumer.consume(20_000, 0.02):
                    if message.error():
                        unfinished.discard(message.partition())
                    else:
                        yield message
        finally:
            consumer.close()


def produce(producer, topic, records, *, keyed=True, **options):
    """Dicts are sent as JSON, and anything else as it is."""
    failures = []
    for record in records:
        is_event = isinstance(record, dict)
        key = str(record.get("user_id")) if is_event and keyed else None
        value = json.dumps(record).encode() if is_event else record
        producer.produce(topic, value, key, on_delivery=lambda error, _: error and failures.append(error), **options)
    assert producer.flush(60) == 0
    assert not failures
