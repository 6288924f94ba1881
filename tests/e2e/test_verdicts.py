"""run, check and diff, and the faults of command files."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import MOCK, SIM, SOURCE, hang_up, needs_namespaces, read_packet, run, until
from helpers.wire import ACK, counter, wire

RUN = (MOCK, "run", "--listen", "127.0.0.1:0")
PLAY = f"{SIM} play --duration 100ms"


def junit_cases():
    return [(case.get("name"), case.find("failure") is None) for case in ElementTree.parse("junit").iter("testcase")]


def test_run_passes_output_and_arguments_through_and_gives_a_verdict():
    result = run(
        *RUN,
        "-f",
        SOURCE / "configs/npu.commands",
        "--junit",
        "junit",
        "--",
        "sh",
        "-c",
        f'echo "$@"; echo err >&2; cat; {SIM} play --duration 1s',
        "sh",
        "[a,b]",
        "--quiet",
        "--",
        "",
        input=b"in\n",
    )
    assert result.out.startswith("[a,b] --quiet -- \nin\n") and result.err == "err\n"
    assert all(word in result.out for word in ("Busy cycles", "softmax", "Findings: none", "PASSED"))
    assert [passed for _, passed in junit_cases()] == [True] * 5


@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        (PLAY + "; exit 7", 7, "status 7"),
        (PLAY + "; kill -SEGV $$", 139, "signal 11"),
        (PLAY, 1, 'did you mean "Busy cycles"'),
        ("true", 1, "GATORD_ADDRESS"),
    ],
)
def test_the_programs_failure_wins_and_each_failure_has_a_cause(script, status, cause):
    Path("f").write_text('\nEXPECT counter "Busy cycle" total > 0')
    result = run(*RUN, "-f", "f", "--junit", "junit", "--report", "report", "--", "sh", "-c", script, status=status)
    assert cause in result.out and "line 2" in result.out and "FAILED" in result.out
    assert not junit_cases()[0][1] and not json.loads(Path("report").read_text())["passed"]


def test_an_error_finding_fails_a_run():
    Path("bad").write_bytes(wire.hello() + wire.capture(1, {9: 1}))
    assert "undeclared-counter" in run(*RUN, "--junit", "junit", "--", SIM, "replay", "bad", status=1).out
    assert junit_cases() == [("the stream has no errors", False)]


def test_a_program_that_cannot_start():
    assert "./absent" in run(*RUN, "--", "./absent", status=2).err


def test_children_that_outlive_the_program_are_heard():
    script = f"({PLAY}; {PLAY}) >/dev/null & exit 0"
    assert "PASSED: 2 agents" in run(*RUN, "--linger", "50s", "--", "sh", "-c", script).out


def test_a_timeout_ends_even_stubborn_children_in_other_sessions():
    script = "trap '' TERM; setsid sh -c 'echo $$ >child; exec sleep 999' & wait"
    assert "timed out" in run(*RUN, "--timeout", "2s", "--", "sh", "-c", script, status=124).out
    assert not Path("/proc", Path("child").read_text().strip()).exists()


def test_signals_are_forwarded(spawn):
    # Python would miss a signal that came just before a read began.
    program = "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [15]); open('up','w'); s.sigwait([15]); exit(42)"
    process = spawn(*RUN, "--", sys.executable, "-c", program, stdin=subprocess.PIPE)
    until(Path("up").exists)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 42


@needs_namespaces
def test_isolation_that_is_not_allowed_says_so():
    script = (
        f"echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all {MOCK} run --isolate -- true"
    )
    assert "user namespaces" in run("unshare", "-r", "sh", "-c", script, status=2).err


def test_faults_reach_the_agent_in_order(serve):
    peer = serve(commands="SET 1ms 1\nSEND 0000ff00 00000000\nJOB 42 c*\nACK AFTER 10ms\nDISCONNECT").agent(
        wire.hello()
    )
    job = wire.packet(0, 5, wire.pack("QHH", 42, 0, 1))
    assert [read_packet(peer) for _ in range(4)] == [
        ACK,
        wire.selection(1000, 1),
        bytes.fromhex("0000ff0000000000"),
        job,
    ]
    assert peer.recv(1) == b""


@pytest.mark.parametrize("line", ["ACK NEVER", "ACK AFTER 1h"])
def test_an_agent_without_acknowledgement_still_counts(serve, line):
    server = serve("--agents", 1, commands=line)
    assert hang_up(server.agent(wire.metadata() * 2)) == b""
    assert len(server.wait()["agents"]) == 1


def test_check_judges_a_recording_and_passes_over_commands():
    Path("r").write_bytes(wire.hello() + wire.capture(1, {0: 4}))
    Path("f").write_text(
        "ACK NEVER\nWAIT 1h\nAWAIT captures == 1 WITHIN 1h\nDISCONNECT\nEXPECT counter c0 total == 4\n"
    )
    run(MOCK, "check", "r", "-f", "f")
    Path("f").write_text("EXPECT captures > 0\nEXPECT counter c0 total < 4 # <&>")
    text = run(MOCK, "check", "r", "-f", "f", "--junit", "junit", status=1).out
    assert all(part in text for part in ("FAIL line 2", "expected: total < 4", "seen:     4"))
    assert junit_cases() == [
        ("line 1: EXPECT captures > 0", True),
        ("line 2: EXPECT counter c0 total < 4 # <&>", False),
    ]


def recording(uids=(0, 1), total=100, time=1000, layers=("a", "b"), **second):
    counters = [counter(uids[0], "x"), counter(uids[1], **{"name": "y", **second})]
    durations = [time if name == "a" else 5 for name in layers]
    return (
        wire.metadata()
        + wire.directory(counters)
        + wire.capture(1, {uids[0]: total})
        + wire.network(*layers)
        + wire.inference(0, 1, *durations)
    )


@pytest.mark.parametrize(
    ("change", "tolerance", "status", "words"),
    [
        (dict(uids=(9, 4), layers=("b", "a")), "0", 0, ["Directory: the same"]),
        (dict(total=110, time=900), "10%", 0, ["+10.00%", "-10.00%"]),
        (dict(total=111), "10", 1, ["Test/x", "PAST TOLERANCE"]),
        (dict(time=1200), "10", 1, ["layer a", "+20.00%"]),
        (dict(layers=("a", "c")), "999", 1, ["layer b", "lost"]),
        (dict(name="z"), "999", 1, ["lost    counter Test/y", "gained  counter Test/z"]),
        (dict(multiplier=2.0), "999", 1, ["changed counter Test/y: multiplier 1 -> 2"]),
    ],
)
def test_diff_compares_by_name(change, tolerance, status, words):
    Path("base").write_bytes(recording())
    Path("new").write_bytes(recording(**change))
    text = run(MOCK, "diff", "base", "new", "--tolerance", tolerance, status=status).out
    assert all(word in text for word in words), text
