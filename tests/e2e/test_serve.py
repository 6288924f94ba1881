"""The daemon: listeners, console, files and life cycle."""

import fcntl
import json
import os
import pty
import signal
import socket
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from helpers.programs import (
    MOCK,
    SIM,
    SOURCE,
    codes,
    connect,
    dump,
    hang_up,
    needs_namespaces,
    raw_sums,
    read_packet,
    read_until,
    recordings,
    run,
    until,
)
from helpers.wire import ACK, Wire, counter, wire


@pytest.mark.parametrize("address", ["127.0.0.1:0", "[::1]:0", f"@gatord-test-{os.getpid()}", "unix:socket"])
@pytest.mark.parametrize("order", "<>")
def test_an_agent_is_acknowledged_selected_summed_and_recorded(serve, address, order):
    if address.startswith("[") and "lo" not in Path("/proc/net/if_inet6").read_text():
        pytest.skip("no IPv6")
    w = Wire(order)
    server = serve("--agents", 1, "--record", "recordings", listen=[address])
    parts = [
        w.metadata(name="../a b"),
        w.directory([counter(0, "Busy", max_uid=1, device=1, multiplier=0.5, units="cycles")], devices=[(1, 2, "Npu")]),
        w.capture(50, {0: 2**32 - 1, 1: 4}) + w.capture(50, {0: 2**32 - 1, 1: 8}) + w.capture(9, {1: 6}),
    ]
    peer = server.agent(parts[0])
    assert read_packet(peer, order) == w.packet(0, 1)
    peer.sendall(parts[1])
    assert read_packet(peer, order) == w.selection(10_000, 0, 1)
    peer.sendall(parts[2])
    hang_up(peer)

    (agent,) = server.wait()["agents"]
    keys = ("core", "samples", "raw_sum", "total", "min", "mean", "max", "last")
    assert [series["raw_sum"] for series in agent["series"]] == [2**33 - 2, 18]
    assert [agent["series"][1][key] for key in keys] == [1, 3, 18, 9, 2, 3, 4, 3]
    (recording,) = Path("recordings").glob("*.pipe")
    assert recording.read_bytes() == b"".join(parts)
    assert json.loads(run(MOCK, "dump", "--json", recording).out)["agents"] == [agent]
    assert dump(recording.read_bytes()) == {**agent, "labels": {}}
    assert all(word in server.out for word in ("Npu", "Busy", "cycles", "Summary of agent 1", "PASSED"))
    assert "\x1b" not in server.out


def test_per_job_captures_are_paired_by_object_id():
    jobs = [
        wire.job(0, 10, 1, {0: 5}),
        wire.job(0, 20, 2, {0: 6}),
        wire.job(1, 50, 2, {0: 8}),
        wire.job(1, 90, 1, {0: 9}),
    ]
    agent = dump(wire.hello() + b"".join(jobs))
    assert [(job["object_id"], job["end_ns"] - job["start_ns"], job["values"]) for job in agent["jobs"]["recent"]] == [
        (2, 30, [{"uid": 0, "raw_before": 6, "raw_after": 8}]),
        (1, 80, [{"uid": 0, "raw_before": 5, "raw_after": 9}]),
    ]
    assert (agent["capture_count"], codes(agent)) == (4, [])


def test_bad_peers_cost_a_good_agent_nothing(serve):
    server = serve("--record", "recordings", commands="SEND " + "00" * 600_000 + "\n" + "SEND " + "00" * 600_000)
    good, silent = server.agent(wire.hello(name="good")), connect(server.address)
    whole = wire.capture(1, {0: 5})
    broken = {
        "oversized": wire.pack("II", 3 << 26, 0xFFFFFFF0) + b"more" * 1000,
        "offset": wire.packet(0, 2, wire.pack("6I", 1 << 16, 9999, 0, 24, 0, 24)),
        "cut": whole[:-3],
    }
    assert server.deliver(b"GET / HTTP/1.0\r\n\r\n") == b""
    for time, (name, tail) in enumerate(broken.items()):
        good.sendall(wire.capture(time, {0: 5}))
        server.deliver(wire.hello(name=name) + whole + tail)
        (recording,) = Path("recordings").glob(f"*-{name}-*.pipe")
        assert recording.read_bytes().endswith(whole + tail)
    hang_up(good)

    report = server.stop(status=1)
    silent.close()
    seen = {agent["metadata"]["process_name"]: (raw_sums(agent), codes(agent)) for agent in report["agents"]}
    assert seen["good"] == ({"c0": 15}, [])
    assert seen["oversized"] == ({"c0": 5}, ["oversized-packet"])
    assert seen["offset"] == ({"c0": 5}, ["offset-out-of-range"])
    assert seen["cut"] == ({"c0": 5}, ["truncated-stream"])
    assert "magic" in report["recent_rejections"][0]["reason"] and not report["passed"]


