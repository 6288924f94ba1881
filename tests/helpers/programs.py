"""Running the programs, and being an agent."""

import ctypes
import json
import os
import re
import resource
import select
import signal
import socket
import struct
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from helpers.wire import wire

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GATORD_BUILD", SOURCE / "build"))
MOCK, SIM, ARMNN_APP, PLAIN_APP = (
    str(BUILD / "bin" / name) for name in ("gatord-mock", "gatord-sim", "armnn_app", "plain_app")
)
PRELOAD = str(BUILD / "lib/gatord-mock/libgatord-preload.so")
SLOW_DISK = str(BUILD / "tests/libslow_disk.so")
CORPUS = Path(os.environ["GATORD_CORPUS"]) if os.environ.get("GATORD_CORPUS") else None
DEADLINE = 60

needs_corpus = pytest.mark.skipif(CORPUS is None, reason="GATORD_CORPUS is not set")
optimized_only = pytest.mark.skipif(bool(os.environ.get("GATORD_SANITIZE")), reason="not under a sanitizer")
needs_namespaces = pytest.mark.skipif(
    subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode != 0,
    reason="this system allows no network namespaces",
)


def run(*command, status=0, **options):
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, timeout=options.pop("timeout", DEADLINE), **options
    )
    result.out, result.err = result.stdout.decode(errors="surrogateescape"), result.stderr.decode()
    assert status in (None, result.returncode), (
        f"{command} gave {result.returncode}:\n{result.out[-3000:]}{result.err[-3000:]}"
    )
    return result


def job(inferences, **metadata):
    return wire.model_run(["a"], [[5]] * inferences, **metadata)


def dump(stream, *options, status=0, **process):
    """The report's entry for these bytes."""
    return json.loads(run(MOCK, "dump", "--json", "-", *options, input=stream, status=status, **process).out)["agents"][
        0
    ]


def agents_in(*paths, status=0):
    return json.loads(run(MOCK, "dump", "--json", *paths, status=status).out)["agents"]


def checked(path, *conditions, passes):
    """What `check` says of these conditions on a file or a folder."""
    Path("conditions").write_text("".join(f"EXPECT {condition}\n" for condition in conditions))
    return run(
        MOCK, "check", *(path if isinstance(path, list) else [path]), "-f", "conditions", status=int(not passes)
    ).out


def peak_memory(*command, **options):
    """In MiB, of a command that succeeds."""
    process = subprocess.Popen([str(word) for word in command], **options)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def over_tcp(agent, address="127.0.0.1"):
    """The entry that those bytes get when they come from there."""
    return {**agent, "labels": {"peer": address}}


def recordings(folder):
    """Without their records."""
    return sorted(path for path in Path(folder).iterdir() if not path.name.endswith(".record.json"))


def seen(stream, condition, *options, passes):
    """What `check` saw of one condition on these bytes."""
    Path("condition").write_text("EXPECT " + condition)
    return run(MOCK, "check", "-", "-f", "condition", *options, input=stream, status=int(not passes)).out


def reasons(report):
    return [reason["code"] for reason in report["reasons"]]


def codes(agent):
    return [finding["code"] for finding in agent["findings"]]


def raw_sums(agent):
    sums = {}
    for series in agent["series"]:
        sums[series["name"]] = sums.get(series["name"], 0) + series["raw_sum"]
    return sums


def executions(agent, key="executions"):
    counts = {}
    for layer in agent["timeline"]["layers"]:
        counts[layer["name"]] = counts.get(layer["name"], 0) + layer[key]
    return counts


def assert_exact(agent, inferences, activations=2):
    """For plain_app's own network."""
    names = ["input", *(f"sigmoid_{i}" for i in range(activations)), "softmax", "output"]
    assert executions(agent) == dict.fromkeys(names, inferences)
    assert (raw_sums(agent)["Inferences run"], agent["timeline"]["inferences"]) == (inferences, inferences)
    assert codes(agent) == []


def run_plainly(*command, commands="", options=(), status=0, **variables):
    """`gatord-mock run` with its defaults. The result has the report too."""
    Path("f").write_text(commands)
    words = (MOCK, "run", *(("-f", "f") if commands else ()), "--report", "report", *options, "--", *command)
    result = run(*words, status=status, env={**os.environ, **variables})
    result.report = json.loads(Path("report").read_text())
    result.advice = " ".join(result.report.get("advice", []))
    return result


