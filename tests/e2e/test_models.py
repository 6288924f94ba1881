"""Real Arm NN on real models, and the corpus's small faulty inputs, against the results that come with them."""

import contextlib
import json
import os
import re
import subprocess

import pytest

from helpers.programs import (
    CORPUS,
    MOCK,
    SIM,
    codes,
    connect,
    dump,
    executions,
    needs_corpus,
    read_packet,
    run,
    seen,
    until,
)
from helpers.wire import ACK, wire

pytestmark = needs_corpus


def model(name):
    return (CORPUS / f"models/{name}.pipe").read_bytes()


def fault(name):
    return CORPUS / "faults" / name


def by_network(agent):
    counts = {}
    for layer in agent["timeline"]["layers"]:
        counts.setdefault(layer["network"], set()).add(layer["executions"])
    return counts


@pytest.mark.parametrize(
    ("name", "inferences", "mean_ms"), [("kws-20.08", 10, 176.5), ("kws-23.08", 10, 51.7), ("vww-23.08", 3, 198.5)]
)
def test_inferences_agree_with_the_applications_stopwatch(name, inferences, mean_ms):
    agent = dump(model(name))
    assert (agent["release"], codes(agent), by_network(agent)) == (name[-5:], [], {1: {inferences}})
    assert agent["timeline"]["inference_time"]["mean_ns"] == pytest.approx(mean_ms * 1e6, rel=0.01)


def test_layers_agree_with_armnns_internal_profiler():
    totals = executions(dump(model("kws-20.08")), "total_ns")
    convolutions = sum(total for name, total in totals.items() if re.fullmatch(r"Conv2D:0:\d+", name))
    assert convolutions == pytest.approx(1_432_376e3, rel=0.001)
    assert executions(dump(model("kws-23.08")), "total_ns")["Conv2D:0:6"] == pytest.approx(113_057e3, rel=0.002)


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("two-networks-23.08", {1: {3}, 2: {3}}),
        ("optimized-twice-20.08", {1: {10}, 2: {3}}),
        ("same-names-two-sizes", {1: {40}, 2: {10}}),
        ("i386-20.08", {1: {10}}),
        ("unnamed-layers", {1: {10}}),
        ("abort-before-first-inference", {}),
    ],
)
def test_each_network_has_its_own_runs(name, runs):
    agent = dump(model(name))
    assert (by_network(agent), codes(agent)) == (runs, [])


@pytest.mark.parametrize(("name", "inferences"), [("async-23.08", 4), ("threadpool-23.08", 8)])
def test_asynchronous_inferences_have_counts_and_layers_but_no_times(name, inferences):
    stream = model(name)
    assert "ALLOW asynchronous-inference" in seen(stream, f"inferences == {inferences}", passes=False)
    allow = ("--allow", "asynchronous-inference")
    assert "asynchronous-inference" in seen(stream, "inferences p99 < 1ms", *allow, passes=False)
    seen(stream, "inferences max < 1h", *allow, passes=False)
    seen(stream, f"inferences == {inferences}", *allow, passes=True)
    seen(stream, f"layer Conv2D:0:4 executions == {inferences}", *allow, passes=True)
    seen(stream, "layer Softmax:0:12 executions == 0", *allow, passes=False)
    seen(stream, "counter 'Inferences run' total == 0", *allow, passes=False)


def test_a_slow_network_does_not_hide_behind_a_fast_one_with_the_same_names():
    stream = model("same-names-two-sizes")
    assert "in network 2" in seen(stream, "layer softmax p50 < 1ms", passes=False)
    seen(stream, "layer softmax network 1 p50 < 1ms", passes=True)
    seen(stream, "layer softmax executions == 50", passes=True)


def test_a_slow_layer_does_not_hide_behind_quick_ones_of_the_same_name():
    stream = wire.model_run(["conv", "conv", "conv", "conv", "pool"], [[1000, 1000, 1000, 9000, 500]] * 5)
    for figure in ("conv mean", "conv p50", "conv min", "c* mean"):
        seen(stream, f"layer {figure} < 4us", passes=False)
        seen(stream, f"layer {figure} < 10us", passes=True)
    seen(stream, "layer conv executions == 20", passes=True)
    seen(stream, "layer conv total == 60us", passes=True)


def test_a_question_mark_matches_one_character_of_any_length():
    stream = wire.model_run(["é1", "日本1"], [[1000, 1000]])
    for glob, count in (("?1", 1), ("??1", 1), ("???1", 0), ("*??1", 1), ("*???1", 0)):
        seen(stream, f"layers '{glob}' count == {count}", passes=True)


