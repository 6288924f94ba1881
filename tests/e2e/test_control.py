"""ctl and the HTTP API."""

import contextlib
import email.utils
import fcntl
import json
import pty
import resource
import select
import signal
import stat
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest

from helpers.programs import (
    DEADLINE,
    MOCK,
    SIM,
    connect,
    dump,
    hang_up,
    limit,
    optimized_only,
    over_tcp,
    read_packet,
    read_until,
    recordings,
    run,
    until,
)
from helpers.wire import wire


def test_ctl_finds_the_one_server_and_stop_flushes(serve):
    assert "no server" in run(MOCK, "ctl", "status", status=2).err
    killed, server = serve(), serve("--record", "r")
    assert server.ready["control"] in run(MOCK, "ctl", "status", status=2).err
    killed.process.kill()
    killed.process.wait()
    control = Path(server.ready["control"])
    assert [stat.S_IMODE(path.stat().st_mode) for path in (control, control.parent)] == [0o600, 0o700]

    stream = wire.hello(name="first") + wire.capture(1, {0: 5}) + wire.packet(9, 9)
    peer = server.agent(stream)
    run(MOCK, "ctl", "send", "AWAIT", "warnings", "==", "1", "WITHIN", "50s")
    assert all(word in run(MOCK, "ctl", "status").out for word in ("first", "Captures/s", "unknown-packet"))
    assert "Category Test" in run(MOCK, "ctl", "dump").out
    assert json.loads(run(MOCK, "ctl", "dump", "--json").out)["agents"] == [over_tcp(dump(stream, status=1))]
    run(MOCK, "ctl", "stop")
    assert recordings("r")[0].read_bytes() == stream and (server.folder / "report").exists() and not control.exists()
    server.wait()
    peer.close()


@optimized_only
@pytest.mark.parametrize("address", ["127.0.0.1:0", "unix:socket"])
@pytest.mark.parametrize("route", ["commands", "check"])
def test_an_answer_at_once_has_all_that_was_sent_before(serve, address, route):
    server = serve("--http", "127.0.0.1:0", listen=[address])
    burst = (wire.capture(1, {0: 1}) + wire.capture(1, {1: 1})) * 150_000
    line = "EXPECT captures == 300000"
    question = {"command": line} if route == "commands" else {"commands": line, "wait": "0s"}
    for agent in range(1, 31):
        with server.agent(wire.hello()) as peer:
            read_packet(peer)
            peer.sendall(burst)
            answer = server.http(f"/api/v1/{route}", {**question, "agent": agent})[1]
            assert answer["passed"], answer


def test_send_reaches_one_agent_or_all_and_sets_the_status(serve, spawn):
    server = serve(commands="SET 0")
    assert "no agent" in server.ctl("send", "LIST", status=1).out
    waiting = spawn(MOCK, "ctl", "send", "AWAIT counter c0 total == 3 WITHIN 50s", "--agent", 2)
    peers = []
    for _ in range(2):
        peers.append(server.agent(wire.hello()))
        read_packet(peers[-1])
    server.ctl("send", "--agent", 2, "SET 20ms c1")
    server.ctl("send", "ENABLE")
    peers[1].sendall(wire.capture(1, {0: 3}))
    assert waiting.wait(DEADLINE) == 0
    assert "agent 1" in server.ctl("send", "AWAIT captures == 1 WITHIN 10ms", status=1).out
    assert "did you mean" in server.ctl("send", "LSIT", status=2).err
    server.ctl("send", "--agent", 2, "EXPECT", "counter c0", "total == 3")
    assert "no agent 9" in server.ctl("dump", "--agent", 9, status=2).err
    assert hang_up(peers[0]) == wire.selection(0) + wire.packet(0, 6)
    assert hang_up(peers[1]) == wire.selection(0) + wire.selection(20_000, 1) + wire.packet(0, 6)
    server.ctl("send", "--agent", 2, "EXPECT captures == 1")
    assert "agent 1" in server.ctl("send", "EXPECT captures == 1", status=1).out
    server.stop()


@pytest.mark.parametrize(
    "words",
    [
        ("--agent", 2, "stop"),
        ("stop", "--json"),
        ("--agent", 1, "mark"),
        ("reload", "--agent", 1),
        ("reset", "now"),
        ("status", "--top", 3),
        ("dump", "--json", "--by", "kind"),
        ("--json", "send", "LIST"),
        ("watch", "--wait", "1s"),
        ("--allow", "gatord-drops", "status"),
        ("stpo",),
        (),
    ],
    ids=str,
)
def test_ctl_refuses_what_an_action_does_not_use(serve, words):
    server = serve()
    assert server.ctl(*words, status=2).err
    assert server.ctl("mark").out == "0\n"


