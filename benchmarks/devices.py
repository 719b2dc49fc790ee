"""From publish to device, the gateway's memory, and a lossy network.

latency: events are published to Kafka at a steady rate, each for a random user who has a device connected, so every
event ends at a device. The time runs from when the event was due to be published until the device has read it.
Ingest, notify, the gateway, the producer and the devices are a process each.

idle: the peak resident memory of one api process, with the default encoder, while it holds streams of as many users
through a round of heartbeats. Then every stream must still deliver.

loss: the SDK's synced views follow a gateway across two network namespaces, which the benchmark makes and removes.
Each drops packets at random, and the link adds no delay. It needs root, iproute2 and nftables.

Each checks that every change arrived once, in order.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil

from benchmarks import lossy_link
from benchmarks.harness import installation, peak_megabytes, summary
from tests.support.api import Api
from tests.support.deployment import event


class Crowd:
    def __init__(self, process):
        self._process = process

    def ask(self, message):
        print(json.dumps(message), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def latencies(self, count):
        report = self.ask(count)
        arrived, disorders, ended = len(report["milliseconds"]), report["disorders"], report["ended"]
        assert (arrived, disorders, ended) == (count, 0, 0), f"{arrived=} of {count}, {disorders=}, {ended=}"
        return report["milliseconds"]


@contextmanager
def crowd(url, tokens, *, namespace=None):
    inside = ["ip", "netns", "exec", namespace] if namespace else []
    command = [*inside, sys.executable, "-m", "benchmarks.device_crowd"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            made = Crowd(process)
            made.ask({"url": url, "tokens": tokens, "sdk": namespace is not None})
            yield made
        finally:
            process.kill()


def populate(api, count):
    """A tenant of users who each have an event, and their tokens."""
    tenant, users = api.tenant(), [f"user{number}" for number in range(count)]
    api.deployment.ingested([event(tenant.name, user_id=user) for user in users])
    admin = tenant.admin
    with ThreadPoolExecutor(4) as pool:
        return tenant.name, users, list(pool.map(lambda user: admin.token(user).secret, users))


def publish(deployment, tenant, users, rate):
    """One event for each entry of `users`, on schedule whatever the pipeline does."""
    # Few requests in flight make it batch when the broker is busy. By default it would queue small ones without end.
    producer = deployment.kafka.producer(linger_ms=5, enable_idempotence=True, max_in_flight=2)
    topic = deployment.settings.events_topic
    producer.produce(topic, json.dumps(event(tenant, user_id="no_device")))  # Connecting is not part of the time.
    assert producer.flush(60) == 0
    fields = {"event_id": "%d", "user_id": "%s", "target_id": "PO-%d", "status": "approved", "amount": 128_000}
    template, start = json.dumps(event(tenant, action_type="payment", **fields)), time.monotonic_ns()
    for number, user in enumerate(users):
        due = start + number * 10**9 // rate
        if due > time.monotonic_ns():
            time.sleep(max(0.001, (due - time.monotonic_ns()) / 1e9))
        producer.produce(topic, template % (due, user, number), user)
        producer.poll(0)
    assert producer.flush(60) == 0


def steady(deployment, devices, tenant, users, rate, seconds):
    chosen = random.Random(1).choices(users, k=rate * seconds)
    publish(deployment, tenant, chosen, rate)
    return devices.latencies(len(chosen))


def cpu_seconds(role):
    return sum(psutil.Process(role.process.pid).cpu_times()[:2])


def latency(api, options):
    tenant, users, tokens = populate(api, options.devices)
    with crowd(api.url, tokens) as devices:
        steady(api.deployment, devices, tenant, users, options.rate, min(10, options.seconds))  # warm-up
        before = cpu_seconds(api.role)
        spent = steady(api.deployment, devices, tenant, users, options.rate, options.seconds)
        share = (cpu_seconds(api.role) - before) / options.seconds
    print(f"{options.rate:,} events/s to {len(users):,} devices: {summary(spent)} (target: p99 under 150 ms)")
    print(f"  all {len(spent):,} arrived in order; the gateway used {share:.0%} of a core")


def idle(api, options):
    tenant, users, tokens = populate(api, options.streams)
    empty = psutil.Process(api.role.process.pid).memory_info().rss >> 20
    with crowd(api.url, tokens) as devices:
        before = cpu_seconds(api.role)
        time.sleep(options.seconds)
        share, peak = (cpu_seconds(api.role) - before) / options.seconds, peak_megabytes(api.role.process.pid)
        assert api.role.metric("lorelog_streams") == len(users)
        publish(api.deployment, tenant, users, 500)
        devices.latencies(len(users))
    print(f"{len(users):,} idle streams: {peak} MB at the peak, {empty} MB without them (target: under 1 GB)")
    print(f"  the gateway used {share:.0%} of a core; each stream then delivered")


def loss(api, options):
    deployment, (tenant, users, tokens) = api.deployment, populate(api, options.lossy_devices)
    with lossy_link.lossy_link(options.loss) as (near, far):
        program = "-m", "benchmarks.lossy_link", near
        gateway = deployment.start("api", program=program, api_host=lossy_link.GATEWAY_ADDRESS)
        with crowd(re.search(r"the API is at (http://[\d.:]+)", gateway.log)[1], tokens, namespace=far) as devices:
            spent = steady(deployment, devices, tenant, users, 3 * len(users), 2 * options.seconds)
        down, up = map(lossy_link.dropped_share, (far, near))
        gateway.kill()
    timely = sum(each <= 5000 for each in spent) / len(spent)
    print(f"{down:.1%} of packets lost one way and {up:.1%} the other: {timely:.3%} within 5 s (target: 99.9%)")
    print(f"  all {len(spent):,} arrived in order at {len(users)} devices; {summary(spent)}, most {max(spent):.0f} ms")


def main():
    parts = {part.__name__: part for part in (latency, idle, loss)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=parts, action="append")
    sizes = {"rate": 5000, "devices": 1000, "streams": 10_000, "seconds": 30, "lossy-devices": 100, "loss": 12}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with installation(api_rate_limit=100_000) as deployment:
        for role in "ingest", "notify":
            deployment.start(role, wait=False)
        api = Api(deployment)
        for name in options.only or parts:
            parts[name](api, options)


if __name__ == "__main__":
    main()
