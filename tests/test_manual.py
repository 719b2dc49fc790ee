"""The manual against the product: its links lead somewhere, and it leaves out no page, command or setting."""

import pkgutil
import re
from pathlib import Path

import pytest

from lorelog_cli import commands

ROOT = Path(__file__).parents[1]
READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
DOCS = sorted((ROOT / "docs").glob("*.md"))
SOURCES = ["cli", "schemas", "sdk", "server", "sinks", "streams"]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def links(page):
    targets = (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    found = [(page.name, *link) for page in READMES + DOCS for link in links(page)]
    assert [link for link in found if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))] == []


@pytest.mark.parametrize("readme", READMES, ids=lambda readme: readme.name)
def test_a_readme_leads_to_every_page(readme):
    assert set(DOCS) <= {target for target, _ in links(readme)}


def test_every_command_is_listed():
    listed = re.findall(r"`([a-z-]+)", (ROOT / "docs/operations.md").read_text("utf-8"))
    assert {module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)} <= set(listed)


def test_every_setting_is_described():
    source = "".join(file.read_text("utf-8") for folder in SOURCES for file in (ROOT / folder).rglob("*.py"))
    sections = "".join(re.findall(r"^class \w+\(Section,.*\n((?:    .*\n|\n)+)", source, re.M))
    settings = {name.upper() for name in re.findall(r"^    (\w+): ", sections, re.M)} - {"VARIABLES"}
    described = set(re.findall(r"`(?:LORELOG_)?([A-Z_]+)", "".join(map(prose, DOCS))))
    assert "KAFKA_BROKERS" in settings
    assert {name for name in settings if not {name, name.removeprefix("EXTRACTION_")} & described} == set()
