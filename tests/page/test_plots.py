"""What the plots say, and how they are read and zoomed."""

import re

import pytest
from selenium.webdriver.common.keys import Keys

from helpers.programs import until
from helpers.wire import counter, wire

SECOND = 10**9


def ramp(seconds, *uids):
    """Each second's value is ten times its number. The agent's clock starts at 500 s."""
    return b"".join(wire.capture((500 + t) * SECOND, dict.fromkeys(uids or [0], 10 * t)) for t in seconds)


def with_counters(*counters, **more):
    return wire.metadata() + wire.directory(counters, **more)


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
    column = "g.hidden_ctx_.getImageData(Math.round(g.toDomXCoord(45)), 0, 1, 120).data"
    assert page.graph(f"{column}.some((blue, i, all) => i % 4 == 2 && blue > all[i - 2] + 80)") == is_drawn


def test_a_lone_peak_can_be_seen(page):
    page.export(wire.hello() + b"".join(wire.capture(t * SECOND, {0: 1000 if t == 3000 else 1}) for t in range(6000)))
    row = "g.hidden_ctx_.getImageData(0, Math.round(g.toDomYCoord(900)), g.hidden_.width, 1).data"
    assert page.graph(f"{row}.some((blue, i, all) => i % 4 == 2 && blue > all[i - 2] + 80 && all[i + 1] > 120)")


def test_small_multipliers_keep_their_digits(page):
    page.export(with_counters(counter(0, multiplier=1.5e-9)) + ramp([1, 2]))
    assert "total 4.5e-8" in page.text(".counter") and "Latest sample 3e-8" in page.text(".readout")
    assert "1.5e-9" in page.text("#directory") and "2e-8" in page.texts(".dygraph-axis-label-y")


def test_the_hovered_value_survives_a_refresh(page, agent):
    page.mouse("Moved", page.place(4))
    assert page.text(".readout") == "Sample at 4 s 40"
    agent.sendall(ramp([11]))
    page.wait_for(".counter", "total 660")
    assert page.text(".readout") == "Sample at 4 s 40" and page.graph("g.getSelection()") == 4
    page.mouse("Moved", {"x": 1, "y": 1})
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
    page.mouse("Pressed", page.place(4), button="left", clickCount=2)
    page.mouse("Released", page.place(4), button="left", clickCount=2)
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


def test_on_a_phone_a_touch_reads_and_a_swipe_scrolls(page):
    page.screen(390, 700, phone=True)
    page.export(wire.hello(4) + ramp(range(11), 0, 1, 2, 3))
    assert page.script("return document.documentElement.scrollWidth") == 390
    page.touch(page.place(3))
    page.wait_for(".readout", "Sample at 3 s 30")
    page.touch(page.place(3), across=page.place(8)["x"] - page.place(3)["x"])
    page.wait_for(".readout", "Sample at 8 s 80")
    start = page.place(5)
    before = page.script("return scrollY")
    page.touch(start, down=-200)
    until(lambda: page.script("return scrollY") > before + 100)
    assert page.graph("g.xAxisRange()") == [0, 10]
    page.script("arguments[0].click()", page.find("#counters a"))
    until(lambda: page.graph("g.xAxisRange()") == [2.5, 7.5])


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
