"""Each rule under promtool: it fires when it should, and nothing else does."""

import re
import subprocess
from importlib import import_module
from pkgutil import iter_modules

import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from lorelog_cli.roles import ROLES
from lorelog_sinks import metrics
from tests.ops.chart import CHART
from tests.ops.programs import program
from tests.support.deployment import ROOT

FILE = CHART / "files/alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(FILE.read_text())["groups"][0]["rules"]}
PARTITION = 'topic="events", partition="0"'
LAG, OLDEST = f"lorelog_consumer_lag {PARTITION}", f"lorelog_oldest_unprocessed_seconds {PARTITION}"
RETENTION, HEADROOM = 'lorelog_topic_retention_seconds topic="events"', f"lorelog_retention_headroom {PARTITION}"
CHECKPOINT = 'lorelog_checkpoint_timestamp_seconds instance="a"'
LETTERS = 'lorelog_ingest_records_total outcome="dead_letter"'

# Twenty minutes of a busy, healthy pipeline, a sample every 30 s.
HEALTHY = {
    LAG: "50000+0x40",
    OLDEST: "2+0x40",
    RETENTION: "604800+0x40",
    HEADROOM: "9000000+1000x20 1000+1000x19",  # A segment is deleted halfway.
    CHECKPOINT: "0+30x40",
    LETTERS: "0+0x20 3+0x19",
    f"lorelog_partition_blocked {PARTITION}": "0+0x40",
    'lorelog_backlog_age_seconds stage="index"': "300+0x40",
    'lorelog_backlog_age_seconds stage="notify"': "1+0x40",
    'lorelog_backlog_age_seconds stage="derive"': "30+0x40",
    'lorelog_dependency_up dependency="opa"': "1+0x40",
    'lorelog_http_requests_total status="200"': "0+1000x40",
    'lorelog_http_requests_total status="503"': "0+1x40",
    **{f'up component="{role}"': "1+0x40" for role in ROLES},
}
# What differs from that, and the alerts that are firing at the end.
CASES = {
    "busy and healthy": ({}, []),
    "late and behind": ({LAG: "101+0x40", OLDEST: "61+0x40"}, ["ConsumerLag"]),
    "late but only 100": ({LAG: "100+0x40", OLDEST: "500+0x40", HEADROOM: "5+0x40"}, []),
    "late for under a minute": ({OLDEST: "2+0x38 90 90"}, []),
    "late for a minute": ({OLDEST: "2+0x37 90 90 90"}, ["ConsumerLag"]),
    "caught up again": ({OLDEST: "90+0x39 1"}, []),
    "two replicas measure one lag": ({LAG: "60+0x40", f'{LAG}, instance="b"': "60+0x40", OLDEST: "90+0x40"}, []),
    "partitions add up": (
        {LAG: "60+0x40", LAG.replace('"0"', '"1"'): "60+0x40", OLDEST: "90+0x40"},
        ["ConsumerLag"],
    ),
    "no lag metric": ({LAG: "0+0x30 stale"}, ["LagMetricMissing"]),
    "no backlog metric": ({name: "0+0x30 stale" for name in HEALTHY if "backlog" in name}, ["LagMetricMissing"]),
    "a worker does not answer": ({'up component="ingest"': "1+0x30 0+0x9"}, ["WorkerDown"]),
    "a worker is gone": ({'up component="derive"': None}, ["WorkerDown"]),
    "one replica of two": ({'up component="api", instance="b"': "0+0x40"}, []),
    "opa": ({'lorelog_dependency_up dependency="opa"': "0+0x40"}, ["DependencyDown"]),
    "postgres": ({'lorelog_dependency_up dependency="postgres"': "0+0x40"}, ["DependencyDown"]),
    "checkpoint": ({CHECKPOINT: "0+30x30 900+0x9"}, ["CheckpointStale"]),
    "embeddings": ({'lorelog_backlog_age_seconds stage="index"': "0+30x40"}, ["EmbeddingsOverdue"]),
    "notifications": ({'lorelog_backlog_age_seconds stage="notify"': "61+0x40"}, ["NotificationsStuck"]),
    "derivation": ({'lorelog_backlog_age_seconds stage="derive"': "0+30x40"}, ["DerivationOverdue"]),
    "dead letters": ({LETTERS: "0+0x38 20 20"}, ["DeadLettersRising"]),
    "errors": ({'lorelog_http_requests_total status="503"': "0+100x40"}, ["ApiErrors"]),
    "retention by age": ({LAG: "1+0x40", OLDEST: "400+0x40", RETENTION: "600+0x40"}, ["RetentionNearConsumer"]),
    "retention unknown": ({LAG: "1+0x40", OLDEST: "400000+0x40", RETENTION: None}, ["RetentionNearConsumer"]),
    "retention long": ({LAG: "1+0x40", OLDEST: "400000+0x40", RETENTION: "6048000+0x40", HEADROOM: "5+0x40"}, []),
    "retention by size": ({LAG: "1+0x40", OLDEST: "700+0x40", HEADROOM: "5000-100x40"}, ["RetentionNearConsumer"]),
    "gap": ({f"lorelog_partition_blocked {PARTITION}": "1+0x40"}, ["PartitionBlocked"]),
}


def promtool_case(name, changes, expected):
    series = [
        {"series": '{}{{job="lorelog", {}}}'.format(*key.split(" ", 1)), "values": values}
        for key, values in (HEALTHY | changes).items()
        if values
    ]
    samples = [{"labels": f'{{alertname="Lorelog{alert}"}}', "value": 1} for alert in expected]
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    checks = [{"expr": firing, "eval_time": "20m", "exp_samples": samples}]
    if not changes:
        checks.append({"expr": "count_over_time(ALERTS[20m])", "eval_time": "20m", "exp_samples": []})
    return {"name": name, "interval": "30s", "input_series": series, "promql_expr_test": checks}


def test_the_rules_fire_when_they_should(tmp_path):
    tests = [promtool_case(name, *case) for name, case in CASES.items()]
    suite = {"rule_files": [str(FILE)], "evaluation_interval": "30s", "tests": tests}
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(suite))
    for arguments in ("check", "rules", FILE), ("test", "rules", tmp_path / "tests.yaml"):
        done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("alert", RULES)
def test_each_rule_has_a_case_and_a_runbook(alert):
    assert any(alert.removeprefix("Lorelog") in expected for _, expected in CASES.values())
    assert RULES[alert]["annotations"]["runbook_url"] == f"docs/runbooks.md#{alert.lower()}"
    assert f"\n## {alert}\n" in (ROOT / "docs/runbooks.md").read_text()


def test_the_catalogue_is_documented_and_holds_what_the_rules_use():
    modules = [import_module(f"{metrics.__name__}.{module.name}") for module in iter_modules(metrics.__path__)]
    found = [value for module in modules for value in vars(module).values() if isinstance(value, MetricWrapperBase)]
    names = {family.name + "_total" * (family.type == "counter") for metric in found for family in metric.describe()}
    assert set(re.findall(r"lorelog_\w+", FILE.read_text())) <= names
    assert names <= set(re.findall(r"lorelog_\w+", (ROOT / "docs/monitoring.md").read_text()))