def test_a_silent_peer_is_dropped_at_the_deadline_and_an_agent_never(serve):
    server = serve("--handshake-timeout", "1s")
    agent = server.agent(wire.metadata())
    assert read_packet(agent) == ACK
    assert connect(server.address).recv(1) == b""
    agent.sendall(wire.directory([counter(0)]))
    assert read_packet(agent) == wire.selection(10_000, 0)


def test_the_default_selection_respects_counter_sets(serve):
    peer = serve().agent(
        wire.metadata() + wire.directory([counter(uid, set=uid % 2) for uid in range(7)], sets=[(1, 2, "S")])
    )
    assert [read_packet(peer), read_packet(peer)] == [ACK, wire.selection(10_000, 0, 1, 2, 3, 4, 6)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_even_a_stalled_agent(serve, number):
    server = serve("--quiet", commands="SET 0\nSTALL 1h")
    peer = server.agent(wire.hello())
    read_packet(peer)
    peer.sendall(b"".join(wire.capture(time, {0: 1}) for time in range(500)))
    assert server.live()["agents"][0]["capture_count"] == 0
    assert server.stop(status=1, number=number)["agents"][0]["capture_count"] == 500
    assert server.out == ""


def test_the_console_shows_captures_packets_and_the_directory_again(serve):
    server = serve("-e")
    peer = server.agent(wire.hello() + wire.capture(77, {1: 12345}))
    until(lambda: "Agent 1, capture 1" in server.out)
    assert "timestamp_ns=77" in server.out and server.out.count("Category Test") == 1
    server.process.send_signal(signal.SIGUSR1)
    until(lambda: server.out.count("Category Test") == 2)
    peer.close()


def test_a_terminal_gets_colour_and_lines_that_fit(serve):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    server = serve("--agents", 1, stdout=terminal)
    run(SIM, "play", "--connect", server.address, "--duration", "50ms")
    shown = read_until(reader, b"PASSED")
    assert b"\x1b[1m" in shown
    for code in (0, 1, 2, 32):
        shown = shown.replace(b"\x1b[%dm" % code, b"")
    assert max(map(len, shown.splitlines())) <= 60


@pytest.mark.parametrize(
    "option", ["--record", "--report", "--junit", "--ready-file", "--pid-file", "--log-file", "--control"]
)
def test_an_unwritable_output_is_an_error_at_the_start(option):
    assert "/proc/none/x" in run(MOCK, "serve", "--listen", "127.0.0.1:0", option, "/proc/none/x", status=2).err


@pytest.mark.parametrize("address", ["127.0.0.1:0", f"@gatord-taken-{os.getpid()}", "unix:socket"])
def test_a_taken_address_is_named(serve, address):
    server = serve(listen=[address])
    message = run(MOCK, "serve", "--daemon", "--listen", server.address, status=2).err
    assert server.address in message and "in use" in message
    assert address.startswith("unix:") or "--isolate" in message
    assert server.stop()["rejected"] == 0


def test_the_daemon_locks_its_pid_file_logs_and_tells_systemd(monkeypatch):
    Path("pid").write_text("1\n")
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind("notify")
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    command = (MOCK, "serve", "--daemon", "--listen", "127.0.0.1:0", "--pid-file", "pid", "--ready-file", "ready")
    run(*command, "--log-file", "log", "--log-size", 1024, "--log-files", 2)
    ready = json.loads(Path("ready").read_text())
    try:
        assert systemd.recv(99, socket.MSG_DONTWAIT) == b"READY=1"
        assert str(ready["pid"]) in run(*command, status=2).err
        assert int(Path("pid").read_text()) == ready["pid"]
        run(SIM, "play", "--connect", ready["listen"][0], "--agents", 40, "--duration", "1ms")
    finally:
        os.kill(ready["pid"], signal.SIGTERM)
    until(lambda: not Path("pid").exists())
    assert sorted(path.name for path in Path().glob("log*")) == ["log", "log.1", "log.2"]


def test_a_daemon_names_its_address_before_the_command_returns():
    # On one processor and without preemption, the log's thread runs as late as it can.
    late_log = ("taskset", "-c", min(os.sched_getaffinity(0)), "chrt", "--batch", 0)
    for _ in range(5):
        said = run(*late_log, MOCK, "serve", "--daemon", "--listen", "127.0.0.1:0", "--pid-file", "pid").err
        os.kill(int(Path("pid").read_text()), signal.SIGTERM)
        until(lambda: not Path("pid").exists())
        assert "listening on 127.0.0.1:" in said


def test_flags_win_over_the_configuration(serve):
    Path("etc").mkdir()
    Path("etc/c.toml").write_bytes(
        b'\xef\xbb\xbfLISTEN = ["unix:x"]\r\nagents = 5\r\nmax-packet = "1KiB"\r\nrecord = "here"'
    )
    server = serve("--config", "etc/c.toml", "--agents", 1)
    server.deliver(wire.hello() + wire.packet(9, 9, bytes(1025)))
    assert codes(server.wait(status=1)["agents"][0]) == ["oversized-packet"]
    assert len(server.ready["listen"]) == 1 and len(recordings("etc/here")) == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lisen = []", '"listen"'),
        ("quiet = 1", "true or false"),
        ("agents = 0", "from 1"),
        ('listen = ["x"]', "HOST:PORT"),
        ("a b", ""),
    ],
)
def test_a_wrong_configuration_is_an_error_with_its_line(line, cause):
    Path("c.toml").write_text(f"# first\necho = true\n{line}\n")
    message = run(MOCK, "serve", "--config", "c.toml", status=2).err
    assert "c.toml:3:" in message and cause in message


