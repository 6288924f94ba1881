"""Debian's unmodified Arm NN against the server."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from helpers.programs import (
    ARMNN_APP,
    DEADLINE,
    MOCK,
    PLAIN_APP,
    PRELOAD,
    SIM,
    SOURCE,
    armnn_major,
    assert_exact,
    codes,
    executions,
    needs_namespaces,
    optimized_only,
    raw_sums,
    read_until,
    recordings,
    run,
    until,
)

pytestmark = pytest.mark.usefixtures("own_network")
LAYERS = ("input", "sigmoid_0", "sigmoid_1", "softmax", "output")
ARMNN = ["@gatord_namespace"]


class Application:
    """Steps through armnn_app's pauses."""

    def __init__(self, spawn, *words):
        self.process = spawn(ARMNN_APP, *words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.await_pause()

    def await_pause(self):
        read_until(self.process.stdout, b"paused\n")

    def to_next_pause(self):
        self.process.stdin.write(b"\n")
        self.await_pause()

    def finish(self):
        self.process.stdin.close()
        return self.process.wait(DEADLINE)


def await_inferences(server, count):
    server.await_that(f'counter "Inferences run" total >= {count}')


def test_totals_are_exact_and_the_recording_is_armnns_own(serve, spawn):
    server = serve("--agents", 1, "--record", "r", listen=ARMNN)
    application = Application(spawn, "capture=own", 25, "pause")
    await_inferences(server, 25)
    assert application.finish() == 0
    (agent,) = server.wait()["agents"]
    assert (raw_sums(agent)["Inferences run"], agent["timeline"]["inferences"]) == (25, 25)
    assert agent["release"] == {22: "20.08", 33: "23.08"}.get(armnn_major(), agent["release"]) != ""
    assert (executions(agent), codes(agent)) == (dict.fromkeys(LAYERS, 25), [])
    assert recordings("r")[0].read_bytes() == Path("own").read_bytes()


def test_late_and_repeated_activation(serve, spawn):
    server = serve("--agents", 1, listen=ARMNN)
    application = Application(spawn, "no-timeline", 2, "pause", 5, "pause", 3, "pause", 4, "pause")

    def period_in_force():
        selection = server.live()["agents"][0]["selection"]
        return selection and selection["period_us"]

    for number, command in enumerate(("ENABLE", "DISABLE", "ENABLE")):
        # Arm NN obeys in order, so the echo of a selection shows that the switch is done.
        server.ctl("send", command)
        server.ctl("send", f"SET {11 + number}ms *")
        until(lambda period=11_000 + 1000 * number: period_in_force() == period)
        application.to_next_pause()
    await_inferences(server, 14)
    assert application.finish() == 0
    (agent,) = server.wait()["agents"]
    assert (executions(agent), codes(agent)) == (dict.fromkeys(LAYERS, 9), ["late-activation"])


def test_nothing_is_lost_while_the_output_is_stuck_and_the_page_is_open(serve, spawn):
    server = serve("-e", "--agents", 1, "--http", "127.0.0.1:0", listen=ARMNN, stdout=subprocess.PIPE)
    application = Application(spawn, "pause", 300, "pause")
    application.process.stdin.write(b"\n")
    until(lambda: server.http("/api/v1/agents/1")[1]["timeline"]["inferences"] == 300)
    assert application.finish() == 0
    assert executions(server.wait()["agents"][0]) == dict.fromkeys(LAYERS, 300)


def test_armnn_ignores_an_unknown_packet_but_not_a_disconnection(serve, spawn):
    server = serve(listen=ARMNN, commands="ACK AFTER 100ms\nSEND 0000ff00 00000000")
    application = Application(spawn, 3, "pause")
    await_inferences(server, 3)
    server.ctl("send", "DISCONNECT")
    # The signal depends on whether Arm NN reads or writes first. 23.08 survives the read.
    if armnn_major() == 22:
        assert application.process.wait(DEADLINE) in (-signal.SIGABRT, -signal.SIGPIPE)
    else:
        until(lambda: server.ctl("status").out.count("0 agents connected"))
        assert application.finish() in (0, -signal.SIGPIPE)


@needs_namespaces
@pytest.mark.parametrize("as_nobody", [False, True])
def test_four_isolated_runs_side_by_side(spawn, as_nobody):
    if as_nobody and Path("/proc/self/uid_map").read_text().split()[2] == "1":
        pytest.skip("only root can become another user; the other case has no privileges already")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        mock, application = (shutil.copy(path, folder) for path in (MOCK, ARMNN_APP))
        user = dict(user=65534, group=65534, extra_groups=[]) if as_nobody else {}
        runs = []
        for count in range(3, 7):
            Path(folder, f"{count}").write_text(f"EXPECT layer softmax executions == {count}\n")
            command = (mock, "run", "--isolate", "-f", count, "--", application, count, "pause", "idle=200")
            runs.append(spawn(*command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **user))
        for process in runs:
            read_until(process.stdout, b"paused\n")
        for process in runs:
            assert (
                b"PASSED: 1 agent, 1 expectation met" in process.communicate(timeout=DEADLINE)[0]
                and process.returncode == 0
            )


def test_a_pyarmnn_script_passes_under_run():
    script = Path(__file__).with_name("pyarmnn_app.py")
    Path("f").write_text((SOURCE / "configs/armnn.commands").read_text().replace("500ms", "1min"))
    assert (
        "3 expectations met"
        in run(MOCK, "run", "-f", "f", "--control", "control", "--", sys.executable, script, MOCK).out
    )


@needs_namespaces
def test_totals_are_exact_through_the_bridge_to_another_namespace(spawn):
    elsewhere = spawn("unshare", "-n", "cat", stdin=subprocess.PIPE)
    until(lambda: os.readlink(f"/proc/{elsewhere.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
    there = ("nsenter", "-n", "-t", elsewhere.pid)
    run(
        "sh",
        "-ec",
        f"ip link add board type veth peer host netns {elsewhere.pid}; "
        "ip addr add 192.0.2.1/24 dev board; ip link set board up",
    )
    run(*there, "sh", "-ec", "ip addr add 192.0.2.2/24 dev host; ip link set host up")
    Path("f").write_text('EXPECT counter "Inferences run" total == 40\nEXPECT layer * executions == 40')
    server = spawn(
        *there,
        MOCK,
        "serve",
        "--listen",
        "192.0.2.2:4242",
        "--agents",
        1,
        "-f",
        "f",
        "--ready-file",
        "server",
        "--quiet",
    )
    spawn(SIM, "bridge", "--connect", "192.0.2.2:4242", "--ready-file", "bridge")
    until(lambda: Path("server").exists() and Path("bridge").exists())
    application = Application(spawn, 40, "pause")
    run(MOCK, "ctl", "send", 'AWAIT counter "Inferences run" total >= 40 WITHIN 50s')
    assert (application.finish(), server.wait(DEADLINE)) == (0, 0)


def test_the_application_survives_the_server_behind_a_bridge(serve, spawn):
    server = serve()
    bridge = spawn(SIM, "bridge", "--connect", server.address, "--ready-file", "bridge", stderr=subprocess.PIPE)
    until(Path("bridge").exists)
    application = Application(spawn, 2, "pause", 20)
    await_inferences(server, 2)
    server.process.kill()
    read_until(bridge.stderr, b"has gone")
    assert application.finish() == 0
    read_until(bridge.stderr, b"bytes dropped")


@optimized_only
def test_jobs_arrive_whole_through_a_bridge_whose_server_comes_late(serve, spawn):
    bridge = spawn(SIM, "bridge", "--connect", "unix:later", "--ready-file", "bridge")
    until(Path("bridge").exists)
    preloaded = spawn(PLAIN_APP, "inferences=200", env={**os.environ, "LD_PRELOAD": PRELOAD})
    running = Application(spawn, 10, "pause", 10, "pause")
    assert preloaded.wait(DEADLINE) == 0
    server = serve("--agents", 2, listen=["unix:later"])
    server.await_that("agents == 2")
    running.to_next_pause()
    await_inferences(server, 20)
    running.process.kill()
    small, large = sorted(server.wait()["agents"], key=lambda agent: agent["timeline"]["inferences"])
    assert_exact(small, 20)
    assert_exact(large, 200)
    bridge.terminate()
    assert bridge.wait(DEADLINE) == 0


@needs_namespaces
def test_armnn_passes_every_must():
    run(MOCK, "conform", "--isolate", "--report", "r", "--", ARMNN_APP, 1_000_000, timeout=300)
    cases = json.loads(Path("r").read_text())["cases"]
    failed = {case["id"] for case in cases if case["result"] == "failed"}
    # 23.08 survives a disconnection if it reads first.
    assert failed | {"robustness.disconnection"} == {"robustness.pieces", "robustness.disconnection"}
    assert {case["id"].split(".")[0] for case in cases if case["result"] == "skipped"} == {"selection", "job"}
