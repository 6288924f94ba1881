"""The usual mistakes of a driver, in bytes that are written out by hand."""

import csv
import json
from pathlib import Path

import pytest

from helpers.programs import MOCK, checked, codes, dump, executions, reasons, run, seen
from helpers.wire import END, START, counter, wire

MS, SECOND = 10**6, 10**9
BOOT = 2000 * SECOND
LARGEST, PART = 2**32 - 1, 2**32 - 2


def inferences(clock, backend="Npu", software="driver 1", count=100, **shape):
    """Of 4 ms each, with two layers that are stamped by that function of the true time."""
    stream = wire.hello(software=software) + wire.network("conv", "pool", backend=backend)
    for number in range(count):
        start = BOOT + 5 * MS * number
        layers = [(clock(start + begin), clock(start + end)) for begin, end in ((0, 3 * MS), (3 * MS, 4 * MS))]
        stream += wire.timed_inference(number, start, start + 4 * MS, *layers, **shape)
    return stream


CLOCKS = {
    "ticks": (lambda time: time * 12 // 625, "about 19.2 MHz"),
    "microseconds": (lambda time: time // 1000, "about 1 MHz"),
    "fast": (lambda time: BOOT + (time - BOOT) * 3, "about 3000 MHz"),
    "behind": (lambda time: time - 50 * MS, "50.00 ms behind, so an offset is missing"),
    "ahead": (lambda time: time + 7 * SECOND, "ahead, so an offset is missing"),
    "wall clock": (lambda time: time + 18 * 10**17, "ahead, so an offset is missing"),
    "from zero": (lambda time: (time - BOOT) % (5 * MS), "starts again"),
}


@pytest.mark.parametrize("shape", [{}, {"linked": False}, {"ends_first": True}], ids=["usual", "unlinked", "late"])
@pytest.mark.parametrize("name", CLOCKS)
def test_layers_on_another_clock_have_counts_and_no_times(name, shape):
    clock, mistake = CLOCKS[name]
    if name == "fast" and shape.get("ends_first"):
        mistake = "cannot be true"  # At first they look asynchronous.
    agent = dump(inferences(clock, **shape), status=1)
    messages = [finding["message"] for finding in agent["findings"] if finding["code"] == "wrong-clock"]
    assert any(mistake in message for message in messages), messages
    assert executions(agent) == {"conv": 100, "pool": 100} and agent["timeline"]["inferences"] == 100
    assert (
        executions(agent, "total_ns") == {"conv": 0, "pool": 0} and agent["timeline"]["inference_time"]["max_ns"] == 0
    )


def test_only_the_end_of_a_last_layer_is_wrong():
    for ends_first in (False, True):
        layers = (BOOT, BOOT + MS), (BOOT + MS, BOOT + 5 * MS)
        inference = wire.timed_inference(0, BOOT, BOOT + 4 * MS, *layers, ends_first=ends_first)
        assert codes(dump(wire.hello() + wire.network("a", "b") + inference, status=1)) == ["wrong-clock"]


def test_withheld_times_reach_no_condition_and_no_output():
    Path("r.pipe").write_bytes(inferences(CLOCKS["ticks"][0]))
    allow = ("--allow", "wrong-clock")
    stream = Path("r.pipe").read_bytes()
    seen(stream, "layer conv executions == 100", *allow, passes=True)
    for figure in ("layer conv mean", "layers * total", "backend Npu total", "inferences max"):
        assert "wrong-clock" in seen(stream, f"{figure} < 1h", *allow, passes=False)
    assert "wrong-clock" in seen(stream, "layer conv share < 100%", *allow, passes=False)
    assert ["conv", "Npu", "100"] in [line.split() for line in run(MOCK, "dump", "r.pipe", *allow).out.splitlines()]
    run(MOCK, "export", "r.pipe", "--format", "csv", "--spans", "-o", "x.csv", *allow)
    assert {row["duration_ns"] for row in csv.DictReader(Path("x.csv").open())} == {""}
    for gate in ([], ["--slower", "10"]):
        assert run(MOCK, "diff", "r.pipe", "r.pipe", *gate, *allow, status=None).returncode != 0


@pytest.mark.parametrize(
    "stream",
    [
        inferences(lambda time: time),
        inferences(lambda time: time - 120_000),
        inferences(lambda time: time + 120_000, ends_first=True),
        inferences(CLOCKS["wall clock"][0], backend="EthosNAcc"),
        inferences(CLOCKS["wall clock"][0], backend="EthosNAcc", ends_first=True),
    ],
    ids=range(5),
)
def test_a_small_skew_and_a_known_clock_of_its_own_keep_their_times(stream):
    agent = dump(stream)
    assert "wrong-clock" not in codes(agent) and executions(agent, "total_ns") == {"conv": 300 * MS, "pool": 100 * MS}


LONG = 1984 * SECOND
TOO_LONG = {
    "an inference": wire.timed_inference(0, BOOT - LONG, BOOT, (BOOT - LONG, BOOT - LONG + 5)),
    "a layer": wire.messages(wire.execution(500, 2, BOOT - LONG, BOOT)),
    "a span": wire.messages(wire.text(500, "name", "dma"), wire.stamp(500, START, 1), wire.stamp(500, END, BOOT)),
    "a job": wire.job(0, BOOT - LONG, 1, {0: 1}) + wire.job(1, BOOT, 1, {0: 1}),
}


@pytest.mark.parametrize("what", TOO_LONG)
def test_a_time_that_the_connection_does_not_allow(serve, what):
    server = serve("--agents", 1, "--record", "r")
    server.deliver(wire.hello() + wire.network("conv") + TOO_LONG[what])
    report = server.wait(status=1)
    (agent,) = report["agents"]
    assert reasons(report) == ["wrong-clock"] and f"length of {what}" in agent["findings"][0]["message"]
    # The bytes cannot show it, so the record does.
    (stored,) = json.loads(run(MOCK, "dump", "--json", "r", status=1).out)["agents"]
    assert (stored["timeline"], stored["jobs"], stored["gaps"]) == (agent["timeline"], agent["jobs"], agent["gaps"])
    assert "1984" not in run(MOCK, "dump", "r", status=1).out.split("Findings")[0]
    run(MOCK, "export", "r", "--format", "csv", "--spans", "-o", "x.csv", "--allow", "wrong-clock")
    assert {row["duration_ns"] for row in csv.DictReader(Path("x.csv").open())} <= {""}


def test_a_recording_of_an_inference_that_was_stretched_over_raw_ticks():
    """The released library moved the start, and its server wrote no record."""
    loaded = wire.network("conv").replace(wire.stamp(0, START, 1), wire.stamp(0, START, BOOT))
    assert codes(dump(wire.hello() + loaded + TOO_LONG["an inference"], status=1)) == ["wrong-clock"]
    assert codes(dump(wire.hello() + loaded + wire.inference(0, BOOT - 20 * SECOND, 21 * SECOND))) == []


def test_a_long_inference_may_be_replayed_quickly(serve):
    server = serve()
    server.deliver(wire.hello(software="Armnn 22.0") + wire.network("conv") + TOO_LONG["an inference"])
    server.deliver(wire.hello() + wire.network("conv") + wire.inference(0, BOOT, 29 * SECOND))
    assert [agent["timeline"]["inference_time"]["max_ns"] for agent in server.stop()["agents"]] == [LONG, 29 * SECOND]


def captures(*values, **metadata):
    series = (wire.capture(BOOT + SECOND * i, {0: value, 1: 5}) for i, value in enumerate(values))
    return wire.hello(**metadata) + b"".join(series)


@pytest.mark.parametrize("values", [[LARGEST] * 3, [0, LARGEST, 0], [7] * 500 + [LARGEST] + [7] * 500], ids=range(3))
def test_a_saturated_sample_is_named_and_its_figures_are_not_trusted(values):
    stream = captures(*values)
    (finding,) = dump(stream)["findings"]
    assert (finding["code"], finding["severity"]) == ("saturated-sample", "warning") and '"c0"' in finding["message"]
    for measure in ("total", "rate", "mean", "max"):
        assert "saturated-sample" in seen(stream, f"counter c0 {measure} < 1e12", passes=False)
    seen(stream, "counter c1 rate == 5", passes=True)


def test_what_is_no_sign_of_saturation():
    assert codes(dump(captures(PART, PART))) == []
    assert "saturated-sample" not in codes(dump(captures(5, LARGEST, 9, software="Armnn 22.0")))
    assert "saturated-sample" in codes(dump(captures(LARGEST, LARGEST, software="Armnn 22.0")))


def test_parts_have_a_total_and_a_rate_but_do_not_tell_the_size_of_a_delta():
    stream = captures(0, PART, 2)
    seen(stream, f"counter c0 total == {2**32}", passes=True)
    seen(stream, f"counter c0 rate == {2**31}", passes=True)
    for condition in ("max < 1e12", "min < 1e12", "mean < 1e12", "last < 1e12", "period < 1h"):
        assert "came in parts" in " ".join(seen(stream, f"counter c0 {condition}", passes=False).split())


def test_a_job_has_the_events_of_all_captures_inside_it():
    stream = wire.hello() + wire.selection(10_000, 1) + wire.packet(0, 5, wire.pack("QHH", 1, 0, 1))
    stream += b"".join(wire.capture(BOOT + i, {1: 3}) for i in range(100))
    for start in (BOOT + SECOND, BOOT + 2 * SECOND):
        stream += wire.job(0, start, 1, {0: 7, 1: 7}) + wire.capture(start + 1, {0: PART})
        stream += b"".join(wire.capture(start + 2 + i, {1: 400}) for i in range(100))
        stream += wire.job(1, start + MS, 1, {0: 2, 1: 10_000}) + wire.capture(start + 2 * MS, {1: 9})
    agent = dump(stream)
    assert codes(agent) == []
    assert [[value["raw_sum"] for value in job["events"]] for job in agent["jobs"]["recent"]] == [[2**32, 50_000]] * 2
    assert codes(dump(stream + wire.capture(BOOT + 3 * SECOND, {0: 1}))) == ["unselected-counter"]


def declaring(*counters, **records):
    return wire.metadata(table=range(8)) + wire.directory(counters, **records)


def losses(agent):
    return [loss["code"] for loss in agent["gatord"]["losses"]]


@pytest.mark.parametrize(
    "change", [{"kind": 1}, {"interpolation": 1}, {"multiplier": 2.0}, {"description": "new"}, {"units": "B"}]
)
def test_gatord_removes_a_counter_that_is_declared_again(change):
    first = declaring(counter(0, "x"))
    stream = first + wire.directory([counter(3, "x", **change)])
    assert "counter-redeclared" in seen(stream, "gatord losses == 0", passes=False)
    assert losses(dump(stream + wire.directory([counter(0, "y")]))) == ["counter-redeclared"]
    assert losses(dump(first + wire.directory([counter(3, "x"), counter(0, "y", **change)]))) == []
    assert losses(dump(first + wire.directory([counter(0, "x", **change)], category="Other"))) == []
    assert losses(dump(first + wire.directory([counter(0, "x", device=1, **change)], devices=[(1, 1, "D")]))) == []


def test_gatord_removes_it_for_every_agent_that_is_judged_together(serve):
    old, new = declaring(counter(0, "x")), declaring(counter(0, "x", units="B"))
    server = serve()
    session = server.open("EXPECT gatord losses == 0")
    for stream in (old, old, new, old, declaring(counter(0, "y"))):
        server.deliver(stream)
    assert [bool(losses(agent)) for agent in server.live()["agents"]] == [False, False, True, True, False]
    server.deliver(new, session["address"])
    server.ctl("close", session["session"])
    server.ctl("reset")
    server.deliver(new)
    assert losses(server.stop()["agents"][-1]) == []

    Path("old.pipe").write_bytes(old)
    Path("new.pipe").write_bytes(new)
    checked("new.pipe", "gatord losses == 0", passes=True)
    assert "other units" in checked(["old.pipe", "new.pipe"], "gatord losses == 0", passes=False)


def test_counters_beyond_the_limit_of_their_set_are_shown():
    counters = [counter(0, "a", max_uid=1, device=1, set=1), *(counter(2 + i, n, set=1) for i, n in enumerate("bcd"))]
    start = declaring(*counters, counter(9, "free"), devices=[(1, 2, "D")], sets=[(1, 2, "Pmu")])
    why = 'the counter set "Pmu" has a limit of 2 counters at once'
    for echo in (wire.selection(10_000, 0, 1, 2), b""):
        stream = start + echo + wire.capture(BOOT, {0: 1, 1: 1, 2: 1})
        assert [(one["name"], one["reason"]) for one in dump(stream)["not_selected"]] == [("c", why), ("d", why)]
        out = run(MOCK, "dump", "-", input=stream).out
        assert ["c", "0", "not", "selected"] in [line.split() for line in out.splitlines()] and why in out
        assert why in " ".join(seen(stream, "counter d total > 0", passes=False).partition("seen:")[2].split())
        assert "limit" not in seen(stream, "counter free total > 0", passes=False)
    assert "not_selected" not in dump(start + wire.selection(10_000, 2) + wire.capture(BOOT, {2: 1}))
