"""compare, with agents whose times are fixed and with programs that do real work."""

import json
import os
import pty
import shlex
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import annotate as a
from helpers.annotating import folder
from helpers.programs import BUILD, CORPUS, DEADLINE, MOCK, PLAIN_APP, SIM, SOURCE, needs_corpus, optimized_only, run
from helpers.wire import wire as w

WORKLOAD = f"{sys.executable} -B -S {SOURCE}/tests/helpers/workload.py"
CLOCK = BUILD / "lib/gatord-mock/libgatord-clock.so"


def agent(path, rows=((4e6, 2e6),), cycles=1000, inferences=10, **options):
    """A command that sends a synthetic stream."""
    stream = w.model_run("ab", [rows[i % len(rows)] for i in range(inferences)], **options)
    Path(path).write_bytes(stream + w.capture(1, {0: cycles * inferences, 1: 1}))
    return f"{SIM} replay --speed max {shlex.quote(path)}"


def compare(old, new, *options, status):
    return json.loads(run(MOCK, "compare", old, new, "--json", *options, status=status).out)


def named(result, verdict):
    rows = [item for group in result["groups"] for item in group["items"]] + result["costs"]
    return [row["name"] for row in rows if row["verdict"] == verdict]


# A sanitizer's memory differs from run to run.
FIXED = ("--ignore", "peak memory")


def test_it_names_the_slower_layer_in_every_output():
    old, new = agent("it's old"), agent("new", [(4e6, 3e6)])
    text = run(MOCK, "compare", old, new, *FIXED, "--junit", "x", "--markdown", "md", "--record", "r", status=1).out
    assert "Method: in turns, 3 rounds. Clock: wall time." in text and "clock that cannot be set" in text
    assert [line.split()[:1] + line.split()[7:8] for line in text.splitlines() if "SLOWER" in line][0] == [
        "b",
        "+50.0%",
    ]
    assert [case.get("name") for case in ElementTree.parse("x").iter("testcase") if len(case)] == ["layer b", "overall"]
    assert "| `b` | `Cpu` | 2.00 ms | 3.00 ms |" in Path("md").read_text()
    labels = [json.loads(path.read_text())["labels"] for path in sorted(Path("r/new").rglob("*.json"))]
    assert sorted((one["side"], one["round"], one["method"], one["clock"]) for one in labels) == [
        ("new", number, "in turns", "wall time") for number in "123"
    ]
    stored = json.loads(run(MOCK, "diff", "r/old", "r/new", "--slower", 10, *FIXED, "--json", status=1).out)
    result = compare(old, new, *FIXED, "--slower", "60%", status=0)
    assert named(stored, "slower") == named(result, "tolerated") == ["b"] and stored.keys() == result.keys()


def test_counters_go_by_the_inference_and_a_rare_slowdown_counts():
    assert named(compare(agent("old"), agent("new", cycles=3000), *FIXED, status=1), "slower") == ["counter Test/c0"]
    compare(agent("old"), agent("new", inferences=6), *FIXED, status=0)
    result = compare(agent("old"), agent("new", [(4e6, 2e6)] * 4 + [(4e6, 2.6e6)]), *FIXED, status=1)
    assert [(item["name"], item["measure"]) for item in result["groups"][0]["items"]][0] == ("b", "p90")


def test_structure_versions_and_several_programs():
    old = f"{agent('one', name='one')}; {agent('two', name='two')}"
    new = f"{agent('3', name='two', backend='Npu', software='v2')}; {agent('4', name='renamed')}"
    result = compare(old, new, *FIXED, status=1)
    assert result["changes"] == [f"two: layer {name} of network 1 moved from Cpu to Npu" for name in "ab"]
    assert any("software version changed" in note and "v2" in note for note in result["notes"])


def test_more_spans_in_the_same_command_are_more_work():
    def spans(path, count):
        return f"{SIM} replay {folder(path, a.greeting() + a.span('step', 0, 10**6) * count)}"

    (group,) = compare(spans("old", 20), spans("new", 24), *FIXED, status=1)["groups"]
    assert (group["overall"]["base_ns"], group["overall"]["new_ns"]) == (20e6, 24e6)


@optimized_only
def test_more_memory_fails():
    hog = f"{sys.executable} -c 'b\"x\" * (100 << 20)'; "
    assert named(compare(agent("old"), hog + agent("new"), status=1), "slower") == ["peak memory"]


def test_a_command_that_fails_or_sends_nothing_is_no_pass():
    good = agent("good")
    failed = run(MOCK, "compare", good, f"{good}; printf 'bad \\033[1m'; exit 7", "--junit", "x", status=1)
    assert "the new command failed in round 1" in failed.out and "bad \\x1b[1m" in failed.err
    assert ElementTree.parse("x").find("testsuite").get("failures") == "1"
    assert "the old command failed" in run(MOCK, "compare", "true", good, "--junit", "x", status=2).err
    assert not Path("x").exists()
    run(MOCK, "compare", good, "true", status=1)
    run(MOCK, "compare", "touch ran", good, "--markdown", "absent/md", status=2)
    assert not Path("ran").exists()


