"""Headless Chromium, in which every test also checks that nothing leaves the API's origin or breaks the page."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import Api
from tests.support.deployment import deployment

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
PATIENCE = 90_000


class Visit:
    """One tab, on a computer whose clock is in another zone than the tenant's."""

    def __init__(self, browser, url, **options):
        self.url = url
        self.context = browser.new_context(timezone_id="America/Los_Angeles", **{"locale": "en-GB"} | options)
        self.context.set_default_timeout(PATIENCE)
        self.page = page = self.context.new_page()
        self.main, self.dialog = page.locator("main"), page.get_by_role("dialog").last
        self.rows = self.main.locator("tbody tr")
        self.requests, self.errors, self.secrets = [], [], []
        self.context.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: self.errors.append("a script ran") or dialog.dismiss())
        page.on("console", self._log)
        page.goto(f"{url}/console")

    def _log(self, message):
        """Violations of the content security policy are errors here. So is each 4xx, which some tests want."""
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.errors.append(message.text)

    def sign_in(self, credential, user=None):
        self.secrets.append(credential.secret)
        self.enter("[name=secret]", credential.secret)
        expect(self.page.locator(".account")).to_be_visible()
        if user is not None:
            self.enter("[name=user]", user)
        return self

    def enter(self, selector, text):
        self.page.locator(selector).fill(text)
        self.page.locator(selector).press("Enter")

    def open(self, name):
        link = self.page.locator(f"nav a[href='#{name}']")
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        self.settle()

    def settle(self):
        expect(self.page.locator(".loading")).to_have_count(0)

    def click(self, name, within=None):
        (within or self.main).get_by_role("button", name=name, exact=True).click()

    def answer(self, verb, **fields):
        for name, value in fields.items():
            self.dialog.locator(f"[name={name}]").fill(value)
        self.click(verb, self.dialog)

    def row(self, text):
        return self.rows.filter(has_text=text)

    def end(self):
        self.context.close()
        assert self.errors == []
        assert [url for url in self.requests if not url.removeprefix("blob:").startswith(f"{self.url}/")] == []
        assert [url for url in self.requests if any(secret in url for secret in self.secrets)] == []


# For one module only: while Playwright runs, its event loop keeps async tests from using theirs.
@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("LORELOG_TEST_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.fail("Install Chromium (`apt-get install chromium`), or set LORELOG_TEST_CHROMIUM.", pytrace=False)
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def api(servers):
    """With the derive role, which the shared API lacks."""
    with deployment(servers, vectors=False, api_kafka_timeout=60, api_wait_timeout=90, opa_timeout=30) as made:
        yield Api(made, "ingest", "notify", "derive")


@pytest.fixture
def visit(browser, api):
    visits = []

    def start(**options):
        visits.append(Visit(browser, api.url, **options))
        return visits[-1]

    yield start
    for made in visits:
        made.end()
