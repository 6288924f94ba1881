"""What the plots say, and how they are read and zoomed."""

import re
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from helpers import annotate as a
from helpers.programs import CORPUS, SIM, needs_corpus, run, until
from helpers.wire import counter, wire

SECOND = 10**9


def ramp(seconds, *uids):
    """Each second's value is ten times its number. The agent's clock starts at 500 s."""
    return b"".join(wire.capture((500 + t) * SECOND, dict.fromkeys(uids or [0], 10 * t)) for t in seconds)


def with_counters(*counters, **more):
    return wire.metadata() + wire.directory(counters, **more)


def line_at(page, x):
    """The value at which the first plot's line is drawn there, or None."""
    column = page.graph(f"[...g.hidden_ctx_.getImageData(Math.round(g.toDomXCoord({x})), 0, 1, 135).data]")
    rows = [y for y in range(135) if column[4 * y + 2] > column[4 * y] + 80 and column[4 * y + 3] > 100]
    return page.graph(f"g.toDataYCoord({sum(rows) / len(rows)})") if rows else None


@pytest.fixture
def agent(page, daemon):
    server = daemon()
    with server.agent(wire.hello() + ramp(range(11))) as peer:
        page.watch(server)
        page.wait_for(".counter", "total 550")
        yield peer


def test_a_replaced_counter_is_not_added_to_its_successor(page):
    later = wire.directory([counter(0, "Load", units="ms")])
    page.export(with_counters(counter(0, "Load", units="B")) + ramp([1, 2]) + later + ramp([3, 4]))
    cards = [" ".join(text.split()) for text in page.texts(".counter")]
    assert cards[0].startswith("Test / Load (ms) total 70 ")
    assert cards[1].startswith("Test / Load · replaced by a later directory (B) total 30 ")


def test_a_mean_says_that_it_is_one(page):
    page.export(wire.hello() + ramp(range(4000)))
    page.find(".plot").send_keys(Keys.HOME)
    assert page.text(".readout") == "Mean of 4 samples, the last at 3 s 15 (0 to 30)"


def test_all_plots_share_a_zero_that_does_not_drift(page, daemon):
    server = daemon()
    with server.agent(wire.hello() + ramp(range(100)) + ramp(range(100, 200), 0, 1)) as peer:
        page.watch(server)
        page.find(".plot", 1).send_keys(Keys.HOME)
        page.wait_for(".readout", "Sample at 100 s 1,000")
        peer.sendall(ramp(range(200, 1000), 0, 1))
        page.wait_for(".tiles", "Captures 1,000")
        assert page.graph("g.xAxisRange()", 0) == page.graph("g.xAxisRange()", 1) == [0, 999]
        page.find(".plot").send_keys(Keys.END)
        assert "the last at 999 s" in page.texts(".readout")[0]


@pytest.mark.parametrize(
    ("seconds", "is_drawn"),
    [([*range(30), *range(70, 100)], False), ([*range(30), *range(30, 100, 10)], True), ([*range(30), 40, 50], True)],
    ids=["a pause", "another period", "another period at the end"],
)
def test_a_pause_is_not_drawn_as_a_line(page, seconds, is_drawn):
    page.export(wire.hello() + ramp(seconds))
    assert bool(line_at(page, 45)) == is_drawn


@pytest.mark.parametrize("burst", [2, 4, 30])
def test_the_time_between_bursts_is_no_pause(page, burst):
    times = [10 * SECOND * n + 1000 * i for n in range(8) for i in range(burst)]
    page.export(wire.hello() + b"".join(wire.capture(time, {0: 7}) for time in times))
    assert all(line_at(page, x) for x in range(5, 70, 10))


def test_a_pause_among_bursts_is_one(page):
    times = [SECOND * n + 1000 * i for n in (*range(30), *range(70, 100)) for i in range(3)]
    page.export(wire.hello() + b"".join(wire.capture(time, {0: 7}) for time in times))
    assert line_at(page, 20.5) and not line_at(page, 45)


