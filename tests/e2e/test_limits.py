"""Limits, memory, and faults of the machine."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from helpers.programs import (
    DEADLINE,
    MOCK,
    SIM,
    codes,
    connect,
    dump,
    executions,
    hang_up,
    limit,
    needs_namespaces,
    optimized_only,
    raw_sums,
    read_packet,
    recordings,
    reset,
    run,
    until,
)
from helpers.wire import ACK, END, START, counter, wire

w = wire
MEMORY_CAP = limit(resource.RLIMIT_AS, 128 << 20)


def captures(count):
    return b"".join(w.capture(time, {0: 1}) for time in range(count))


def all_pointing_at_one_string():
    count, text = 20_000, w.string("x" * 1_000_000)
    pointers = b"".join(w.pack("I", 4 * count + 8 * n) for n in range(count))
    records = b"".join(w.pack("II", n + 1 << 16 | 1, 8 * (count - n)) for n in range(count))
    return w.packet(0, 2, w.pack("6I", count << 16, 24, 0, 24, 0, 24) + pointers + records + text)


def in_packets(messages):
    messages = list(messages)
    return b"".join(w.messages(*messages[at : at + 100]) for at in range(0, len(messages), 100))


FLOODS = {
    "oversized-packet": lambda: w.pack("II", 3 << 26, 2**32 - 1) + bytes(50_000_000),
    "directory-too-large": all_pointing_at_one_string,
    "open spans": lambda: in_packets(w.execution(10**6 + n, 2, 1, None) for n in range(300_000)),
    "labels": lambda: in_packets(w.label(n, f"{n:04000}") for n in range(40_000)),
    "layers": lambda: in_packets(w.typed(10**6 + n, "layer") for n in range(300_000)),
    "dangling links": lambda: in_packets(w.link(3, n, 10**6 + n, "name") for n in range(600_000)),
    "events": lambda: in_packets(w.pack("IQIQ", 4, 1, 1, n) for n in range(600_000)),
    "unpaired-job": lambda: b"".join(w.job(0, n, n, {0: 1}) for n in range(600_000)),
}


@optimized_only
@pytest.mark.parametrize("name", FLOODS)
def test_a_flood_is_refused_under_a_memory_cap(name):
    stream = w.hello() + w.network("a") + w.inference(0, 1, 1) + FLOODS[name]()
    agent = dump(stream, status=1, preexec_fn=MEMORY_CAP)
    assert codes(agent)[0] == (name if "-" in name else "timeline-limit") and executions(agent)["a"] == 1


def repeated(text):
    return text * ((4 << 20) // len(text))


LARGE_FILES = {
    "short lines": lambda: repeated("LIST\n"),
    "blank lines": lambda: repeated("\n") * 3,
    "conditions": lambda: repeated("EXPECT layer a executions < 2\n"),
    "sections": lambda: repeated("AGENT test\nENABLE\n"),
    "names in one line": lambda: "SET 1ms" + repeated(" *"),
}


@optimized_only
@pytest.mark.parametrize("shape", LARGE_FILES)
def test_a_large_command_file_is_judged_under_a_memory_cap(shape):
    Path("f").write_text(LARGE_FILES[shape]() + "\nEXPECT inferences == 2")
    stream = w.hello() + w.network("a") + w.inference(0, 1, 1)
    result = run(MOCK, "check", "-", "-f", "f", input=stream, status=1, preexec_fn=MEMORY_CAP)
    assert "FAILED: 1 agent, 1 of " in result.out


def many_layers(count):
    """The layers L0, L1... of one network, which have each run once for 10 ns."""
    described = (w.layer(2 * n + 1, 0, f"L{n}") + w.workload(2 * n + 2, 2 * n + 1) for n in range(count))
    return (
        w.network() + in_packets(described) + in_packets(w.execution(10**7 + n, 2 * n + 2, 1, 11) for n in range(count))
    )


# If a line or a network cost a pass over all names, the next three tests would take minutes.
@optimized_only
def test_many_conditions_on_many_names():
    count = 20_000
    spans = in_packets(
        w.pack("IQ", 1, guid) + w.text(guid, "name", f"S{n}") + w.stamp(guid, START, 1) + w.stamp(guid, END, 5)
        for n, guid in enumerate(range(10**6, 10**6 + count))
    )
    lines = "EXPECT layer l{0} share < 1%\nEXPECT span S{0} total == 4ns\n"
    lines += "EXPECT counter X{0} total > 0\nSET 1ms Test/c{0}\n"
    Path("f").write_text("".join(map(lines.format, range(count))))
    result = run(MOCK, "check", "-", "-f", "f", input=w.hello(count) + many_layers(count) + spans, status=1)
    assert f"FAILED: 1 agent, {count} of {3 * count} expectations failed" in result.out


@optimized_only
def test_many_awaits_on_many_layers(serve):
    count = 10_000
    lines = "".join(f"AWAIT layer L{n} executions == 1 WITHIN 1min\n" for n in range(count))
    server = serve("--quiet", "--agents", 1, commands=lines + "DISCONNECT")
    with server.agent(w.hello() + many_layers(count)):
        assert len(server.wait()["expectations"]) == count


@optimized_only
def test_the_gate_pairs_many_networks_in_any_order():
    count = 30_000
    loads = [w.messages(w.load(10**6 + 10 * n, [f"L{n}"])) for n in range(count)]
    inferences = b"".join(w.inference(10**5 + n, 1000 * n, 100, network=10**6) for n in range(10))
    for name, order in (("base", loads), ("new", loads[::-1])):
        Path(name).write_bytes(w.hello() + w.declarations() + w.messages(w.vocabulary()) + b"".join(order) + inferences)
    assert "structure and backends: the same" in run(MOCK, "diff", "--slower", 10, "base", "new").out


def test_the_limit_on_counters_can_be_set():
    assert codes(dump(w.hello(3), "--max-counters", 2, status=1)) == ["directory-too-large"]


@optimized_only
def test_late_activation_of_a_thousand_layers():
    layers = range(1000)
    head = w.hello() + w.network() + w.messages(w.typed(7, "network"))
    listing = b"".join(w.typed(5000 + k, "workload") + w.link(0, 0xABCDEF, 5000 + k, "child") for k in layers)
    body = b"".join(
        w.messages(
            w.typed(1000 + n, "layer"),
            w.text(1000 + n, "name", f"L{n}"),
            w.link(0, 7, 1000 + n, "child"),
            listing.replace(w.pack("Q", 0xABCDEF), w.pack("Q", 1000 + n)),
        )
        for n in layers
    )
    agent = dump(
        head + body + in_packets(w.execution(9000 + k, 5000 + k, 1, 1 + k) for k in layers), preexec_fn=MEMORY_CAP
    )
    assert executions(agent, "total_ns") == {f"L{n}": n for n in layers}


@optimized_only
def test_memory_is_flat(serve):
    def inference(n):
        guid = 1000 + 10 * n
        workload = w.typed(guid, "workload") + w.link(0, 1, guid, "child")
        begin = w.typed(guid + 1, "inference") + w.stamp(guid + 1, START, n)
        return w.messages(
            workload, begin, w.execution(guid + 2, guid, n, n + 5), w.stamp(guid + 1, START + 1, n + 9)
        ) + w.capture(n, {0: 1})

    server = serve("--quiet")
    peer = server.agent(w.hello() + w.network("input") + b"".join(map(inference, range(15_000))))
    server.await_that("inferences == 15000")
    short = server.memory()
    peer.sendall(b"".join(map(inference, range(15_000, 150_000))))
    server.await_that("layer input executions == 150000")
    assert server.memory() < min(64, short * 1.1)


@optimized_only
@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 5100, reason="too few file descriptors")
def test_five_thousand_agents_beside_a_flood(serve, spawn):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    server = serve("--quiet", listen=["unix:s"])
    Path("flood.toml").write_text(
        'process_name = "flood"\nnetwork = [{interval = "1ns", layer = [{name = "a", time = "1ns"}]}]'
    )
    spawn(SIM, "play", "flood.toml", "--connect", server.address)
    server.await_that("inferences > 0")
    introduction = (
        w.directory([counter(uid) for uid in range(8)]) + w.network("a", "b", "c") + w.inference(0, 1, 10, 200, 3000)
    )
    peers = [
        server.agent(w.metadata(pid=pid) + introduction + w.capture(1, dict.fromkeys(range(8), pid)))
        for pid in range(5000)
    ]
    assert all(read_packet(peer) == ACK for peer in peers)
    assert len(os.listdir(f"/proc/{server.process.pid}/task")) < 10
    for peer in peers:
        hang_up(peer)
    assert server.memory() < 256
    agents = server.stop()["agents"][1:]
    assert sorted((a["metadata"]["pid"], raw_sums(a)["c7"], a["timeline"]["inferences"]) for a in agents) == [
        (n, n, 1) for n in range(5000)
    ]


def test_agents_past_the_limit_are_refused_and_dropped_ones_still_fail_the_verdict(serve):
    server = serve("--max-agents", 1, "--keep-agents", 2, "--agents", 4)
    first = server.agent(w.metadata() + w.packet(0, 1))
    assert read_packet(first) == ACK and server.deliver(w.metadata()) == b""
    hang_up(first)
    for _ in range(3):
        server.deliver(w.metadata())
    report = server.wait(status=1)
    assert ([agent["id"] for agent in report["agents"]], report["agents_dropped"]) == ([4, 5], 2)
    assert "--max-agents" in report["recent_rejections"][0]["reason"] and "--keep-agents" in server.out


def test_a_killed_server_leaves_a_recording_and_its_port(serve):
    server = serve("--record", "r", listen=["127.0.0.1:0", "unix:s"])
    stream = w.hello() + captures(3)
    peer = server.agent(stream)
    until(lambda: [path.stat().st_size for path in recordings("r")] == [len(stream)])
    server.process.kill()
    server.process.wait()
    again = serve("--record", "r", listen=server.ready["listen"])
    again.deliver(stream)
    assert [dump(path.read_bytes())["capture_count"] for path in recordings("r")] == [3, 3]
    peer.close()


@optimized_only
def test_without_descriptors_it_neither_spins_nor_gives_up(serve):
    server = serve(preexec_fn=limit(resource.RLIMIT_NOFILE, 40))
    peers = [server.agent(w.hello() + captures(2)) for _ in range(60)]
    until(lambda: "cannot accept" in server.err)

    def sleeps():
        texts = (path.read_text() for path in Path(f"/proc/{server.process.pid}/task").glob("*/status"))
        return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in texts)

    # A busy loop would never give up the processor of its own accord.
    before = sleeps()
    until(lambda: sleeps() > before + 15)
    for peer in peers:
        hang_up(peer)
    assert [agent["capture_count"] for agent in server.stop()["agents"]] == [2] * 60


@pytest.mark.parametrize("reader", ["closed", "asleep"])
def test_output_that_nobody_reads_stops_nothing(serve, reader):
    server = serve("-e", "--agents", 1, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if reader == "closed":
        server.process.stdout.close()
    server.deliver(w.hello() + captures(100_000))
    assert server.wait()["agents"][0]["capture_count"] == 100_000


def test_the_console_says_how_much_it_skipped(serve):
    server = serve("-e", stdout=subprocess.PIPE)
    server.deliver(w.hello() + captures(100_000))
    server.process.send_signal(signal.SIGTERM)
    assert b"[skipped " in server.process.communicate(timeout=DEADLINE)[0]


def test_a_reset_inside_a_packet(serve):
    server = serve("--agents", 1)
    peer = server.agent(w.hello() + captures(3)[:-2])
    server.await_that("captures == 2")
    reset(peer)
    # The reset is a finding of its own unless the agent had been silent for a while.
    assert codes(server.wait(status=1)["agents"][0]) in (["truncated-stream"], ["truncated-stream", "connection-reset"])


@optimized_only
def test_thousands_of_reconnections_leave_nothing_behind(serve):
    server = serve("--quiet", "--keep-agents", 100, "--record", "r", listen=["unix:s"])
    stream = w.hello() + w.network("a") + w.inference(0, 1, 1) + captures(2)

    def reconnect(times):
        for _ in range(times):
            server.deliver(stream)
            connect(server.address).close()
        server.deliver(stream)
        return server.memory("VmRSS"), server.descriptors()

    memory, descriptors = reconnect(500)
    later = reconnect(4000)
    assert later[0] < memory + 1 and later[1] <= descriptors


@needs_namespaces
def test_a_tcp_peer_that_vanishes_is_given_up(own_network, serve):
    server = serve("--peer-timeout", "1s", "--agents", 1, commands="ACK NEVER")
    peer = server.agent(w.hello() + captures(2))
    server.await_that("captures == 2")
    run("ip", "link", "set", "lo", "down")
    try:
        (agent,) = server.wait(status=1)["agents"]
        assert (agent["capture_count"], codes(agent)[0]) == (2, "connection-reset")
    finally:
        run("ip", "link", "set", "lo", "up")
    peer.close()
