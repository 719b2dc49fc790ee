"""Metrics of ingest, notify and index. All are counted once a batch."""

from prometheus_client import Counter, Gauge, Histogram

RECORDS = Counter("lorelog_ingest_records", "Records, by outcome: stored, duplicate, dead_letter, erased.", ["outcome"])
BATCH_SECONDS = Histogram("lorelog_ingest_batch_seconds", "Time to store one batch.")
SEEKS = Counter("lorelog_ingest_seeks", "Batches that did not start at the checkpoint.")
CHECKPOINT_TIME = Gauge(
    "lorelog_checkpoint_timestamp_seconds", "When this worker last committed its checkpoints to the group.", ["group"]
)
NOTIFICATIONS = Counter("lorelog_notifications", "Changes delivered to Kafka.")
EMBEDDINGS = Counter("lorelog_embeddings", "Memories written to the vector store.")
INDEX_SECONDS = Histogram(
    "lorelog_index_batch_seconds", "Time to embed and write one batch.", buckets=(0.5, 1, 2, 5, 10, 20, 60, 180)
)
RETRIES = Counter("lorelog_retries", "Attempts that met an outage.", ["role"])

# A series that first appears at 1 shows no increase, so the first dead letter would go unseen.
for _outcome in "stored", "duplicate", "dead_letter", "erased":
    RECORDS.labels(_outcome)
for _role in "ingest", "notify", "index", "derive", "api":
    RETRIES.labels(_role)

# The notify role measures these, so they stay true when every ingest worker is dead.
_PARTITION = ["topic", "partition"]
LAG = Gauge("lorelog_consumer_lag", "Records in Kafka that are not yet stored.", _PARTITION)
LAG_SECONDS = Gauge("lorelog_oldest_unprocessed_seconds", "Age of the oldest of those records.", _PARTITION)
HEADROOM = Gauge("lorelog_retention_headroom", "Offsets between the start of the log and the checkpoint.", _PARTITION)
BLOCKED = Gauge("lorelog_partition_blocked", "1 if ingest cannot go on without `offsets accept-gap`.", _PARTITION)
RETENTION = Gauge("lorelog_topic_retention_seconds", "How long Kafka keeps records, if it says.", ["topic"])
BACKLOG = Gauge("lorelog_backlog", "Committed work that a stage has yet to do.", ["stage"])
BACKLOG_SECONDS = Gauge("lorelog_backlog_age_seconds", "Age of the oldest of that work.", ["stage"])
STORED = Gauge("lorelog_stored", "What the database holds: events and dead_letters.", ["kind"])
STORAGE = Gauge("lorelog_storage_bytes", "Size of a table in PostgreSQL, with its indexes and partitions.", ["table"])
UP = Gauge(
    "lorelog_dependency_up", "1 if it answers: kafka, postgres, weaviate; opa from the api role.", ["dependency"]
)