@needs_corpus
@pytest.mark.parametrize("log", ["one_eo", "two_eo", "wrapped"])
def test_a_tidl_run_is_one_line(page, log):
    run(SIM, "tidl", CORPUS / f"vendor/tidl_{log}.log", "-o", "tidl.pipe")
    page.export(Path("tidl.pipe"))
    end = page.graph("g.xAxisRange()[1]")
    assert all(line_at(page, end * part / 10) for part in range(1, 10))


@pytest.mark.parametrize(("interpolation", "value"), [(0, 50), (1, 20)], ids=["linear", "step"])
def test_a_line_follows_the_declared_interpolation(page, interpolation, value):
    page.export(with_counters(counter(0, kind=1, interpolation=interpolation)) + ramp([2, 8]))
    assert line_at(page, 3) == pytest.approx(value, abs=2)


def test_a_repeated_timestamp_stays_on_the_time_axis(page):
    page.export(wire.hello() + ramp([0, 1, 2]) + wire.capture(502 * SECOND, {0: 90}) + ramp([3, 4]))
    assert "counts samples" not in page.text(".counter") and page.graph("g.xAxisRange()") == [0, 4]
    page.mouse(page.place(2))
    assert page.text(".readout") == "Mean of 2 samples, the last at 2 s 55 (20 to 90)"


def test_the_readout_has_every_core_of_an_annotation_counter(page):
    stream = a.greeting() + a.declare(1, "Gpu", "Load", kind=2, cores=3)
    stream += b"".join(a.value(t * SECOND, 1, 10 * t, core=t % 3) for t in range(9))
    Path("process").write_bytes(stream)
    page.export(Path("process"))
    page.mouse(page.place(4))
    assert page.text(".readout") == "Sample at 4 s core 0: 30, at 3 s core 1: 40 core 2: 20, at 2 s"


@pytest.mark.parametrize(("start", "last"), [(0.2, "3 s 15"), (100.2, "103 s 1,015")])
def test_a_zoom_into_one_merged_point_says_so(page, start, last):
    page.export(wire.hello() + ramp(range(4000)))
    page.read("page.html", f"#from={start}&to={start + 1}")
    page.wait_for(".readout", "This range lies within one point", f"Mean of 4 samples, the last at {last}")
    assert line_at(page, start + 0.5)


def test_the_marker_stays_under_a_still_mouse(page, agent):
    page.mouse(page.place(4))
    agent.sendall(ramp(range(11, 21)))
    page.wait_for(".tiles", "Captures 21")
    assert page.text(".readout") == "Sample at 8 s 80" and page.graph("g.getSelection()") == 8


def test_a_drag_outlasts_a_refresh(page, agent):
    start, end = page.place(2), page.place(6)
    page.mouse(start, "pointer_down")
    page.mouse(end)
    agent.sendall(ramp(range(11, 21)))
    page.wait_for(".tiles", "Captures 21")
    assert page.graph("g.canvas_ctx_.getImageData(Math.round(g.toDomXCoord(4.5)), 20, 1, 1).data[3]") > 0
    page.mouse(end, "pointer_up")
    assert page.graph("g.xAxisRange()") == pytest.approx([2, 6], abs=0.1)


def test_a_lone_peak_can_be_seen(page):
    page.export(wire.hello() + b"".join(wire.capture(t * SECOND, {0: 1000 if t == 3000 else 1}) for t in range(6000)))
    row = "g.hidden_ctx_.getImageData(0, Math.round(g.toDomYCoord(900)), g.hidden_.width, 1).data"
    assert page.graph(f"{row}.some((blue, i, all) => i % 4 == 2 && blue > all[i - 2] + 80 && all[i + 1] > 120)")


def test_small_multipliers_keep_their_digits(page):
    page.export(with_counters(counter(0, multiplier=1.5e-9)) + ramp([1, 2]))
    assert "total 4.5e-8" in page.text(".counter") and "Latest sample 3e-8" in page.text(".readout")
    assert "1.5e-9" in page.text("#directory") and "2e-8" in page.texts(".dygraph-axis-label-y")


def test_the_hovered_value_survives_a_refresh(page, agent):
    page.mouse(page.place(4))
    assert page.text(".readout") == "Sample at 4 s 40"
    agent.sendall(ramp([11]))
    page.wait_for(".counter", "total 660")
    assert page.text(".readout") == "Sample at 4 s 40" and page.graph("g.getSelection()") == 4
    page.mouse({"x": 1, "y": 1})
    assert page.text(".readout") == "Latest sample 110"


