"""The console's files, and how they are served."""

import json
import re

import pytest

from lorelog_server.routes.console import FOLDER

SCRIPTS = "\n".join(path.read_text() for path in FOLDER.rglob("*.js") if path.name != "zh.js")
STRING = r'"(?:[^"\\]|\\.)*"'


def translations(text):
    return [(json.loads(en), json.loads(zh)) for en, zh in re.findall(rf"({STRING}):\s+({STRING}),", text)]


def test_chinese_has_each_phrase_once_with_its_placeholders():
    own, _, _ = (FOLDER / "zh.js").read_text().partition("// What the server writes")
    used = {json.loads(phrase) for phrase in re.findall(rf"\bt\(\s*({STRING})", SCRIPTS)}
    assert sorted(english for english, _ in translations(own)) == sorted(used)
    for english, chinese in translations(own):
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", chinese)), english


def test_no_script_parses_markup():
    assert not re.findall(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|\beval\(", SCRIPTS)


@pytest.mark.parametrize(
    ("path", "media_type"),
    [("", "text/html"), ("/views/audit.js", "text/javascript"), ("/styles/base.css", "text/css")],
)
def test_files_come_with_a_strict_policy_and_are_revalidated(shared_api, path, media_type):
    response = shared_api.http.get(f"/console{path}")
    assert response.headers["content-type"].startswith(media_type)
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    again = shared_api.http.get(f"/console{path}", headers={"If-None-Match": response.headers["etag"]})
    assert (again.status_code, again.content) == (304, b"")


@pytest.mark.parametrize("path", ["missing.js", "views", "index.html", "%2e%2e/settings.py"])
def test_nothing_else_is_served(shared_api, path):
    assert shared_api.http.get(f"/console/{path}").status_code == 404


def test_a_final_slash_is_redirected(shared_api):
    assert shared_api.http.get("/console/", follow_redirects=True).url.path == "/console"