def test_ctl_takes_options_before_and_after_the_action(serve):
    server = serve()
    server.deliver(wire.hello(name="stop"))
    Path("check").write_text("EXPECT captures == 0")
    for action, options in (
        ("status", ["--json", "--process", "stop"]),
        ("dump", ["--top", 1, "--since=0"]),
        ("check", ["-f", "check", "--pid", 7, "--wait"]),
    ):
        assert server.ctl(*options, action).out == run(MOCK, "ctl", action, *options).out != ""
    server.ctl("--wait", "5s", "stop")
    server.wait()


def test_watch_draws_trends_and_survives_a_resize(serve, spawn):
    server = serve()
    spawn(SIM, "play", "--connect", server.address)
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 30, 120, 0, 0))
    watch = spawn(MOCK, "ctl", "watch", stdout=terminal, stderr=subprocess.DEVNULL)
    assert b"Busy cycles [0]" in read_until(reader, "\u2588".encode())
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 6, 40, 0, 0))
    watch.send_signal(signal.SIGWINCH)
    read_until(reader, b"more below")
    watch.send_signal(signal.SIGINT)
    read_until(reader, b"\x1b[?1049l")
    assert watch.wait(DEADLINE) == 0


def test_the_api(serve):
    server = serve("--http", "127.0.0.1:0", commands="SET 0")
    peer = server.agent(wire.hello() + wire.capture(1, {0: 5}))
    assert server.http("/healthz") == (200, {"status": "ok"})
    assert server.http("/api/v1/wait", {"condition": "captures == 1", "timeout": "50s"})[1]["passed"]
    assert server.http("/api/v1/report") == (200, server.live())
    assert server.http("/api/v1/agents")[1]["agents"][0]["connected"]
    assert server.http("/api/v1/agents/1")[1]["series"][0]["history"] == [[1, 5, 5, 5]]
    assert server.http("/api/v1/commands", {"command": "LIST", "agent": 1})[0] == 200
    assert hang_up(peer).endswith(wire.packet(0, 3))
    for status, path, body in [
        (404, "/nothing", None),
        (404, "/api/v1/agents/7", None),
        (400, "/api/v1/agents/x", None),
        (405, "/api/v1/stop", None),
        (405, "/metrics", {}),
        (400, "/api/v1/commands", b"LIST"),
        (400, "/api/v1/commands", {"comand": "LIST"}),
        (400, "/api/v1/commands", {"command": "LSIT"}),
        (409, "/api/v1/commands", {"command": "LIST"}),
        (409, "/api/v1/wait", {"condition": "captures == 2", "timeout": "10ms"}),
        (400, "/api/v1/wait", {"condition": "captures == 2", "timeout": "soon"}),
        (413, "/api/v1/commands", b" " * 100_000),
    ]:
        answer = server.http(path, body)
        assert answer[0] == status and answer[1]["error"], (path, body)
    assert server.http("/healthz", Cookie="x" * 20_000)[0] == 431
    assert hang_up(server.agent(b"\x01\x02 nonsense\r\n\r\n", server.ready["http"])).startswith(b"HTTP/1.1 400")
    assert server.http("/api/v1/stop", {})[0] == 200
    server.wait()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_no_web_page_can_drive_it(serve, headers):
    server = serve("--http", "127.0.0.1:0")
    assert server.http("/api/v1/stop", {}, **headers)[0] == 403
    assert server.http("/api/v1/report", Origin="http://" + server.ready["http"])[0] == 200


def test_a_token(serve, monkeypatch):
    assert "token" in run(MOCK, "serve", "--listen", "127.0.0.1:0", "--http", "0.0.0.0:0", status=2).err
    monkeypatch.setenv("GATORD_HTTP_TOKEN", "secret")
    server = serve("--http", "127.0.0.1:0")
    tokens = ["", "Bearer secre", "Bearer secretsecret", "Bearer secret"]
    assert [server.http("/metrics", Authorization=token, Host="farm")[0] for token in tokens] == [401, 401, 401, 200]


def test_http_as_real_clients_speak_it(serve):
    server = serve("--http", "127.0.0.1:0", "--http-token", "key")
    client = connect(server.ready["http"])

    def ask(request, end=b"}\n"):
        client.sendall(request)
        return read_until(client, end)

    token = b"Host: farm\r\nAuthorization: bearer key\r\n"
    assert ask(b"GET /healthz?probe=1 HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 200")
    assert b'"listen"' in ask(b"GET http://farm/api/v1/agents?since=0 HTTP/1.1\r\n" + token + b"\r\n")
    assert b"text/html" in ask(b"HEAD /?x=1 HTTP/1.1\r\nHost: farm\r\n\r\n", b"\r\n\r\n")
    body = b'{"command": "LIST"}'
    post = b"POST /api/v1/commands HTTP/1.1\r\n" + token + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n"
    assert ask(post % len(body), b"\r\n\r\n").startswith(b"HTTP/1.1 100")
    assert ask(body).startswith(b"HTTP/1.1 409")
    client.sendall(b"GET /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n")
    assert b"".join(iter(lambda: client.recv(999), b"")).count(b" 200 OK") == 2


