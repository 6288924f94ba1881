"""One verdict, whoever asks and however."""

import json
import random
import signal
import subprocess
import uuid
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import annotate as a
from helpers.programs import DEADLINE, MOCK, hang_up, read_packet, reasons, run, until
from helpers.wire import wire as w

HTTP = ("--http", "127.0.0.1:0")


@pytest.fixture
def both(serve):
    """A server for both protocols, whose `annotate` delivers a process."""

    def start(*options, **more):
        name = f"annotate-{uuid.uuid4().hex}"
        server = serve(*HTTP, "--annotations-name", name, *options, **more)

        def annotate(stream, pid=70):
            peer = a.connect(name)
            peer.sendall(a.greeting(pid=pid) + stream)
            hang_up(peer)

        server.annotate = annotate
        return server

    return start


def job(inferences, **metadata):
    return w.model_run(["a"], [[5]] * inferences, **metadata)


def has_failure(path):
    return ElementTree.parse(path).find(".//failure") is not None


@pytest.mark.parametrize("keep", [1, 100])
def test_a_failure_among_agents_of_both_protocols_stays_one(both, keep):
    server = both("--keep-agents", keep, commands="EXPECT counter c0 total == 3")
    server.deliver(w.hello(0))
    server.annotate(a.declare(1, "T", "c0") + a.value(1, 1, 3))
    assert server.live()["passed"]
    server.deliver(w.hello() + w.capture(1, {0: 3}))
    server.ctl("--since", 0, "send", "WARMUP 0")
    report = server.stop(status=1)
    assert [(reason["code"], reason["agent"]) for reason in report["reasons"]] == [("expectation", 1)]


def test_a_live_report_is_pending_while_a_line_is_open(serve):
    server = serve(*HTTP, commands="EXPECT captures == 0")
    assert (server.live()["verdict"], reasons(server.live())[0]) == ("pending", "no-agent")
    peer = server.agent(w.hello())
    read_packet(peer)
    for route in ("report", "agents", "agents/1"):
        answer = server.http(f"/api/v1/{route}")[1]
        assert (answer["passed"], answer["verdict"], reasons(answer)) == (False, "pending", ["open-expectation"])
    assert "FAILED" not in server.ctl("status").out
    hang_up(peer)
    assert (server.live()["verdict"], server.live()["reasons"]) == ("passed", [])


def test_a_fault_that_is_still_to_come_keeps_the_verdict_pending(serve):
    server = serve(commands="SET 0\nAWAIT captures == 1 WITHIN 1h\nSEND 0000ff00 00000000")
    peer = server.agent(w.hello())
    read_packet(peer)
    assert "open-fault" in reasons(server.live())
    peer.sendall(w.capture(1, {0: 1}))
    until(lambda: server.live()["passed"])


def test_no_filter_means_every_agent(serve):
    server = serve(*HTTP)
    for inferences in (3, 10):
        server.deliver(job(inferences))
    assert "agent 1" in server.ctl("send", "AWAIT inferences == 10 WITHIN 1h", status=1).out
    assert server.http("/api/v1/wait", {"condition": "inferences == 10", "timeout": "1h"})[0] == 409
    server.ctl("send", "AWAIT agents == 2 WITHIN 1h")


def test_a_running_server_waits_for_the_agents_that_its_file_needs(serve):
    server = serve(*HTTP, commands="EXPECT agents == 2")
    server.ctl("send", "EXPECT agents == 0")
    server.ctl("send", "EXPECT agents == 1", status=1)
    server.ctl("send", "--agent", 1, "WAIT 1ms", status=1)
    for verdict in ("pending", "passed", "failed"):
        server.deliver(job(3))
        assert server.live()["verdict"] == verdict
    server.ctl("send", "--process", "other", "EXPECT agents == 0")


def test_another_tests_mark_does_not_hide_a_lost_agent(serve):
    server = serve()
    Path("f").write_text("EXPECT inferences == 1")
    mark = server.ctl("mark").out.strip()
    hang_up(server.agent(w.metadata()[:30]))
    other = server.ctl("mark").out.strip()
    server.deliver(job(1))
    for choice in ([], ["--pid", 7], ["--process", "test"]):
        assert "ALLOW lost-agent" in server.ctl("check", "-f", "f", "--since", mark, *choice, status=1).out
    server.ctl("check", "-f", "f", "--since", mark, "--allow", "lost-agent")
    server.ctl("check", "-f", "f", "--since", other)
    assert [(reason["code"], reason["agent"]) for reason in server.live()["reasons"]] == [("lost-agent", 1)]


