"""Real Arm NN with its own profiler, and under gatord's command line."""

import csv
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import (
    ARMNN_APP,
    BUILD,
    CORPUS,
    DEADLINE,
    MOCK,
    PLAIN_APP,
    SIM,
    SOURCE,
    agents_in,
    armnn_major,
    codes,
    connect,
    executions,
    hang_up,
    needs_corpus,
    needs_namespaces,
    raw_sums,
    read_until,
    run,
    until,
)
from helpers.wire import START, counter, wire

pytestmark = pytest.mark.usefixtures("own_network")
GATORD = BUILD / "lib/gatord-mock/bin/gatord"


def spans_of(path, kind):
    rows = csv.DictReader(run(MOCK, "export", path, "--format", "csv", "--spans", "-o", "-").out.splitlines())
    return [
        int(row["duration_ns"])
        for row in rows
        if row["kind"] == kind and row["name"].lower().startswith(("pool", "inf"))
    ]


def printed_times(event, name):
    """In ns and in the order of execution, of the profile's events whose labels have that name."""
    found = [
        next(value["raw"] for key, value in inner.items() if key.startswith("Wall clock time_"))
        for label, inner in event.items()
        if name in label
    ]
    return [us * 1000 for inference in zip(*found, strict=True) for us in inference]


def test_a_profile_agrees_with_our_timeline_of_the_same_run():
    run(MOCK, "run", "--record", "runs", "--", PLAIN_APP, "inferences=7", "layers=3", "rows=20", "profile=p.json")
    profile = json.loads(Path("p.json").read_text())["ArmNN"]
    (inference,) = (event for label, event in profile.items() if label.startswith("inference_measurements"))
    (execution,) = (event for label, event in inference.items() if label.startswith("Execute_"))
    their_inferences, their_layers = spans_of("p.json", "inference"), spans_of("p.json", "layer")
    assert their_inferences == pytest.approx(printed_times(profile, "inference_measurements"), abs=1)
    assert their_layers == pytest.approx(printed_times(execution, "Pooling2d"), abs=1)

    our_inferences, our_layers = spans_of("runs", "inference"), spans_of("runs", "layer")
    assert (len(our_inferences), len(our_layers)) == (7, 21)
    # The median, since a busy machine can stop the program between the two clocks' readings.
    ratios = [theirs / ours for theirs, ours in zip(their_layers, our_layers, strict=True)]
    assert statistics.median(ratios) == pytest.approx(1, abs=0.02)
    # The profile's inference also holds the waking of the thread that sends the timeline, which can cost the core
    # for any time. So only the order is certain: their layers lie in our inference, and that lies in theirs.
    for i, (theirs, ours) in enumerate(zip(their_inferences, our_inferences, strict=True)):
        assert 0.98 * sum(their_layers[3 * i : 3 * i + 3]) <= ours <= 1.02 * theirs
    (agent,) = agents_in("p.json")
    assert ("pool1" if armnn_major() >= 33 else "Pooling2d #3") in executions(agent)
    assert codes(agent) == [] and "ran 3 layers" in agent["remarks"][0]


def test_diff_names_the_slow_layer_between_two_profiles():
    """The machine's speed can halve between the runs, so the threshold is far from both 1 and the true factor."""
    for name, wide in (("old", -1), ("new", 2)):
        run(PLAIN_APP, "layers=5", "rows=6", "inferences=20", f"wide={wide}", f"profile={name}.json")
    (network,) = json.loads(run(MOCK, "diff", "old.json", "new.json", "--slower", 400, "--json", status=1).out)[
        "groups"
    ]
    slower = [item["name"] for item in network["items"] if item["verdict"] == "slower"]
    assert slower == ["pool2" if armnn_major() >= 33 else "Pooling2d #4"]


@needs_corpus
def test_the_profile_of_a_real_model():
    run(PLAIN_APP, f"model={CORPUS}/models/kws_ref_model.tflite", "profile=p.json")
    layers = sorted(agents_in("p.json")[0]["timeline"]["layers"], key=lambda layer: layer["position"])
    counts = [layer.get("multiply_adds") for layer in layers if layer["kind"] == "Convolution2d"]
    assert counts == ([320_000, *[512_000] * 4] if armnn_major() >= 33 else [None] * 5)


def gatord(*words, status=0):
    return run(GATORD, *words, status=status)


