"""A local chat endpoint that finds "I prefer X" and "X needs Y", and misbehaves on demand."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop"):
    return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}).encode()


def findings(texts):
    found = {"preferences": [], "facts": []}
    for number, text in enumerate(texts, 1):
        if said := re.search(r"I prefer (\S+)", text):
            preference = {"category": "report_format", "value": said[1], "liked": True}
            found["preferences"].append({"message": number, "quote": said[0]} | preference)
        if said := re.search(r"(\w+) needs (\w+)", text):
            claim = {"subject": said[1], "predicate": "needs", "object": said[2]}
            found["facts"].append({"message": number, "quote": said[0]} | claim)
    return found


def _with(texts, **fields):
    found = findings(texts)
    return completion(json.dumps(found | {"preferences": [item | fields for item in found["preferences"]]}))


FAULTS = {
    "429": lambda texts: (429, b"slow down"),
    "500": lambda texts: (500, b"oops"),
    "400": lambda texts: (400, b"too long"),
    "html": lambda texts: (200, b"<html>\xff"),
    "prose": lambda texts: (200, completion("Sure! The user likes Excel.")),
    "empty": lambda texts: (200, completion(None)),
    "cut_off": lambda texts: (200, completion(json.dumps(findings(texts)), "length")),
    "other_shape": lambda texts: (200, completion("{}")),
    "invented_quote": lambda texts: (200, _with(texts, quote="I prefer PDF", value="PDF")),
    "invented_value": lambda texts: (200, _with(texts, value="PDF")),
    "other_message": lambda texts: (200, _with(texts, message=99)),
}


class Model(ThreadingHTTPServer):
    """Each request uses up one of `faults`: a key of FAULTS, "hang", "drop", or a function like those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.faults, self.requests, self.texts = [], [], []
        self.closing = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        lines = request["messages"][-1]["content"].split("\n")[1:-1]
        texts = [json.loads(line.partition(": ")[2]) for line in lines]
        model.requests.append(request | {"path": self.path, "authorization": self.headers["Authorization"]})
        model.texts += texts
        fault = model.faults.pop(0) if model.faults else lambda texts: (200, _with(texts))
        if fault == "hang":
            model.closing.wait(30)
        if fault in ("hang", "drop"):
            return
        status, body = FAULTS.get(fault, fault)(texts)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Retry-After", "1" if status == 429 else "Wed, 21 Oct 2026 07:28:00 GMT")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_model():
    with Model() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        yield model
        model.closing.set()
        model.shutdown()