def until(condition, what=None):
    deadline = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what or condition}"
        time.sleep(0.005)
    return result


def read_until(source, text):
    """Reads a pipe or a terminal up to the end of that text, and no further, and gives what it read."""
    descriptor = source if isinstance(source, int) else source.fileno()
    deadline, read = time.monotonic() + DEADLINE, bytearray()
    while not read.endswith(text):
        assert select.select([descriptor], [], [], max(0, deadline - time.monotonic()))[0], f"no {text} after {read}"
        byte = os.read(descriptor, 1)
        assert byte, f"no {text} in {read}"
        read += byte
    return bytes(read)


def armnn_major():
    return int(re.search(r"libarmnn\.so\.(\d+)", run("ldd", ARMNN_APP).out)[1])


def limit(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def leave_the_hosts_network():
    """Gives this process a loopback and an Arm NN socket of its own, where the system allows it."""
    new_network, new_user, user, group = 0x40000000, 0x10000000, os.geteuid(), os.getegid()
    unshare = ctypes.CDLL(None).unshare
    if unshare(new_network) != 0:
        if unshare(new_user | new_network) != 0:
            return
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
    run("ip", "link", "set", "lo", "up")


def connect(address):
    if address.startswith(("@", "unix:")):
        peer = socket.socket(socket.AF_UNIX)
        peer.connect(("\0" + address[1:]).ljust(108, "\0") if address[0] == "@" else address[5:])
    else:
        host, port = address.rsplit(":", 1)
        peer = socket.create_connection((host.strip("[]"), int(port)), DEADLINE)
    peer.settimeout(DEADLINE)
    return peer


def read_packet(peer, order="<"):
    def exactly(size):
        data = b""
        while len(data) < size:
            part = peer.recv(size - len(data))
            assert part, "the connection ended"
            data += part
        return data

    header = exactly(8)
    return header + exactly(struct.unpack(order + "II", header)[1])


def hang_up(peer):
    """Ends the stream, waits until the other side has closed, and gives what it still sent."""
    with peer:
        peer.shutdown(socket.SHUT_WR)
        return b"".join(iter(lambda: peer.recv(65536), b""))


def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


class Server:
    """`gatord-mock serve` with its files in a folder of its own."""

    def __init__(self, folder, spawn, options, listen, **process):
        folder.mkdir()
        self.folder = folder
        files = ["--ready-file", folder / "ready", "--report", folder / "report"]
        addresses = [word for address in listen for word in ("--listen", address)]
        with open(folder / "out", "wb") as out, open(folder / "err", "wb") as err:
            self.process = spawn(
                MOCK, "serve", *addresses, *files, *options, **{"stdout": out, "stderr": err, **process}
            )
        until(lambda: (folder / "ready").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.err
        self.ready = json.loads((folder / "ready").read_text())
        self.address = self.ready["listen"][0]

    out = property(lambda self: (self.folder / "out").read_text())
    err = property(lambda self: (self.folder / "err").read_text())

    def agent(self, stream, address=None):
        peer = connect(address or self.address)
        peer.sendall(stream)
        return peer

    def deliver(self, stream, address=None):
        return hang_up(self.agent(stream, address))

    def ctl_command(self, *words):
        return (MOCK, "ctl", "--control", self.ready["control"], *words)

    def ctl(self, *words, status=0):
        return run(*self.ctl_command(*words), status=status)

    def open(self, commands="", *options):
        """A session, as `ctl open` prints it."""
        return json.loads(run(*self.ctl_command("open", "-f", "-", *options), input=commands.encode()).out)

    def await_that(self, condition, *options):
        self.ctl(*options, "send", f"AWAIT {condition} WITHIN {DEADLINE - 10}s")

    def live(self):
        return json.loads(self.ctl("dump", "--json").out)

    def http(self, path, body=None, **headers):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(f"http://{self.ready['http']}{path}", data, headers)
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=DEADLINE)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            text = response.read().decode()
            return response.status, json.loads(text) if "json" in response.headers["Content-Type"] else text

    def wait(self, status=0):
        assert self.process.wait(DEADLINE) == status, self.err
        return json.loads((self.folder / "report").read_text())

    def stop(self, status=0, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.wait(status)

    def memory(self, key="VmHWM"):
        """In MiB."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))
