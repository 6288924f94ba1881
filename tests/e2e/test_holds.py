"""Nothing holds up reading. Each test blocks something for good, so none depends on how fast the machine is."""

import os
import resource
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from helpers.programs import (
    DEADLINE,
    SLOW_DISK,
    connect,
    dump,
    executions,
    hang_up,
    optimized_only,
    read_packet,
    recordings,
    until,
)
from helpers.wire import ACK, counter
from helpers.wire import wire as w

ON_SLOW_DISK = {**os.environ, "LD_PRELOAD": SLOW_DISK}


def all_of(counters, time=1):
    return w.capture(time, dict.fromkeys(range(counters), 1))


@optimized_only
def test_an_expectation_does_not_pass_over_data_that_is_unread(serve, spawn):
    server = serve("--record", "r", "--quiet", env=ON_SLOW_DISK)
    Path("frozen").touch()
    flooder, flood = server.agent(w.hello(100)), all_of(100) * 50_000
    sender = threading.Thread(target=flooder.sendall, args=(flood,), daemon=True)
    sender.start()
    until(lambda: "reading pauses" in server.err)
    quiet = server.agent(w.hello() + all_of(2))
    server.ctl("send", "--agent", 2, "EXPECT captures == 1")
    Path("few").write_text("EXPECT captures < 50000")
    check = spawn(*server.ctl_command("check", "--agent", 1, "-f", "few"), stdout=subprocess.PIPE, text=True)
    assert "agent 1: its data is still unread" in server.ctl("send", "EXPECT captures < 50000", status=1).out
    assert "agent 1: its data is still unread" in check.communicate(timeout=DEADLINE)[0]
    assert check.returncode == 1

    Path("frozen").unlink()
    sender.join()
    server.ctl("send", "--agent", 1, "EXPECT captures == 50000")
    hang_up(flooder), hang_up(quiet)


@optimized_only
def test_a_frozen_disk_slows_only_the_agent_that_outruns_it(serve):
    server = serve("--record", "r", "--quiet", env=ON_SLOW_DISK)
    Path("frozen").touch()
    flooder, flood = server.agent(w.hello(100)), all_of(100) * 50_000
    sender = threading.Thread(target=flooder.sendall, args=(flood,))
    sender.start()
    until(lambda: "reading pauses" in server.err)

    quiet = server.agent(w.hello() + all_of(2) + all_of(2, time=2))
    assert read_packet(quiet) == ACK
    server.await_that("captures == 2", "--agent", 2)
    assert sender.is_alive() and not any(Path("r").iterdir())

    Path("frozen").unlink()
    sender.join()
    hang_up(flooder), hang_up(quiet)
    assert [dump(path.read_bytes())["capture_count"] for path in recordings("r")] == [50_000, 2]


def test_a_log_on_a_full_pipe_stops_nothing(serve):
    os.mkfifo("log")
    with open(os.open("log", os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as pipe:
        while pipe.write(bytes(4096)):
            pass
        server = serve("--log-file", "log", "--agents", 20)
        for _ in range(20):
            server.deliver(w.hello() + all_of(2))
        assert [agent["capture_count"] for agent in server.wait()["agents"]] == [1] * 20


def test_a_report_that_nobody_reads_holds_up_no_other_request(serve):
    counters = 100 if os.environ.get("GATORD_SANITIZE") else 2000
    server = serve("--http", "127.0.0.1:0", "--quiet")
    for _ in range(12):
        server.deliver(w.hello(counters) + all_of(counters))
    sleepers = []
    for _ in range(6):
        sleepers.append(sleeper := connect(server.ready["http"]))
        sleeper.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        sleeper.sendall(b"GET /api/v1/report HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b"chunked" in sleeper.recv(1000)
    assert server.http("/healthz")[0] == 200
    assert server.http("/api/v1/agents/3")[1]["capture_count"] == 1
    streamed = server.http("/api/v1/report")[1]
    for sleeper in sleepers:
        sleeper.close()
    assert streamed["agents"] == server.stop()["agents"]


def test_links_that_wait_for_a_guid_are_joined_once_it_comes():
    links = b"".join(w.link(3, 10**6 + n, 777, "name") for n in range(5000))
    events = w.pack("IQIQ", 4, 1, 1, 777) * 100
    late_layer = w.typed(50, "layer") + w.link(3, 50, 777, "name") + w.link(0, 0, 50, "child") + w.workload(51, 50)
    stream = w.hello() + w.network() + w.messages(links + late_layer) + w.messages(events, w.label(777, "late"))
    assert executions(dump(stream + w.messages(w.execution(60, 51, 1, 5)))) == {"late": 1}


def test_a_first_capture_in_falling_order_is_exact():
    agent = dump(w.hello(5000) + w.capture(1, {uid: uid for uid in reversed(range(5000))}))
    assert [(series["uid"], series["raw_sum"]) for series in agent["series"]] == [(uid, uid) for uid in range(5000)]


def test_agents_past_the_memory_bound_are_dropped_and_their_failures_count(serve):
    server = serve("--keep-memory", "2MiB", "--agents", 21)
    server.deliver(w.hello() + w.packet(0, 1))
    for _ in range(20):
        server.deliver(w.hello(1000) + all_of(1000))
    report = server.wait(status=1)
    assert 0 < len(report["agents"]) < 20 and report["agents_dropped"] == 21 - len(report["agents"])
    assert not any(agent["findings"] for agent in report["agents"]) and "--keep-memory" in server.out


def test_equal_directories_are_kept_once(serve):
    def kept(directory_of):
        server = serve("--keep-memory", "4MiB", "--agents", 30, "--quiet")
        for number in range(30):
            server.deliver(
                w.metadata() + w.directory([counter(uid, f"{directory_of(number)}.{uid}") for uid in range(3000)])
            )
        return len(server.wait()["agents"])

    assert kept(lambda number: 0) == 30 > kept(lambda number: number)


@optimized_only
def test_departed_agents_take_no_more_than_the_bound(serve):
    server = serve("--keep-memory", "32MiB", "--quiet")
    stream = w.hello(10_000) + all_of(10_000)
    for _ in range(100):
        server.deliver(stream)
    assert server.memory() < 100


@optimized_only
def test_running_out_of_memory_ends_with_a_message_and_whole_recordings(serve):
    server = serve("--record", "r", "--quiet", env=ON_SLOW_DISK)
    first = w.hello(100) + all_of(100) * 5000
    peers = [server.agent(first)]
    server.await_that("captures == 5000")
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (int(server.memory("VmData") + 16) << 20,) * 2)
    with pytest.raises(OSError):
        for number in range(1000):
            names = [counter(uid, f"{number}.{uid}") for uid in range(20_000)]
            peers.append(server.agent(w.metadata() + w.directory(names)))
    assert server.process.wait(DEADLINE) == 2 and "out of memory" in server.err
    assert recordings("r")[0].read_bytes() == first


@optimized_only
def test_a_slow_log_is_whole_when_the_pid_file_goes(serve):
    os.mkfifo("log.pipe")
    with open(os.open("log.pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as log:
        server = serve("--log-file", "log.pipe", "--pid-file", "pid", env=ON_SLOW_DISK)
        server.process.terminate()
        until(lambda: not Path("pid").exists())
        assert (log.read() or b"").endswith(b"stopped\n")
