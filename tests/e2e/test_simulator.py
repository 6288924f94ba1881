"""gatord-sim's play and replay, against a server written here."""

import select
import signal
import socket
import struct
from pathlib import Path

import pytest

from helpers.programs import (
    DEADLINE,
    SIM,
    SOURCE,
    codes,
    executions,
    read_packet,
    run,
    until,
)
from helpers.wire import ACK, Wire, wire


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE)
        yield server


def address_of(listener):
    return f"127.0.0.1:{listener.getsockname()[1]}"


def accept(listener):
    peer = listener.accept()[0]
    peer.settimeout(DEADLINE)
    return peer


@pytest.mark.parametrize(("order", "name"), [("<", "little"), (">", "big")])
def test_play_obeys_the_server(spawn, listener, order, name):
    w = Wire(order)
    process = spawn(SIM, "play", "--connect", address_of(listener), "--byte-order", name)
    peer = accept(listener)

    def next_of(family, number):
        while (packet := read_packet(peer, order))[:4] != w.packet(family, number)[:4]:
            pass
        return packet

    assert next_of(0, 0)[8:12] == w.pack("I", 0x45495434)
    peer.sendall(w.packet(0, 1))
    directory = next_of(0, 2)
    peer.sendall(w.packet(0, 3) + w.selection(2000, 5, 999, 1))
    assert (next_of(0, 2), next_of(0, 4)) == (directory, w.selection(2000, 1, 5))
    first, second = (struct.unpack(order + "QHIHI", next_of(3, 0)[8:]) for _ in range(2))
    assert (second[0] - first[0], first[1], first[3]) == (2_000_000, 1, 5)

    job = w.packet(0, 5, w.pack("QH", 42, 4))
    peer.sendall(w.selection(0) + w.packet(0, 7) + job)
    assert next_of(0, 5) == job
    following = [read_packet(peer, order) for _ in range(20)]
    assert [(p[:4], p[16:26]) for p in following] == [(w.packet(3, 8 + n % 2)[:4], job[8:]) for n in range(20)]
    process.send_signal(signal.SIGINT)
    hang_up_after_reading(peer)
    assert process.wait(DEADLINE) == 0


def hang_up_after_reading(peer):
    with peer:
        return b"".join(iter(lambda: peer.recv(65536), b""))


def test_agents_are_seeded_and_a_late_timeline_is_sent_as_armnn_does(serve):
    Path("s.toml").write_text("timeline = false\n" + (SOURCE / "configs/npu.toml").read_text())
    server = serve("--agents", 3, "--record", "r", commands="ENABLE\nAWAIT inferences >= 3 WITHIN 50s\nDISCONNECT")
    assert (
        "3 of 3 agents: the server closed"
        in run(SIM, "play", "s.toml", "--connect", server.address, "--agents", 3, status=1).err
    )
    for agent in server.wait()["agents"]:
        assert "late-activation" in codes(agent) and executions(agent)["pool"] == executions(agent)["conv1"] >= 3

    def layer_times():
        server = serve("--agents", 1)
        run(SIM, "play", SOURCE / "configs/npu.toml", "--connect", server.address, "--duration", "90ms")
        return executions(server.wait()["agents"][0], "total_ns")

    assert layer_times() == layer_times() != {}


def test_the_example_of_an_old_board(serve):
    server = serve("--agents", 1)
    run(SIM, "play", SOURCE / "configs/old-board.toml", "--connect", server.address)
    (agent,) = server.wait()["agents"]
    assert (agent["byte_order"], agent["release"], executions(agent, "total_ns")["dense"], codes(agent)) == (
        "big",
        "20.02",
        80_000_000,
        [],
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('nmae = "x"', '"name"'),
        ('device = "none"', "not declared"),
        ("multiplier = 0", "never 0"),
        ('waveform = "saw"', "sine"),
        ("value = -1", "from 0"),
    ],
)
def test_a_wrong_scenario_is_an_error_with_its_line(line, cause):
    Path("s.toml").write_text(f'[[category]]\nname = "C"\n[[category.counter]]\nname = "c"\n{line}')
    message = run(SIM, "play", "s.toml", "--connect", "unix:none", status=2).err
    assert "s.toml:5:" in message and cause in message


def test_no_server_is_a_failure_to_start():
    assert "unix:none" in run(SIM, "play", "--connect", "unix:none", status=2).err
    assert "GATORD_ADDRESS" in run(SIM, "play", status=2).err


@pytest.mark.parametrize("speed", ["max", "1000"])
@pytest.mark.parametrize("tail", [b"", b"\0\0\0", b"\xff" * 300_000], ids=["whole", "cut", "garbage"])
def test_replay_sends_every_byte(spawn, listener, speed, tail):
    stream = wire.hello() + b"".join(wire.capture(time * 10**4, {0: time}) for time in range(20_000)) + tail
    Path("r").write_bytes(stream)
    process = spawn(SIM, "replay", "r", "--connect", address_of(listener), "--speed", speed)
    peer = accept(listener)
    peer.sendall(ACK)
    assert hang_up_after_reading(peer) == stream and process.wait(DEADLINE) == 0


def test_a_paced_replay_holds_back_what_lies_in_the_future(serve, spawn):
    Path("r").write_bytes(
        wire.hello() + wire.capture(0, {0: 1}) + wire.capture(10**18, {1: 1}) + wire.capture(50 * 10**9, {0: 1})
    )
    server = serve()
    spawn(SIM, "replay", "r", "--connect", server.address, "--speed", "0.001")
    server.await_that("captures >= 2")
    assert server.stop()["agents"][0]["capture_count"] == 2


def test_agents_wait_for_room_in_the_backlog_of_a_unix_socket(spawn):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        listener.listen(0)
        listener.settimeout(DEADLINE)
        simulator = spawn(SIM, "play", "--connect", "unix:socket", "--agents", 20)
        # The backlog stays full until the simulator has had to wait.
        until(
            lambda: (
                "\nState:\tR" not in Path(f"/proc/{simulator.pid}/status").read_text()
                and select.select([listener], [], [], 0)[0]
            )
        )
        peers = [listener.accept()[0] for _ in range(20)]
    assert {read_packet(peer)[8:12] for peer in peers} == {b"4TIE"}
