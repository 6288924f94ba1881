"""How a server and a bridge stop while agents are connected."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from helpers import annotate
from helpers.programs import DEADLINE, MOCK, SIM, SOURCE, agents_in, codes, connect, hang_up, read_until, reasons, until
from helpers.wire import counter, wire

ARMNN = wire.hello(software="Armnn 22.0") + wire.capture(1, {0: 1})
WAITING = "waiting up to 10 s for 1 Arm NN application"


def refuses(address):
    try:
        connect(address).close()
    except OSError:
        return True
    return False


@contextlib.contextmanager
def connected(server, stream=ARMNN, address=None):
    with server.agent(stream, address) as peer:
        server.await_that("captures == 1")
        yield peer


def test_armnn_is_read_to_its_end_and_nobody_else_is_let_in(serve):
    server = serve("--agents", 1)
    with connected(server) as peer:
        server.process.terminate()
        until(lambda: WAITING in server.err and refuses(server.address))
        peer.sendall(wire.capture(2, {0: 1}))
        hang_up(peer)
    assert server.wait()["agents"][0]["capture_count"] == 2


def test_after_ten_seconds_it_is_cut_off_and_ctl_says_so(serve):
    server = serve("--agents", 1)
    with connected(server):
        assert "the wait ran out" in server.ctl("stop", status=1).err
        assert reasons(server.wait(status=1)) == ["cut-by-server"]


@pytest.mark.parametrize("how", ["second signal", "--wait 0"])
def test_it_can_be_cut_off_at_once(serve, how):
    server = serve("--agents", 1)
    with connected(server):
        if how == "--wait 0":
            server.ctl("stop", "--wait", 0)
        else:
            server.process.terminate()
            until(lambda: WAITING in server.err)
            server.process.send_signal(signal.SIGINT)
        assert reasons(server.wait(status=1)) == ["cut-by-server"]
        assert (WAITING in server.err) == (how == "second signal")


def test_another_agent_is_not_waited_for_but_does_not_pass(serve):
    server = serve("--agents", 1)
    with connected(server, wire.hello() + wire.capture(1, {0: 1})):
        assert reasons(server.stop(status=1)) == ["cut-by-server"] and "waiting" not in server.err


def test_the_last_of_the_wanted_agents_does_not_abort_another(serve):
    server = serve("--agents", 1)
    with connected(server) as peer:
        server.deliver(wire.hello())
        until(lambda: WAITING in server.err)
        hang_up(peer)
    assert len(server.wait()["agents"]) == 2


@pytest.mark.parametrize(("counted", "is_loss"), [(3, False), (4, False), (5, True)])
def test_only_inferences_under_way_may_be_missing_when_the_server_hangs_up(serve, counted, is_loss):
    server = serve("--agents", 1, "--record", "runs")
    runtime = wire.directory([counter(0, "Inferences run")], category="ArmNN_Runtime")
    timeline = wire.network("a") + b"".join(wire.inference(i, 10 * i, 5) for i in range(3))
    with server.agent(wire.metadata() + runtime + timeline + wire.capture(1, {0: counted})):
        server.await_that("captures == 1")
        server.ctl("send", "DISCONNECT")
        (live,) = server.wait(status=int(is_loss))["agents"]
    (stored,) = agents_in("runs", status=int(is_loss))
    assert codes(live) == codes(stored) == ["fewer-inferences"] * is_loss


@pytest.fixture
def annotated(serve):
    name = f"stopping-{uuid.uuid4().hex}"
    return serve("--annotations-name", name), name


def thread_of(name, pid, number=1):
    peer = annotate.connect(name)
    peer.sendall(annotate.greeting(number, pid) + annotate.marker(1, "m"))
    return peer


def test_a_stop_hears_new_threads_but_no_new_annotating_process(annotated, spawn):
    server, name = annotated
    with thread_of(name, 70) as first:
        server.await_that("marker m == 1")
        stop = spawn(*server.ctl_command("stop", "--wait"))
        until(lambda: refuses(server.address))
        with thread_of(name, 71) as late, contextlib.suppress(ConnectionResetError):
            assert late.recv(1) == b""
        hang_up(thread_of(name, 70, 2))
        hang_up(first)
    report = server.wait()
    assert [(agent["metadata"]["pid"], agent["threads"]) for agent in report["agents"]] == [(70, 2)]
    assert report["passed"] and stop.wait(DEADLINE) == 0


@pytest.mark.parametrize("has_thread", [True, False])
def test_an_annotating_process_that_runs_on_is_cut_off(annotated, has_thread):
    server, name = annotated
    with annotate.connect(name + "-parent"), thread_of(name, os.getpid()) as thread:
        server.await_that("marker m == 1")
        if not has_thread:
            hang_up(thread)
        assert codes(server.stop()["agents"][0]) == ["cut-by-server"]


def test_a_run_that_was_asked_to_stop_fails_although_its_program_finished(spawn):
    Path("stream").write_bytes(ARMNN)
    script = "import os, sys; from helpers import programs as p; s = p.connect(os.environ['GATORD_ADDRESS']); "
    script += "s.sendall(open('stream', 'rb').read()); p.read_packet(s); print(s.getpeername()[1], flush=True); input()"
    script += "; s.shutdown(1); os._exit(0)"
    words = (MOCK, "run", "--control", "c", "--report", "r", "--", sys.executable, "-Bc", script)
    variables = {**os.environ, "PYTHONPATH": f"{SOURCE}/tests"}
    process = spawn(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)
    port = int(read_until(process.stdout, b"\n"))
    spawn(MOCK, "ctl", "--control", "c", "stop")
    until(lambda: refuses(f"127.0.0.1:{port}"))
    process.communicate(b"\n", DEADLINE)
    assert process.returncode != 0 and not json.loads(Path("r").read_text())["passed"]


def test_the_server_learns_that_the_bridge_cut_off_any_agent(serve, spawn):
    server = serve("--agents", 1)
    bridge = spawn(SIM, "bridge", "--connect", server.address, "--listen", "unix:local", "--ready-file", "up")
    until(Path("up").exists)
    with connected(server, wire.hello() + wire.capture(1, {0: 1}), "unix:local"):
        bridge.terminate()
        assert bridge.wait(DEADLINE) == 1 and not Path("up").exists()
    assert "truncated-stream" in reasons(server.wait(status=1))


def test_a_second_signal_stops_the_bridge_and_the_server_learns_of_the_cut(serve, spawn):
    server = serve("--agents", 1)
    words = ("--connect", server.address, "--listen", "unix:local", "--ready-file", "up")
    bridge = spawn(SIM, "bridge", *words, stderr=subprocess.PIPE)
    until(Path("up").exists)
    with connected(server, address=json.loads(Path("up").read_text())["listen"][0]):
        bridge.terminate()
        read_until(bridge.stderr, WAITING.encode())
        assert refuses("unix:local")
        bridge.terminate()
        assert bridge.wait(DEADLINE) == 1
    assert "truncated-stream" in reasons(server.wait(status=1))


def test_only_serve_notifies_systemd(serve, spawn):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.setblocking(False)
        variables = {**os.environ, "NOTIFY_SOCKET": str(Path("notify").resolve())}
        command = (MOCK, "run", "--", SIM, "play", "--duration", "20ms")
        assert spawn(*command, env=variables, stdout=subprocess.DEVNULL).wait(DEADLINE) == 0
        with pytest.raises(BlockingIOError):
            systemd.recv(100)
        serve(env=variables).stop()
        assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"STOPPING=1"]
