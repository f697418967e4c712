"""Starting, limits, TLS and the database's own troubles."""

import json
import os
import pty
import re
import socket
import ssl
import stat

import pytest

from support.fleet_server import Client, question, read_reply
from support.world import PATIENCE, wait_for


def run(world, *args, **options):
    return world.run("shadow-wrap-server", *args, **options)


def test_with_no_arguments_it_serves_loopback_3000_and_says_how_to_sign_in(netns, world):
    process = world.spawn("shadow-wrap-server")
    assert process.stdout.readline() == "listening on http://127.0.0.1:3000\n"
    assert "no admin yet" in process.stdout.readline()
    token = world.run(*process.stdout.readline().split(), check=True).stdout.strip()
    me = world.run("curl", "-s", "--oauth2-bearer", token, "http://127.0.0.1:3000/api/me")
    assert json.loads(me.stdout)["role"] == "admin"
    assert {stat.S_IMODE(path.stat().st_mode) for path in world.state.glob("server.db*")} == {0o600}

    second = run(world)
    assert second.returncode == 1 and "already in use" in second.stderr


def test_a_terminal_gets_a_sign_in_link(world):
    ours, theirs = pty.openpty()
    world.spawn("shadow-wrap-server", "--listen", "127.0.0.1:0", stdout=theirs)
    os.close(theirs)
    with open(ours) as screen:
        url, token = [screen.readline() for _ in range(3)][-1].strip().split("/#token=")
        me = world.run("curl", "-s", "--oauth2-bearer", token, f"{url}/api/me")
    assert json.loads(me.stdout)["role"] == "admin"


def test_a_mistake_on_the_command_line_is_named(world):
    junk = world.write("junk.pem", "junk")
    for args, cause in [
        ("--listen 3000", "address and port"),
        ("--listen 127.0.0.1:70000", "address and port"),
        ("--rate 0", "--rate"),
        ("--nonsense", "--nonsense"),
        ("--db", "needs a value"),
        ("tokens", "token create"),
        ("--role admin", "token create"),
        ("--tls-cert x", "--tls-key"),
        (f"--listen 127.0.0.1:0 --tls-cert {junk} --tls-key {junk}", "PEM"),
        ("--webhook slack", "https://"),
        ("token create --name x", "--role"),
        ("token create --role root --name x", "role must be"),
        ("token create --role admin --name x --uses 2", "uses"),
    ]:
        result = run(world, *args.split())
        assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr, args
    assert "--rate" in run(world, env={"SHADOW_WRAP_SERVER_RATE": "fast"}).stderr
    assert "--open-intake" in run(world, "--help", check=True).stdout


def test_a_database_that_cannot_be_used_is_named_without_its_password(world):
    junk = world.write("junk.db", "not a database, and to be left alone\n")
    for location, cause in [
        (junk, "not a database"),
        ("missing/x.db", "No such file"),
        (f"postgresql://u:hunter2@/x?host={world.root}", "PostgreSQL"),
        ("postgresql://u:hunter2@[", "malformed"),
    ]:
        result = run(world, "--db", location, "--listen", "127.0.0.1:0")
        assert result.returncode == 1 and cause in result.stderr and "hunter2" not in result.stderr
    assert junk.read_text().startswith("not a database")


@pytest.mark.parametrize("command", ["serve", "token list"])
def test_an_unknown_command_is_named_whole(world, command):
    result = run(world, *command.split())
    assert result.returncode == 2 and f"not '{command}'" in result.stderr


def test_a_database_of_a_later_version_is_refused(server, store, world):
    server.stop()
    assert store.sql("SELECT max(version) FROM migrations") == "2"
    store.sql("INSERT INTO migrations VALUES (1000)")
    result = run(world, "--db", store.location, "--listen", "127.0.0.1:0")
    assert result.returncode == 2 and "use a newer" in result.stderr


def test_a_failed_write_is_refused_and_leaves_nothing_half_done(server, store):
    machine = server.machine
    store.sql("ALTER TABLE daily_counts RENAME TO away")
    assert "daily_counts" not in machine.refusal(503, "POST", "/api/intercept", question())
    store.sql("ALTER TABLE away RENAME TO daily_counts")
    machine.ask()
    assert (
        store.sql("SELECT count(*) FROM reviews")
        == store.sql("SELECT count(*) FROM sessions")
        == "1"
    )
    assert "daily_counts" in server.stop()


