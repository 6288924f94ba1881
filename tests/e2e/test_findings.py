"""A test that provokes each finding, and the dissector."""

import functools
import json
import math
import re
import resource
import subprocess
from pathlib import Path

import pytest

from helpers import annotate, captures, profiles
from helpers.programs import (
    DEADLINE,
    MOCK,
    SIM,
    SOURCE,
    agents_in,
    codes,
    dump,
    executions,
    limit,
    raw_sums,
    read_packet,
    read_until,
    recordings,
    reset,
    run,
    until,
)
from helpers.wire import END, START, counter, wire

w = wire
SEVERITIES = dict(re.findall(r"^\| `([a-z-]+)` \| (\w+) \|", (SOURCE / "docs/findings.md").read_text(), re.M))
BEFORE = w.hello(largest=4096) + w.network("a") + w.capture(1, {0: 1}) + w.inference(0, 10, 5)
AFTER = w.capture(2, {0: 2}) + w.inference(1, 20, 5)
GOOD_EXECUTION = w.execution(500, 2, 1, 2)


def patched(packet, offset, word):
    return packet[:offset] + w.pack("I", word) + packet[offset + 4 :]


# Each of these goes between good packets.
BAD_PACKETS = [
    ("bad-magic", patched(w.metadata(), 8, 1)),
    ("wrong-direction", w.packet(0, 1)),
    ("wrong-direction", w.packet(0, 6)),
    ("ragged-body", w.packet(3, 0, w.capture(5, {0: 9})[8:] + b"x")),
    ("ragged-body", w.packet(0, 4, b"12345")),
    ("ragged-body", w.messages(GOOD_EXECUTION, w.pack("II", 3, 0))),
    ("offset-out-of-range", patched(w.directory([counter(0)]), 28, 0xFFFFFFFC)),
    ("offset-out-of-range", patched(w.directory([counter(0)]), 24, 0xFFFF0000)),
    ("bad-string", patched(w.directory([counter(0)]), 48, 9999)),
    ("bad-string", w.messages(GOOD_EXECUTION, w.pack("IQI", 0, 1, 4) + b"four")),
    *[("bad-multiplier", w.directory([counter(0, multiplier=value)])) for value in (0.0, math.inf, math.nan)],
    ("bad-class", w.directory([counter(0, kind=2)])),
    ("bad-interpolation", w.directory([counter(0, interpolation=2)])),
    ("bad-uid-range", w.directory([counter(5, max_uid=4)])),
    ("overlapping-uids", w.directory([counter(3), counter(0, max_uid=9)])),
    ("duplicate-device", w.directory([], devices=[(1, 1, "a"), (1, 1, "b")])),
    ("duplicate-set", w.directory([], sets=[(1, 1, "a"), (1, 1, "b")])),
    ("missing-device", w.directory([counter(0, device=4)])),
    ("missing-set", w.directory([counter(0, set=4)])),
    ("duplicate-counter", w.directory([counter(0, "same"), counter(1, "same")])),
    ("directory-too-large", w.directory([counter(0, "x" * 900, max_uid=60000)])),
    ("undeclared-counter", w.capture(5, {0: 9, 7: 9})),
    ("bad-declarations", w.declarations(pointer_size=3)),
    ("undeclared-message", w.messages(GOOD_EXECUTION, w.pack("IQ", 5, 0))),
    ("bad-relationship", w.messages(GOOD_EXECUTION, w.link(4, 0, 0, 0))),
    ("unknown-packet", w.packet(9, 9, b"\xde\xad")),
    ("undeclared-selection", w.selection(10, 0, 9)),
    ("metadata-changed", w.metadata(pid=8)),
    ("forbidden-character", w.messages(w.label(9, "caf\u00e9"))),
    ("end-before-start", w.messages(w.execution(500, 2, 9, 8))),
    ("unpaired-job", w.job(1, 1, 42, {})),
    ("unpaired-job", w.job(0, 1, 42, {})),
    ("timeline-loss", w.messages(w.execution(500, 2, None, 8))),
    ("unfinished-span", w.messages(w.execution(500, 2, 8, None))),
    ("undeclared-entity", w.messages(w.execution(500, 999, 1, 2))),
    ("undeclared-entity", w.messages(w.link(3, 1, 12345, "name"))),
    ("exceeds-declared-length", w.messages(w.label(9, "x" * 5000))),
    ("sequence-number", w.pack("III", 0x04010000, 1 << 24, 1)),
]

