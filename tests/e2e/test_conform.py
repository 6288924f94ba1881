"""Each conformance case catches an agent that breaks its requirement, and passes one that does not."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import BUILD, DEADLINE, MOCK, SIM, SOURCE, dump, limit, optimized_only, read_until, run, until
from helpers.wire import counter, wire

AGENT = [sys.executable, "-BS", SOURCE / "tests/helpers/buggy_agent.py"]
BUGS = {
    "handshake.metadata": ["bad-magic"],
    "handshake.silence": ["early-directory"],
    "handshake.repeat": ["no-repeat"],
    "handshake.late-acknowledgement": ["gives-up"],
    "handshake.directory": ["no-directory"],
    "handshake.no-captures": ["captures-unasked"],
    "directory.request": ["ignores-request"],
    "directory.same": ["changing-directory"],
    "selection.answered": ["no-echo", "hangs"],
    "selection.echo": ["echo-in-ms"],
    "selection.captures": ["first-core-only"],
    "selection.subset": ["captures-all"],
    "selection.change": ["adds-up"],
    "selection.order": ["needs-order"],
    "selection.unknown-uids": ["echoes-unknown"],
    "selection.one-core": ["all-cores"],
    "selection.set-limit": ["no-set-limit"],
    "selection.stop-empty": ["ignores-empty"],
    "selection.stop-period-zero": ["ignores-period-zero"],
    "selection.stop-no-uids": ["ignores-no-uids"],
    "selection.stop-unknown-uids": ["ignores-all-unknown"],
    "period.echoed": ["half-speed", "double-speed"],
    "period.change": ["keeps-period", "period-16-bits"],
    "period.granted": ["slow-only"],
    "timestamps.advance": ["stuck-time"],
    "timestamps.nanoseconds": ["microseconds"],
    "timestamps.clock": ["wall-clock"],
    "counters.deltas": ["periodic-totals"],
    "timeline.spans": ["no-labels", "ends-first"],
    "timeline.layers": ["wrong-workload"],
    "timeline.nanoseconds": ["events-in-us"],
    "timeline.clock": ["events-wall-clock"],
    "timeline.layer-clock": ["layers-in-ticks", "layers-without-offset", "layers-at-wrong-rate"],
    "timeline.layer-scale": ["layer-lengths-in-ticks"],
    "timeline.deactivate": ["ignores-deactivate"],
    "timeline.activate": ["ignores-activate"],
    "timeline.repeated": ["toggles"],
    "timeline.describe": ["describes-once"],
    "timeline.independent": ["switch-stops-captures"],
    "job.tolerated": ["job-stops-captures"],
    "job.echo": ["job-id-32"],
    "job.pairs": ["job-never-ends", "job-halves-swapped"],
    "job.deltas": ["job-totals", "two-baselines", "job-loses-events"],
    "job.stop": ["job-never-stops"],
    "stream.valid": ["undeclared"],
    "stream.length": ["too-long"],
    "stream.names": ["bad-name"],
    "stream.saturation": ["saturates"],
    "gatord.accepts": ["short-table"],
    "gatord.no-loss": ["same-key"],
    "gatord.conversation": ["needs-10ms"],
    "robustness.unknown-packets": ["dies-on-unknown", "ignores-family"],
    "robustness.one-write": ["one-per-read"],
    "robustness.stall": ["dies-when-full"],
    "robustness.second-acknowledgement": ["second-ack"],
    "robustness.pieces": ["needs-whole"],
    "robustness.disconnection": ["dies-on-close"],
}


def conform(*words, status=0):
    """The cases by id, and the finished process."""
    report = f"{abs(hash(tuple(map(str, words))))}.json"
    process = run(MOCK, "conform", "--report", report, *words, status=status, timeout=300)
    results = json.loads(Path(report).read_text())
    assert (results["format"], results["passed"]) == (1, status == 0)
    return {case["id"]: case for case in results["cases"]}, process


def having(result, cases):
    return {name for name, case in cases.items() if case["result"] == result}


def together(*jobs):
    with ThreadPoolExecutor(20) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def test_every_case_has_a_bug_and_a_place_in_the_specification():
    listed = re.findall(r"^ +(\S+\.\S+) +(must|should) ", run(MOCK, "conform", "--list").out, re.M)
    assert [name for name, _ in listed] == list(BUGS)
    specified = re.findall(r"^\| `(\w+\.[\w-]+)` \| (must|should) \|", (SOURCE / "docs/protocol.md").read_text(), re.M)
    assert sorted(specified) == sorted(listed)


def catch(name, *bugs):
    case = conform("--strict", "--only", name, "--", *AGENT, *bugs, status=1)[0][name]
    assert case["result"] == "failed" and case["expected"] and case["seen"], case
    assert case["packets"] or name in ("stream.length", "stream.names", "stream.saturation", "gatord.no-loss"), case


def test_each_bug_is_caught_by_its_case():
    together(*(lambda n=name, b=bug: catch(n, b) for name, bugs in BUGS.items() for bug in bugs))


@pytest.mark.parametrize("name", ["selection.stop-empty", "timeline.deactivate", "job.stop"])
def test_an_agent_that_is_held_up_has_not_stopped(name):
    catch(name, *BUGS[name], "held-up")


def test_a_pause_in_data_that_went_on_is_no_stop():
    catch("selection.stop-empty", "ignores-empty", "held-up-later")


def test_lost_time_does_not_make_up_for_a_short_period():
    catch("period.echoed", "double-speed", "loses-time")


def test_whole_suites_side_by_side():
    def expect(program, failed=(), skipped="", status=0, options=()):
        cases, _ = conform("--strict", *options, "--", *program, status=status)
        assert having("failed", cases) == set(failed), [cases[name] for name in having("failed", cases)]
        assert having("skipped", cases) == {name for name in BUGS if re.fullmatch(skipped, name)}, program

    no_jobs = r"job\.(echo|pairs|deltas|stop)"
    together(
        lambda: expect(AGENT),
        lambda: expect([SIM, "play", "--byte-order", "big"], skipped="selection.set-limit"),
        lambda: expect([BUILD / "bin/npu_driver", 100_000], skipped="selection.set-limit", options=["--job", 1]),
        lambda: expect([BUILD / "bin/npu_driver_c", 100_000], skipped=r"selection.set-limit|job\.(pairs|deltas|stop)"),
        lambda: expect([*AGENT, "no-timeline", "no-jobs"], skipped=f"timeline.(?!indep).*|{no_jobs}"),
        lambda: expect([*AGENT, "idle"], skipped="timeline.(?!indep|describe).*"),
        lambda: expect(
            [*AGENT, "no-counters"],
            skipped="handshake.no-captures|(selection|period|timestamps|counters|job).*|timeline.independent|robustness.pieces",
        ),
        lambda: expect([*AGENT, "dies-on-unknown"], failed=["robustness.unknown-packets"], status=1),
    )


@pytest.mark.parametrize(
    ("bug", "mistake"), [("layers-in-ticks", "about 19.2 MHz"), ("layers-without-offset", "an offset is missing")]
)
def test_a_wrong_clock_is_named_and_fails_without_strict(bug, mistake):
    cases, _ = conform("--only", "timeline.layer-clock", "--", *AGENT, bug, status=1)
    assert mistake in cases["timeline.layer-clock"]["seen"]


def test_a_job_that_is_named_must_be_captured():
    def pairs(*options, status):
        words = ("--only", "job.pairs", "--only", "job.echo", *options, "--", *AGENT, "only-job-7")
        return conform(*words, status=status)[0]["job.pairs"]

    unnamed, right, wrong = together(
        lambda: pairs(status=0), lambda: pairs("--job", 7, status=0), lambda: pairs("--job", 8, status=1)
    )
    assert (unnamed["result"], right["result"], wrong["result"]) == ("skipped", "passed", "failed")
    assert "--job" in unnamed["seen"] and "the job 8" in wrong["expected"]


def test_a_program_that_ends_by_itself_is_told_so_once():
    def ends(status, *program):
        cases, process = conform("--", *program, status=1)
        assert not having("failed", cases) and "FAIL " not in process.out and "skip " not in process.out
        assert process.out.count("by itself") == 1 and f"exited with status {status} by itself" in process.out

    together(lambda: ends(0, BUILD / "bin/npu_driver", 20), lambda: ends(4, *AGENT, "ends-by-itself"))


def test_a_period_may_be_rounded_down_to_a_tick():
    cases, _ = conform("--strict", "--only", "period.*", "--only", "selection.echo", "--", *AGENT, "rounds-to-ticks")
    assert having("passed", cases) == {"selection.echo", "period.echoed", "period.change", "period.granted"}


def test_outputs_agree_with_the_exit_status():
    options = ["--only", "selection.one-core", "--only", "JOB.echo", "--only", "gatord.accepts", "--junit", "x"]
    for strict in ([], ["--strict"]):
        _, process = conform(
            *strict, *options, "--record", "r", "--", *AGENT, "all-cores", "no-jobs", status=len(strict)
        )
        suite = ElementTree.parse("x").find("testsuite")
        assert [int(suite.get(key)) for key in ("tests", "failures", "skipped")] == [3, len(strict), 2 - len(strict)]
    assert "expected: an echo of UID 2\n" in process.out and "agent:  periodic selection, period 10000" in process.out
    assert process.out.endswith("FAILED: 1 passed, 0 must and 1 should failed, 1 skipped\n")
    recordings = sorted(Path("r").iterdir())
    assert [path.name for path in recordings] == [
        f"{case}{attempt}.pipe" for case in ("01-selection.one-core", "02-job.echo") for attempt in ("", "_2")
    ]
    assert dump(recordings[0].read_bytes())["selection"]["uids"] == [1, 2]


def test_nothing_passes_without_an_agent():
    for words, reason in ((["true"], "before it connected"), (["sleep", "100"], "no agent connected")):
        cases, _ = conform("--start-timeout", "0.2" if "sleep" in words else "50", "--", *words, status=1)
        assert not having("passed", cases) and reason in cases["handshake.metadata"]["seen"]
        assert having("failed", cases) == {"handshake.metadata"}
        assert "--preload" in cases["handshake.metadata"]["seen"]
    assert "every case was skipped" in conform("--only", "job.stop", "--", *AGENT, "no-jobs", status=1)[1].out
    for words in ([], ["--", "no-such-program"], ["--only", "selectoin.*", "--", "true"], ["--listen", "x"]):
        run(MOCK, "conform", *words, status=2)


@optimized_only
def test_a_flood_fails_its_case_under_a_memory_cap():
    Path("hello").write_bytes(wire.hello())
    Path("flood").write_bytes(wire.packet(9, 9) * 100_000)
    agent = 'exec > "/dev/tcp/${GATORD_ADDRESS/://}"; cat hello; for n in {1..100}; do cat flood || exit; done'
    words = ("--only", "selection.answered", "--answer-timeout", "50s", "--", "bash", "-c", agent)
    # Of this, malloc's second arena reserves 64 MiB without using it. The whole flood would take over 400 MiB.
    result = run(MOCK, "conform", *words, status=1, preexec_fn=limit(resource.RLIMIT_AS, 192 << 20))
    assert "a flood of packets" in result.out


def test_an_agent_that_connects_by_itself(spawn):
    def listen(bug, status):
        suite = spawn(MOCK, "conform", "--listen", "127.0.0.1:0", "--report", bug, stderr=subprocess.PIPE)
        address = read_until(suite.stderr, b"\n").split()[-1].decode()
        spawn(*AGENT, bug, env={**os.environ, "GATORD_ADDRESS": address})
        assert suite.wait(300) == status
        return {case["id"]: case for case in json.loads(Path(bug).read_text())["cases"]}

    good, dying = together(lambda: listen("none", 0), lambda: listen("dies-on-unknown", 1))
    assert set(BUGS) - having("passed", good) == {"timestamps.clock", "timeline.clock", "robustness.disconnection"}
    assert having("failed", dying) == {"robustness.unknown-packets"}
    assert "has left" in dying["robustness.stall"]["seen"]


def test_a_signal_ends_the_program_and_fails_the_suite(spawn):
    program = "trap '' TERM; sleep 1000 & echo $! > pid.tmp; mv pid.tmp pid; wait"
    suite = spawn(MOCK, "conform", "--report", "r", "--", "sh", "-c", program)
    until(Path("pid").exists)
    suite.send_signal(signal.SIGTERM)
    assert suite.wait(DEADLINE) == 128 + signal.SIGTERM
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
    assert not json.loads(Path("r").read_text())["passed"]


def test_the_specifications_example_is_a_directory():
    example = (SOURCE / "docs/protocol.md").read_text().split("of UID 7:")[1].split("```")[1]
    packet = bytes.fromhex("".join(line[:36] for line in example.splitlines()))
    assert packet == wire.directory([counter(7, "n", description="d")], category="C")


def test_a_program_that_never_connects_fails_even_a_suite_of_shoulds():
    assert "PASSED" not in run(MOCK, "conform", "--only", "robustness.pieces", "--", "true", status=1).out