def test_slow_clients_hold_up_nobody_and_are_dropped(serve):
    server = serve("--http", "127.0.0.1:0")
    slow = [connect(server.ready["http"]) for _ in range(20)]
    for number, client in enumerate(slow):
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n" + b"\r\n" * (number % 2))
    server.deliver(wire.hello() + wire.capture(1, {0: 1}))
    assert server.http("/api/v1/report")[1]["agents"][0]["capture_count"] == 1
    assert slow[0].recv(99).startswith(b"HTTP/1.1 408")
    server.stop()


def post(route, **body):
    text = json.dumps(body).encode()
    return b"POST /api/v1/%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (route, len(text), text)


LONG_WAIT = post(b"wait", condition="captures == 1", timeout="50s")


def crowd(address, request, count):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    clients = []
    for _ in range(count):
        clients.append(connect(address))
        # A server at its limit can close a client that has not spoken yet.
        with contextlib.suppress(ConnectionError):
            clients[-1].sendall(request)
    return clients


def answered(clients):
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLIN)
    return len(poll.poll(0))


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET / HTTP/1.1\r\nHo", LONG_WAIT, post(b"stop", wait="50s")],
    ids=["silent", "slow", "waiting", "stopping"],
)
def test_no_number_of_waiting_clients_keeps_out_a_probe_or_ctl(serve, sent):
    # The clients outnumber the server's descriptors.
    server = serve("--http", "127.0.0.1:0", preexec_fn=limit(resource.RLIMIT_NOFILE, 512))
    with server.agent(wire.hello()):
        server.await_that("captures == 0")
        clients = crowd(server.ready["http"], sent, 300) + crowd("unix:" + server.ready["control"], sent, 300)
        assert server.http("/healthz") == (200, {"status": "ok"})
        assert json.loads(server.ctl("status", "--json").out)["connected"] == 1
        server.ctl("stop", "--wait", 0)
        server.wait()
    for client in clients:
        client.close()


def test_waits_past_the_limit_are_refused_and_the_others_are_answered(serve):
    server = serve("--http", "127.0.0.1:0", preexec_fn=limit(resource.RLIMIT_NOFILE, 4096))
    waits = crowd(server.ready["http"], LONG_WAIT, 515)
    until(lambda: answered(waits) == 3)
    silent = crowd(server.ready["http"], b"", 520)
    until(lambda: answered(silent) >= 8)
    server.deliver(wire.hello() + wire.capture(1, {0: 1}))
    assert sorted(client.recv(12) for client in waits) == [b"HTTP/1.1 200"] * 512 + [b"HTTP/1.1 503"] * 3
    for client in waits + silent:
        client.close()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (b"", 200),
        (b"Transfer-Encoding: Chunked\r\n", 200),
        (b"Host: localhost\r\n", 400),
        (b"Transfer-Encoding: gzip\r\n", 400),
        (b"Transfer-Encoding: gzip, chunked\r\n", 400),
        (b"Transfer-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n", 400),
    ],
)
def test_an_ambiguous_request_is_refused_and_each_response_has_a_date(serve, headers, status):
    with connect(serve("--http", "127.0.0.1:0").ready["http"]) as client:
        client.sendall(b"POST /api/v1/mark HTTP/1.1\r\nHost: localhost\r\n" + headers + b"\r\n0\r\n\r\n")
        first, *lines = read_until(client, b"\r\n\r\n").decode().strip().split("\r\n")
    fields = dict(line.split(": ", 1) for line in lines)
    assert first.startswith(f"HTTP/1.1 {status}") and (fields.get("Connection") == "close") == (status == 400)
    date = email.utils.parsedate_to_datetime(fields["Date"])
    assert email.utils.format_datetime(date, usegmt=True) == fields["Date"]
    assert abs(date.timestamp() - time.time()) < DEADLINE


@pytest.mark.parametrize("ends", ["the server", "the reader"])
def test_watch_ends_normally(serve, spawn, ends):
    server = serve()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    watch = spawn(MOCK, "ctl", "--control", server.ready["control"], "watch", **pipes)
    read_until(watch.stdout, b"rejected")
    if ends == "the server":
        server.ctl("stop")
    else:
        watch.stdout.close()
    assert (watch.wait(DEADLINE), watch.stderr.read()) == (0, b"The server has stopped.\n" * (ends == "the server"))


@pytest.mark.parametrize("words", [("check", "-", "--junit"), ("serve", "--listen", "127.0.0.1:0", "--report")])
def test_no_output_replaces_the_command_file(words):
    Path("f").write_text("EXPECT captures == 0")
    assert "also an input" in run(MOCK, *words, "f", "-f", "f", input=wire.hello(), status=2).err
    assert Path("f").read_text() == "EXPECT captures == 0"
