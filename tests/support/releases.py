"""Installs a release from git's history with its own lock file, and runs any version's server."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from uv import find_uv_bin

from hopline.runtime import assets
from tests.support.ministack import VIEWER_HOST, Checkout, run, started
from tests.support.server import eventually
from tests.support.service import Client

COMMITS = {1: "68953cb", 2: "efb9333"}
"""The releases, by their stored format."""


def install(folder, commit):
    """Return the release's checkout in a folder. A clone that lacks its commit skips the test."""
    archive = folder / "release.tar"
    command = ["git", "archive", "--output", archive, commit]
    taken = subprocess.run(command, cwd=assets.root(), capture_output=True, text=True)
    if taken.returncode != 0:
        pytest.skip(f"Upgrades need commit {commit}: run `git fetch --unshallow`. {taken.stderr}")
    run("tar", "-xf", archive, cwd=folder)

    release = Checkout(folder, venv=folder / ".venv")
    sync = [find_uv_bin(), "sync", "--frozen", "--no-dev", "--extra", "cdk", "--python", sys.executable]
    run(*sync, cwd=folder, env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(release.venv)})
    return release


@dataclass
class Server:
    url: str
    admin_key: str
    log: Path

    def connect(self, key):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)


@contextmanager
def serving(checkout, folder, **variables):
    """Run a version's `hopline serve`, and yield it with a client for its admin."""
    log = folder.with_suffix(".log")
    command = [checkout.hopline, "serve", "--port", "0", "--data", folder]
    environment = checkout.environment(folder.parent) | {"HOPLINE_BASE_URL": f"https://{VIEWER_HOST}"} | variables
    (folder / "url").unlink(missing_ok=True)
    with started(command, log, cwd=folder.parent, env=environment) as process:

        def address():
            assert process.poll() is None, log.read_text()
            return (folder / "url").exists() and (folder / "url").read_text().strip()

        server = Server(eventually(address), (folder / "admin.key").read_text().strip(), log)
        with server.connect(server.admin_key) as admin:
            yield server, admin
