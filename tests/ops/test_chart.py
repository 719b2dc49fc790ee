"""What can be checked of the chart without a cluster. test_production.py runs what it renders."""

import json
import re

import pytest
import yaml

from lorelog_cli.launcher import opa, weaviate
from lorelog_cli.roles import ROLES
from tests.ops.chart import CHART, EXAMPLES, JOB, helm, pods, render, rules


@pytest.fixture(scope="module")
def objects():
    return render({"opa": {"policyConfigMap": "own"}}, example=True)


def containers(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def variables(pod):
    return {entry["name"]: entry.get("value") for entry in pod["spec"]["containers"][0]["env"]}


@pytest.mark.parametrize("options", [[], [f"--values={EXAMPLES / 'values.yaml'}"]], ids=["defaults", "example"])
def test_lint(options):
    done = helm("lint", "--strict", CHART, *options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_defaults_need_no_operator():
    kinds = {"Deployment", "Service", "Job", "PodDisruptionBudget", "NetworkPolicy", "ConfigMap"}
    assert set(render()) == kinds


def test_every_role_is_deployed_probed_and_has_a_budget(objects):
    assert set(objects["Deployment"]) == set(objects["PodDisruptionBudget"]) == {f"lorelog-{role}" for role in ROLES}
    for role in ROLES:
        pod = pods(objects)[role]
        [main] = pod["spec"]["containers"]
        assert main["args"] == ["run", role]
        assert [main[f"{kind}Probe"]["httpGet"]["path"] for kind in ("liveness", "readiness")] == [
            "/healthz",
            "/readyz",
        ]
        assert str(main["ports"][0]["containerPort"]) == variables(pod)["LORELOG_METRICS_PORT"]
        for kind in "Deployment", "PodDisruptionBudget":
            selector = objects[kind][f"lorelog-{role}"]["spec"]["selector"]["matchLabels"]
            chosen = [name for name, other in pods(objects).items() if selector.items() <= labels(other).items()]
            assert chosen == [role]


def labels(pod):
    return pod["metadata"]["labels"]


def test_every_pod_is_confined(objects):
    policy = objects["NetworkPolicy"]["lorelog"]["spec"]
    assert policy["policyTypes"] == ["Ingress", "Egress"]
    for pod in pods(objects).values():
        spec = pod["spec"]
        assert policy["podSelector"]["matchLabels"].items() <= labels(pod).items()
        assert spec["securityContext"]["runAsNonRoot"]
        assert spec["automountServiceAccountToken"] is spec["enableServiceLinks"] is False
        for container in containers(pod):
            context = container["securityContext"]
            assert (context["readOnlyRootFilesystem"], context["allowPrivilegeEscalation"]) == (True, False)
            assert {mount["name"] for mount in container["volumeMounts"]} <= {v["name"] for v in spec["volumes"]}


def test_an_empty_list_of_peers_admits_nobody():
    policy = render({"networkPolicy": {"apiFrom": []}})["NetworkPolicy"]["lorelog"]["spec"]
    assert [rule["ports"] for rule in policy["ingress"]] == [[{"port": 9400}]]


def test_only_the_jobs_get_the_owner(objects):
    owners = {name for name, pod in pods(objects).items() if "LORELOG_DATABASE_OWNER_URL" in variables(pod)}
    assert owners == {"migrate", "audit-archive"}
    assert objects["Job"]["lorelog-migrate"]["metadata"]["annotations"]["helm.sh/hook"] == "pre-install,pre-upgrade"
    assert "Secret" not in objects


def test_opa_is_a_sidecar_on_loopback(objects):
    _, sidecar, _ = containers(pod := pods(objects)["api"])
    assert (sidecar["restartPolicy"], sidecar["image"]) == ("Always", f"openpolicyagent/opa:{opa.VERSION}")
    assert {*opa.OPTIONS, "--addr=127.0.0.1:8181"} <= set(sidecar["args"])
    assert variables(pod)["LORELOG_OPA_URL"] == "http://127.0.0.1:8181"


def test_a_config_map_is_copied_once(tmp_path):
    (tmp_path / "map/..2026").mkdir(parents=True)
    (tmp_path / "map/..2026/own.rego").write_text("package lorelog")
    (tmp_path / "map/own.rego").symlink_to("..2026/own.rego")
    opa.copy_policy(tmp_path / "opa", tmp_path / "map")
    assert sorted(file.name for file in (tmp_path / "opa").rglob("*.rego")) == ["authz.rego", "own.rego"]


def test_scaling_takes_over_the_replicas(objects):
    assert "replicas" not in objects["Deployment"]["lorelog-ingest"]["spec"]
    assert JOB in objects["ScaledObject"]["lorelog-ingest"]["spec"]["triggers"][0]["metadata"]["query"]
    assert objects["ServiceMonitor"]["lorelog"]["spec"]["endpoints"][0]["relabelings"][0]["replacement"] == JOB


def test_settings_keep_their_digits():
    pod = pods(render({"settings": {"INDEX_BATCH_SIZE": 2_000_000, "WEBHOOK_FOLLOW_REDIRECTS": True}}))["index"]
    assert variables(pod)["LORELOG_INDEX_BATCH_SIZE"] == "2000000"
    assert variables(pod)["LORELOG_WEBHOOK_FOLLOW_REDIRECTS"] == "true"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"settings": {"KAFKA_PASSWORD": "in the clear"}}, "KAFKA_PASSWORD"),
        ({"settings": {"LORELOG_LOG_LEVEL": "DEBUG"}}, "LORELOG_LOG_LEVEL"),
        ({"roles": {"ingest": {"replica": 3}}}, "replica"),
        ({"alerts": {"lagFor": "soon"}}, "lagFor"),
        ({"autoscaling": {"enabled": True}}, "prometheusUrl"),
    ],
)
def test_faulty_values_are_refused_by_name(values, named):
    done = helm("template", "lorelog", CHART, values=values)
    assert done.returncode
    assert named in done.stderr


def test_the_chart_and_compose_have_the_same_rules_and_dashboards(objects):
    plain = (CHART / "files/alerts.yaml").read_text()
    assert rules() == yaml.safe_load(plain.replace('job="lorelog"', f'job="{JOB}"'))
    assert set(re.findall(r"\S # (\w+)$", plain, re.M)) == set(
        yaml.safe_load((CHART / "values.yaml").read_text())["alerts"]
    )
    boards = {name: json.loads(text) for name, text in objects["ConfigMap"]["lorelog-dashboards"]["data"].items()}
    assert boards == {file.name: json.loads(file.read_text()) for file in CHART.glob("files/dashboards/*")}
    assert [board["panels"][0]["title"] for board in boards.values()] == ["Is memory fresh?"] * 3


def test_thresholds_are_values():
    lag = rules(lagRecords=5_000_000, lagSeconds=7, lagFor="9m")["groups"][0]["rules"][0]
    assert (re.findall(r"> (\S+)", lag["expr"]), lag["for"]) == (["5000000", "7"], "9m")


def test_the_weaviate_example_is_durable_and_silent():
    example = yaml.safe_load((EXAMPLES / "weaviate-values.yaml").read_text())
    assert example["env"].items() <= weaviate.SETTINGS.items()
    assert {"DISABLE_TELEMETRY", "ASYNC_INDEXING"} <= example["env"].keys()