def test_a_capture_is_exact_and_has_the_agents_counters():
    result = gatord(
        "-S",
        "no",
        "--sample-rate=high",
        "-d",
        "-C",
        "Linux_meminfo_memfree",
        "-o",
        "out",
        "--app",
        PLAIN_APP,
        "inferences=500",
    )
    assert "PASSED" in result.out
    assert result.err.count("\n") == 1 and all(
        part in result.err for part in ("not sampled", "--sample-rate", "memfree")
    )
    timeline, counters = agents_in("out.apc")
    assert (set(executions(timeline).values()), codes(timeline), raw_sums(counters)["Inferences run"]) == (
        {500},
        [],
        500,
    )
    assert os.listdir() == ["out.apc"]


def test_the_program_has_the_rest_of_the_line_and_its_folder():
    Path("there").mkdir()
    script = f'echo "$@" >words; {sys.executable} {SOURCE}/tests/helpers/workload.py frames=3'
    run(
        MOCK,
        "gatord",
        "--output=out.apc/",
        "-w",
        "there",
        "--report",
        "report",
        "--app=sh",
        "-c",
        script,
        "sh",
        "-o",
        "x",
        "--",
        "--help",
    )
    assert Path("there/words").read_text() == "-o x -- --help\n"
    (process,) = agents_in("out.apc")
    assert process["spans"] == json.loads(Path("report").read_text())["agents"][0]["spans"] != []


def test_it_has_the_statuses_of_run_and_a_bad_run_is_no_good_capture():
    gatord("-o", "out", "-A", "sh", "-c", f"{PLAIN_APP}; exit 3", status=3)
    assert "failed-run" in codes(agents_in("out.apc", status=1)[0])
    Path("out.apc/0000000000.record.json").unlink()
    assert "cut-file" in codes(agents_in("out.apc", status=1)[0])
    assert "no agent connected" in gatord("-o", "out", "-A", "true", status=1).out
    agents_in("out.apc", status=1)
    Path("f").write_text("EXPECT inferences == 2")
    gatord("-o", "out", "--commands", "f", "-A", PLAIN_APP, status=1)
    gatord("-o", "out", "-A", "./missing", status=2)
    assert not Path("out.apc").exists()


def test_counters_go_by_gatords_names():
    play = ("--app", SIM, "play", "--duration", "200ms")
    gatord("-o", "all", *play)
    events = ElementTree.parse("all.apc/events.xml")
    fixed = events.find("category/event[@counter]")
    category = events.find("category[@counter_set]")
    gatord(
        "-o", "some", "-C", f"{fixed.get('counter')},{category.get('counter_set')}1:{category[-1].get('event')}", *play
    )
    assert set(raw_sums(agents_in("some.apc")[1])) == {fixed.get("name"), category[-1].get("name")}
    assert "no agent sent samples of armnn_x" in gatord("-o", "none", "-C", "armnn_x", "-A", PLAIN_APP, status=1).out


def test_the_longest_duration_ends_a_whole_capture():
    assert "--max-duration" in gatord("-o", "out", "-t", "3", "--app", PLAIN_APP, "inferences=100000000", "rows=2").out
    timeline = agents_in("out.apc")[0]
    assert timeline["timeline"]["inferences"] > 0
    gatord("-o", "out", "-t", "0.2", "--app", "sleep", "600", status=1)


def test_without_stop_on_exit_it_goes_on_until_a_signal(spawn):
    process = spawn(
        GATORD, "-o", "out", "-x", "no", "--app", "sh", "-c", f"{PLAIN_APP}; echo $$ ended", stdout=subprocess.PIPE
    )
    shell = read_until(process.stdout, b" ended\n").split()[-2].decode()
    until(lambda: not Path("/proc", shell).exists())
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(signal.SIGINT)
    assert process.wait(DEADLINE) in (0, 130)
    assert agents_in("out.apc", status=None)[0]["timeline"]["inferences"] == 1


@needs_namespaces
@pytest.mark.parametrize("way", ["--wait-process", "path", "--pid", "signal"])
def test_it_follows_a_process_that_something_else_starts(way, spawn):
    name = f"app{os.getpid()}"
    Path(name).symlink_to(SIM)
    shell = spawn(
        "sh", "-c", f"read go; exec ./{name} play --connect @gatord_namespace --duration 200ms", stdin=subprocess.PIPE
    )
    options = {
        "--wait-process": (way, name),
        "path": ("-Q", Path(name).absolute()),
        "--pid": (way, shell.pid),
        "signal": ("-S", "yes"),
    }[way]
    process = listening_gatord(spawn, *options)
    shell.communicate(b"\n", DEADLINE)
    if way == "signal":
        process.send_signal(signal.SIGINT)
    assert process.wait(DEADLINE) == 0
    timeline, counters = agents_in("out.apc")
    assert timeline["timeline"]["inferences"] > 0 and counters["series"]