RUNTIME = w.directory([counter(0, "Inferences run")], category="ArmNN_Runtime")
IN_ONE_SET = w.metadata() + w.directory([counter(0, set=1), counter(1, set=1)], sets=[(1, 1, "S")])
BAD_STREAMS = [
    ("oversized-packet", w.hello() + w.pack("II", 3 << 26, 1 << 31)),
    ("oversized-packet", w.hello() + w.pack("II", 0x04010000, 0xFFFFFFFF)),
    ("truncated-stream", w.hello() + w.capture(1, {0: 1})[:-1]),
    ("truncated-stream", w.metadata()[:20]),
    ("unsupported-version", w.metadata(version=2 << 22)),
    ("unsupported-version", w.metadata()[:-4] + w.pack("I", 2 << 22)),
    ("offset-out-of-range", patched(w.metadata(), 36, 5000)),
    ("wrong-order", w.metadata() + w.capture(1, {0: 1})),
    ("wrong-order", w.hello() + w.messages(w.label(1, "a"))),
    ("unselected-counter", w.hello() + w.selection(10, 0) + w.capture(1, {0: 1, 1: 1})),
    ("set-exceeded", IN_ONE_SET + w.selection(10, 0, 1)),
    ("set-exceeded", IN_ONE_SET + w.capture(1, {0: 1, 1: 1})),
    ("directory-changed", w.hello() + w.directory([counter(0)])),
    ("forbidden-character", w.metadata() + w.directory([counter(0, units="m/s")])),
    ("stuck-timestamps", w.hello() + w.capture(5, {0: 1}) * 9),
    ("dropped-inferences", w.hello() + w.mark("dropped-inferences", 3)),
    ("dropped-jobs", w.hello() + w.mark("dropped-jobs", 1)),
    ("saturated-sample", w.hello() + w.capture(5, {0: 2**32 - 1})),
    ("wrong-clock", w.hello() + w.network("a") + w.timed_inference(0, 10**9, 10**9 + 9, (1, 2))),
    ("straggling-capture", w.hello() + w.selection(10, 0) + w.selection(0) + w.capture(1, {0: 1})),
    ("period-as-timestamp", w.hello() + w.selection(10_000, 0) + w.capture(10_000, {0: 1}) * 9),
    ("running-totals", w.metadata(software="Armnn 20.02") + RUNTIME),
    ("late-activation", w.hello() + w.network("a", "b") + w.messages(w.link(0, 3, 2, "child"))),
    ("fewer-inferences", w.metadata() + RUNTIME + w.network("a") + w.inference(0, 1, 1) + w.capture(1, {0: 2})),
    ("saturated-total", w.hello() + w.network("a") + w.inference(0, 0, 1 << 63) + w.inference(1, 0, 1 << 63)),
    ("host-time", w.hello() + w.network("a", backend="GpuAcc")),
    ("gauges-as-deltas", w.metadata() + w.directory([counter(0)], category="DriverLibraryCounters")),
    ("armnn-would-refuse", w.metadata() + w.directory([counter(0)], category="")),
    ("asynchronous-inference", w.hello() + w.network("a") + w.asynchronous_inference(0, 1000, 50_000)),
]
PROVOKED = {code for code, _ in BAD_PACKETS + BAD_STREAMS}


