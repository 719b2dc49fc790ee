# Sends Lorelog's critical alerts to a webhook, such as an SMS gateway, and its warnings to another.
route:
  receiver: chat
  group_by: [alertname, job]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: ['alertname =~ "Lorelog.*"', 'severity = "critical"']
      receiver: sms

receivers:
  - name: sms
    webhook_configs:
      - url: https://gateway.example.com/sms
        send_resolved: true
        http_config:
          authorization: { credentials_file: /etc/alertmanager/gateway-token }
  - name: chat
    webhook_configs:
      - url: https://gateway.example.com/chat
        send_resolved: true

# One outage, one message: a store that is down explains these.
inhibit_rules:
  - source_matchers: ['alertname = "LorelogDependencyDown"', 'dependency =~ "kafka|postgres"']
    target_matchers: ['alertname =~ "Lorelog(LagMetricMissing|CheckpointStale|NotificationsStuck)"']
    equal: [job]
