"""Apache Flink SQL: its deduplication query feeds the JDBC and Kafka sinks."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableEnvironment

given = {name.removeprefix("LORELOG_"): value for name, value in os.environ.items()}
database = urlsplit(given["DATABASE_OWNER_URL"])
NOTICE = "tenant_id, event_id, user_id, action_type, `timestamp`, target_id, status"
NOTICE_COLUMNS = ", ".join(f"{name} string" for name in NOTICE.split(", "))
ROW_COLUMNS = f"{NOTICE_COLUMNS}, amount decimal(18, 2), text string, metadata string"


def create(name, columns, options):
    listed = ", ".join(f"'{option}' = '{value}'" for option, value in options.items())
    tables.execute_sql(f"create table {name} ({columns}) with ({listed})")


settings = {
    "parallelism.default": given["PEER_PARALLELISM"],
    "pipeline.object-reuse": "true",
    "pipeline.jars": ";".join(jar.as_uri() for jar in Path(given["PEER_JARS"]).glob("*.jar")),
    "execution.checkpointing.interval": "30s",
    "execution.checkpointing.dir": Path(given["HOME"], "flink").as_uri(),
    "table.exec.state.ttl": "1h",
    **dict.fromkeys(["rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"], "127.0.0.1"),
}
configuration = Configuration()
for option, value in settings.items():
    configuration.set_string(option, value)
tables = TableEnvironment.create(EnvironmentSettings.new_instance().with_configuration(configuration).build())

login = "org.apache.flink.kafka.shaded.org.apache.kafka.common.security.plain.PlainLoginModule"
kafka = {
    "connector": "kafka",
    "value.format": "json",
    "properties.bootstrap.servers": given["KAFKA_BROKERS"],
    "properties.security.protocol": "SASL_PLAINTEXT",
    "properties.sasl.mechanism": "PLAIN",
    "properties.sasl.jaas.config": (
        f'{login} required username="{given["KAFKA_USERNAME"]}" password="{given["KAFKA_PASSWORD"]}";'
    ),
    "properties.enable.metrics.push": "false",
}
reading = {
    "topic": given["EVENTS_TOPIC"],
    "scan.startup.mode": "earliest-offset",
    "properties.group.id": f"{given['KAFKA_GROUP']}-peer",
    "properties.isolation.level": "read_committed",
}
writing = {
    "topic": given["CHANGES_TOPIC"],
    "key.format": "raw",
    "key.fields": "user_id",
    "properties.linger.ms": 20,
    "properties.batch.size": 200_000,
    "properties.compression.type": "lz4",
}
jdbc = {
    "connector": "jdbc",
    "url": f"jdbc:postgresql://{database.hostname}:{database.port}{database.path}"
    "?reWriteBatchedInserts=true&stringtype=unspecified",
    "username": database.username,
    "password": database.password,
    "table-name": "peer_actions",
    "sink.buffer-flush.max-rows": given["PEER_BATCH"],
    "sink.buffer-flush.interval": "500ms",
}
create("events", f"{ROW_COLUMNS}, arrived as proctime()", kafka | reading)
create("notices", NOTICE_COLUMNS, kafka | writing)
create("actions", f"{ROW_COLUMNS}, primary key (tenant_id, event_id) not enforced", jdbc)
tables.execute_sql(
    "create view firsts as select * from (select *, row_number() over (partition by tenant_id, event_id "
    "order by arrived) as place from events) where place = 1"
)
job = tables.create_statement_set()
job.add_insert_sql(f"insert into actions select {NOTICE}, amount, text, metadata from firsts")
job.add_insert_sql(f"insert into notices select {NOTICE} from firsts")
job.execute().wait()
