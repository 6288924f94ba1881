"""Reading and writing gatord's capture folders."""

import csv
import itertools
import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import annotate, captures
from helpers.captures import START, SUMMARY, end, frame, frames_of, samples, stream, timeline, write
from helpers.programs import (
    CORPUS,
    MOCK,
    agents_in,
    checked,
    codes,
    executions,
    job,
    needs_corpus,
    optimized_only,
    peak_memory,
    raw_sums,
    run,
)
from helpers.wire import Wire, counter, wire

CHOSEN = '<counter key="0x10" type="mem"/><counter key="0x12" type="PMU_cnt1" event="0x011"/>'
CHOSEN += '<counter key="0x14" type="faults"/>'
CHOSEN += '<counter key="0x4" counter="width" title="GPU" name="Bus width" class="constant"/>'
EVENTS = """<category name="Linux">
<event counter="mem" title="Memory" name="Free" class="absolute" units="B"/></category>
<category name="GPU" counter_set="PMU_cnt"><event event="0x10" name="Other"/>
<event event="0x11" title="Load (all)" name="Reads &amp; writes" multiplier="0.3" units="beats"/></category>"""
COUNTERS = dict(chosen=CHOSEN, events=EVENTS)


def export(*paths, to="out.apc", status=0):
    return run(MOCK, "export", *paths, "--format", "apc", "-o", to, status=status)


def recorded(data, name="r.pipe"):
    Path(name).write_bytes(data)
    return name


def figures(agents):
    keys = ("category", "name", "device", "core", "class", "units", "samples", "raw_sum", "total", "min", "max", "last")
    return sorted([str(series.get(key)) for key in keys] for agent in agents for series in agent["series"])


def test_interleaved_timelines_become_their_agents():
    runs = [job(3, name="first"), job(5, name="second")]
    frames = itertools.chain(*itertools.zip_longest(timeline(-2, runs[0]), timeline(-3, runs[1]), fillvalue=b""))
    agents = agents_in(write(*frames, frame(12, bytes(300_000)), stream(9, b"FTRACE 2\n"), SUMMARY))
    assert [(agent["metadata"]["process_name"], executions(agent), codes(agent)) for agent in agents] == [
        ("first", {"a": 3}, []),
        ("second", {"a": 5}, []),
    ]
    text = run(MOCK, "dump", "c.apc/").out
    assert "Passed over: perf's samples" in text and "Passed over: FTRACE" in text and "directory" not in text
    assert len(agents_in("c.apc/0000000000")) == len(agents_in(".")) == 2


def test_threads_are_cut_anywhere_and_their_ids_used_again():
    def thread(number, tid, pid):
        data = annotate.greeting(tid, pid) + annotate.span("work", 10, 10 + tid)
        return [stream(number, data[at : at + 3]) for at in range(0, len(data), 3)]

    both = itertools.chain(*zip(thread(1, 7, 7), thread(2, 8, 7), strict=True))
    names = (
        captures.name(7, 7, "/bin/sh", "sh"),
        captures.name(7, 8, "/opt/a b/game", "render"),
        captures.name(5, 5, "/x", "x"),
    )
    agents = agents_in(write(*both, end(1), *thread(1, 20, 20), *names))
    assert [
        (agent["metadata"]["process_name"], agent["threads"], agent["spans"][0]["total_ns"]) for agent in agents
    ] == [("game", 2, 15), ("unknown", 1, 20)]
    Path("f").write_text("AGENT game\nEXPECT span work thread render total == 8ns")
    run(MOCK, "check", "c.apc", "-f", "f")
    assert ",render" in run(MOCK, "export", "c.apc", "--format", "csv", "--spans", "-o", "-").out


