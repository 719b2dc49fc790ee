"""Rendering the chart."""

import json
import subprocess

import yaml

from tests.ops.programs import program
from tests.support.deployment import ROOT

CHART = ROOT / "helm/lorelog"
EXAMPLES = CHART / "examples"
JOB = "memory/lorelog"


def helm(*arguments, values=None):
    command = [program("helm"), *arguments, "--namespace=memory", "--kube-version=1.33.0", "--values=-"]
    return subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)


def render(values=None, *, example=False):
    """The objects, by kind and then by name."""
    done = helm("template", "lorelog", CHART, *[f"--values={EXAMPLES / 'values.yaml'}"] * example, values=values)
    assert done.returncode == 0, done.stderr
    objects = {}
    for item in filter(None, yaml.safe_load_all(done.stdout)):
        objects.setdefault(item["kind"], {})[item["metadata"]["name"]] = item
    return objects


def pods(objects):
    """Each workload's pod template, by component."""
    specs = [item["spec"] for kind in ("Deployment", "Job", "CronJob") for item in objects.get(kind, {}).values()]
    templates = [spec.get("jobTemplate", {"spec": spec})["spec"]["template"] for spec in specs]
    return {template["metadata"]["labels"]["app.kubernetes.io/component"]: template for template in templates}


def rules(**alerts):
    return render({"prometheusRule": {"enabled": True}, "alerts": alerts})["PrometheusRule"]["lorelog"]["spec"]
