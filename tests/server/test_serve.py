import itertools
import json
import os
import re
import resource
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import httpx
import pytest

from tests.support.server import HOPLINE, environment, eventually, free_port, listening
from tests.support.service import DESTINATION, refusal


def failed_start(data, *arguments, **settings):
    command = [HOPLINE, "serve", "--port", "0", "--data", str(data), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(**settings), timeout=60)
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return result.stderr


def test_the_printed_curl_line_works_and_no_key_is_printed_into_a_file(start_server):
    first = start_server()
    assert first.key not in first.output
    assert f"The admin key is in {first.data / 'admin.key'}" in first.output
    assert (first.data / "admin.key").stat().st_mode & 0o777 == 0o600
    assert first.stop(signal.SIGINT) == 0
    second = start_server()
    assert first.key == second.key not in second.output
    line = re.search("curl .*", second.output)[0]
    assert second.url in subprocess.run(line, shell=True, capture_output=True, text=True, check=True).stdout


def test_a_local_change_holds_at_once_and_browsers_cache_nothing(start_server):
    server = start_server()
    assert server.visitor.get("/短链").status_code == 404
    link = server.admin.shorten(alias="短链", status_code=301)
    response = server.visitor.get(link["short_url"])
    assert (response.status_code, response.headers["cache-control"]) == (301, "no-store")
    assert not [name for name in response.headers if "hopline" in name]
    disabled = server.admin.act(link, "disable").json()
    assert disabled["effective_at"] == disabled["updated_at"]
    assert server.visitor.get(link["short_url"]).status_code == 404

    key = server.admin.post("/v1/keys", json={"owner": "ana"}).json()
    headers = {"authorization": f"Bearer {key['key']}"}
    assert server.visitor.get("/v1/links", headers=headers).status_code == 200
    server.admin.delete(f"/v1/keys/{key['id']}")
    assert server.visitor.get("/v1/links", headers=headers).status_code == 401


def test_acknowledged_links_survive_kill_9(start_server):
    server, acknowledged = start_server(), []

    def create():
        with suppress(httpx.TransportError):
            while True:
                acknowledged.append(server.admin.shorten()["alias"])

    writer = threading.Thread(target=create)
    writer.start()
    eventually(lambda: len(acknowledged) > 30)
    child = server.child("api_process")
    server.process.kill()
    os.kill(child, signal.SIGKILL)
    writer.join()
    server.process.wait()
    assert set(acknowledged) <= set(start_server(server.port).admin.aliases())


@pytest.mark.slow
def test_redirects_go_on_while_a_write_waits_and_while_the_api_restarts(start_server):
    server = start_server()
    link = server.admin.shorten(cache_seconds=0)
    with closing(sqlite3.connect(server.data / "links.db")) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        writer = threading.Thread(target=server.admin.shorten)
        writer.start()
        assert {server.visitor.get(link["short_url"]).status_code for _ in range(200)} == {302}
        assert writer.is_alive()
    writer.join()
    os.kill(server.child("api_process"), signal.SIGKILL)
    assert server.visitor.get(link["short_url"]).status_code == 302
    eventually(lambda: server.admin.get("/v1/links").is_success)
    assert len(server.admin.aliases()) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the file size of a running process")
def test_a_disk_that_takes_no_more_gives_507_and_loses_nothing(start_server):
    server = start_server()
    link, child = server.admin.shorten(), server.child("api_process")
    resource.prlimit(child, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    assert refusal(server.admin.attempt()) == (507, "storage_full", None)
    assert server.visitor.get(link["short_url"]).headers["location"] == DESTINATION
    resource.prlimit(child, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    server.admin.shorten()
    assert len(server.admin.aliases()) == 2


def test_it_stops_while_answers_that_nobody_waits_for_are_under_way(start_server):
    server = start_server()
    body = json.dumps({"links": [{"destination": DESTINATION + "x" * 7000}] * 100})
    with closing(sqlite3.connect(server.data / "links.db")) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        for _ in range(4):
            with pytest.raises(httpx.ReadTimeout):
                server.admin.post("/v1/links/batch", content=body, timeout=httpx.Timeout(30, read=0.2))
        server.process.terminate()
        eventually(lambda: not listening(server.port))
    assert server.process.wait(60) == 0


def test_a_large_body_is_refused_before_it_has_all_been_sent(start_server):
    server = start_server()
    chunks = b"Transfer-Encoding: chunked\r\n\r\n" + b"f4241\r\n" + b"x" * 1_000_001 + b"\r\n"
    for rest in b"Content-Length: 5000000000\r\n\r\n", chunks:
        with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
            connection.sendall(b"POST /v1/links HTTP/1.1\r\nHost: x\r\n" + rest)
            assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.slow
def test_a_start_that_cannot_work_says_why(start_server, tmp_path):
    server = start_server()
    (tmp_path / "file").touch()
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged/links.db").write_text("not a database" * 100)
    assert f"Port {server.port} on 127.0.0.1 is in use" in failed_start(tmp_path / "b", "--port", str(server.port))
    assert not (tmp_path / "b/admin.key").exists()
    assert "Another Hopline" in failed_start(server.data)
    assert "Cannot write to the data folder" in failed_start(tmp_path / "file/data")
    assert "not a database" in failed_start(tmp_path / "damaged")
    assert "HOPLINE_ADMIN_KEY must have 32" in failed_start(tmp_path / "b", admin_key="short")
    assert "Cannot use DynamoDB" in failed_start(tmp_path / "b", dynamodb_endpoint=f"http://127.0.0.1:{free_port()}")


@pytest.mark.slow
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(start_server):
    for proxies, last in ("", 429), ("127.0.0.0/8", 404):
        server = start_server(redirect_rate_limit=1, trusted_proxies=proxies)

        def visit(address, server=server):
            return server.visitor.get("/a", headers={"x-forwarded-for": address, "x-hopline-address": address})

        eventually(lambda: visit("203.0.113.1").status_code == 429)
        assert visit("203.0.113.1, 203.0.113.2").status_code == last
        ports = itertools.count(5000)
        for address in "203.0.113.3", "[2001:db8::1]":
            eventually(lambda: visit(f"{address}:{next(ports)}").status_code == 429)  # noqa: B023
        server.stop()


@pytest.mark.slow
def test_it_runs_on_dynamodb_at_an_endpoint(start_server):
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as moto:
        try:
            eventually(lambda: listening(port))
            server = start_server(dynamodb_endpoint=f"http://127.0.0.1:{port}")
            link = server.admin.shorten()
            assert server.visitor.get(link["short_url"]).status_code == 302
            server.admin.remove(link)
            assert server.visitor.get(link["short_url"]).status_code == 404
            assert not (server.data / "links.db").exists()
            for prefix, code in ("misspelt", 1), ("hopline", 0):
                settings = environment(dynamodb_endpoint=f"http://127.0.0.1:{port}", table_prefix=prefix)
                arguments = [HOPLINE, "backup", server.data / "a.gz", "--data", server.data]
                backup = subprocess.run(arguments, env=settings, capture_output=True)
                assert (backup.returncode, (server.data / "a.gz").exists()) == (code, not code)

            eventually(lambda: any((server.data / "objects/archive").rglob("*.parquet")))
            server.stop()
            arguments = [HOPLINE, "backup", server.data / "tables.gz", "--data", server.data / "elsewhere"]
            backup = subprocess.run(arguments, env=settings, capture_output=True, text=True)
            assert (backup.returncode, (server.data / "tables.gz").exists()) == (1, True)
            assert "elsewhere holds no archive" in backup.stderr
        finally:
            moto.terminate()