def test_all_counters_are_one_agent():
    first = samples(100, (0x10, 2**40), (0x12, 10), (2, 3), (0x12, 20), (0, 300), (0x12, 40), (4, 128), core=1)
    (agent,) = agents_in(write(first, samples(50, (0x10, 5), core=1), SUMMARY, **COUNTERS))
    assert (agent["protocol"], codes(agent)) == ("apc", [])
    assert [
        (s["category"], s["name"], s["core"], s["class"], s["units"], s["total"], s["last"]) for s in agent["series"]
    ] == [
        ("GPU", "Bus width", 3, "absolute", "", 128, 128),
        ("Memory", "Free", 1, "absolute", "B", 2**40 + 5, 2**40),
        ("Load (all)", "Reads & writes", 1, "delta", "beats", 3, 3),
        ("Load (all)", "Reads & writes", 3, "delta", "beats", 18, 12),
    ]
    assert agent["remarks"] == ["No samples in the frames of counters: faults"]
    rows = csv.DictReader(run(MOCK, "export", "c.apc", "--format", "csv", "-o", "-").out.splitlines())
    assert [int(row["timestamp_ns"]) - START for row in rows] == [100, 100, 100, 300, 300, 50]


def test_figures_that_cannot_be_known_pass_nothing():
    write(
        samples(1, (0x99, 5), (0x12, 5), (1, 7), (0x10, 1), (1, 8), (0x10, 9)),
        chosen=CHOSEN,
        events=EVENTS.replace("0.3", "0.000000"),
    )
    for condition in ('counter "key 0x99" total == 5', 'counter "Reads*" total < 9', "counter Free mean == 5"):
        checked("c.apc", condition, passes=False)


def test_a_line_is_for_the_part_of_a_capture_that_can_have_it():
    write(*timeline(-2, job(3)), samples(1, (0x10, 5)), **COUNTERS)
    bare = write(*timeline(-2, job(3)), folder="bare.apc")
    checked("c.apc", "inferences == 3", "counter Free max == 5", "unfinished == 0", "warnings == 0", passes=True)
    checked(["c.apc", bare], "counter Free max == 5", passes=False)
    pipe = recorded(job(3) + wire.directory([counter(0, "Free")]) + wire.capture(1, {0: 5}))
    checked(["c.apc", pipe], "counter Free max == 5", passes=True)
    for condition in ("gatord losses == 0", "captures == 0", "jobs == 0"):
        checked(bare, condition, passes=False)
    run(MOCK, "learn", "c.apc", "-o", "learnt")
    assert "Not learnt" not in Path("learnt").read_text()
    run(MOCK, "check", "c.apc", "-f", "learnt")
    run(MOCK, "check", bare, "-f", "learnt", status=1)


def test_diff_gates_the_layers_of_captures():
    for folder, time, count in (("old.apc", 2000, 30), ("same.apc", 2000, 60), ("slow.apc", 3000, 30)):
        stored = wire.model_run(["a", "b", "c"], [[2000 + i % 3, time + i % 2, 2000 + i % 5] for i in range(count)])
        write(*timeline(-2, stored), *(samples(i, (0x12, 9)) for i in range(count)), folder=folder, **COUNTERS)
    assert "1 run against 1" in run(MOCK, "diff", "old.apc", "same.apc", "--slower", 10).out
    run(MOCK, "diff", "old.apc", "slow.apc", "--slower", 10, status=1)
    run(MOCK, "diff", "old.apc", "old.apc")
    run(MOCK, "diff", "old.apc", "same.apc", status=1)


