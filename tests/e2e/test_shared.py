"""Many tests on one daemon."""

import http.client
import json
import os
import resource
import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import (
    DEADLINE,
    MOCK,
    connect,
    hang_up,
    job,
    limit,
    optimized_only,
    read_packet,
    recordings,
    run,
    until,
)
from helpers.wire import wire as w

HTTP = ("--http", "127.0.0.1:0")


def check(server, commands, *options, status=0):
    name = f"{abs(hash((commands, *options)))}.commands"
    Path(name).write_text(commands)
    return server.ctl("check", "-f", name, *options, status=status).out


def download(server, agent):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{server.ready['http']}/api/v1/agents/{agent}/recording", timeout=DEADLINE) as answer:
        return answer.read()


def test_a_test_never_passes_on_the_agent_of_the_one_before(serve):
    server = serve(*HTTP)
    assert server.ctl("mark").out == "0\n"
    server.deliver(job(3))
    assert server.ctl("mark").out == "1\n"
    server.ctl("send", "EXPECT inferences == 3")
    assert (
        "no agent since agent 1" in server.ctl("send", "--since", 1, "AWAIT inferences == 3 WITHIN 10ms", status=1).out
    )
    assert server.http("/api/v1/wait", {"condition": "inferences == 3", "timeout": "10ms", "since": 1})[0] == 409
    assert not server.http("/api/v1/report?since=1")[1]["passed"]
    assert "no agent connected" in check(server, "", "--since", 1, "--wait", "10ms", "--junit", "x", status=1)
    assert ElementTree.parse("x").find("testsuite").get("failures") == "1"


def test_each_way_to_choose(serve):
    server = serve(*HTTP)
    for count, name in enumerate(("app one", "app two", "other"), 1):
        server.deliver(job(count, name=name, pid=100 + count))
    with server.agent(job(4, name="live", pid=104)) as peer:
        server.await_that("inferences == 4", "--pid", 104)
        for options, query, ids in (
            (["--since", 2], "since=2", [3, 4]),
            (["--pid", 102, "--pid", 104], "pid=102&pid=104", [2, 4]),
            (["--process", "app *"], "process=app%20%2A", [1, 2]),
            (["--process", "app*", "--since", 1], "process=app*&since=1", [2]),
        ):
            answers = [json.loads(server.ctl(action, "--json", *options).out) for action in ("status", "dump")]
            answers += [server.http(f"/api/v1/{route}?{query}")[1] for route in ("agents", "report")]
            assert [[agent["id"] for agent in answer["agents"]] for answer in answers] == [ids] * 4
            assert server.http(f"/api/v1/dump?{query}")[1].count("Timeline") == len(ids)
        # Those that have left count too.
        assert "agent 3" in server.ctl("send", "--since", 2, "EXPECT inferences == 4", status=1).out
        server.ctl("send", "--process", "app*", "LIST", status=1)
        server.ctl("send", "--process", "live", "DISABLE")
        while read_packet(peer) != w.packet(0, 7):
            pass
        assert "still connected" in check(server, "EXPECT inferences == 4", "--pid", 104, "--wait", "0")
    assert server.http("/api/v1/report?pid=x")[0] == server.http("/api/v1/check?since=1", {"commands": ""})[0] == 400


def test_twenty_jobs_each_get_their_own_verdict_and_recording(serve):
    server = serve(*HTTP, "--record", "r")

    def one(number):
        mark = server.ctl("mark").out.strip()
        stream = job(number, pid=1000 + number) + w.capture(1, {0: 1}) * 30_000 * (number == 1) + b"cut" * (number == 7)
        with server.agent(stream) as peer:
            peer.shutdown(1)
            wanted = number + (number % 5 == 0)
            choice = ("--since", mark, "--pid", 1000 + number)
            text = check(
                server,
                f"EXPECT inferences == {wanted}",
                *choice,
                "--wait",
                "50s",
                status=int(wanted != number or number == 7),
            )
        assert text.count(" line 1: ") == 1
        (agent,) = json.loads(server.ctl("status", "--json", *choice).out)["agents"]
        assert download(server, agent["id"]) == stream

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(one, range(1, 21)))
    assert server.http("/api/v1/agents/99/recording")[0] == 404


