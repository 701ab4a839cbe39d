"""A function that Lambda kills leaves its temporary files, and the next process on that disk removes them."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

FUNCTION = """
import sys, tempfile
from hopline.runtime.wiring import on_lambda

def handle(event):
    print(tempfile.mkdtemp(), flush=True)
    sys.stdin.read()

on_lambda("manage", lambda context: handle)({}, None)
"""


@contextmanager
def invocation(disk):
    """A function in the middle of its work, and the folder that it has made."""
    environment = os.environ | {"TMPDIR": str(disk), "AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FUNCTION], env=environment, **pipes) as process:
        yield process, Path(process.stdout.readline().strip())


@pytest.mark.slow
def test_a_function_removes_what_a_killed_one_left_and_nothing_else(tmp_path):
    (tmp_path / "hopline-data").mkdir()
    with invocation(tmp_path) as (_, in_use):
        with invocation(tmp_path) as (process, left):
            process.kill()
        assert left.is_relative_to(tmp_path)
        assert left.exists()
        with invocation(tmp_path):
            assert not left.exists()
            assert in_use.exists()
    assert list(tmp_path.iterdir()) == [tmp_path / "hopline-data"]