def listening_gatord(spawn, *options):
    process = spawn(
        GATORD,
        "-o",
        "out",
        *options,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"PATH": str(GATORD.parent)},
    )
    read_until(process.stderr, b"listening for annotations")
    return process


@needs_namespaces
@pytest.mark.parametrize("ends", ["capture", "daemon"])
def test_an_application_goes_on_after_its_server(ends, spawn, serve):
    server = listening_gatord(spawn) if ends == "capture" else serve(listen=["@gatord_namespace"])
    application = spawn(ARMNN_APP, "pause", 3, "pause", 300, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    read_until(application.stdout, b"paused\n")
    application.stdin.write(b"\n")
    read_until(application.stdout, b"paused\n")
    if ends == "capture":
        server.send_signal(signal.SIGINT)
        server.communicate(timeout=DEADLINE)
    else:
        server.ctl("stop", "--wait", 0)
        server.process.wait(DEADLINE)
    application.communicate(b"\n", DEADLINE)
    assert application.returncode == 0


@needs_namespaces
@pytest.mark.parametrize("counted", [1, 3])
def test_inferences_from_before_the_activation_are_lost_data(counted, spawn):
    process = listening_gatord(spawn)
    late = wire.metadata() + wire.directory([counter(0, "Inferences run")], category="ArmNN_Runtime")
    late += (
        wire.listing(["a"], 1)
        + wire.inference(0, 1)
        + wire.capture(time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW) + 10**9, {0: counted})
    )
    with connect("@gatord_namespace") as peer:
        peer.sendall(late)
        hang_up(peer)
    process.send_signal(signal.SIGINT)
    out = process.communicate(timeout=DEADLINE)[0].decode()
    assert (
        ("fewer-inferences" in out)
        == ("fewer-inferences" in codes(agents_in("out.apc", status=None)[0]))
        == (counted > 1)
    )


ARMNN = wire.metadata(software="Armnn 22.0") + wire.network("a")
BEGUN = wire.messages(wire.typed(900, "inference") + wire.stamp(900, START, 50))


@needs_namespaces
@pytest.mark.parametrize(
    ("streams", "sign"),
    [
        ([ARMNN], "before its first inference"),
        ([ARMNN + wire.inference(0, 1, 5) + BEGUN], "in the middle of an inference"),
        ([ARMNN, ARMNN + wire.inference(0, 1, 5)], None),
        ([wire.hello()], None),
    ],
    ids=["at the start", "in the middle", "two runtimes", "another agent"],
)
def test_signs_of_a_crash_fail_a_process_whose_status_is_not_known(streams, sign, spawn):
    process = listening_gatord(spawn)
    for stream in streams:
        with connect("@gatord_namespace") as peer:
            peer.sendall(stream)
            hang_up(peer)
    process.send_signal(signal.SIGINT)
    out = " ".join(process.communicate(timeout=DEADLINE)[0].decode().split())
    assert process.returncode == (1 if sign else 0) and (sign or "PASSED") in out
    agents_in("out.apc", status=process.returncode)


@needs_namespaces
def test_a_process_that_never_came_fails_the_capture(spawn):
    process = listening_gatord(spawn, "-Q", "never")
    run(SIM, "play", "--connect", "@gatord_namespace", "--duration", "50ms")
    process.send_signal(signal.SIGINT)
    assert b"no process called never" in process.communicate(timeout=DEADLINE)[0] and process.returncode == 1


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (("--app", "true"), "Streamline"),
        (("-o", "out", "-l", "com.example"), "Android"),
        (("-o", "out", "--android-activity=Main"), "Android"),
        (("-o", "out", "--app"), "needs a program"),
        (("-o", "out", "-x", "maybe", "-A", "true"), "maybe"),
        (("-o", "out", "-Q", "x", "-A", "true"), "neither"),
        (("-o", "out", "-w", "nowhere", "-A", "true"), "nowhere"),
        (("-o", "out", "-i", "4194304"), "no process 4194304"),
        (("-o", "mine", "-A", "true"), "not replaced"),
    ],
)
def test_refusals(words, reason):
    Path("mine.apc").mkdir()
    Path("mine.apc/work").touch()
    assert reason in gatord(*words, status=2).err
    assert [str(path) for path in Path().rglob("*")] == ["mine.apc", "mine.apc/work"]


def test_what_it_prints():
    assert [ElementTree.fromstring(gatord("--print", f"{root}.xml").stdout).tag for root in ("counters", "events")] == [
        "counters",
        "events",
    ]
    assert "gatord-mock" in gatord("-v").out and "--max-duration" in gatord("-h").out