def test_a_check_waits_for_its_awaits_and_refuses_a_wrong_file(serve, spawn):
    server = serve(*HTTP, commands="EXPECT captures == 99")
    Path("f").write_text("AWAIT captures == 1 WITHIN 50s\n" + "# a long file\n" * 10_000)
    with server.agent(w.hello()) as peer:
        checking = spawn(MOCK, "ctl", "--control", server.ready["control"], "check", "-f", "f", "--wait", "0")
        peer.sendall(w.capture(1, {0: 1}))
        assert checking.wait(DEADLINE) == 0
    status, answer = server.http("/api/v1/check", {"commands": "\nEXPECT nonsense"})
    assert status == 400 and "commands:2:" in answer["error"]
    assert "does not record" in server.http("/api/v1/agents/1/recording")[1]["error"]


def test_a_chosen_agent_that_was_dropped_fails(serve):
    server = serve("--keep-agents", 1)
    for count, pid in ((1, 7), (2, 7), (3, 8)):
        server.deliver(job(count, pid=pid))
    check(server, "EXPECT inferences == 3", "--since", 2)
    check(server, "EXPECT inferences == 3", "--pid", 8)
    text = check(server, "EXPECT inferences == 3", "--since", 1, status=1)
    assert "1 agent can no longer be checked" in text and "failed" not in text
    assert "no longer be judged" in server.ctl("send", "--since", 1, "EXPECT inferences == 3", status=1).out


def lose_agent(server, stream=None):
    before = server.live()["rejected"]
    server.agent(stream or w.metadata()[:30]).close()
    until(lambda: server.live()["rejected"] > before)


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_lost_agent_fails_its_own_test_and_not_the_next(serve, earlier):
    server = serve()
    for _ in range(earlier):
        server.deliver(job(1))
    mark = server.ctl("mark").out.strip()
    lose_agent(server)
    server.deliver(job(1))
    server.ctl("mark")
    assert "1 agent lost" in check(server, "", "--since", mark, status=1)
    lose_agent(server)
    mark = server.ctl("mark").out.strip()
    server.deliver(job(1))
    check(server, "", "--since", mark)


def test_a_lost_agent_counts_for_its_process(serve):
    server = serve("--max-agents", 1, listen=["unix:s"])
    server.deliver(job(1, pid=os.getpid()))
    first = server.agent(job(1, pid=7, name="first"))
    server.await_that("inferences == 1", "--pid", 7)
    lose_agent(server, job(1, pid=7, name="second"))
    hang_up(first)
    server.deliver(job(1, pid=8, name="second"))
    check(server, "", "--pid", 7, status=1)
    check(server, "", "--process", "second", status=1)
    check(server, "", "--process", "first")
    check(server, "", "--pid", os.getpid())
    for _ in range(20):
        lose_agent(server)
    assert "20 agents lost" in check(server, "", "--pid", os.getpid(), status=1)
    check(server, "", "--pid", 7, status=1)
    check(server, "", "--pid", 8)


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_reset_does_not_pass_a_test_that_is_under_way(serve, earlier):
    server = serve()
    for _ in range(earlier):
        server.deliver(job(1))
    server.deliver(job(1) + b"cut")
    server.ctl("reset")
    server.deliver(job(1))
    assert "can no longer be checked" in check(server, "", "--since", earlier, status=1)
    check(server, "", "--since", earlier + 1)
    check(server, "")


def test_reset_forgets_those_that_left(serve):
    server = serve(commands="EXPECT inferences == 2")
    server.deliver(job(1))
    peer = server.agent(job(2))
    server.await_that("inferences == 2", "--agent", 2)
    server.ctl("reset", "--since", 1, status=2)
    assert server.ctl("reset").out == "forgot 1 agent\n"
    hang_up(peer)
    assert server.ctl("mark").out == "2\n"
    report = server.stop()
    assert report["passed"] and [agent["id"] for agent in report["agents"]] == [2]


