"""The roles as compose starts them, watched by a real Prometheus and Alertmanager."""

import json
import re
import subprocess
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from lorelog_cli.launcher import compose, probes
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service
from lorelog_cli.roles import ROLES
from lorelog_schemas.settings import read_env_file
from tests.ops.chart import CHART, EXAMPLES, JOB, rules
from tests.ops.programs import program
from tests.support.api import Api
from tests.support.deployment import ROOT, deployment, event
from tests.support.waiting import eventually

USER, WORDS = "wechat:private-user", "confidential-words"


@pytest.fixture(scope="module")
def services():
    command = [program("docker-compose"), "--file", ROOT / "docker-compose.yml", "config", "--format=json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["services"]


class Stack:
    """Compose's commands and settings, with this machine's addresses in place of the containers'."""

    def __init__(self, made, services, site):
        self.made, self.services, self.site = made, services, site
        assert made.cli(*services["migrate"]["command"]).stdout
        self.roles = {role: self.start(role) for role in ROLES if role != "api"}
        patient = {"api_kafka_timeout": 60, "api_wait_timeout": 90, "opa_timeout": 30, "redis_timeout": 10}
        self.api = Api(made, **self.settings("api") | patient)
        self.roles["api"] = self.api.role
        self.tenant = self.api.tenant()
        eventually(lambda: all(role.is_ready() for role in self.roles.values()), 180)

    def settings(self, role):
        given = {name.removeprefix("LORELOG_").lower(): v for name, v in self.services[role]["environment"].items()}
        return given | {"api_port": 0, "metrics_port": self.site.home.port(role), "log_level": "DEBUG"}

    def start(self, role):
        verb, *roles = self.services[role]["command"]
        assert (verb, roles) == ("run", [role])
        return self.made.start(*roles, wait=False, **self.settings(role))

    def traffic(self):
        admin, about = self.tenant.admin, {"user_id": USER}
        admin.write(about | {"action_type": "note", "text": WORDS})
        admin.get("/v1/profile", **about)
        admin.post("/v1/recall", query=WORDS, **about)
        admin.post("/v1/search", query=WORDS, **about)
        admin.post("/v1/insights", from_action="view", to_action="approval", **about)


@pytest.fixture(scope="module")
def stack(servers, services, site):
    with deployment(servers, migrated=False, index_interval=1) as made:
        yield Stack(made, services, site)


@pytest.fixture(scope="module")
def gateway():
    """Stands for an SMS gateway."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
                server.heard.append(
                    (alert["labels"]["alertname"], alert["status"], self.path, self.headers["Authorization"])
                )
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def serve(site, name, config, *options):
    folder, port = site.home.folder(name), site.home.port(name)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    argv = [program(name), f"--config.file={folder}/config.yaml", f"--web.listen-address=127.0.0.1:{port}", *options]
    Service(Command(name, argv, cwd=folder), partial(probes.http_ok, port, "/-/ready")).start_and_wait(site.processes)
    return f"127.0.0.1:{port}"


@pytest.fixture(scope="module")
def alertmanager(site, gateway):
    (token := site.home.path / "token").write_text("sesame")
    text = (EXAMPLES / "alertmanager.yaml").read_text().replace("/etc/alertmanager/gateway-token", str(token))
    config = yaml.safe_load(text.replace("https://gateway.example.com", f"http://127.0.0.1:{gateway.server_port}"))
    assert "example.com" not in str(config)
    config["route"] |= {"group_wait": "0s", "group_interval": "1s"}
    return serve(
        site, "alertmanager", config, f"--storage.path={site.home.folder('silences')}", "--cluster.listen-address="
    )


@pytest.fixture(scope="module")
def query(stack, site, alertmanager):
    (file := site.home.path / "rules.yaml").write_text(yaml.safe_dump(rules(lagSeconds=2, lagFor="2s")))
    targets = [{"targets": [f"127.0.0.1:{site.home.port(role)}"], "labels": {"component": role}} for role in ROLES]
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
        "rule_files": [str(file)],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
        "scrape_configs": [{"job_name": JOB, "static_configs": targets}],
    }
    address = serve(site, "prometheus", config, "--storage.tsdb.path=data", "--rules.alert.resend-delay=1s")

    def ask(expression):
        answer = http.post("/api/v1/query", data={"query": expression})
        assert answer.status_code == 200, f"{expression}: {answer.text}"
        return [sample for sample in answer.json()["data"]["result"] if sample["value"][1] != "NaN"]

    with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as http:
        yield ask


def test_every_dashboard_query_returns_data(stack, query):
    boards = [json.loads(file.read_text()) for file in CHART.glob("files/dashboards/*.json")]
    empty = {target["expr"] for board in boards for panel in board["panels"] for target in panel.get("targets", [])}
    assert len(empty) > 40
    empty |= {re.search(r"\((\w+),", board["templating"]["list"][1]["query"])[1] for board in boards}

    def all_answer():
        stack.traffic()
        empty.difference_update([e for e in empty if query(e.replace("$job", JOB).replace("$__rate_interval", "5m"))])
        print("without data:", empty)
        return not empty

    eventually(all_answer, 120, pause=2)
    stores = eventually(lambda: len(up := query("lorelog_dependency_up == 1")) == 4 and up)
    assert {sample["metric"]["dependency"] for sample in stores} == {"kafka", "postgres", "weaviate", "opa"}


def test_stopping_the_workers_under_load_fires_the_lag_alert_and_a_restart_clears_it(stack, query, gateway):
    sent = []

    def heard(status):
        sent.extend(batch := [event(stack.tenant.name, user_id="busy") for _ in range(50)])
        stack.made.publish(batch)
        return ("LorelogConsumerLag", status, "/sms", "Bearer sesame") in gateway.heard

    heard("firing")
    stack.roles["ingest"].kill()
    gateway.heard.clear()
    eventually(partial(heard, "firing"), pause=0.3)
    eventually(lambda: query('up{component="ingest"} == 0'))

    gateway.heard.clear()
    stack.roles["ingest"] = stack.start("ingest")
    eventually(partial(heard, "resolved"), 180, pause=0.3)
    stack.made.ingested()
    assert stack.made.value("select actions from users where external_id = 'busy'") == len(sent)


def test_logs_and_metrics_hold_no_memory_user_or_secret(stack):
    made, admin, name = stack.made, stack.tenant.admin, stack.tenant.name
    stack.traffic()
    first = event(name, user_id=USER, action_type="note", text=WORDS)
    stated = event(name, user_id=USER, action_type="preference", metadata={"category": WORDS, "value": WORDS})
    faulty = [first | {"text": WORDS * 2}, first | {"timestamp": WORDS}, first | {"tenant_id": WORDS}, WORDS.encode()]
    made.ingested([first, stated, *faulty])
    token = admin.token(USER)
    refused = [
        admin.call("GET", f"/v1/{USER}"),
        admin.call("GET", "/v1/actions", user_id=USER, since=WORDS),
        token.call("GET", "/v1/actions", user_id=WORDS),
        stack.api.credential(WORDS).call("GET", "/v1/actions", user_id=USER),
    ]
    assert [answer.status_code for answer in refused] == [404, 400, 403, 401]
    eventually(lambda: not made.value("select count(*) from pending"))
    admin.post("/v1/erase", user_id=USER)

    lines = [line for role in made.roles for line in role.log.splitlines()]
    assert all({"time", "level", "role", "message"} <= json.loads(line).keys() for line in lines)
    pages = [httpx.get(f"{role.url}/metrics", trust_env=False, timeout=60).text for role in stack.roles.values()]
    settings = made.settings
    urls = settings.database_url, settings.database_reader_url, settings.database_owner_url, settings.redis_url
    passwords = [settings.kafka_password, settings.weaviate_api_key, *(urlsplit(url).password for url in urls)]
    everything = "\n".join(lines + pages)
    assert "lorelog_http_requests_total{" in everything
    assert [
        p for p in filter(None, ["private-user", WORDS, admin.secret, token.secret, *passwords]) if p in everything
    ] == []
    assert name not in "".join(pages)


def test_compose_provisions_prometheus_and_grafana(stack, services, tmp_path):
    compose.configure(tmp_path)
    check = [program("promtool"), "check", "config", "--syntax-only", tmp_path / "prometheus/prometheus.yaml"]
    subprocess.run(check, check=True)
    mounts = {v["target"]: v["source"] for name in ("prometheus", "grafana") for v in services[name]["volumes"]}
    assert (CHART / "files").samefile(mounts["/rules"])
    assert (CHART / "files/dashboards").samefile(mounts["/dashboards"])
    written = {volume["target"] for volume in services["configure"]["volumes"]}
    assert written == {f"/config/{folder.name}" for folder in tmp_path.iterdir()}
    assert len((tmp_path / "grafana/password").read_text()) == 32
    assert {value for name, value in services["grafana"]["environment"].items() if "ANALYTICS" in name} == {"false"}
    assert read_env_file(tmp_path / "lorelog/env").keys() - {"LORELOG_API_URL"} <= stack.made.variables.keys()

    archive = re.search(r"lorelog (audit .*?);", services["audit-archive"]["entrypoint"][-1])[1].split()
    assert json.loads(stack.made.cli(*archive, audit_archive_dir=tmp_path).stdout) == {"items": []}