def test_a_cut_listing_gives_no_layer_the_runs_of_others():
    stream = model("late-enable-23.08")
    agent = dump(stream, status=1)
    assert (agent["timeline"]["inferences"], max(by_network(agent)[1])) == (6, 6) and "cut-listing" in codes(agent)
    assert "(cut-listing)" in seen(stream, "layer * max < 1s", "--allow", "cut-listing", passes=False)


def test_an_imported_output_is_not_said_never_to_have_run():
    stream = model("imported-23.08")
    timeline = dump(stream)["timeline"]
    assert timeline["unattributed_executions"] == 8 and sum("incomplete" in layer for layer in timeline["layers"]) == 2
    assert 'Do not trust the layer "Identity"' in run(MOCK, "dump", "-", input=stream).out
    seen(stream, "layer Identity executions == 0", passes=False)
    seen(stream, "layer Conv2D* executions == 8", passes=True)


def test_a_failed_load_is_not_blamed_on_the_timeline_switch():
    text = run(MOCK, "dump", "-", input=model("abort-before-first-inference")).out
    assert "never described a network" in text and "m_TimelineEnabled" not in text


def test_mobilenet_fits_a_screen_and_its_json_is_whole():
    lines = run(MOCK, "dump", "-", input=model("vww-23.08")).out.splitlines()
    assert len(lines) < 70 and max(map(len, lines)) <= 120
    assert len(dump(model("vww-23.08"))["timeline"]["layers"]) == 115


def test_joined_recordings_are_two_agents():
    def agents(name):
        return json.loads(run(MOCK, "dump", "--json", fault(name)).out)["agents"]

    totals = [executions(agent, "total_ns") for agent in agents("two-recordings-joined.pipe")]
    assert totals == [{"conv": 2_000_000}, {"dense": 15_000_000}]
    assert [agent["timeline"]["inferences"] for agent in agents("same-recording-twice.pipe")] == [2, 2]
    assert "joined" in run(MOCK, "diff", *[fault("same-recording-twice.pipe")] * 2, status=2).err


@pytest.mark.parametrize(
    ("command", "name", "status", "cause"),
    [
        ("tidl", "tidl-two-runs.log", 1, "repeats an event"),
        ("npd", "npd-two-files-joined.npd", 1, "bytes are left over"),
        ("ptt", "ptt-two-files-joined.data", 1, "bytes are left over"),
        ("tidl", "tidl-spreadsheet-numbers.log", 2, '"1.700.000.000.000.000" is not a time'),
    ],
)
def test_a_vendor_file_that_cannot_be_read_whole(command, name, status, cause):
    assert cause in run(SIM, command, fault(name), status=status).err


def test_unwritten_ptt_entries_have_no_share():
    assert re.search(r"Cpl +4 +100.0%", run(SIM, "ptt", fault("ptt-mostly-unwritten.data")).out)


def test_an_incoming_capture_file_is_named():
    message = run(MOCK, "dump", fault("incoming-capture.bin"), status=2).err
    assert "the server's packets" in message and "outgoing" in message and "unknown" not in message


def test_ethos_n_has_a_row_for_each_kind_and_gauges_without_totals():
    stream = fault("ethos-small.pipe").read_bytes()
    assert sorted(span["count"] for span in dump(stream)["timeline"]["other_spans"]) == [3, 6, 6, 6]
    seen(stream, "counter DriverLibraryNumLiveBuffers last == 2", passes=True)
    assert "use last" in seen(stream, "counter DriverLibraryNumLiveBuffers total == 6", passes=False)


def test_notes_on_gpu_times_and_on_directories_that_armnn_refuses():
    assert codes(dump(fault("gpu-enqueue.pipe").read_bytes())) == ["host-time"]
    assert [codes(dump(path.read_bytes())) for path in fault("illegal").iterdir()] == [["armnn-would-refuse"]] * 11


def test_a_32_bit_20_02_reads_like_a_64_bit_one():
    narrow, wide = fault("armnn-20.02-32bit-guids.pipe"), CORPUS / "pipe/armnn-20.02.bin"
    assert dump(narrow.read_bytes())["timeline"] == dump(wide.read_bytes())["timeline"]


def test_gatordmocks_habits(spawn):
    name = f"habits-{os.getpid()}"
    spawn(MOCK, "-f", fault("gatordmock-habits.commands"), "-n", name, stdout=subprocess.DEVNULL)
    peer = until(lambda: connect_if_possible("@" + name))
    peer.sendall(wire.hello(3))
    assert [read_packet(peer) for _ in range(3)] == [ACK, wire.selection(10000, 0, 1, 2), wire.packet(0, 3)]


def connect_if_possible(address):
    with contextlib.suppress(ConnectionError):
        return connect(address)