@pytest.mark.parametrize("annotates", [False, True])
def test_diff_sets_the_counters_of_a_capture_against_its_work(annotates):
    def capture(folder, count, reads):
        if annotates:
            spans = b"".join(annotate.span("work", 5000 * i, 5000 * i + 2000 + i % 3) for i in range(count))
            work = [stream(1, annotate.greeting() + spans)]
        else:
            halves = (wire.model_run(["a"], [[2000 + i % 3] for i in range(count // 2)], name=name) for name in "xy")
            work = [one for number, half in enumerate(halves) for one in timeline(-2 - number, half)]
        return write(*work, *(samples(i, (0x12, reads)) for i in range(count)), folder=folder, **COUNTERS)

    old = capture("old.apc", 30, 10)
    run(MOCK, "diff", old, capture("longer.apc", 60, 10), "--slower", 10)
    result = run(MOCK, "diff", old, capture("busier.apc", 20, 15), "--slower", 10, "--json", status=1)
    (row,) = json.loads(result.out)["costs"]
    assert (row["name"], row["base"], row["new"]) == ("counter Load (all)/Reads & writes", 3, 4.5)


def test_counters_are_not_known_if_one_agent_does_more_of_the_work():
    for folder, counts, reads in (("old.apc", (20, 20), 10), ("new.apc", (20, 60), 20)):
        runs = (wire.model_run(["a"], [[2000]] * count, name=name) for name, count in zip("xy", counts, strict=True))
        work = [one for number, stored in enumerate(runs) for one in timeline(-2 - number, stored)]
        write(*work, *(samples(i, (0x12, reads)) for i in range(20)), folder=folder, **COUNTERS)
    assert "other shares" in run(MOCK, "diff", "old.apc", "new.apc", "--slower", 10, status=3).out


@pytest.mark.parametrize("gate", [(), ("--slower", 10)])
def test_a_recording_is_compared_with_a_capture_unless_counters_were_sampled(gate):
    export(recorded(job(30)))
    run(MOCK, "diff", "r.pipe", "out.apc", *gate)
    export(recorded(job(30) + wire.capture(1, {0: 5})))
    for sides in (("r.pipe", "out.apc"), ("out.apc", "r.pipe")):
        assert "--format apc" in run(MOCK, "diff", *sides, *gate, status=2).err


@pytest.mark.parametrize(
    ("tail", "file", "text", "code", "place"),
    [
        (samples(9, (0x10, 7))[:-1], None, None, "cut-file", "last frame"),
        (b"\5\0", None, None, "cut-file", "last frame"),
        (b"", "captured.xml", None, "cut-file", "captured.xml"),
        (b"", "events.xml", "<events>\n<category", "damaged-capture", "line 2"),
        (b"", "captured.xml", "<html/>", "damaged-capture", "another root"),
        (bytes(99), None, None, "damaged-capture", "length of a frame"),
        (frame(0, bytes(9)), None, None, "damaged-capture", "kind of a frame"),
        (frame(5, 0, 0, 9, 0x10, b"\x80"), None, None, "damaged-capture", "frame of counters"),
        (SUMMARY.replace(b"2\r", b"2\n"), None, None, "damaged-capture", "line endings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cut_or_damaged_capture_gives_what_is_whole_and_fails(tail, file, text, code, place):
    folder = write(*timeline(-2, job(3)), samples(1, (0x10, 5)), tail, **COUNTERS)
    if file:
        (folder / file).write_text(text) if text else (folder / file).unlink()
    first, counters = agents_in(folder, status=1)
    assert (executions(first), codes(first), list(raw_sums(counters).values())) == ({"a": 3}, [code], [5])
    assert place in first["findings"][0]["message"]


def test_what_is_no_capture_or_holds_nothing_is_refused():
    for data in (b"Some text, and no frames", bytes(50), frame(99, b"x")):
        assert "does not begin with a frame" in run(MOCK, "dump", write(data), status=2).err
    assert "perf's samples" in run(MOCK, "dump", write(SUMMARY, frame(12, b"x")), status=2).err
    Path("c.apc/0000000000").unlink()
    assert "0000000000: No such file" in run(MOCK, "dump", ".", status=2).err
    os.mkfifo("c.apc/0000000000")
    run(MOCK, "dump", "c.apc", status=2)


def test_limits_are_named():
    write(*(samples(1, (key, 1)) for key in range(3, 9)))
    assert "series-limit" in codes(agents_in("c.apc", "--max-counters", 4, status=1)[0])
    write(*(stream(-2 - number, captures.TAG) for number in range(10_001)))
    assert "limit of 10000 agents" in run(MOCK, "dump", "c.apc", status=2).err


@optimized_only
def test_a_large_capture_is_streamed():
    block = samples(1, *[(0x12, 1)] * 2000) + frame(12, bytes(2000)) + stream(1, annotate.marker(5, "m") * 200)
    write(stream(1, annotate.greeting()), **COUNTERS)
    with open("c.apc/0000000000", "ab") as data:
        data.writelines(itertools.repeat(block, 10_000))
        data.write((2**30).to_bytes(4, "little") + b"\x0c")
        data.truncate(data.tell() + 2**30 - 1)
    with open("report", "w") as report:
        assert peak_memory(MOCK, "dump", "--json", "c.apc", stdout=report, stderr=subprocess.DEVNULL) < 64
    process, counters = json.loads(Path("report").read_text())["agents"]
    assert (process["markers"][0]["count"], raw_sums(counters)) == (2_000_000, {"Reads & writes": 20_000_000})


DIRECTORY = dict(
    counters=[
        counter(0, "busy cycles", max_uid=1, device=1, set=2, units="cycles"),
        counter(2, "stalls", device=1, set=2, interpolation=1),
        counter(3, "a <&'\"> b", kind=1, multiplier=1e-9),
        counter(4, "same key", multiplier=0.3),
        counter(5, "same_key"),
        counter(6, "idle"),
    ],
    devices=[(1, 2, "NPU 0")],
    sets=[(2, 1, "PMU")],
)


@pytest.mark.parametrize("order", "<>")
def test_an_export_gives_the_same_figures(order):
    w = Wire(order)
    values = [w.capture(7000 + time, {0: time, 1: 2**32 - 1, 3: 5, 4: 6, 5: 7}) for time in range(5)]
    path = recorded(
        w.model_run(["a", "b"], [[5, 9]] * 3) + w.directory(**DIRECTORY) + b"".join(values) + w.capture(9000, {2: 8})
    )
    export(path)
    (original,), (captured, counters) = agents_in(path), agents_in("out.apc")
    assert (captured["timeline"], figures([counters])) == (original["timeline"], figures([original]))
    assert sorted(os.listdir("out.apc")) == ["0000000000", "captured.xml", "counters.xml", "events.xml"]
    export("out.apc", to="again.apc")
    assert figures(agents_in("again.apc")) == figures([original])


def test_an_export_is_laid_out_as_gatord_would():
    stored = job(2) + wire.directory(**DIRECTORY) + wire.capture(10**9, {1: 11, 4: 12}) + wire.capture(2, {2: 13})
    thread = annotate.greeting(8, 7) + annotate.span("work", 10, 20)
    export(recorded(stored), recorded(thread, "t.annotate"))
    assert frames_of("out.apc", 10) == [*timeline(-2, stored), stream(1, thread), end(1)]
    chosen = {int(one.get("key"), 16): one.attrib for one in ElementTree.parse("out.apc/captured.xml").iter("counter")}
    slots = "ArmNN_Test_NPU_0_PMU_cnt"
    assert [one["type"] for one in chosen.values()] == [slots + "0", slots + "1", "ArmNN_Test_same_key"]
    (category,) = ElementTree.parse("out.apc/events.xml").findall(f"category[@counter_set='{slots}']")
    assert category.get("name") == "Test (NPU 0) [PMU]"
    busy, stalls, same = chosen
    assert [(event.get("event"), event.get("class")) for event in category] == [
        (chosen[busy]["event"], "delta"),
        (chosen[stalls]["event"], "incident"),
    ]
    start = captures.numbers(frames_of("out.apc", 1)[0][18:])[2]
    assert start <= 2 and [captures.numbers(one[5:]) for one in frames_of("out.apc", 5)] == [
        [0, 0, 10**9 - start, 2, 1, busy, 11, 2, 0, same, 12],
        [0, 0, 2 - start, stalls, 13],
    ]


def test_the_capture_of_a_bad_recording_does_not_pass():
    export(recorded(job(3)[:-1]), status=1)
    (agent,) = agents_in("out.apc", status=1)
    record = json.loads(Path("out.apc/0000000000.record.json").read_text())
    assert "truncated-stream" in codes(agent) and record["inferences"] == agent["timeline"]["inferences"] == 2
    Path("out.apc/0000000000.record.json").unlink()
    assert codes(agents_in("out.apc", status=1)[0]) == ["cut-file"]
    export(recorded(job(3)))
    assert codes(agents_in("out.apc")[0]) == []


@pytest.mark.parametrize("lost", [1, 2, 5, 7])
def test_an_export_that_is_cut_between_two_frames_fails(lost):
    export(recorded(job(3) + wire.directory([counter(0)]) + wire.capture(1, {0: 5})))
    frames = frames_of("out.apc", 1) + frames_of("out.apc", 10) + frames_of("out.apc", 5)
    os.truncate("out.apc/0000000000", sum(map(len, frames[:-lost])))
    assert all("cut-file" in codes(agent) for agent in agents_in("out.apc", status=1))


def test_two_processes_of_one_pid_are_not_mixed():
    for folder in "ab":
        Path(folder).mkdir()
        recorded(annotate.greeting() + annotate.marker(1, "m"), f"{folder}/t.annotate")
    assert "pid 70" in export("a", "b", status=2).err
    assert sorted(os.listdir()) == ["a", "b"]


def test_only_a_capture_is_replaced():
    path = recorded(job(1))
    write(SUMMARY, folder="mine.apc")
    Path("plain").mkdir()
    for file in ("mine.apc/notes.txt", "plain/0000000000", "file"):
        Path(file).write_text("work")
        assert "is not replaced" in export(path, to=Path(file).parts[0], status=2).err
        assert Path(file).read_text() == "work"
    export(path)
    assert "also an input" in export("out.apc", status=2).err
    assert "never replaced" in run(MOCK, "export", path, "--format", "csv", "-o", "out.apc/0000000000", status=2).err
    export(recorded(b"not a recording"), status=2)
    assert executions(agents_in("out.apc")[0]) == {"a": 1}


@needs_corpus
@pytest.mark.parametrize(
    "name", ["annotations", "armnn-app", "armnn-named-counter", "host-armnn", "host-sim-two-agents"]
)
def test_the_captures_of_real_gatord(name):
    expected = json.loads((CORPUS / f"apc/{name}.expected.json").read_text())
    agents = agents_in(CORPUS / f"apc/{name}.apc")
    of = {kind: [agent for agent in agents if agent["protocol"] == kind] for kind in ("pipe", "annotate", "apc")}
    assert [
        [one["metadata"]["process_name"], one["timeline"]["inferences"], executions(one), executions(one, "total_ns")]
        for one in of["pipe"]
    ] == [list(one.values()) for one in expected["timelines"]]
    assert [
        [series[key] for key in ("name", "uid", "core", "samples", "raw_sum")]
        for one in of["apc"]
        for series in one["series"]
    ] == [list(one.values()) for one in expected["series"]]
    assert sum(one["threads"] for one in of["annotate"]) == expected["annotation_streams"]
    assert {code for agent in agents for code in codes(agent)} <= {"late-activation"}
    export(CORPUS / f"apc/{name}.apc")
    again = agents_in("out.apc")
    assert figures(again) == figures(agents)
    assert [(one["metadata"], one["timeline"]) for one in again if one["protocol"] != "apc"] == [
        (one["metadata"], one["timeline"]) for one in agents if one["protocol"] != "apc"
    ]


@needs_corpus
def test_our_frames_and_names_are_those_of_real_gatord():
    def chosen(folder):
        return {
            (one.get("type").rstrip("0123456789"), one.get("event"))
            for one in ElementTree.parse(Path(folder, "captured.xml")).iter("counter")
            if one.get("type")
        }

    real = CORPUS / "apc"
    export(real / "armnn-app.pipe")
    assert frames_of("out.apc", 10) == frames_of(real / "armnn-app.apc", 10) and len(frames_of("out.apc", 10)) == 155
    export(real / "host-armnn.pipe")
    assert figures(agents_in("out.apc")) == figures(agents_in(real / "host-armnn.apc"))
    assert chosen("out.apc") == chosen(real / "host-armnn.apc")
    export(real / "host-sim-two-agents.apc")
    assert chosen("out.apc") == chosen(real / "host-sim-two-agents.apc")
    (process,) = agents_in(real / "annotations.apc")
    assert (
        process["metadata"]["process_name"],
        sum(span["count"] for span in process["spans"]),
        raw_sums(process),
    ) == ("ann", 400, {"Tokens": 300})
    assert set(codes(agents_in(real / "killed.apc", status=1)[0])) == {"cut-file"}
