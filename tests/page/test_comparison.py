"""The page that compare and diff write."""

import json
import re
from pathlib import Path

import pytest

from helpers import annotate as a
from helpers.programs import CORPUS, MOCK, PLAIN_APP, needs_corpus, run
from helpers.wire import wire


def steady(times, inferences=21):
    """Synthetic. A layer's times are its entry of `times`, in turn."""
    return wire.model_run(list(times), [[ns[n % len(ns)] for ns in times.values()] for n in range(inferences)])


def compare(page, old, new, status):
    Path("old.pipe").write_bytes(old)
    Path("new.pipe").write_bytes(new)
    run(MOCK, "diff", "old.pipe", "new.pipe", "--slower", "10", "--html", "speed.html", status=status)
    page.read("speed.html")


def names(page):
    return [re.sub(r" Cpu\w*$", "", text.strip()) for text in page.texts("#groups td:first-child")]


def test_the_largest_change_comes_first(page):
    old = {"same": [4e6], "slower": [2e6], "tiny": [100], "faster": [3e6], "worst": [1e6]}
    compare(page, steady(old), steady({**old, "slower": [2.6e6], "tiny": [900], "faster": [2e6], "worst": [2e6]}), 1)
    assert page.text("#verdict") == "FAILED" and "2 figures past the threshold of 10%" in page.text("#totals")
    assert names(page) == ["worst", "faster", "slower", "same", "1 more"]
    assert re.search(r"worst .*1\.00 ms 2\.00 ms \+100\.0% .*SLOWER", page.text("#groups"))
    assert "structure and backends are the same" in page.text("#changes")
    assert all(part in page.text("#method") for part in ("old.pipe", "new.pipe", "stored runs", "wall time", "10%"))
    assert not page.script("return performance.getEntriesByType('resource').filter(one => /^http/.test(one.name))")


def test_the_distributions_show_a_slow_tail(page):
    compare(page, steady({"a": [1e6], "b": [1e6]}), steady({"a": [1e6, 1e6, 1e6, 2e6], "b": [1e6]}), 3)
    assert page.text("#verdict") == "UNDECIDED"
    row = "#groups tr:nth-child(2)"
    (old,), (usual, tail) = page.boxes(f"{row} .old .bin"), page.boxes(f"{row} .new .bin")
    assert usual["left"] == pytest.approx(old["left"]) and tail["left"] > page.boxes(f"{row} .limit")[0]["left"]
    assert tail["height"] / usual["height"] == pytest.approx(1 / 3, abs=0.05)


def test_changes_of_structure_and_an_agents_text(page):
    compare(page, steady({"a": [1e6]}), steady({"a": [1e6], "</script><b>x": [1e6]}), 1)
    assert "gained layer </script><b>x" in page.text("#changes") and not page.texts("b")


def test_runs_that_cannot_be_judged_say_why(page):
    compare(page, steady({"a": [1e6]}), steady({"a": [1e6]})[:-3], 1)
    assert page.text("#verdict") == "FAILED" and "new.pipe" in page.text("#problems")


def test_an_error_leaves_no_earlier_page(chromium):
    compare(chromium, steady({"a": [1e6]}), steady({"a": [1e6]}), 0)
    assert chromium.text("#verdict .good") == "PASSED"
    run(MOCK, "diff", "old.pipe", "missing.pipe", "--slower", "10", "--html", "speed.html", status=2)
    assert not Path("speed.html").exists()


def test_compare_writes_what_it_prints(chromium):
    commands = [f"{PLAIN_APP} inferences=10 rows={rows}" for rows in (20, 60)]
    result = json.loads(run(MOCK, "compare", *commands, "--json", "--html", "speed.html", status=1, timeout=200).out)
    chromium.read("speed.html")
    assert chromium.text("#totals") == result["summary"]
    assert all(part in chromium.text("#method") for part in (*commands, result["method"], result["clock"]))
    assert "pool0" in names(chromium) and "peak memory" in names(chromium)


@needs_corpus
def test_a_real_model_on_a_phone(chromium):
    sides = CORPUS / "gate/golden", CORPUS / "gate/slower/pool2-quiet.pipe"
    run(MOCK, "diff", *sides, "--slower", "10", "--html", "speed.html", status=1)
    chromium.screen(390, 700, phone=True)
    chromium.read("speed.html")
    assert "SLOWER" in chromium.texts("#groups tr")[1]
    assert all(0 <= box["left"] and box["right"] <= 390 for box in chromium.boxes("td"))


def test_a_sum_of_spans_has_no_picture_of_times_that_never_occurred(chromium):
    spans = (a.span(name, 10**7 * n, 10**7 * n + 10**6 + 1000 * n) for n, name in enumerate("AB" * 20))
    stream = a.greeting() + b"".join(spans)
    compare(chromium, stream, stream, 0)
    assert chromium.boxes("#groups .bin") and "Spans" in chromium.text("#wholes") and not chromium.boxes("#wholes .bin")


def test_a_row_that_fails_is_not_buried_under_gains(chromium):
    old = {f"gain{chr(97 + n)}": [2e6] for n in range(20)}
    compare(chromium, steady({**old, "bad": [2e6]}), steady({**dict.fromkeys(old, [1e6]), "bad": [3e6]}), 1)
    assert names(chromium)[5:] == ["bad", "15 more"]


def test_a_command_that_failed_says_why(chromium):
    run(MOCK, "compare", f"{PLAIN_APP} inferences=10", "true", "--html", "speed.html", status=1, timeout=200)
    chromium.read("speed.html")
    assert "no agent connected" in chromium.text("#problems")
