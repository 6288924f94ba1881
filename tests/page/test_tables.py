"""Ordering, unfolding and searching tables, and reading them on a phone."""

from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from helpers import annotate as a
from helpers.programs import until
from helpers.wire import counter, wire


def many_spans():
    """The one that once took longest has the least time in all."""
    names = [x + y for x in "abcdef" for y in "ghijkl"]
    spans = [(name, 1000) for name in names for _ in range(9)] + [("rare", 5000)]
    stream = a.greeting() + b"".join(a.span(name, 10**4 * n, 10**4 * n + ns) for n, (name, ns) in enumerate(spans))
    Path("process").write_bytes(stream + b"".join(a.marker(10**7 + n, name) for n, name in enumerate(names)))
    return Path("process")


def test_the_slowest_span_can_be_found(page):
    page.export(many_spans())
    assert "rare" not in page.text("#spans")
    page.follow("Max")
    until(lambda: page.rows("#spans")[1][0] == "rare")
    assert page.rows("#spans")[1][-1] == "5 µs"
    page.driver.refresh()
    page.follow("Runs")
    until(lambda: page.rows("#spans")[1][2] == "9")


def test_more_rows_appear_in_one_table_where_the_reader_is(page):
    page.export(many_spans())
    link = page.find("#spans td a")
    place = page.boxes("#spans td a")[0]["top"]
    link.send_keys(Keys.ENTER)
    page.wait_for("#spans", "rare")
    assert page.texts("#spans td a") == ["Fewer rows", "11 more"]
    assert page.focus.startswith("eh") and page.boxes(":focus")[0]["top"] == pytest.approx(place, abs=10)
    page.find("#spans td a").send_keys(Keys.ENTER)
    until(lambda: page.focus == "12 more")


def test_the_directory_is_exact_and_can_be_searched(page):
    counters = [counter(0, "Cycles", multiplier=123456.789), counter(1, "Bytes", device=1, description="From DRAM")]
    page.export(wire.metadata() + wire.directory(counters, devices=[(0, 1, "Zero"), (1, 1, "Npu")]))
    cycles, traffic = page.rows("#directory")[-2:]
    assert "123456.789" in cycles and "Zero" not in cycles and "Npu" in traffic
    page.find("#directory input").send_keys("dram")
    until(lambda: "Cycles" not in page.text("#directory"))
    assert page.rows("#directory")[-1][0] == "Bytes"


def test_on_a_phone_a_name_and_its_figures_are_in_sight(chromium):
    chromium.screen(390, 700, phone=True)
    names = ["DepthwiseConvolution2d:0:11", "model/expanded_conv_12/depthwise/BatchNormalization/FusedBatchNormV3"]
    chromium.export(wire.model_run(names, [[2000, 1000], [2100, 1000]]))
    assert all(0 <= box["left"] and box["right"] <= 390 for box in chromium.boxes("main td"))
    # The characters after which a line of a name ends.
    breaks = chromium.script("""
      const breaks = [];
      for (const cell of document.querySelectorAll('#layers td:first-child')) {
        const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range();
        for (let last = null; walker.nextNode(); ) {
          [...walker.currentNode.data].forEach((character, i) => {
            range.setStart(walker.currentNode, i);
            range.setEnd(walker.currentNode, i + 1);
            const {bottom} = [...range.getClientRects()].pop() || {};
            if (last && bottom > last.bottom + 5) breaks.push(last.character);
            last = {bottom, character};
          });
        }
      }
      return breaks;
    """)
    assert breaks and set(breaks) <= set("/_ ")
