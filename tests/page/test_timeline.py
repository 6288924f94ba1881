"""Layers, inferences and annotations on the page."""

import re
from pathlib import Path

import pytest

from helpers import annotate as a
from helpers import profiles
from helpers.programs import CORPUS, MOCK, needs_corpus, run, until
from helpers.wire import counter, wire


def console_rows(*arguments):
    """The first cells of the console's table of layers."""
    table = run(MOCK, "dump", *arguments).out.split("\nNetwork 1")[1].split("\n\n")[0]
    return [re.split("  +", line.strip())[0].removesuffix(" (see --all)") for line in table.splitlines()[2:]]


def page_rows(page):
    names = [text.strip() for text in page.texts("#layers .card:not(.inferences) td:first-child")]
    return [name for name in names if name != "Fewer rows"]


def test_layers_fold_and_group_as_on_the_console(page):
    names = [f"{kind}:0:{n}" for n in range(20) for kind in ("Conv2D", "Add")]
    page.export(wire.model_run(names, [[1000 * (n + 1) for n in range(40)]] * 2, ["Npu", "Cpu"] * 20))
    assert page_rows(page) == console_rows("run1.pipe") and page_rows(page)[-1] == "15 more"
    for link, options in [
        ("In order of execution", ["--order", "execution"]),
        ("15 more", ["--order", "execution", "--all"]),
        ("By kind", ["--order", "execution", "--by", "kind"]),
        ("By backend", ["--order", "execution", "--by", "backend"]),
    ]:
        page.follow(link)
        wanted = console_rows("run1.pipe", *options)
        until(lambda wanted=wanted: page_rows(page) == wanted, wanted)
    page.driver.refresh()
    assert page_rows(page) == ["Npu", "Cpu"]


@needs_corpus
def test_a_real_model(page):
    recording = CORPUS / "models/vww-23.08.pipe"
    page.export(recording)
    page.follow("By kind")
    until(lambda: page_rows(page) == console_rows(recording, "--by", "kind"))
    assert len(page_rows(page)) > 3 and len(page.texts(".inferences .lane .slowest")) > 25


def test_the_slowest_inference_beside_a_typical_one(page):
    # The times drift, so the median is not known until the end.
    times = [[1000, 2000 + 100 * n, 1000] for n in range(201)]
    times[70][2] = 51_000
    page.export(wire.model_run("abc", times))
    assert "Slowest: inference 71." in page.text(".inferences")
    typical = int(re.search(r"Typical: inference (\d+)", page.text(".inferences"))[1])
    assert sum(times[typical - 1]) == pytest.approx(14_100, rel=0.04)
    assert page.texts(".inferences td:first-child") == ["Whole inference", "a", "b", "c", "In no layer"]
    assert page.texts(".inferences tr:nth-child(5) .number") == ["1 µs", "51 µs", "+50 µs"]
    whole, *_, last = (node.rect for node in page.driver.find_elements("css selector", ".lane .slowest"))
    assert (last["x"] - whole["x"]) / whole["width"] == pytest.approx(10 / 61, abs=0.01)
    assert last["width"] / whole["width"] == pytest.approx(51 / 61, abs=0.01)


def test_the_picture_marks_the_largest_difference(page):
    # The layer that makes the difference is among the shortest.
    names = [f"layer{n}" for n in range(13)]
    times = [[50_000] * 12 + [1000]] * 4 + [[50_000] * 12 + [13_000]]
    page.export(wire.model_run(names, times))
    assert page.texts(".inferences tr.marked td:first-child") == ["layer12"]
    assert "The largest difference is in layer12: +12 µs." in page.text(".inferences")


def test_the_time_in_no_layer_has_bars(page):
    runs = [wire.timed_inference(n, n * 10**6, n * 10**6 + 3000, (n * 10**6, n * 10**6 + 3000)) for n in (1, 2)]
    runs.append(wire.timed_inference(3, 3 * 10**6, 3 * 10**6 + 10_000, (3 * 10**6 + 2000, 3 * 10**6 + 5000)))
    page.export(wire.hello() + wire.network("a") + b"".join(runs))
    whole = page.boxes(".lane .slowest")[0]
    bars = page.boxes(".inferences tr:last-child .lane:last-child div")
    ends = [(bar[side] - whole["left"]) / whole["width"] for bar in bars for side in ("left", "right")]
    assert ends == pytest.approx([0, 0.2, 0.5, 1], abs=0.01)
    assert page.texts(".inferences tr.marked td:first-child") == ["In no layer"]


