"""Each subject and measure, passing and failing, on streams whose figures are plain to see."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import CORPUS, MOCK, hang_up, needs_corpus, run, seen
from helpers.wire import START, counter
from helpers.wire import wire as w

MS = 1_000_000


def span(guid, name, start, end):
    body = w.pack("IQ", 1, guid) + w.text(guid, "name", name)
    return w.messages(body, w.stamp(guid, START, start), w.stamp(guid, START + 1, end))


def stream():
    counters = [
        counter(0, "Busy", device=1, units="cycles"),
        counter(1, "Busy", device=2, units="cycles"),
        counter(2, "Cycles", max_uid=3, multiplier=2.0),
        counter(4, "Level", kind=1, units="mW"),
    ]
    data = w.metadata(table=range(8)) + w.directory(counters, [(1, 1, "NPU0"), (2, 1, "NPU1")])
    # The first sample holds what came before the selection.
    data += b"".join(
        w.capture(10 * MS * (i + 1), {0: 5, 1: 20 if i else 9000, 2: 50, 3: 25, 4: 3 * i}) for i in range(11)
    )
    data += w.network("conv1", "conv2", "softmax", backend=["Npu", "Npu", "CpuRef"])
    data += w.messages(w.load(50, ["conv1"], "Npu"), w.text(50, "name", "tiny"))
    for i in range(10):
        data += w.inference(i, i * 1000 * MS, (100 if i < 2 else 3) * MS, 6 * MS, MS)
        data += w.inference(20 + i, i * 1000 * MS, (i + 1) * MS, network=50)
    return data + span(900, "decode", 5, 5 + 2 * MS) + span(901, "decode", 5, 5 + 4 * MS) + span(902, "demux", 0, MS)


def verdicts(data, lines):
    Path("f").write_text("".join(f"{line}\n" for line in lines))
    Path("r.pipe").write_bytes(data)
    run(MOCK, "check", "r.pipe", "-f", "f", "--junit", "x", status=1)
    cases = ElementTree.parse("x").iter("testcase")
    return {case.get("name").split(": ", 1)[1]: case.find("failure") is None for case in cases}


def require(data, true, false, *head):
    wanted = {f"EXPECT {line}": True for line in true} | {f"EXPECT {line}": False for line in false}
    assert verdicts(data, [*wanted, *head]) == wanted


def require_figures(figures, *head):
    """Each figure equals its value, and so is neither above it nor other than it."""
    true = [f"{figure} == {value}" for figure, value in figures.items()]
    false = [f"{figure} != {value}" for figure, value in figures.items()]
    false += [f"{figure} > {value}" for figure, value in figures.items() if re.fullmatch(r"\d\S*", str(value))]
    require(stream(), true, false, *head)


def test_every_figure():
    require_figures(
        {
            "layer conv* backend": "Npu",
            "layer softmax backend": '"cpu*"',
            "layer conv1 executions": 20,
            "layer conv1 network 2 executions": 10,
            "layer conv1 total network tiny": "55ms",
            "layer conv1 network 2 p90": "9ms +- 1%",
            "layer conv1 network 2 P90.1": "10ms",
            "layer conv1 network 2 p0": "1ms",
            "layer conv1 network 2 share": "100%",
            "layer conv2 share": "20.4% +- 0.01%",
            "layers conv* count": 3,
            "layers conv* network 1 executions": 20,
            "layers conv* total": "339ms",
            "layers Convert* count": 0,
            "backend Npu layers": 3,
            "backend cpuref executions": 10,
            "backend CpuRef network 2 layers": 0,
            "backend CpuRef total": "10ms",
            "backend Npu network 2 share": 1,
            "backend GpuAcc layers": 0,
            "networks": 2,
            "inferences network 2": 10,
            "inferences network 1 max": "107ms",
            "unfinished": 0,
            "span decode count": 2,
            "span decode": 2,
            "span decode mean": "3ms",
            "spans de* count": 3,
            "spans de* total": "7ms",
            "spans de* min": "1ms",
            "spans none* count": 0,
            "counter Busy device NPU1 rate": 2000,
            "counter Cycles rate": 15000,
            "counter Cycles core 1 rate": 5000,
            "counter Level rate": 300,
            "counter * period": "10ms",
            "counter Busy units": "cycles",
            "counter Level class": "Absolute",
            "counter Cycles cores": 2,
            "finding unknown-packet": 0,
            "gatord losses": 1,  # Its clock starts at zero.
        }
    )


def test_warmup_leaves_out_the_first_times_of_each_network_but_no_count():
    figures = {
        "layer conv1 network 1 max": "3ms",
        "layer conv1 network 2 min": "3ms",
        "layer conv1 total": "76ms",
        "layer conv1 executions": 20,
        "inferences": 20,
        "inferences max": "10ms",
        "layer conv2 share": "60%",
        "backend CpuRef total": "8ms",
        "span decode total": "6ms",
    }
    require_figures(figures, "warmup 2")
    require(
        stream(), ["layer conv1 max == 100ms WARMUP 1"], ["layer conv1 max < 1h", "layers x total < 1s"], "WARMUP 10"
    )


def test_a_warmup_longer_than_the_usual_list():
    data = w.model_run(["a"], [[9 * MS]] * 150 + [[MS]] * 5)
    require(data, ["layer a max == 1ms"], ["layer a max == 1ms warmup 149"], "WARMUP 150")


def test_relations_and_tolerances():
    true = [
        "counter Busy device NPU0 total <= counter Cycles total",
        "inferences == layer conv1 executions",
        "layer conv* network 1 mean > layer softmax mean",
        "layer conv1 backend == layer conv2 backend",
        "layer conv2 total == layer conv1 network 2 total +- 10%",
        "counter Level period == 12ms+-20%",
        "counter Level period == 12 ms ± 2 ms",
        "captures == 10 +/- 1",
        "captures != 5 +- 5",
    ]
    false = [
        "counter Busy total <= counter Cycles total",
        "layer softmax mean < layer missing mean",
        "layer conv1 backend == layer softmax backend",
        "layer conv2 total == layer conv1 network 2 total +- 9%",
        "counter Level period == 13ms +- 20%",
        "captures != 10 +- 1",
        "counter Level units == MW",
        "jobs == jobs",
        "layers * network 3 count == 0",
        "layers * network other count == 0",
    ]
    require(stream(), true, false)


def test_nothing_passes_because_no_data_came():
    lines = ["layers x* count == 0", "backend CpuRef layers == 0", "backend CpuRef share < 5%", "layers * total < 1s"]
    lines += ["unfinished == 0", "spans * count == 0", "networks == 0", "counter c0 rate < 5", "counter c0 period < 1s"]
    require(w.hello(), [], lines)
    require(w.hello() + w.capture(1, {0: 1}), [], lines)
    require(w.hello() + w.capture(7, {0: 1}) * 5 + w.declarations(), [], lines[:4] + lines[-2:])
    require(w.hello() + w.network("a"), lines[:2], [*lines[2:4], "spans * total < 1s", "layer a share < 5%"])
    require(w.model_run(["a"], [[0]] * 3), ["inferences == 3"], ["layer a p99 < 1ms", "inferences max < 1ms"])


def test_a_failure_names_the_offenders():
    assert '1 ("softmax")' in seen(stream(), "backend CpuRef layers == 0", passes=False)
    assert '"CpuRef" for "softmax"' in seen(stream(), "layer * backend == Npu", passes=False)
    assert "against 1650" in seen(stream(), "counter Busy total < counter Cycles total", passes=False)
    assert "unknown" in seen(stream() + w.packet(9, 9), "finding unknown-packet == 0", passes=False).split("seen:")[1]


def test_a_layer_that_fell_back_in_some_inferences():
    data = w.model_run(["a"], [[5]], backend="Npu") + w.messages(w.workload(70, 1, "CpuRef"), w.execution(71, 70, 1, 9))
    require(
        data,
        ["backend CpuRef layers == 1"],
        ["layer a backend == Npu", "layer a backend != CpuRef", "backend Npu total < 1s"],
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("EXPECT finding unknwon-packet == 0", 'did you mean "unknown-packet"'),
        ("EXPECT layer a p101 < 1s", "p0 to p100"),
        ("EXPECT layer a share < 40", "40% or 0.4"),
        ("EXPECT layer a backend < x", r"\(== !=\)"),
        ("EXPECT layers a p50 < 1s", "count executions total share"),
        ("EXPECT layer a mean < captures", "a time with a number"),
        ("EXPECT captures < 5 +- 1", "tolerance"),
        ("EXPECT counter a class == gauge", "delta absolute"),
        ("WARMUP 3s", "inferences"),
        ("WARMUP 1\nWARMUP 2", "one WARMUP"),
    ],
)
def test_a_wrong_line(line, cause):
    Path("f").write_text(line)
    assert re.search(cause, run(MOCK, "check", "-", "-f", "f", input=stream(), status=2).err)


def test_live_conditions_have_a_warmup_and_see_open_spans(serve):
    server = serve(commands="WARMUP 2\nEXPECT layer conv1 max <= 10ms")
    peer = server.agent(stream() + w.messages(w.execution(800, 2, 5, None)))
    server.await_that("unfinished == 1")
    server.ctl("send", "EXPECT layer conv1 max <= 10ms")
    server.ctl("send", "WARMUP 1")
    server.ctl("send", "EXPECT layer conv1 max <= 10ms", status=1)
    hang_up(peer)
    server.ctl("send", "EXPECT unfinished == 0", status=1)
    server.ctl("send", "WARMUP 3")
    server.ctl("send", "EXPECT layer conv1 network 2 min == 4ms")
    assert server.stop()["passed"]


def test_a_folder_stands_for_its_recordings():
    for path, name in (("runs/b.pipe", "second"), ("runs/a/capture.bin", "first")):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(w.hello(name=name))
    Path("runs/README").write_text("not a recording")
    agents = json.loads(run(MOCK, "dump", "--json", "runs").out)["agents"]
    assert [agent["metadata"]["process_name"] for agent in agents] == ["first", "second"]
    run(MOCK, "export", "runs", "--format", "csv", "-o", "runs/b.pipe", status=2)
    run(MOCK, "diff", "runs/a", "runs")
    Path("runs/c.pipe").touch()
    assert "c.pipe" in run(MOCK, "dump", "runs", status=2).err
    Path("empty").mkdir()
    assert "holds no recording" in run(MOCK, "dump", "empty", status=2).err


@needs_corpus
@pytest.mark.parametrize(
    ("name", "layers"),
    [("models/kws-20.08.pipe", 22), ("models/imported-23.08.pipe", 41), ("models/optimized-twice-20.08.pipe", 2)]
    + [(f"pipe/armnn-{release}.bin", 8) for release in ("20.02", "20.05", "21.08")],
)
def test_inputs_and_outputs_are_on_no_backend(name, layers):
    seen((CORPUS / name).read_bytes(), f"backend * layers == {layers}", passes=True)
