"""Hermes Agent pins all its dependencies, so it gets an environment of its own, once, in the cache folder."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.deployment import ROOT
from tests.support.servers import CACHE

VERSION = "0.19.0"
CONFIG = """
memory: {provider: lorelog, memory_enabled: false, user_profile_enabled: false}
model: {default: scripted, provider: custom, context_length: 128000}
security: {allow_lazy_installs: false, tirith_enabled: false}
"""


def hermes_python():
    folder = CACHE / f"hermes-{VERSION}-py{sys.version_info.minor}"
    python = folder / "bin/python"
    if not (done := folder / "installed").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        packages = f"hermes-agent=={VERSION}", "msgspec"
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, *packages], check=True)
        done.touch()
    return python


def hermes_variables(home, model_url):
    """Hermes looks models up on the web. With the scripted model as its proxy, nothing leaves this machine."""
    (home / "config.yaml").write_text(CONFIG)
    proxies = {"https_proxy": model_url, "http_proxy": model_url, "no_proxy": "127.0.0.1"}
    return (
        proxies
        | {name.upper(): value for name, value in proxies.items()}
        | {"OPENAI_BASE_URL": f"{model_url}/v1", "OPENAI_API_KEY": "unused", "OPENAI_MODEL": "scripted"}
        | {"HOME": str(home), "HERMES_HOME": str(home), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
        | {"PYTHONPATH": os.pathsep.join(str(ROOT / folder) for folder in ("sdk", "schemas"))}
    )


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        self.server.requests.append(request)
        reply = self.server.script.pop(0) if self.server.script else {"content": "Noted."}
        message = {"role": "assistant", **reply}
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
        body = json.dumps(
            {"id": "1", "model": "scripted", "choices": [choice | {"message": message, "delta": message}]}
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        return self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if request.get("stream") else body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    """An OpenAI-style endpoint that plays its `script`, then says "Noted.", and keeps its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as server:
        server.script, server.requests, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
