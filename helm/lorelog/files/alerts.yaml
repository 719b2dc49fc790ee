# Prometheus loads this file as it is. The chart replaces each value that is followed by the name of one of its
# `alerts` values, and the job's name.
groups:
  - name: lorelog
    rules:
      # A lag of 100 alone is a few milliseconds of busy traffic, so the oldest record must be late as well.
      - alert: LorelogConsumerLag
        expr: |
          sum by (job, topic) (max by (job, topic, partition) (lorelog_consumer_lag{job="lorelog"}))
            > 100 # lagRecords
          and max by (job, topic) (lorelog_oldest_unprocessed_seconds{job="lorelog"})
            > 60 # lagSeconds
        for: 1m # lagFor
        labels: { severity: critical }
        annotations:
          summary: "Memory is falling behind: {{ $value | printf \"%.0f\" }} records wait in {{ $labels.topic }}."
          runbook_url: docs/runbooks.md#lorelogconsumerlag

      - alert: LorelogLagMetricMissing
        expr: absent(lorelog_consumer_lag{job="lorelog"}) or absent(lorelog_backlog_age_seconds{job="lorelog"})
        for: 2m # lagMissingFor
        labels: { severity: critical }
        annotations:
          summary: Nobody measures lag or the backlogs, so their alerts cannot fire.
          runbook_url: docs/runbooks.md#loreloglagmetricmissing

      - alert: LorelogWorkerDown
        expr: |
          absent(up{job="lorelog", component="ingest"} == 1)
          or absent(up{job="lorelog", component="notify"} == 1)
          or absent(up{job="lorelog", component="index"} == 1)
          or absent(up{job="lorelog", component="derive"} == 1)
          or absent(up{job="lorelog", component="api"} == 1)
        for: 2m # downFor
        labels: { severity: critical }
        annotations:
          summary: No replica of the {{ $labels.component }} role is running.
          runbook_url: docs/runbooks.md#lorelogworkerdown

      - alert: LorelogDependencyDown
        expr: min by (job, dependency) (lorelog_dependency_up{job="lorelog"}) == 0
        for: 2m # downFor
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.dependency }} does not answer."
          runbook_url: docs/runbooks.md#lorelogdependencydown

      - alert: LorelogCheckpointStale
        expr: |
          time() - min by (job, instance) (lorelog_checkpoint_timestamp_seconds{job="lorelog"})
            > 120 # checkpointSeconds
        for: 1m # backlogFor
        labels: { severity: warning }
        annotations:
          summary: The ingest worker {{ $labels.instance }} has stopped committing its checkpoints to Kafka.
          runbook_url: docs/runbooks.md#lorelogcheckpointstale

      - alert: LorelogEmbeddingsOverdue
        expr: |
          max by (job) (lorelog_backlog_age_seconds{job="lorelog", stage="index"})
            > 900 # embeddingSeconds
        for: 1m # backlogFor
        labels: { severity: warning }
        annotations:
          summary: A memory has waited {{ $value | humanizeDuration }} for its vector.
          runbook_url: docs/runbooks.md#lorelogembeddingsoverdue

      - alert: LorelogNotificationsStuck
        expr: |
          max by (job) (lorelog_backlog_age_seconds{job="lorelog", stage="notify"})
            > 60 # notificationSeconds
        for: 1m # backlogFor
        labels: { severity: critical }
        annotations:
          summary: A change has waited {{ $value | humanizeDuration }} to be announced.
          runbook_url: docs/runbooks.md#lorelognotificationsstuck

      - alert: LorelogDerivationOverdue
        expr: |
          max by (job) (lorelog_backlog_age_seconds{job="lorelog", stage="derive"})
            > 900 # derivationSeconds
        for: 1m # backlogFor
        labels: { severity: warning }
        annotations:
          summary: An event has waited {{ $value | humanizeDuration }} to become a preference or a fact.
          runbook_url: docs/runbooks.md#lorelogderivationoverdue

      - alert: LorelogDeadLettersRising
        expr: |
          sum by (job) (increase(lorelog_ingest_records_total{job="lorelog", outcome="dead_letter"}[15m]))
            > 10 # deadLetters
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | printf \"%.0f\" }} records became dead letters in 15 minutes."
          runbook_url: docs/runbooks.md#lorelogdeadlettersrising

      - alert: LorelogApiErrors
        expr: |
          sum by (job) (rate(lorelog_http_requests_total{job="lorelog", status=~"5.."}[5m]))
            / sum by (job) (rate(lorelog_http_requests_total{job="lorelog"}[5m]))
            > 0.05 # errorShare
        for: 2m # downFor
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail."
          runbook_url: docs/runbooks.md#lorelogapierrors

      # First by age. Then by size: the start of the log is closing in on a consumer that is behind.
      - alert: LorelogRetentionNearConsumer
        expr: |
          max by (job, topic) (lorelog_oldest_unprocessed_seconds{job="lorelog"})
            > (
              min by (job, topic) (lorelog_topic_retention_seconds{job="lorelog"})
              or 0 * max by (job, topic) (lorelog_oldest_unprocessed_seconds{job="lorelog"})
                + 604800 # assumedRetentionSeconds
            ) * 0.5 # retentionShare
          or max by (job, topic) (
            lorelog_oldest_unprocessed_seconds{job="lorelog"} > 600
            and predict_linear(lorelog_retention_headroom{job="lorelog"}[10m], 3600) < 0
          )
        for: 1m # backlogFor
        labels: { severity: critical }
        annotations:
          summary: Kafka will soon delete records of {{ $labels.topic }} that are not yet stored.
          runbook_url: docs/runbooks.md#lorelogretentionnearconsumer

      - alert: LorelogPartitionBlocked
        expr: max by (job, topic) (lorelog_partition_blocked{job="lorelog"}) == 1
        for: 1m # backlogFor
        labels: { severity: critical }
        annotations:
          summary: Records of {{ $labels.topic }} were lost before they were stored, and ingest waits for a decision.
          runbook_url: docs/runbooks.md#lorelogpartitionblocked