def test_health_fails_while_the_disk_is_full(world, mounts, start_server):
    disk = world.mkdir("disk")
    mounts.mount("tmpfs", f"size=4m,uid={world.uid}", disk)
    server = start_server(db=disk / "server.db")
    machine = server.machine
    world.run("cp", "/dev/zero", "disk/filler")
    machine.refusal(503, "POST", "/api/intercept", question("x" * 1_000_000))
    server.client().refusal(503, "GET", "/api/health")
    world.run("rm", "disk/filler", check=True)
    assert server.client().get("/api/health") == {"status": "ok"}


def test_health_fails_on_a_postgresql_that_has_become_read_only(postgres, start_server):
    role = "CREATE ROLE demoted SUPERUSER LOGIN"
    postgres.sql(postgres.url, role)
    server = start_server(db=postgres.new_database().replace("test@", "demoted@"))
    assert server.client().get("/api/health") == {"status": "ok"}
    postgres.sql(postgres.url, "ALTER ROLE demoted SET default_transaction_read_only = on")
    postgres.sql(
        postgres.url,
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'demoted'",
    )
    server.client().refusal(503, "GET", "/api/health")


def test_a_postgresql_that_cannot_hold_every_script_is_refused(postgres, world):
    postgres.sql(postgres.url, "CREATE DATABASE old ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    result = run(world, "--db", postgres.url.replace("/postgres?", "/old?"))
    assert result.returncode == 1 and "LATIN1" in result.stderr and "createdb" in result.stderr


def test_tls(world, start_server):
    world.run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        "key.pem",
        "-out",
        "cert.pem",
        check=True,
    )
    server = start_server("--tls-cert", "cert.pem", "--tls-key", "key.pem")
    assert server.url.startswith("https://")
    server.tls = ssl.create_default_context(cafile=world.project / "cert.pem")
    review = server.machine.ask("x" * 1_000_000)
    poll = server.machine.begin("GET", review, wait=55)
    server.wait_until_holding(1)
    server.reviewer.decide(review, "approve")
    assert json.loads(read_reply(poll).body)["decision"] == "approve"


def test_a_bad_body_or_url_gets_a_clear_refusal(start_server):
    server = start_server()
    machine, path = server.machine, "/api/intercept"
    big = json.dumps(question("x" * (2 << 20))).encode()
    assert "larger than" in machine.refusal(413, "POST", path, big)
    assert "larger than" in machine.refusal(413, "POST", path, iter([big[:1000], big[1000:]]))
    assert machine.send("POST", path, headers={"Content-Length": str(1 << 40)}).status == 413
    for body in (b"[" * 100000, b"[]", b"{", b'{"a":1,"a":2}', b'{"a":"\xff"}', b'{"a":"\\u0000"}'):
        assert "JSON" in machine.refusal(400, "POST", path, body)
    machine.refusal(400, "GET", "/api/intercept/%ff")
    machine.refusal(404, "GET", "/../Makefile")
    machine.refusal(405, "GET", path)

    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as raw:
        raw.sendall(b"nonsense\r\n\r\n")
        assert not raw.recv(100).startswith(b"HTTP/1.1 200")
    assert machine.call("POST", path, b"\xef\xbb\xbf" + json.dumps(question()).encode())


def test_the_rate_is_limited_for_each_token(start_server):
    server = start_server("--rate", "1")
    for client in (server.machine, Client(server, "swm_wrong")):
        replies = (client.send("GET", "/api/me") for _ in range(200))
        assert next(reply for reply in replies if reply.status == 429).headers["Retry-After"]
    # Any two callers can share a slot, once in 65,536 times.
    assert any(
        client.send("GET", "/api/me").status == 200 for client in (server.reviewer, server.admin)
    )


def test_a_connection_past_the_limit_is_told_so(start_server):
    server = start_server("--max-connections", "3")
    idle = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(3)]
    assert "limit of 3" in server.client().refusal(503, "GET", "/api/health")
    idle.pop().close()
    wait_for(lambda: server.client().send("GET", "/api/health").status == 200)
    for connection in idle:
        connection.close()


def test_metrics_are_in_prometheus_form(server):
    server.reviewer.decide(server.machine.ask(), "deny")
    server.machine.ask()
    server.machine.refusal(403, "GET", "/metrics")
    assert server.metric("pending_reviews") == server.metric('replies_total{status="4xx"}') == 1
    assert server.metric('fleet_total{of="reviews"}') == 2
    for line in server.admin.send("GET", "/metrics").body.decode().splitlines():
        assert re.fullmatch(r'# (HELP|TYPE) \w+ .+|\w+(\{\w+="\w+"\})? \d+', line)
