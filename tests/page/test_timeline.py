"""Layers, inferences and annotations on the page."""

import re
from pathlib import Path

import pytest

from helpers import annotate as a
from helpers.programs import CORPUS, MOCK, needs_corpus, run, until
from helpers.wire import counter, wire


def console_rows(*arguments):
    """The first cells of the console's table of layers."""
    table = run(MOCK, "dump", *arguments).out.split("\nNetwork 1")[1].split("\n\n")[0]
    return [re.split("  +", line.strip())[0].removesuffix(" (see --all)") for line in table.splitlines()[2:]]


def page_rows(page):
    return [text.strip() for text in page.texts("#layers .card:not(.inferences) td:first-child")]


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