@pytest.mark.parametrize("how", ["ctl", "signal"])
def test_reload_is_for_new_agents_and_reopens_the_log(serve, how):
    server = serve(
        "--log-file", "log", commands="EXPECT inferences == 1", env={**os.environ, "NOTIFY_SOCKET": "nobody"}
    )

    def reload(commands, words, status):
        server.folder.with_suffix(".commands").write_text(commands)
        Path("log").rename("old")
        if how == "ctl":
            answer = server.ctl("reload", status=status)
            assert words in answer.out + answer.err
        else:
            server.process.send_signal(signal.SIGHUP)
        until(lambda: Path("log").exists() and words in Path("log").read_text())

    before = server.agent(job(1))
    server.await_that("inferences == 1")
    reload("EXPECT inferences == 2", "reloaded", 0)
    server.deliver(job(2))
    reload("LIST\nEXPECT nonsense", ".commands:2:", 2)
    server.deliver(job(2))
    hang_up(before)
    report = server.stop()
    assert report["passed"] and [result["text"][-1] for result in report["expectations"]] == ["1", "2", "2"]


def test_only_the_oldest_finished_recordings_are_deleted(serve):
    Path("r").mkdir()
    foreign = ["golden.pipe", "20200101T000000Z-agent0001-x-1.pipe.bak", "20200101T000000Z-agent-x-1.pipe"]
    for name in [*foreign, "20200101T000000Z-agent0001-x-1.pipe"]:
        Path("r", name).write_bytes(b"x" * 5000)
    Path("r/20200101T000000Z-agent0002-x-1.pipe").symlink_to("golden.pipe")
    neighbour = serve("--record", "r")
    unfinished = neighbour.agent(job(1, name="open"))
    until(lambda: [path.stat().st_size > 0 for path in Path("r").glob("*-open-*")] == [True, True])
    room = sum(path.stat().st_blocks * 512 for path in Path("r").glob("*-open-*"))
    server = serve(*HTTP, "--record", "r", "--keep-recordings", 2 * room)
    for number in range(4):
        server.deliver(job(1, name=f"n{number}"))
    names = {path.name for path in recordings("r")}
    assert {name.split("-")[2] for name in names - set(foreign)} == {"x", "open", "n2", "n3"} and len(names) == 7
    assert "was deleted" in server.http("/api/v1/agents/1/recording")[1]["error"]
    server.deliver(job(50))
    assert download(server, 5) == job(50)
    hang_up(unfinished)
    assert "needs --record" in run(MOCK, "serve", "--keep-recordings", "1MiB", status=2).err


def listens(address):
    """Unlike `refuses`, it leaves no connection waiting, which would keep the listener open."""
    return address in run("ss", "-Hltn").out.split()


def refuses(address):
    try:
        connect(address).close()
    except ConnectionError:
        return True


@pytest.mark.parametrize("wait", [[], ["50s"]])
def test_a_stop_lets_agents_leave_first(serve, spawn, wait):
    server = serve()
    peer = server.agent(w.hello())
    server.await_that("captures == 0")
    stopping = spawn(MOCK, "ctl", "--control", server.ready["control"], "stop", "--wait", *wait)
    until(lambda: refuses(server.address))
    peer.sendall(w.capture(1, {0: 1}))
    server.await_that("captures == 1")
    assert stopping.poll() is None
    hang_up(peer)
    assert stopping.wait(DEADLINE) == 0 and server.wait()["agents"][0]["capture_count"] == 1


@optimized_only
def test_a_stop_takes_the_agents_that_wait_and_then_refuses_others(serve):
    server = serve(*HTTP, listen=["127.0.0.1:0", "127.0.0.2:0"], preexec_fn=limit(resource.RLIMIT_NOFILE, 40))
    first = server.agent(w.hello())
    read_packet(first)
    control = http.client.HTTPConnection(server.ready["http"], timeout=DEADLINE)
    control.request("GET", "/api/v1/agents")
    control.getresponse().read()
    # With no descriptor left, the last of these still wait when the stop comes.
    others = [server.agent(w.hello()) for _ in range(60)]
    until(lambda: "cannot accept" in server.err)
    control.request("POST", "/api/v1/stop", json.dumps({"wait": "500s"}), {"Content-Type": "application/json"})
    until(lambda: not listens(server.ready["listen"][1]))
    for peer in others:
        hang_up(peer)
    until(lambda: refuses(server.address))
    hang_up(first)
    assert len(server.wait()["agents"]) == 61
    control.close()


def test_a_stop_waits_no_longer_than_it_says(serve):
    server = serve()
    with server.agent(w.hello()):
        server.await_that("captures == 0")
        assert "still connected" in server.ctl("stop", "--wait", "50ms", status=1).err
        assert len(server.wait()["agents"]) == 1
