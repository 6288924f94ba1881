"""Measures the longest time that a quiet agent's packet lies unread, beside each of several synthetic loads."""

import argparse
import contextlib
import fcntl
import multiprocessing
import os
import random
import resource
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from helpers import programs  # noqa: E402
from helpers.programs import ARMNN_APP, SLOW_DISK, read_packet, until  # noqa: E402
from helpers.wire import counter  # noqa: E402
from helpers.wire import wire as w  # noqa: E402

LOADS = {}
ARMNN_INFERENCES = 300


def load(title, **server):
    """The function gets the server, prepares, and returns the step that is repeated while the quiet agent is timed."""

    def register(function):
        LOADS[title] = (function, server)
        return function

    return register


def capture_of(uids):
    return w.capture(time.monotonic_ns(), dict.fromkeys(uids, 1))


def crowd(server, agents, counters):
    hello, capture = w.hello(counters), capture_of(range(counters))
    peers = [server.agent(hello + capture) for _ in range(agents)]
    server.await_that("captures >= 1", "--agent", agents)

    def change_all():
        for peer in peers:
            peer.sendall(capture)

    return change_all


@load("no load")
def idle(server):
    return lambda: time.sleep(0.05)


@load("/metrics with 1,500 agents of 500 counters")
def metrics(server):
    change_all = crowd(server, 1500, 500)
    return lambda: (change_all(), server.http("/metrics"))


@load("one agent of those, and ctl status")
def one_agent(server):
    change_all = crowd(server, 1500, 500)
    return lambda: (change_all(), server.http("/api/v1/agents/7"), server.ctl("status", "--json"))


@load("the live page with 2,000 agents of 1,000 counters")
def live_page(server):
    change_all = crowd(server, 2000, 1000)
    return lambda: (change_all(), server.http("/api/v1/agents"), server.http("/api/v1/agents/1"))


@load(
    "judging 3,000 expectations on 10,000 counters",
    commands="".join(f"EXPECT counter c{3 * n} total == 1\n" for n in range(3000)),
)
def judging(server):
    stream = w.hello(10_000) + capture_of(range(10_000))
    return lambda: server.deliver(stream)


@load("AWAIT on a name that is not there", commands='AWAIT counter "a name that never comes" total > 0 WITHIN 1h')
def awaiting(server):
    peer, capture = server.agent(w.hello(10_000)), capture_of(range(10_000))
    wait = {"condition": "counter 'no such name as this' total > 0", "timeout": "50ms"}
    return lambda: (peer.sendall(capture), server.http("/api/v1/wait", wait))


@load("a directory and a first capture of 65,000 counters")
def huge(server):
    stream = w.hello(65_000) + capture_of(reversed(range(65_000)))
    return lambda: server.deliver(stream)


@load("a selection narrowed from 10,000 counters to 100")
def narrowed(server):
    captures = b"".join(capture_of(random.sample(range(100), 8)) for _ in range(20_000))
    stream = w.selection(10, *range(10_000)) + w.selection(10, *range(100)) + captures
    peer = server.agent(w.hello(10_000))
    return lambda: peer.sendall(stream)


@load("60,000 links that wait for one GUID")
def waiting_links(server):
    links = b"".join(
        w.messages(*(w.link(3, 10**6 + n + k, 777, "name") for k in range(100))) for n in range(0, 60_000, 100)
    )
    peer, events = server.agent(w.hello() + w.network("a") + links), w.messages(w.pack("IQIQ", 4, 1, 1, 777) * 150) * 20
    return lambda: peer.sendall(events)


def flood(peers, block):
    views = {peer: memoryview(b"") for peer in peers}
    for peer in peers:
        peer.setblocking(False)

    def step():
        for peer, view in views.items():
            with contextlib.suppress(BlockingIOError):
                view = view or memoryview(block)
                views[peer] = view[peer.send(view) :]
        time.sleep(0.001)

    return step


@load("100 flooding agents with changing lists")
def flooders(server):
    block = b"".join(capture_of(random.sample(range(200), 8)) for _ in range(16_000))
    return flood([server.agent(w.hello(200)) for _ in range(100)], block)


@load("another agent's recording on a slow disk", options=("--record", "r"), slow_disk=True)
def slow_disk(server):
    return flood([server.agent(w.hello(100))], capture_of(range(100)) * 2000)


@load("a slow open for each new recording", options=("--record", "r"), slow_disk=True)
def slow_open(server):
    hello = w.metadata() + w.directory([counter(0)])
    return lambda: server.deliver(hello)


@load("--log-file on a full pipe", options=("--log-file", "pipe"))
def full_pipe(server):
    hello = w.hello(name="x" * 80)
    return lambda: server.deliver(hello)


def probe(peer, stop, result):
    """Sends a capture every 2 ms. A packet counts as unread only until it was last seen so, whoever delays us."""
    longest = 0
    while not stop.is_set():
        peer.sendall(capture_of([0]))
        sent = time.monotonic()
        while not stop.is_set():
            now = time.monotonic()
            if struct.unpack("i", fcntl.ioctl(peer, termios.TIOCOUTQ, bytes(4)))[0] == 0:
                break
            longest = max(longest, now - sent)
            time.sleep(0.0002)
        time.sleep(0.002)
    result.value = longest


@contextlib.contextmanager
def server_for(listen, options=(), commands="", slow_disk=False):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("commands").write_text(commands)
        os.mkfifo("pipe")
        with open(os.open("pipe", os.O_RDWR), "rb"):
            server = programs.Server(
                Path("server"),
                lambda *words, **process: subprocess.Popen([str(word) for word in words], **process),
                ("-f", "commands", "--http", "127.0.0.1:0", "--control", "control", *options),
                listen,
                env={**os.environ, "LD_PRELOAD": SLOW_DISK if slow_disk else ""},
            )
            try:
                yield server
            finally:
                server.process.kill()
                server.process.wait()


def longest_hold(server, prepare, seconds):
    quiet = server.agent(w.hello())
    read_packet(quiet)
    step = prepare(server)
    context = multiprocessing.get_context("fork")
    stop, result = context.Event(), context.Value("d")
    prober = context.Process(target=probe, args=(quiet, stop, result))
    prober.start()
    try:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            step()
    finally:
        stop.set()
        prober.join()
    return f"{result.value * 1e3:.1f} ms"


def armnn_delivers(server, prepare, _seconds):
    step = prepare(server)
    application = subprocess.Popen(
        [ARMNN_APP, "idle=200", str(ARMNN_INFERENCES), "idle=200"], stdout=subprocess.DEVNULL
    )
    while application.poll() is None:
        step()

    def entry():
        agents = server.http("/api/v1/agents")[1]["agents"]
        return next((a for a in agents if a["pid"] == application.pid and not a["connected"]), None)

    return f"{until(entry)['inferences']} of {ARMNN_INFERENCES}"


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench holds", description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="only the loads with this in their name")
    parser.add_argument("--seconds", type=float, default=5, help="how long each load lasts (5)")
    parser.add_argument("--armnn", action="store_true", help="count the inferences that real Arm NN delivers instead")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if arguments.armnn:
        programs.leave_the_hosts_network()
    listen = ["unix:socket", *(["@gatord_namespace"] if arguments.armnn else [])]
    measure = armnn_delivers if arguments.armnn else longest_hold
    for title, (prepare, settings) in LOADS.items():
        if arguments.only in title:
            with server_for(listen, **settings) as server:
                print(f"  {title:55}{measure(server, prepare, arguments.seconds):>12}", flush=True)


if __name__ == "__main__":
    main()
