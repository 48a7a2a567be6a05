"""A page in a real browser."""

import json
import os
import re
import shutil
import subprocess

import pytest


def probe(page, script):
    """Open the page with `script` added, which puts what it saw in the title as JSON."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    page.write_text(page.read_text().replace("</body>", script + "</body>"))
    quiet = "disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    flags = [
        "headless",
        "disable-gpu",
        *quiet.split(),
        f"user-data-dir={page.parent / 'profile'}",
        "dump-dom",
    ]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    done = subprocess.run(
        [browser, *(f"--{flag}" for flag in flags), page.as_uri()], capture_output=True, timeout=120
    )
    return json.loads(re.search(r"<title>(.*?)</title>", done.stdout.decode())[1])