def test_an_agent_that_hangs_in_its_handshake_fails_its_own_test_only(serve):
    server = serve("--handshake-timeout", "1h")
    Path("f").write_text("EXPECT inferences == 1")
    server.deliver(job(1))
    hanging = server.agent(w.metadata()[:30])
    assert "handshake" in server.ctl("check", "-f", "f", "--wait", 0, status=1).out
    mark = server.ctl("mark").out.strip()
    hang_up(hanging)
    server.deliver(job(1))
    server.ctl("check", "-f", "f", "--since", mark)


@pytest.mark.parametrize("action", ["mark", "check"])
def test_connections_that_wait_to_be_accepted_are_not_overlooked(serve, spawn, action):
    server = serve("--quiet", listen=["unix:s"])
    Path("f").write_text("EXPECT inferences == 1")
    server.deliver(job(1))
    server.process.send_signal(signal.SIGSTOP)
    until(lambda: ") T " in Path(f"/proc/{server.process.pid}/stat").read_text())
    for number in range(600):
        server.agent(job(2 if number == 599 else 1)).close()
    words = ["mark"] if action == "mark" else ["check", "-f", "f", "--wait", "50s"]
    asking = spawn(MOCK, "ctl", "--control", server.ready["control"], *words, stdout=subprocess.PIPE, text=True)
    until(lambda: Path("/proc/net/unix").read_text().count(server.ready["control"]) > 1)
    server.process.send_signal(signal.SIGCONT)
    last_line = asking.communicate(timeout=DEADLINE)[0].splitlines()[-1]
    assert last_line == ("601" if action == "mark" else "FAILED: 601 agents, 1 of 601 expectations failed")


LINES = [
    "EXPECT inferences == 2",
    "EXPECT span decode count == 1",
    "EXPECT counter c0 total == 3",
    "EXPECT agents < 5",
    "ALLOW gatord-drops",
    "AGENT driver",
    "ALLOW timeline-loss",
    "EXPECT layer a max < 1ms",
]


def play_random_agents(server, dice):
    def rarely():
        return dice.random() < 0.08

    for pid in range(5_000_000, 5_000_000 + dice.randint(2, 5)):
        if dice.random() < 0.35:
            stream = a.span("other" if rarely() else "decode", 1, 2) + a.marker(1, "cut")[:-1] * rarely()
            server.annotate(stream, pid)
            continue
        name, table = dice.choice(["app", "driver"]), [0] if rarely() else [0, 1]
        stream = job(3 if rarely() else 2, name=name, pid=pid, table=table) + w.capture(1, {0: 4 if rarely() else 3})
        server.deliver(stream + w.messages(w.execution(900, 2, None, 5)) * rarely())


@pytest.mark.parametrize("seed", range(24))
def test_a_random_run_has_one_verdict_live_and_from_its_recordings(both, seed):
    dice = random.Random(seed)
    commands = "\n".join(line for line in LINES if dice.random() < 0.4)
    limit = dice.choice([[], [], ["--keep-agents", 1], ["--keep-memory", 0]])
    server = both("--record", "r", "--junit", "live.xml", *limit, commands=commands)
    play_random_agents(server, dice)
    Path("f").write_text(commands)

    first = server.live()
    status = int(not first["passed"])
    for line in ("WARMUP 1", "EXPECT captures > 5", "LIST"):
        server.http("/api/v1/commands", {"command": line, "since": 0})
    server.ctl("mark")
    for query in ("", "?since=0", "?process=*"):
        for route in ("report", "agents"):
            assert server.http(f"/api/v1/{route}{query}")[1]["reasons"] == first["reasons"]
    for agent in server.http("/api/v1/agents")[1]["agents"]:
        assert server.http(f"/api/v1/agents/{agent['id']}")[1]["reasons"] == agent["reasons"]
    checked = None if limit else server.http("/api/v1/check", {"commands": commands, "wait": "0s"})[1]
    last = server.stop(status)
    assert checked is None or checked["reasons"] == last["reasons"]
    # What only a further agent could mend is pending until the server stops.
    failures = [reason for reason in first["reasons"] if reason["state"] == "failed"]
    assert all(reason in last["reasons"] for reason in failures)
    assert (last["passed"], len(last["reasons"])) == (first["passed"], len(first["reasons"]))

    run(MOCK, "check", "r", "-f", "f", "--junit", "stored.xml", status=status)
    run(MOCK, "export", "r", "-f", "f", "--format", "csv", "-o", "out", status=status)
    assert has_failure("live.xml") == has_failure("stored.xml") == bool(status)
    if not commands:
        assert reasons(json.loads(run(MOCK, "dump", "--json", "r", status=status).out)) == reasons(last)
