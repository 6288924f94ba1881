"""The examples of docs/agent.md."""

import json
import os
import socket
from pathlib import Path

import pytest

from helpers.programs import BUILD, DEADLINE, MOCK, SOURCE, read_packet, reasons, recordings, run

EXACT = [
    "gatord losses == 0",
    "warnings == 0",
    "counter 'Jobs done' total == 100",
    *(f"counter Cycles core {core} total == 1000000000" for core in range(4)),
]
TIMES = ["layer conv p50 > 7.9ms", "layer conv p50 < 8.1ms", "layer softmax p50 > 1.97ms", "layer softmax p50 < 2.03ms"]


def expecting(*conditions):
    return "".join(f"EXPECT {condition}\n" for condition in conditions)


@pytest.mark.parametrize(("program", "source"), [("npu_driver", "npu_driver.cpp"), ("npu_driver_c", "npu_driver.c")])
def test_an_example_is_exact(program, source):
    Path("f").write_text("JOB 1 Npu\n" + expecting(*EXACT, *TIMES, "layer conv executions == 100", "jobs > 0"))
    run(MOCK, "run", "--listen", "127.0.0.1:0", "-f", "f", "--report", "r", "--", BUILD / "bin" / program)
    for job in json.loads(Path("r").read_text())["agents"][0]["jobs"]["recent"]:
        assert [value["raw_sum"] for value in job["events"]] == [1, *[10_000_000] * 4]
    alone = run(BUILD / "bin" / program, 1, env={"GATORD_ADDRESS": "unix:nobody", "PATH": "/usr/bin"})
    assert ("cannot connect" in alone.err) == source.endswith(".c")


def test_the_manual_quotes_the_example():
    assert (SOURCE / "tests/example/npu_driver.cpp").read_text() in (SOURCE / "docs/agent.md").read_text()


def test_a_late_server_gets_every_event(serve, spawn):
    """A peer that never answers stands in for the server's absence, and shows that the driver has begun."""
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind("socket")
        silent.listen()
        silent.settimeout(DEADLINE)
        driver = spawn(BUILD / "bin/npu_driver", 600, env={**os.environ, "GATORD_ADDRESS": "unix:socket"})
        peer = silent.accept()[0]
    Path("socket").unlink()
    read_packet(peer)
    read_packet(peer)  # The metadata comes again after a second.
    totals = [f"counter Cycles core {core} total == 6000000000" for core in range(4)]
    commands = expecting(*EXACT[:2], *totals, *TIMES, "counter 'Jobs done' total == 600")
    server = serve("--agents", 1, listen=["unix:socket"], commands=commands)
    peer.close()
    assert driver.wait(DEADLINE) == 0
    assert 0 < server.wait()["agents"][0]["timeline"]["inferences"] < 600


def test_a_driver_that_is_killed_has_not_sent_all(serve, spawn):
    server = serve("--agents", 1, "--record", "runs")
    driver = spawn(BUILD / "bin/npu_driver", 100_000, env={**os.environ, "GATORD_ADDRESS": server.address})
    server.await_that("inferences >= 1")
    driver.kill()
    assert {"unfinished-stream", "connection-reset"} & set(reasons(server.wait(status=1)))
    run(MOCK, "dump", "-", input=recordings("runs")[0].read_bytes(), status=1)


def test_a_short_program_outlasts_gatords_opening_stops():
    Path("f").write_text("EXPECT inferences == 100\nEXPECT counter 'Jobs done' total == 100")
    run(MOCK, "run", "--listen", "127.0.0.1:0", "--like", "gatord", "-f", "f", "--", BUILD / "bin/npu_driver")