def test_zooms_survive_refreshes_and_a_new_counter(page, agent):
    assert "Double-click" in page.text("#counters")
    page.drag(page.place(2), page.place(6))
    page.drag(page.place(4, 50), page.place(4, 20))
    ranges = "[...g.xAxisRange(), ...g.yAxisRange()]"
    zoomed = page.graph(ranges)
    assert zoomed[:2] == pytest.approx([2, 6], abs=0.1) and zoomed[2:] == pytest.approx([20, 50], abs=4)
    agent.sendall(ramp([11], 0, 1))
    page.wait_for(".counter", "total 660", "c1")
    assert page.graph(ranges) == zoomed and page.graph("g.xAxisRange()", 1) == zoomed[:2]
    assert [float(x) for x in re.findall(r"(?:from|to)=([\d.]+)", page.address)] == zoomed[:2]
    page.mouse(page.place(4), "double_click")
    start, end, _, top = page.graph(ranges)
    assert (start, end, page.address) == (0, 11, "#agent=1") and top >= 110


def test_the_keyboard_reads_and_zooms(page, agent):
    page.find("#counters input").click()
    page.press(*[Keys.TAB] * 6, Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    assert page.text(".readout") == "Sample at 2 s 20"
    agent.sendall(ramp([11, 12]))
    page.wait_for(".tiles", "Captures 13")
    page.press(Keys.ARROW_RIGHT, "+")
    assert page.text(".readout") == "Sample at 3 s 30" and page.graph("g.xAxisRange()") == [0, 6]
    page.press("0")
    assert page.graph("g.xAxisRange()") == [0, 12]


def test_on_a_phone_a_touch_reads_and_a_swipe_scrolls(chromium):
    chromium.screen(390, 700, phone=True)
    chromium.export(wire.hello(4) + ramp(range(11), 0, 1, 2, 3))
    assert chromium.script("return document.documentElement.scrollWidth") == 390
    chromium.touch(chromium.place(3))
    chromium.wait_for(".readout", "Sample at 3 s 30")
    chromium.touch(chromium.place(3), across=chromium.place(8)["x"] - chromium.place(3)["x"])
    chromium.wait_for(".readout", "Sample at 8 s 80")
    start = chromium.place(5)
    before = chromium.script("return scrollY")
    chromium.touch(start, down=-200)
    until(lambda: chromium.script("return scrollY") > before + 100)
    assert chromium.graph("g.xAxisRange()") == [0, 10]
    chromium.script("arguments[0].click()", chromium.find("#counters a"))
    until(lambda: chromium.graph("g.xAxisRange()") == [2.5, 7.5])


def test_every_core_can_be_read_and_has_contrast(page):
    values = {core: 4_000_000_000 + core for core in range(20)}
    cores = with_counters(counter(0, max_uid=19, device=1), devices=[(1, 20, "Npu")])
    page.export(cores + wire.capture(1, values) + wire.capture(2, values))
    assert [title[-5:].strip() for title in page.texts(".counter h3")] == ["s 0–7", "8–15", "16–19"]
    assert all(f"core {core}: {value:,}" in page.text(".readout") for core, value in values.items())
    assert page.script(
        "return [...document.querySelectorAll('.readout p > span')].every(node => node.getBoundingClientRect().right"
        " <= node.closest('.card').getBoundingClientRect().right)"
    )
    colours = page.graph("g.getColors()")
    for colour in colours:
        linear = [((part / 255 + 0.055) / 1.055) ** 2.4 for part in bytes.fromhex(colour[1:])]
        assert 1.05 / (0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05) >= 4.5, colour
    assert len(set(colours)) == 8


def test_plots_past_the_first_page_can_be_reached(page):
    page.export(wire.hello(30) + ramp([1, 2], *range(30)))
    assert "Plots 1–24 of 30" in page.text("#counters")
    page.follow("Next")
    page.wait_for("#counters", "Plots 25–30 of 30", "Test / c29")
    page.find("#counters input").send_keys("c17")
    page.wait_for("#counters", "1 of 30 plots match", "Test / c17")
