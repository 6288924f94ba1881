"""gatord-sim's bridge. A stream arrives whole, or both the bridge and the server say that it has not."""

import select
import socket
from pathlib import Path

import pytest

from helpers.programs import DEADLINE, SIM, codes, connect, dump, hang_up, raw_sums, read_packet, reasons, reset, until
from helpers.wire import ACK, Wire, counter, wire

STREAM = wire.hello() + wire.capture(1, {0: 9})
HALF_A_HEADER = bytes(4)


class Port:
    """The server's port. It refuses connections until it listens."""

    def __init__(self):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.settimeout(DEADLINE)
        self.socket.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"

    def listen(self):
        self.socket.listen()
        return self.address

    def accept(self):
        self.listen()
        peer = self.socket.accept()[0]
        peer.settimeout(DEADLINE)
        return peer


class Bridge:
    """With one application, which has connected."""

    def __init__(self, spawn, server, *options):
        words = ("--connect", server, "--listen", "unix:local", "--ready-file", "up", *options)
        with open("bridge.log", "wb") as log:
            self.process = spawn(SIM, "bridge", *words, stderr=log)
        until(Path("up").exists)
        self.application = connect("unix:local")

    log = property(lambda self: Path("bridge.log").read_text())

    def await_log(self, text):
        until(lambda: text in self.log, text)

    def stop(self):
        self.await_log("passed on")
        self.process.terminate()
        return self.process.wait(DEADLINE)

    def assert_whole(self, stream):
        assert self.stop() == 0, self.log
        assert f"all {len(stream)} bytes were passed on" in self.log

    def assert_lost(self, reason):
        assert self.stop() == 1, self.log
        assert f"lost data, because {reason}" in self.log
        assert "; all " not in self.log


@pytest.fixture
def port():
    port = Port()
    with port.socket:
        yield port


def read_to_end(peer):
    return b"".join(iter(lambda: peer.recv(65536), b""))


def captures(count):
    return b"".join(wire.capture(time, {0: 1}) for time in range(2, 2 + count))


def test_it_passes_only_whole_commands_and_outlives_the_server(spawn, port):
    bridge = Bridge(spawn, port.listen())
    application = bridge.application
    application.sendall(wire.metadata())
    server = port.accept()
    assert read_packet(server) == wire.metadata()
    server.sendall(ACK + wire.selection(10, 1, 2)[:-1])
    assert read_packet(application) == ACK
    reset(server)
    bridge.await_log("the server has gone")
    application.sendall(wire.capture(1, {0: 1}) * 100_000)
    with pytest.raises(BlockingIOError):
        application.setblocking(False)
        application.recv(1)
    application.close()
    bridge.await_log("2200000 bytes dropped")
    bridge.assert_lost("the server has gone")


def test_it_counts_half_a_packet_as_dropped_when_it_is_stopped(spawn, port):
    bridge = Bridge(spawn, port.listen())
    bridge.application.sendall(wire.metadata() + wire.capture(1, {0: 1})[:10])
    with port.accept() as server:
        assert read_packet(server) == wire.metadata()
        bridge.process.terminate()
        assert read_to_end(server) == HALF_A_HEADER
    assert bridge.process.wait(DEADLINE) == 1
    assert "10 bytes dropped" in bridge.log


def test_it_drains_the_application_and_drops_whole_packets(spawn, port):
    bridge = Bridge(spawn, port.listen(), "--buffer", "100KiB")
    stream = wire.hello(100) + b"".join(wire.capture(time, dict.fromkeys(range(100), 1)) for time in range(2)) * 30_000
    bridge.application.sendall(stream)
    bridge.application.close()
    bridge.await_log("the buffer is full")
    with port.accept() as server:
        received = read_to_end(server)
    packets = received[: -len(HALF_A_HEADER)]
    bridge.await_log(f"{len(packets)} bytes were passed on and {len(stream) - len(packets)} bytes dropped")
    assert codes(dump(packets)) == []
    assert codes(dump(received, status=1)) == ["truncated-stream"]
    bridge.assert_lost("the buffer was full")


def test_it_buffers_until_the_server_comes(spawn, serve):
    bridge = Bridge(spawn, "unix:later")
    bridge.application.sendall(STREAM)
    bridge.await_log("trying again")
    server = serve("--agents", 1, listen=["unix:later"])
    assert read_packet(bridge.application) == ACK
    hang_up(bridge.application)
    assert raw_sums(server.wait()["agents"][0]) == {"c0": 9}
    bridge.assert_whole(STREAM)


def test_it_stands_in_for_an_absent_server_but_not_for_a_silent_one(spawn, port):
    bridge = Bridge(spawn, port.listen())
    bridge.application.sendall(wire.metadata())
    silent = port.accept()
    # With its backlog full, the server leaves an attempt to connect unanswered, as a machine that is off does.
    port.socket.listen(0)
    filler = connect(port.address)
    assert select.select([port.socket], [], [], DEADLINE)[0]

    big, application = Wire(">"), connect("unix:local")
    application.sendall(big.metadata())
    assert read_packet(application, ">") == big.packet(0, 1)
    directory = big.directory([counter(0, set=1), counter(1, set=1), counter(2, max_uid=3)], sets=[(1, 1, "one")])
    application.sendall(directory)
    assert read_packet(application, ">") == big.selection(10_000, 0, 2, 3)
    assert not select.select([bridge.application], [], [], 0)[0]
    silent.close()
    filler.close()


