"""Each test owns the agents that come to its session's address."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import annotate
from helpers.programs import DEADLINE, MOCK, SIM, connect, hang_up, job, needs_namespaces, read_packet, run, until
from helpers.wire import wire

HTTP = ("--http", "127.0.0.1:0")
PLAY = (SIM, "play", "--duration", "50ms")


def close(server, session, *options, status=0):
    return server.ctl("close", session["session"], *options, status=status).out


def test_equal_pids_at_once_each_get_their_own_verdict(serve):
    server = serve("--allow", "truncated-stream", commands="DISCONNECT\nEXPECT inferences == 99")
    server.deliver(job(3))

    def one(number):
        session = server.open(f"EXPECT inferences == {number + (number == 3)}\nEXPECT agents == 1")
        hang_up(server.agent(job(number) + b"cut" * (number == 5), session["address"]))
        return close(server, session, "--junit", f"{number}.xml", status=int(number in (3, 5)))

    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(one, range(1, 9)))
    assert all(re.search("(PASSED|FAILED): 1 agent", text) for text in texts)
    assert "truncated-stream" in texts[4] and "2 sessions failed" in str(server.live()["reasons"])
    failures = [ElementTree.parse(f"{number}.xml").find("testsuite").get("failures") for number in (2, 3)]
    assert failures == ["0", "1"]


def test_without_an_agent_it_fails_whoever_else_came(serve):
    server = serve()
    empty, other = server.open(), server.open()
    assert list(empty) == ["session", "address"] and empty["address"].startswith("127.0.0.1:")
    server.deliver(job(1))
    server.deliver(job(1), other["address"])
    server.ctl("send", "--session", empty["session"], "EXPECT inferences == 1", status=1)
    assert "no agent connected" in close(server, empty, "--wait", "10ms", status=1)
    with pytest.raises(ConnectionRefusedError):
        connect(empty["address"])


def test_a_fault_or_a_lost_agent_touches_no_other_session(serve):
    server = serve()
    faulty, quiet, losing = server.open("SEND 0102\nDISCONNECT"), server.open("SET 0"), server.open()
    with server.agent(wire.hello(), quiet["address"]) as calm, server.agent(wire.hello(), faulty["address"]) as hit:
        assert b"".join(iter(lambda: hit.recv(100), b"")).endswith(b"\1\2")
        server.deliver(job(1), losing["address"])
        server.deliver(wire.metadata()[:30], losing["address"])
        server.ctl("send", "--session", losing["session"], "DISCONNECT", status=1)
        assert hang_up(calm) == wire.packet(0, 1) + wire.selection(0)
    close(server, faulty)
    close(server, quiet)
    assert "1 agent lost" in close(server, losing, status=1)


def test_closing_waits_for_the_agents_that_the_file_needs_and_can_be_repeated(serve, spawn):
    server = serve(*HTTP)
    session = server.open("EXPECT agents == 2\nEXPECT inferences == 1")
    closing = spawn(*server.ctl_command("close", session["session"], "--wait", "50s"), stdout=subprocess.PIPE)
    server.deliver(job(1), session["address"])
    with server.agent(wire.hello(), session["address"]) as slow:
        read_packet(slow)
        assert closing.poll() is None
        hang_up(slow)
    text = closing.communicate(timeout=DEADLINE)[0].decode()
    assert closing.returncode == 1 and "1 of 3 expectations failed" in text
    assert close(server, session, status=1) == text
    server.ctl("reset")
    assert "FAILED" in close(server, session, "--junit", "x", status=1)
    assert ElementTree.parse("x").find("testsuite").get("failures") != "0"


def test_an_agent_that_stays_fails_it_but_armnn_is_not_hung_up_on(serve):
    server = serve()
    session = server.open("", "--listen", "unix:own")
    with server.agent(wire.hello(software="Armnn 22.0"), "unix:own") as armnn:
        with server.agent(wire.hello(), "unix:own") as driver:
            server.await_that("agents == 2")
            assert close(server, session, "--wait", 0, status=1).count("cut-by-server:") == 2
            assert hang_up(driver).startswith(wire.packet(0, 1))
        assert not Path("own").exists()
        armnn.sendall(wire.capture(1, {0: 1}) * 100_000)


def test_neither_a_reset_nor_a_limit_on_memory_changes_its_verdict(serve):
    server = serve("--keep-agents", 2)
    good, bad = server.open("EXPECT inferences == 1"), server.open("EXPECT inferences == 1")
    server.deliver(job(1), good["address"])
    for _ in range(3):
        server.deliver(job(9))
    server.ctl("reset")
    server.ctl("send", "--session", good["session"], "EXPECT inferences == 1")
    for count in (2, 1, 1, 1):
        server.deliver(job(count), bad["address"])
    close(server, good)
    close(server, bad, status=1)


def test_a_token_from_before_a_restart_is_refused(serve):
    old = serve("--control", "c")
    session = old.open()
    old.deliver(job(1), session["address"])
    old.stop()
    new = serve("--control", "c")
    new.deliver(job(1), new.open()["address"])
    for words in (["close"], ["status", "--session"], ["send", "EXPECT inferences == 1", "--session"]):
        assert "never opened" in new.ctl(*words, session["session"], status=2).err
    new.ctl("close", "", status=2)


def test_abandoned_sessions_expire_and_their_number_is_bounded(serve):
    server = serve(*HTTP, "--max-sessions", 2, "--session-timeout", "1s")
    busy = server.http("/api/v1/sessions", {})[1]
    with server.agent(job(1), busy["address"]) as peer:
        idle = server.http("/api/v1/sessions", {"labels": {"a": "b"}})[1]
        with server.agent(job(1), idle["address"]) as other:
            assert "--max-sessions" in server.ctl("open", status=2).err
            assert "2 open sessions" in server.ctl("status").out
            hang_up(other)
        until(lambda: len(server.http("/api/v1/sessions")[1]["sessions"]) == 1)
        assert "expired" in close(server, idle, status=1)
        server.open()
        status, answer = server.http(f"/api/v1/sessions/{busy['session']}/close", {"wait": "0s"})
        assert (status, [reason["code"] for reason in answer["reasons"]]) == (409, ["cut-by-server"])
        hang_up(peer)


def test_many_sessions_leave_nothing_behind(serve):
    server = serve(*HTTP, "--quiet")

    def cycle(times):
        for _ in range(times):
            session = server.http("/api/v1/sessions", {"annotations": True})[1]
            server.deliver(job(1), session["address"])
            assert server.http(f"/api/v1/sessions/{session['session']}/close", {})[0] == 200

    cycle(1)
    descriptors = server.descriptors()
    cycle(50)
    until(lambda: server.descriptors() <= descriptors)


def alike(text):
    """Without what differs between any two runs."""
    text = re.sub(r"127\.0\.0\.1:\d+( or @gatord_namespace)?|@gatord-[\w-]+|(?<=[Aa]gent )\d+|[\d.]+ [KM]iB", "#", text)
    return re.sub(r"Another process held.*\n", "", text)


@pytest.mark.parametrize(
    ("options", "commands", "script", "status"),
    [
        ([], "EXPECT inferences == 2\nEXPECT program memory < 1GiB", "$REPLAY", 0),
        (["--top", 1, "--label", "a=b"], "EXPECT inferences == 3", "$REPLAY", 1),
        (["-q"], "EXPECT inferences == 2", "$REPLAY; $REPLAY; exit 7", 7),
        (["-q"], "", "$REPLAY", 0),
        (["--agents", 2, "--linger", "50ms"], "", "$REPLAY", 1),
        (["--linger", "50s"], "EXPECT agents == 2", "$REPLAY; (sleep 0.1; $REPLAY) &", 0),
        (["--preload"], "", "$REPLAY", 1),
        ([], "LIST", "true", 1),
        (["--timeout", "100ms"], "LIST", "exec sleep 100", 124),
        ([], "EXPECT nonsense", "true", 2),
    ],
)
def test_run_on_a_server_gives_what_a_plain_run_gives(serve, options, commands, script, status):
    server = serve(*HTTP, commands="DISCONNECT")
    server.deliver(job(5))
    Path("f").write_text(commands)
    Path("stream").write_bytes(job(2))
    results = []
    for where in ([], ["--server", server.ready["control"] if status else f"http://{server.ready['http']}"]):
        words = (MOCK, "run", *where, *options, "-f", "f", "--report", "r", "--junit", "x", "--", "sh", "-c", script)
        result = run(*words, status=status, env={**os.environ, "REPLAY": f"{SIM} replay stream --speed max"})
        results.append([alike(result.out), alike(result.err)])
        if status != 2:
            report = json.loads(Path("r").read_text())
            results[-1] += [alike(Path("x").read_text()), list(report), report["verdict"], len(report["agents"])]
    assert results[0] == results[1]
    assert server.http("/api/v1/sessions")[1] == {"sessions": []}


def test_run_on_a_server_hears_annotations_and_refuses_what_it_cannot_do(serve):
    server = serve()
    on_server = (MOCK, "run", "--server", server.ready["control"])
    assert "Streamline annotations" in run(*on_server, "--", *PLAY, "--annotations").out
    for option in (["--record", "r"], ["--isolate"], ["--max-packet", "1MiB"]):
        assert "does not go with --server" in run(*on_server, *option, "--", "true", status=2).err
    assert "cannot run" in run(*on_server, "--", "./nothing", status=2).err
    assert "open session" not in server.ctl("status").out
    run(MOCK, "run", "--server", "nobody", "--", "touch", "ran", status=2)
    assert not Path("ran").exists()


def test_a_program_ends_with_its_server_and_never_passes(serve, spawn):
    server = serve()
    script = f"{' '.join(PLAY)}; touch up; exec sleep 1000"
    process = spawn(MOCK, "run", "--server", server.ready["control"], "--", "sh", "-c", script)
    until(Path("up").exists)
    server.process.kill()
    assert process.wait(DEADLINE) == 2


FIXED = """
import socket, sys
peer = socket.socket(socket.AF_UNIX)
peer.connect("\\0gatord_namespace".ljust(108, "\\0"))
peer.sendall(open(sys.argv[1], "rb").read())
peer.shutdown(1)
while peer.recv(1000): pass
"""


@needs_namespaces
def test_a_process_on_the_servers_fixed_socket_belongs_to_the_run_that_it_descends_from(own_network, serve):
    server = serve(listen=["@gatord_namespace"])
    Path("fixed.py").write_text(FIXED)

    def one(count):
        Path(f"{count}.stream").write_bytes(job(count))
        Path(f"{count}.commands").write_text(f"EXPECT inferences == {count}\nEXPECT agents == 1")
        script = f"env -i {sys.executable} fixed.py {count}.stream; true"
        run(MOCK, "run", "--server", server.ready["control"], "-f", f"{count}.commands", "--", "sh", "-c", script)

    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(one, count) for count in (1, 2, 3)]
        server.deliver(job(9))
    assert [one.result() for one in runs] == [None] * 3 and len(server.live()["agents"]) == 4


def begin_stop(server, spawn):
    stop = spawn(*server.ctl_command("stop", "--wait"))
    until(lambda: not (server.folder / "ready").exists())
    return stop


@pytest.mark.parametrize("control", [["--control", "c"], []])
def test_a_successor_takes_over_while_the_old_server_finishes(serve, spawn, control):
    name = f"upgrade-{os.getpid()}-{time.monotonic_ns()}"
    files = ("--pid-file", "pid", "--record", "runs", "--annotations-name", name, *control)
    old = serve(*HTTP, *files, listen=["127.0.0.1:0", "unix:agents"])
    board, session = old.agent(job(1)), old.open("EXPECT inferences == 2")
    annotator = annotate.connect(name)
    annotator.sendall(annotate.greeting(1, 70) + annotate.marker(1, "m"))
    old.await_that("agents == 2")
    script = f"touch $0; read _; {' '.join(PLAY)}"
    runs = [
        spawn(MOCK, "run", "-q", "--server", server, "--", "sh", "-c", script, f"up{i}", stdin=subprocess.PIPE)
        for i, server in enumerate((old.ready["control"], f"http://{old.ready['http']}"))
    ]
    until(lambda: Path("up0").exists() and Path("up1").exists())
    run(MOCK, "serve", "--pid-file", "pid", "--listen", "127.0.0.1:0", status=2)

    stop = begin_stop(old, spawn)
    assert old.http("/healthz")[0] == 200 and "is stopping" in old.ctl("open", status=2).err
    new = serve("--http", old.ready["http"], *files, listen=old.ready["listen"])
    new.deliver(job(3), "unix:agents")
    assert json.loads(run(MOCK, "ctl", *control, "status", "--json").out)["pid"] == new.process.pid
    assert new.http("/api/v1/agents")[1]["pid"] == new.process.pid

    old.deliver(job(2), session["address"])
    assert "PASSED" in run(MOCK, "ctl", *control, "close", session["session"]).out
    for process in runs:
        process.communicate(b"\n", DEADLINE)
        assert process.returncode == 0
    hang_up(board)
    hang_up(annotator)
    assert stop.wait(DEADLINE) == 0 and len(old.wait()["agents"]) == 5
    assert Path("pid").read_text() == f"{new.process.pid}\n" and not list(Path().glob("c.*"))
    until(lambda: f"@{name}-parent" in Path("/proc/net/unix").read_text())
    listed = json.loads(run(MOCK, "list", "runs", "--json").out)["runs"]
    assert [one["verdict"] for one in listed] == ["passed"] * 6
    new.ctl("stop")
    assert not Path("pid").exists()


@needs_namespaces
def test_an_upgrade_takes_no_process_out_of_its_session(own_network, serve, spawn):
    options, listen = ("--control", "c", "--annotations"), ["@gatord_namespace"]
    old = serve(*options, listen=listen)
    Path("f").write_text("EXPECT agents == 2")
    unreached = f"LD_PRELOAD= {SIM} play --duration 50ms"
    script = f"touch up; read _; {unreached} --connect @gatord_namespace; {unreached} --annotations"
    first = spawn(MOCK, "run", "-q", "--server", "c", "-f", "f", "--", "sh", "-c", script, stdin=subprocess.PIPE)
    until(Path("up").exists)
    stop = begin_stop(old, spawn)
    between = spawn(MOCK, "run", "-q", "--server", "c", "--", *PLAY)
    new = serve(*options, listen=listen)
    first.communicate(b"\n", DEADLINE)
    assert (first.returncode, between.wait(DEADLINE), stop.wait(DEADLINE)) == (0, 0, 0)
    assert len(new.live()["agents"]) == 1


@pytest.mark.parametrize("way", ["control", "http"])
def test_a_run_waits_for_a_successor_that_comes_after_the_old_server_has_gone(serve, spawn, way):
    old = serve(*HTTP, "--control", "c")
    old.ctl("stop")
    old.process.wait(DEADLINE)
    between = spawn(
        MOCK, "run", "-q", "--server", "c" if way == "control" else f"http://{old.ready['http']}", "--", *PLAY
    )
    with pytest.raises(subprocess.TimeoutExpired):
        between.wait(0.3)
    serve("--http", old.ready["http"], "--control", "c")
    assert between.wait(DEADLINE) == 0


def test_a_relative_address_is_in_the_clients_folder(serve):
    control = Path(serve().ready["control"]).resolve()
    Path("sub").mkdir()
    run(MOCK, "run", "--server", control, "--listen", "unix:agents", "--", *PLAY, cwd="sub")


def test_a_stop_waits_only_a_little_for_a_session_that_is_idle(serve, spawn):
    server = serve("--record", "runs")
    server.deliver(job(1), server.open("EXPECT inferences == 2")["address"])
    assert begin_stop(server, spawn).wait(DEADLINE) == 0
    assert "failed: expectation" in run(MOCK, "list", "runs").out


def test_a_session_that_its_test_never_closed_is_not_stored_as_passed(serve):
    server = serve("--record", "runs")
    sessions = [server.open("EXPECT inferences == 1") for _ in range(2)]
    for session in sessions:
        server.deliver(job(1), session["address"])
    server.ctl("close", sessions[0]["session"])
    server.stop()
    runs = json.loads(run(MOCK, "list", "runs", "--json").out)["runs"]
    assert [one["verdict"] for one in runs] == ["passed", "pending"]


ASK = """
import http.client, os, sys
os.setuid(int(sys.argv[1]))
for method, path in [("GET", "/healthz"), ("GET", "/metrics"), ("GET", "/api/v1/report"), ("POST", "/api/v1/reset")]:
    connection = http.client.HTTPConnection(sys.argv[2])
    connection.request(method, path, headers={"Authorization": "Bearer key"})
    print(connection.getresponse().status)