def provokes(*expected):
    """For a test that returns an agent, which must have exactly these findings."""
    PROVOKED.update(expected)

    def decorate(test):
        @functools.wraps(test)
        def checked(**fixtures):
            assert codes(test(**fixtures)) == list(expected)

        return checked

    return decorate


# These are no errors, but data is lost, or gatord would drop the agent.
FAILING = {"unknown-packet", "sequence-number", "end-before-start", "timeline-loss", "fewer-inferences"}
FAILING |= {"saturated-total", "cut-annotation", "metadata-changed", "inference-without-layers", "wrong-clock"}
FAILING |= {"dropped-inferences", "dropped-jobs"}


def expect_only(code, stream):
    agent = dump(stream, status=int(SEVERITIES[code] == "error" or code in FAILING))
    (finding,) = agent["findings"]
    assert (finding["code"], finding["severity"]) == (code, SEVERITIES[code])
    assert all(finding[key] in finding["message"] for key in ("field", "seen", "allowed"))
    return agent, finding


@pytest.mark.parametrize(("code", "packet"), BAD_PACKETS, ids=[case[0] for case in BAD_PACKETS])
def test_a_bad_packet_is_located_and_changes_nothing(code, packet):
    agent, finding = expect_only(code, BEFORE + packet + AFTER)
    assert finding["offset"] == len(BEFORE) <= finding["field_offset"] <= len(BEFORE + packet)
    assert (raw_sums(agent), executions(agent), len(agent["categories"][0]["counters"])) == ({"c0": 3}, {"a": 2}, 2)


@pytest.mark.parametrize(("code", "stream"), BAD_STREAMS, ids=[case[0] for case in BAD_STREAMS])
def test_a_bad_stream(code, stream):
    expect_only(code, stream)


@provokes("inference-without-layers")
def test_inference_without_layers():
    agent, finding = expect_only("inference-without-layers", BEFORE + w.inference(7, 100) + w.inference(8, 200) + AFTER)
    assert finding["count"] == 2
    return agent


@provokes("connection-reset")
def test_connection_reset(serve):
    server = serve(commands="SET 0\nSTALL 1h")
    peer = server.agent(w.hello())
    read_packet(peer)
    peer.sendall(w.capture(1, {0: 1}))
    reset(peer)
    server.ctl("send", "STALL 0")
    until(lambda: server.live()["verdict"] == "failed")
    return server.stop(status=1)["agents"][0]


def test_every_code_is_provoked():
    assert PROVOKED == set(SEVERITIES)


@provokes("recording-failed")
def test_recording_failed_when_the_disk_is_full(serve):
    server = serve("--quiet", "--record", "r", preexec_fn=limit(resource.RLIMIT_FSIZE, 50_000))
    stream = w.hello() + b"".join(w.capture(time, {0: 1}) for time in range(9000))
    server.deliver(stream)
    (agent,) = server.stop(status=2)["agents"]
    assert agent["capture_count"] == 9000
    assert recordings("r")[0].read_bytes() == stream[:50_000] and "cannot write the recording" in server.err
    return agent


@provokes("cut-recording")
def test_cut_recording(serve):
    server = serve("--record", "r")
    server.deliver(BEFORE + AFTER)
    server.stop()
    recordings("r")[0].write_bytes(BEFORE)
    return json.loads(run(MOCK, "dump", "--json", "r", status=1).out)["agents"][0]


@provokes("failed-run")
def test_failed_run():
    Path("stream").write_bytes(BEFORE)
    run(MOCK, "run", "--record", "r", "--", "sh", "-c", f"{SIM} replay stream; exit 3", status=3)
    return json.loads(run(MOCK, "dump", "--json", "r", status=1).out)["agents"][0]


