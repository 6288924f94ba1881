"""One daemon for a lab: a suite, and three boards through an upgrade, with real Arm NN."""

import json
import os
import subprocess
from pathlib import Path

from helpers.programs import DEADLINE, MOCK, PLAIN_APP, PRELOAD, SIM, needs_namespaces, optimized_only, run, until

pytestmark = optimized_only

SUITE = {
    "exact": ("EXPECT inferences == 3", f"{PLAIN_APP} inferences=3", True),
    "wrong_count": ("EXPECT inferences == 3", f"{PLAIN_APP} inferences=4", False),
    "driver_in_a_shell": ("EXPECT inferences == 3", f"{SIM} play --duration 200ms & {PLAIN_APP} inferences=3", False),
    "no_agent": ("EXPECT inferences == 3", "true", False),
    "lost_data": ("", f"{PLAIN_APP} end=_exit", False),
    "late_acknowledgement": ("ACK AFTER 200ms\nEXPECT inferences == 3", f"{PLAIN_APP} inferences=3", True),
    "crash": ("", f"{PLAIN_APP}; kill -SEGV $$", False),
}


def test_a_suite_gives_the_same_results_under_ctest_either_way(serve):
    for server in ("", "--server " + serve().ready["control"]):
        lines = []
        for name, (commands, script, _) in SUITE.items():
            Path(name).write_text(commands)
            lines.append(f"add_test({name} {MOCK} run {server} -f {name} -- sh -c [[{script}]])")
        Path("CTestTestfile.cmake").write_text("\n".join(lines))
        failed = run("ctest", "-j", len(SUITE), status=8).out.partition("tests FAILED")[2]
        assert {name: f" {name} " not in failed for name in SUITE} == {name: one[2] for name, one in SUITE.items()}


class Board:
    """A network namespace behind a link of its own. Each of its programs has the pid 1."""

    def __init__(self, number, spawn):
        self.holder = spawn("unshare", "-n", "sleep", "1000")
        until(lambda: os.readlink(f"/proc/{self.holder.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        self.enter = ("nsenter", "-t", self.holder.pid, "-n")
        self.lab, self.address = f"10.9.{number}.1", f"10.9.{number}.2"
        run("ip", "link", "add", f"lab{number}", "type", "veth", "peer", "name", "board", "netns", self.holder.pid)
        for side, link, address in (((), f"lab{number}", self.lab), (self.enter, "board", self.address)):
            run(*side, "ip", "addr", "add", f"{address}/24", "dev", link)
            run(*side, "ip", "link", "set", link, "up")

    def job(self, address, *words):
        variables = (f"LD_PRELOAD={PRELOAD}", f"GATORD_ADDRESS={address}")
        return (*self.enter, "unshare", "-pf", "--kill-child", "env", *variables, PLAIN_APP, *words)


@needs_namespaces
def test_three_boards_with_equal_pids_are_told_apart_through_an_upgrade(own_network, serve, spawn):
    boards = [Board(number, spawn) for number in (1, 2, 3)]
    options = ("--control", "c", "--pid-file", "pid", "--record", "runs")
    old = serve(*options, listen=["0.0.0.0:0"])
    port = old.address.split(":")[1]
    sessions, jobs = [], []
    for number, board in enumerate(boards, 1):
        # The last board's file asks for the count of the first.
        commands = f"EXPECT inferences == {[101, 102, 101][number - 1]}"
        sessions.append(old.open(commands, "--label", f"board={number}", "--listen", f"{board.lab}:0"))
        words = board.job(sessions[-1]["address"], f"inferences={100 + number}", "pause=1")
        jobs.append(spawn(*words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL))
    for number, board in enumerate(boards, 1):
        old.await_that("networks == 1", "--where", f"board={number}", "--where", f"peer={board.address}")
    assert [(agent["pid"], agent["connected"]) for agent in json.loads(old.ctl("status", "--json").out)["agents"]] == [
        (1, True)
    ] * 3

    stop = spawn(*old.ctl_command("stop", "--wait"))
    until(lambda: not (old.folder / "ready").exists())
    new = serve(*options, listen=[old.address])
    run(*boards[0].job(f"{boards[0].lab}:{port}", "inferences=7"))
    for job in jobs:
        job.communicate(b"\n", DEADLINE)
    assert [job.returncode for job in jobs] == [0] * 3
    for session, status in zip(sessions, (0, 0, 1), strict=True):
        new.ctl("close", session["session"], status=status)
    assert stop.wait(DEADLINE) == 0
    new.stop()

    def stored(label):
        runs = json.loads(run(MOCK, "list", "runs", "--json", "--where", label).out)["runs"]
        return [(one["inferences"], one["verdict"]) for one in runs]

    assert [stored(f"board={number}") for number in (2, 3)] == [[(102, "passed")], [(103, "failed")]]
    assert stored(f"peer={boards[0].address}") == [(101, "passed"), (7, "passed")]
    run(MOCK, "check", "runs", "--where", "board=3", "-f", "-", input=b"EXPECT layer * executions == 103")


@needs_namespaces
def test_a_board_runs_a_program_in_a_session_over_http(own_network, serve, spawn, monkeypatch):
    monkeypatch.setenv("GATORD_HTTP_TOKEN", "key")
    board = Board(1, spawn)
    url = f"http://{serve('--http', f'{board.lab}:0').ready['http']}"
    Path("f").write_text("ACK AFTER 10ms\nEXPECT agents == 2\nAGENT ArmNN\nEXPECT inferences == 5")
    script = f"{PLAIN_APP} inferences=5; {SIM} play --annotations --duration 50ms"
    text = run(*board.enter, MOCK, "run", "--server", url, "-f", "f", "--", "sh", "-c", script).out
    assert text.count(f"peer={board.address}") == 2 and "only watched" in text