@needs_namespaces
def test_the_defaults_and_the_example_configuration(serve, own_network):
    for options in ([], ["--config", SOURCE / "configs/gatord-mock.toml"]):
        server = serve(*options, listen=[])
        assert server.ready["listen"] == ["127.0.0.1:4242", "@gatord_namespace"]
        server.stop()


def test_gatordmocks_command_line(spawn):
    Path("f").write_text("A remark\nLIST please\nlist\nWAIT soon\nSET 500 9 1 too\nWAIT 1000\nENABLE\r\nDISABLE")
    name = f"gatord-legacy-{os.getpid()}"
    with open("out", "wb") as out:
        server = spawn(MOCK, "--file", "f", "--namespace", name, "--echo", stdout=out, stderr=subprocess.PIPE)
    until(lambda: name in Path("/proc/net/unix").read_text())
    warnings = [read_until(server.stderr, b"\n") for _ in range(4)]
    assert [b"f:%d:" % line in warning for line, warning in zip((1, 3, 4), warnings, strict=False)] == [True] * 3
    for _ in range(2):
        peer = connect("@" + name)
        peer.sendall(wire.hello())
        expected = [ACK, wire.packet(0, 3), wire.selection(500, 9, 1), wire.packet(0, 6), wire.packet(0, 7)]
        assert [read_packet(peer) for _ in expected] == expected
        peer.sendall(wire.capture(1, {0: 1}))
        assert hang_up(peer) == b""
    server.send_signal(signal.SIGINT)
    assert server.wait(60) == 0
    assert Path("out").read_text().count("EVENTS IN CATEGORY: Test") == 2
    assert "f:1:" in run(MOCK, "serve", "-f", "f", status=2).err


@pytest.mark.parametrize("program", [MOCK, SIM])
def test_version_and_usage(program):
    assert run(program, "--version").out.startswith(Path(program).name + " 0.")
    assert "did you mean" in run(program, "sreve", status=2).err
    run(program, status=2)
