"""Open HTML pages from files in headless Chromium, which is kept off the network."""

import contextlib
import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


@contextlib.contextmanager
def chromium():
    """Yield a playwright context of the Chromium on the PATH. Without one, the test is skipped."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS, timeout=0)
        context = browser.new_context(offline=True)
        context.set_default_timeout(120_000)
        yield context
        browser.close()


def probe(page, script):
    """Add a <script> element to the file `page`, open it, and return the JSON that it puts in the title."""
    page.write_text(page.read_text().replace("</body>", script + "</body>"))
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto(page.as_uri())
        return json.loads(tab.title())