@provokes("recording-limit")
def test_recording_limit_ends_the_file_at_a_whole_packet(serve):
    server = serve("--record", "r", "--max-recording", "2KiB")
    server.deliver(w.hello() + b"".join(w.capture(time, {0: 1}) for time in range(900)))
    (agent,) = server.stop()["agents"]
    assert agent["capture_count"] == 900
    recorded = dump(recordings("r")[0].read_bytes())
    assert codes(recorded) == [] and 2048 - 22 < recorded["bytes"] <= 2048
    return agent


@provokes("dropped-packets", "unfinished-stream")
def test_the_findings_from_the_preload_librarys_marks():
    assert codes(dump(w.hello() + w.mark("start") + w.mark("end"))) == []
    return dump(w.hello() + w.mark("start") + w.mark("dropped", 3), status=1)


@provokes("commands-unread", "cut-by-server")
def test_commands_unread_and_cut_by_server(serve):
    server = serve(listen=["unix:s"], commands=("SEND " + "00" * 500_000 + "\n") * 6)
    peer = server.agent(w.hello() + w.capture(1, {0: 4}) + w.capture(2, {0: 4})[:9])
    read_packet(peer)
    server.await_that("captures == 1")
    (agent,) = server.stop(status=1)["agents"]
    assert raw_sums(agent) == {"c0": 4}
    return agent


@provokes("directory-changed", "series-limit")
def test_series_limit_and_figures_of_replaced_counters():
    changes = [w.directory([counter(0), counter(1, str(n) * 30_000)]) + w.capture(n, {0: 1, 1: 1}) for n in range(200)]
    agent = dump(w.metadata() + b"".join(changes), status=1)
    assert raw_sums(agent)["c0"] == 200 and raw_sums(agent)["7" * 30_000] == 1
    return agent


@provokes("joined-streams")
def test_a_second_stream_on_one_connection(serve):
    server = serve("--agents", 1)
    server.deliver(BEFORE + w.hello(pid=8) + w.network("b"))
    (agent,) = server.wait(status=1)["agents"]
    assert executions(agent) == {"a": 1}
    return agent


@provokes("cut-listing", "late-activation")
def test_the_workloads_past_a_cut_listing_belong_to_no_layer():
    runs = w.messages(*(w.execution(500 + k, 100 + k, 10, 11 + k) for k in range(4)))
    agent = dump(w.hello() + w.listing(["a", "b"], workloads=4) + runs, status=1)
    assert (executions(agent, "total_ns"), agent["timeline"]["unattributed_executions"]) == ({"a": 1, "b": 2}, 2)
    return agent


@provokes("timeline-limit")
def test_timeline_limit_on_labels_keeps_the_vocabulary():
    agent = dump(
        BEFORE + b"".join(w.messages(w.label(n, str(n))) for n in range(500)) + AFTER, "--max-labels", 64, status=1
    )
    assert executions(agent) == {"a": 2}
    return agent


def test_repeats_are_counted_and_a_full_list_keeps_the_error():
    stream = w.hello() + w.packet(9, 9) * 1000
    assert [finding["count"] for finding in dump(stream, status=1)["findings"]] == [1000]
    agent = dump(stream + w.packet(0, 1), "--max-findings", 1, status=1)
    assert (codes(agent), agent["findings_dropped"]) == (["wrong-direction"], 1000)


def test_a_backends_own_entities_and_clock_are_no_fault():
    wall_clock = 1_700_000_000 * 10**9
    own = w.messages(w.text(900, "name", "DMA"), w.stamp(900, START, wall_clock), w.stamp(900, END, wall_clock + 70))
    agent = dump(BEFORE + own + AFTER)
    assert [(span["name"], span["total_ns"]) for span in agent["timeline"]["other_spans"]] == [("DMA", 70)]
    assert (codes(agent), executions(agent)) == ([], {"a": 2})


def test_no_timeline_is_said_and_only_then():
    assert re.search("m_TimelineEnabled.*ENABLE", run(MOCK, "dump", "-", input=w.hello()).out)
    assert not re.search("m_TimelineEnabled|missing", run(MOCK, "dump", "-", input=BEFORE).out)