def test_an_application_gets_one_acknowledgement_and_then_the_servers_commands(spawn, port):
    bridge = Bridge(spawn, port.address)
    bridge.application.sendall(STREAM)
    assert read_packet(bridge.application) == ACK
    assert read_packet(bridge.application) == wire.selection(10_000, 0, 1)
    with port.accept() as server:
        server.sendall(ACK + wire.selection(5, 1) + ACK)
        assert read_packet(bridge.application) == wire.selection(5, 1)
        assert read_packet(bridge.application) == ACK
        bridge.application.close()
        assert read_to_end(server) == STREAM
    bridge.assert_whole(STREAM)


def test_an_application_that_ends_before_any_answer_is_lost(spawn, serve):
    bridge = Bridge(spawn, "unix:later")
    bridge.application.sendall(wire.metadata() * 2)
    bridge.application.close()
    bridge.await_log("trying again")
    server = serve("--agents", 1, listen=["unix:later"])
    assert "truncated-stream" in reasons(server.wait(status=1))
    bridge.assert_lost("the application sent only its metadata")


def test_an_application_that_a_connected_server_never_answers_is_not_lost(spawn, port):
    bridge = Bridge(spawn, port.listen())
    bridge.application.sendall(wire.metadata())
    bridge.application.close()
    with port.accept() as server:
        assert read_to_end(server) == wire.metadata()
    bridge.assert_whole(wire.metadata())


@pytest.mark.parametrize("tail", [b"", captures(1)[:-4]], ids=["between packets", "inside a packet"])
def test_the_server_learns_of_dropped_packets_wherever_the_stream_ends(spawn, serve, tail):
    bridge = Bridge(spawn, "unix:later", "--buffer", "4KiB")
    bridge.application.sendall(STREAM + wire.capture(2, dict.fromkeys(range(1000), 1)) + tail)
    bridge.application.close()
    server = serve("--agents", 1, listen=["unix:later"])
    assert "truncated-stream" in reasons(server.wait(status=1))
    bridge.assert_lost("the buffer was full")


def test_a_stream_whose_end_the_server_resets_is_lost(spawn, port):
    bridge = Bridge(spawn, port.listen())
    bridge.application.sendall(STREAM)
    server = port.accept()
    server.sendall(ACK)
    assert read_packet(bridge.application) == ACK
    bridge.application.close()
    assert read_to_end(server) == STREAM
    reset(server)
    bridge.assert_lost("the server did not confirm the end")


def test_a_server_that_closes_before_it_has_received_all_confirms_nothing(spawn, port):
    port.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    bridge = Bridge(spawn, port.address)
    bridge.application.sendall(STREAM + captures(300))
    bridge.application.close()
    with port.accept() as server:
        assert server.recv(1)
        server.shutdown(socket.SHUT_WR)
        bridge.assert_lost("the server")


@pytest.mark.parametrize("ends_first", [False, True], ids=["running", "ended"])
def test_a_stream_in_the_backlog_of_a_stopping_server_goes_to_its_successor(spawn, serve, ends_first):
    with socket.create_server("server", family=socket.AF_UNIX) as stopping:
        bridge = Bridge(spawn, "unix:server")
        stream = STREAM + captures(15_000)
        bridge.application.sendall(stream)
        if ends_first:
            bridge.application.shutdown(socket.SHUT_WR)
        assert select.select([stopping], [], [], DEADLINE)[0]
    successor = serve("--agents", 1, listen=["unix:server"])
    bridge.application.close()
    assert raw_sums(successor.wait()["agents"][0]) == {"c0": 15_009}
    bridge.assert_whole(stream)


def test_a_stream_is_sent_again_only_three_times(spawn, port):
    bridge = Bridge(spawn, port.listen())
    bridge.application.sendall(STREAM)
    bridge.application.close()
    for _ in range(4):
        server = port.accept()
        assert read_to_end(server) == STREAM
        reset(server)
    bridge.assert_lost("the server did not confirm the end")


def test_what_is_kept_for_sending_again_gives_way_to_new_packets(spawn, port):
    bridge = Bridge(spawn, port.listen(), "--buffer", "4KiB")
    server = port.accept()
    for packet in [wire.metadata(), *[wire.capture(1, dict.fromkeys(range(300), 1))] * 5]:
        bridge.application.sendall(packet)
        assert read_packet(server) == packet
    reset(server)
    bridge.application.close()
    bridge.assert_lost("the server")
    assert "and 0 bytes dropped" in bridge.log


def test_a_slow_server_learns_that_a_stopped_bridge_had_more(spawn):
    with socket.create_server("server", family=socket.AF_UNIX) as listener:
        listener.settimeout(DEADLINE)
        bridge = Bridge(spawn, "unix:server")
        server = listener.accept()[0]
    # The bridge writes each of these by itself, so the socket fills up between two packets.
    large = wire.messages(wire.label(1, "x" * 33_000))
    bridge.application.sendall(wire.hello() + wire.declarations() + large * 30)
    bridge.application.close()
    bridge.process.terminate()
    assert bridge.process.wait(DEADLINE) == 1
    with server:
        assert "truncated-stream" in codes(dump(read_to_end(server), status=1))