"""
needs_other_users = pytest.mark.skipif(
    os.geteuid() != 0 or Path("/proc/self/uid_map").read_text().split()[2] == "1", reason="it needs real root"
)


@needs_other_users
@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_without_a_token_other_users_get_only_health_and_metrics(serve, host):
    def statuses(server, user):
        return run(sys.executable, "-c", "import encodings.idna" + ASK, user, server.ready["http"]).out.split()

    server = serve("--http", f"{host}:0")
    assert statuses(server, 0) == ["200"] * 4 and statuses(server, 54321) == ["200", "200", "403", "403"]
    assert statuses(serve("--http", f"{host}:0", "--http-token", "key"), 54321) == ["200"] * 4


@needs_other_users
def test_a_request_of_a_process_that_has_closed_its_socket_is_not_taken_for_roots(serve):
    server = serve(*HTTP)
    server.deliver(job(1))
    server.process.send_signal(signal.SIGSTOP)
    script = "import encodings.idna, os, socket, sys; os.setuid(54321); host, port = sys.argv[1].split(':'); "
    request = b"POST /api/v1/reset HTTP/1.1\r\nHost: localhost\r\n\r\n"
    script += f"socket.create_connection((host, port)).sendall({request})"
    run(sys.executable, "-c", script, server.ready["http"])
    server.process.send_signal(signal.SIGCONT)
    assert [len(server.http("/api/v1/report")[1]["agents"]) for _ in range(3)] == [1] * 3


def test_it_does_not_start_without_its_control_socket():
    folder = Path(os.environ["XDG_RUNTIME_DIR"], "gatord-mock")
    folder.mkdir(mode=0o755)
    assert "not a private folder" in run(MOCK, "serve", "--listen", "127.0.0.1:0", status=2).err