@pytest.mark.parametrize(
    ("content", "seems"), [(b"", "empty"), (b"Dear reader, hello\n", "text"), (b"VNPD" + bytes(300), "NPD")]
)
def test_a_foreign_file_is_named(content, seems):
    assert seems in run(MOCK, "dump", "-", input=content, status=2).err


def test_the_dissector_shows_fields_and_the_hex_of_what_is_wrong():
    text = run(
        MOCK,
        "dump",
        "--packets",
        "-",
        input=BEFORE + w.job(1, 5, 42, {1: 6}) + w.packet(9, 77, b"\xde\xad") + b"\xbe\xef",
        status=1,
    ).out
    assert f"offset={len(BEFORE)} family=3 id=9 class=1 type=1 length=22" in text
    for part in (
        'process_name="test"',
        'name="c1"',
        "object_id=42",
        "uid=1 value=6",
        'text="a"',
        "kind=retention",
        "de ad",
        "be ef",
    ):
        assert part in text


def test_the_dissector_streams_and_stops_with_its_reader(spawn):
    process = spawn(
        MOCK, "dump", "--packets", "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    )
    process.stdin.write(w.hello())
    assert read_until(process.stdout, b"\n").startswith(b"offset=0 ")
    process.stdout.close()
    with pytest.raises(BrokenPipeError):
        for _ in range(100_000):
            process.stdin.write(w.capture(1, {0: 1}) * 100)
    process.wait(DEADLINE)
    assert process.stderr.read() == b""


ANNOTATIONS = {
    "unknown-annotation": b"\x11",
    "short-body": annotate.message(8, 1, 0, 1),
    "overlong-integer": annotate.message(13, b"\xff" * 5 + b"\0"),
    "never-declared": annotate.value(1, 7, 1),
    "zero-modifier": annotate.declare(1, "a", "b", modifier=0),
    "cut-annotation": annotate.marker(1, "m")[:-1],
    "replaced-span": annotate.text(1, "a") + annotate.span("b", 2, 3),
    "stray-end": annotate.text(1),
    "mixed-spans": annotate.text(1, "a") + annotate.text(2, "b") + annotate.span("c", 3, 4) + annotate.text(5),
    "folded-names": b"".join(annotate.marker(1, f"m{i}") for i in range(1100)),
}
FIRST_BYTES = {"bad-greeting": annotate.greeting(version=6), "call-stacks": b"SCRIPT STACK 1\n"}
PROVOKED.update(ANNOTATIONS, FIRST_BYTES, ["thread-reconnected"])


@pytest.mark.parametrize("code", [*ANNOTATIONS, *FIRST_BYTES])
def test_a_finding_on_annotations(code):
    expect_only(code, FIRST_BYTES.get(code) or annotate.greeting() + ANNOTATIONS[code])


# test_captures.py and test_profiles.py have more on these.
OF_FILES = {
    "cut-file": lambda: captures.write(captures.SUMMARY[:-1]),
    "damaged-capture": lambda: captures.write(captures.SUMMARY, bytes(4)),
    "no-inference": lambda: Path("c.apc").write_text(profiles.wrap()),
    "uneven-profile": lambda: Path("c.apc").write_text(profiles.profile(("A", [1, 2]), ("B", [1]))),
}
PROVOKED.update(OF_FILES)


@pytest.mark.parametrize("code", OF_FILES)
def test_a_finding_on_a_capture_or_a_profile(code):
    OF_FILES[code]()
    (finding,) = agents_in("c.apc", status=int(code != "no-inference"))[0]["findings"]
    assert (finding["code"], finding["severity"]) == (code, SEVERITIES[code])


def test_thread_reconnected():
    for path in ("1", "2"):
        Path(path).write_bytes(annotate.greeting())
    assert "note thread-reconnected" in run(MOCK, "dump", "1", "2").out