def test_spans_are_a_tree_with_own_times(page):
    frames = (
        a.text(t, "frame", 1) + a.span("draw", t + 1000, t + 4000, 2) + a.text(t + 5000, "", 1) for t in (0, 9000)
    )
    Path("process").write_bytes(a.greeting() + a.channel_name(1, "ui") + a.channel_name(2, "gpu") + b"".join(frames))
    page.export(Path("process"))
    assert [row[:5] for row in page.rows("#spans")] == [
        ["Span", "Kind", "Runs", "Total", "Own"],
        ["frame", "channel", "2", "10 µs", "4 µs"],
        ["draw", "channel", "2", "6 µs", "6 µs"],
    ]
    outer, inner = page.boxes("#spans td:first-child > *")
    assert inner["left"] > outer["left"]
    page.follow("By channel")
    until(lambda: [row[0] for row in page.rows("#spans")[1:]] == ["ui", "frame", "gpu", "draw"])
    page.follow("By span")
    page.follow("Own")
    until(lambda: [row[0] for row in page.rows("#spans")[1:]] == ["draw in frame", "frame"])


def test_a_profile_has_its_kernels_and_its_loading(page):
    loading = profiles.event("loaded_network_measurements", 1, [250_000], [10])
    conv = ("conv_ClConvolution2dWorkload", [30, 30], profiles.gpu("gemm_a", [5000, 4000]))
    Path("p.json").write_text(profiles.profile(conv, start=10**6, before=[loading]))
    page.export(Path("p.json"))
    assert page.rows("#preparation")[1][:3] == ["loading", "1", "250 ms"]
    page.follow("By kernel")
    page.wait_for("#layers", "gemm_a 100.0% GpuAcc 2 9 ms")


@needs_corpus
def test_a_profile_has_its_shapes(page):
    page.export(CORPUS / "profiler/23.08-kws-details.json")
    page.wait_for("#layers", "Shapes", "[1,49,10,1] [64,10,4,1] [1,25,5,64] 320,000")


def test_the_typical_inference_of_a_steady_run_is_not_the_slowest(page):
    page.export(wire.model_run("a", [[100_000 + n % 7 * 300] for n in range(50)]))
    typical, slowest, _ = page.texts(".inferences tr:nth-child(2) .number")
    assert (typical, slowest) in (("100 µs", "102 µs"), ("101 µs", "102 µs"))


def test_asynchronous_inferences_get_no_picture(page):
    runs = b"".join(wire.asynchronous_inference(n, 1000 * n, 500) for n in range(1, 4))
    page.export(wire.hello() + wire.network("a") + runs)
    assert "Do not trust inference times" in page.text("#findings") and not page.texts(".inferences")


def test_an_annotating_process(page):
    stream = a.greeting() + a.span("decode", 0, 2000) + a.span("decode", 5000, 9000) + a.text(9500, "open")
    stream += a.marker(1, "<b>go") * 3
    for number, title in enumerate(("Heap", "Stack"), 1):
        stream += a.declare(number, title, "Bytes", kind=2) + a.value(10, number, -5) + a.value(20, number, 7)
    Path("process").write_bytes(stream)
    page.export(Path("process"))
    rows = page.rows("#spans")
    assert rows[1][:5] == ["decode", "channel", "2", "6 µs", "3 µs"] and rows[-1] == ["<b>go", "3"]
    assert "1 span unfinished" in page.text("#spans") and not page.text("#layers")
    assert [title.split(" /")[0] for title in page.texts(".counter h3")] == ["Heap", "Stack"]
    assert "min -5 · max 7" in page.text(".counter")


def test_withheld_times_and_counters_beyond_a_limit(page):
    directory = wire.directory([counter(uid, set=1) for uid in range(3)], sets=[(1, 1, "Pmu")])
    stream = wire.metadata() + directory + wire.capture(10**12, {0: 1}) + wire.network("conv")
    page.export(stream + wire.timed_inference(0, 10**12, 10**12 + 9000, (5, 777)), status=1)
    page.wait_for("#counters", 'Not selected, because the counter set "Pmu" has a limit of 1 counter', "c1", "c2")
    page.wait_for("#layers", "conv", "?")
    assert not re.search(r"\d( [nu]s|%)", page.text("#layers"))