def test_when_time_is_over_it_cannot_tell_and_leaves_nothing():
    Path("tmp").mkdir()
    words = (MOCK, "compare", "echo $$ >pid; exec sleep 600", "true", "--max-time", "500ms", "--junit", "x")
    for options, status in (((), 3), (("--no-strict",), 0)):
        text = run(*words, *options, status=status, env=os.environ | {"TMPDIR": "tmp"}).out
        assert "--max-time (500.0 ms) was over" in text and "UNDECIDED" in text
        assert ElementTree.parse("x").find("testsuite").get("failures") == str(int(status != 0))
    assert not list(Path("tmp").iterdir())
    assert not Path("pid").exists() or not Path("/proc", Path("pid").read_text().strip()).exists()


def test_it_shows_progress_and_obeys_a_signal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([MOCK, "compare", "echo $$ >p; mv p pid; exec sleep 600", "true"], stderr=theirs) as process:
        assert b"round 1" in os.read(ours, 1000)
        deadline = time.monotonic() + DEADLINE
        while not Path("pid").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.wait(DEADLINE) == 128 + signal.SIGTERM
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


def a_device():
    devices = (path for path in Path("/dev").iterdir() if path.exists() and stat.S_ISCHR(path.stat().st_mode))
    return next((path for path in devices if os.major(path.stat().st_rdev) not in (1, 4, 5, 136)), None)


@optimized_only
@pytest.mark.parametrize(
    ("old", "new", "options", "method", "reason"),
    [
        ("work=1", "work=8", (), "at once on one core, without preemption", None),
        ("work=1", "work=8", ("--take-turns",), "in turns, without preemption", "--take-turns"),
        ("wait=2", "wait=20", (), "in turns, without preemption", "waits"),
        ("work=2 threads=2", "work=24 threads=2", (), "in turns, wall time", "several threads"),
        ("child=1", "child=20", (), "in turns, wall time", "child processes"),
        ("work=1 device={}", "work=8", (), "in turns, without preemption", "a device open"),
    ],
)
def test_real_work_is_seen_by_the_method_that_it_allows(old, new, options, method, reason):
    if "device" in old and not a_device():
        pytest.skip("this system shows no device")
    commands = (f"{WORKLOAD} frames=7 {words.format(a_device())}" for words in (old, new))
    result = compare(*commands, *options, "--ignore", "prepare", status=1)
    assert f"{result['method'].split(',')[0]}, {result['clock']}" == method
    assert [reason in note for note in result["notes"]] == [True] * bool(reason)
    assert result["groups"][0]["items"][0]["change_percent"] > 100


@optimized_only
def test_commands_that_cannot_run_at_once_take_turns():
    clash = '[ -z "$GATORD_CLOCK_CORE" ] && '
    result = compare(f"{clash}{WORKLOAD} frames=4", f"{WORKLOAD} frames=4 work=8", status=1)
    assert result["notes"] == ["they take turns because a command failed while both ran at once"]
    assert not result["problems"]


@optimized_only
def test_a_command_that_fails_once_is_not_taken_for_a_clash():
    once = 'if [ -n "$GATORD_CLOCK_CORE" ] && mkdir failed; then exit 9; fi; '
    (problem,) = compare(f"{WORKLOAD} frames=4", f"{once}{WORKLOAD} frames=4", status=1)["problems"]
    assert problem.startswith("the new command failed in round 2")


@optimized_only
def test_the_clock_leaves_out_preemption_and_keeps_sleep():
    script = """if True:
        import os, time
        def measure(action):
            clocks = time.CLOCK_MONOTONIC_RAW, time.CLOCK_MONOTONIC
            start = [time.clock_gettime(clock) for clock in clocks]
            action()
            return [time.clock_gettime(clock) - since for clock, since in zip(clocks, start)]
        def work():
            end = time.thread_time() + 0.2
            while time.thread_time() < end:
                pass
        time.clock_gettime(time.CLOCK_MONOTONIC_RAW)
        children = [os.fork() or (work(), os._exit(0)) for _ in range(3)]
        print(*measure(work), measure(lambda: time.sleep(0.1))[0], len(os.sched_getaffinity(0)))
        for child in children:
            os.waitpid(child, 0)
    """
    variables = {"LD_PRELOAD": CLOCK, "GATORD_CLOCK": "1", "GATORD_CLOCK_CORE": str(min(os.sched_getaffinity(0)))}
    ours, wall, slept, cores = map(float, run(sys.executable, "-c", script, env=variables).out.split())
    assert 0.19 < ours < wall - 0.1 and slept > 0.099 and cores == 1


@optimized_only
def test_real_armnn_with_real_work():
    old, new = (f"{PLAIN_APP} layers=1 inferences=8 rows={rows}" for rows in (20, 80))
    result = compare(old, new, "--record", "r", status=1)
    assert "pool0" in named(result, "slower") and not any("cannot be set" in note for note in result["notes"])
    assert {cost["name"] for cost in result["costs"]} == {"loading", "optimizing", "peak memory"}
    assert {one["labels"]["clock"] for one in json.loads(run(MOCK, "list", "r", "--json").out)["runs"]} == {
        result["clock"]
    }


@needs_corpus
@optimized_only
def test_a_real_model_that_lost_an_operator():
    names = ("kws_ref_model", "kws-one-layer-less")
    result = compare(*(f"{PLAIN_APP} inferences=2 model={CORPUS}/models/{name}.tflite" for name in names), status=1)
    assert [change.split(" of ")[0] for change in result["changes"]] == [
        "lost layers DepthwiseConv2D:0:3, DepthwiseConv2D:0:3:RELU"
    ]
