"""learn, and diff --slower."""

import csv
import json
import random
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import CORPUS, MOCK, needs_corpus, run
from helpers.wire import counter
from helpers.wire import wire as w

TIMES = {"a": 4e6, "b": 2e6, "c": 6e6, "d": 3e6, "e": 5e6, "tiny": 1e3}


def save(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)
    return path


def model(factors=None, noise=0.02, drift=0.0, inferences=20, times=TIMES, seed=1, **options):
    """Synthetic times: `drift` moves whole inferences, and `noise` single layers."""
    dice, rows = random.Random(seed), []
    for _ in range(inferences):
        speed = 1 + drift * dice.random()
        rows.append(
            [ns * (factors or {}).get(name, 1) * speed * (1 + noise * dice.random()) for name, ns in times.items()]
        )
    return w.model_run(list(times), rows, **options)


def gate(base, new, *options, status=0, threshold=10):
    sides = save("base.pipe", base), save("new.pipe", new)
    return run(MOCK, "diff", *sides, "--slower", threshold, *options, status=status).out


def slower(base, new, *options, status, threshold=10):
    result = json.loads(gate(base, new, "--json", *options, status=status, threshold=threshold))
    assert result["passed"] == (status == 0)
    return {item["name"] for group in result["groups"] for item in group["items"] if item["verdict"] == "slower"}


def compared(base, new, threshold):
    command = [MOCK, "diff", save("base.pipe", base), save("new.pipe", new), "--slower", str(threshold), "--json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def test_one_slower_layer_is_found_on_a_machine_that_drifts():
    base = model(drift=0.5)
    assert gate(base, model(drift=0.9, seed=2)).splitlines()[-1].startswith("PASSED")
    assert slower(base, model({"b": 1.2}, drift=0.9, seed=2), status=1) == {"b"}
    assert slower(base, model({"b": 1.08}, drift=0.9, seed=2), status=0) == set()
    text = gate(base, model({"b": 1.2, "c": 0.5}, drift=0.5, seed=2), "--junit", "x", status=1)
    assert text.index("SLOWER") < text.index("faster") < text.index("3 layers: unchanged") and "% to +" in text
    assert [case.get("name") for case in ElementTree.parse("x").iter("testcase") if len(case)] == ["layer b"]


@pytest.mark.parametrize("faster", ["a", "abc", "abcd", "abcde"])
@pytest.mark.parametrize("drift", [0, 0.3])
def test_getting_faster_never_fails(faster, drift):
    gate(model(drift=drift), model(dict.fromkeys(faster, 0.5), drift=drift, seed=2), "--slower-overall", "10")


@pytest.mark.parametrize("threshold", [10, 25])
@pytest.mark.parametrize(("faster", "factor"), [("a", 0.8), ("abcd", 0.85), ("abcd", 0.7)])
def test_getting_faster_by_less_than_the_jitter_never_fails(faster, factor, threshold):
    options = {"times": dict.fromkeys(faster + "z", 2e6), "noise": 0.35, "inferences": 90}
    for seed in range(2, 7):
        gate(model(**options), model(dict.fromkeys(faster, factor), seed=seed, **options), threshold=threshold)


def test_most_layers_slower_near_the_threshold_hardly_ever_passes():
    options = {"times": {"a": 2e6, "b": 3e6, "c": 1e6}, "noise": 0.35, "inferences": 30}
    runs = [model({"a": 1.3, "b": 1.3}, seed=seed, **options) for seed in range(2, 22)]
    # The intervals are 95% ones.
    assert sum(compared(model(**options), new, 25)["result"] == "passed" for new in runs) <= 1


def test_it_says_which_changes_are_not_relative():
    times = dict.fromkeys("abcdef", 1e6)
    base = model(times=times, noise=0)
    new = model({**dict.fromkeys("abcd", 1.2), "e": 0.8, "f": 0.8}, times=times, noise=0)
    text = gate(base, new)
    assert "1.00 ms" in text and text.count("+20.0%*") == 4 and "-33.3% " in text and "* by its own times" in text
    (group,) = json.loads(gate(base, new, "--json"))["groups"]
    assert {item["name"] for item in group["items"] if item["relative"]} == {"e", "f"}


def test_most_layers_slower_is_no_slower_machine():
    assert slower(model(), model(dict.fromkeys("abcd", 1.5), seed=2), status=1) == set("abcd")


def changes(base, new, threshold):
    (group,) = compared(base, new, threshold)["groups"]
    return {item["name"]: item.get("change_percent") for item in group["items"]}


@pytest.mark.parametrize("threshold", [15, 20, 25])
def test_two_of_three_layers_slower_fails_at_any_threshold_below_the_change(threshold):
    options = {"times": {"a": 2e6, "b": 3e6, "c": 1e6}, "noise": 0.1, "inferences": 60}
    new = model({"a": 1.3, "b": 1.3}, seed=2, **options)
    assert slower(model(**options), new, threshold=threshold, status=1) == {"a", "b"}


@pytest.mark.parametrize(
    ("times", "factors"),
    [
        ({"a": 9e6, "b": 2e4, "c": 2e4}, {"a": 2}),
        ({"a": 3e6, "b": 3e6, "c": 3e6, "d": 3e5}, dict.fromkeys("abc", 1.5)),
        ({"a": 3e6, "b": 3e6, "c": 3e6, "d": 3e6}, {**dict.fromkeys("abc", 1.8), "d": 1.2}),
    ],
)
def test_a_slowdown_that_could_be_the_machines_is_undecided(times, factors):
    base, new = model(times=times), model(factors, times=times, seed=2)
    assert gate(base, new, "--slower-overall", "200").splitlines()[-1].startswith("UNDECIDED")
    gate(base, new, "--slower-overall", "200", "--strict", "--junit", "x", status=1)
    assert "layer a" in [case.get("name") for case in ElementTree.parse("x").iter("testcase") if len(case)]


@pytest.mark.parametrize("threshold", [2, 10, 40])
@pytest.mark.parametrize(
    "factors", [(1.3, 1, 1), (1.3, 1.3, 1), (2, 2, 2, 1, 1), (0.5, 1.33, 0.5), (0.5, 0.5, 0.5, 1), (0.5, 1, 1)]
)
def test_on_a_steady_machine_each_change_is_the_layers_own(factors, threshold):
    factors = dict(zip("abcde", factors, strict=False))
    times = dict.fromkeys(factors, 2e6)
    found = changes(model(times=times), model(factors, times=times, seed=2), threshold)
    assert found == pytest.approx({name: 100 * (factor - 1) for name, factor in factors.items()}, abs=1.5)


def test_everything_slower_is_reported_and_fails_on_request():
    base, new = model(), model(dict.fromkeys(TIMES, 1.5), seed=2)
    assert "slower machine" in gate(base, new)
    assert "slower machine" not in gate(base, model({"c": 2}, seed=2), status=1)
    gate(base, new, "--slower-overall", "60")
    assert "overall +" in gate(base, new, "--slower-overall", "30%", status=1).splitlines()[-1]
    alone = {"npu": 1e6}
    assert "UNDECIDED" in gate(model(times=alone), model({"npu": 2}, times=alone))


def test_interruptions_on_a_busy_machine_are_no_slowdown():
    (_, *layers), *rows = csv.reader((Path(__file__).parents[1] / "data/busy-machine.csv").read_text().splitlines())
    for name in {row[0] for row in rows}:
        times = [[int(us) * 1000 for us in row[1:]] for row in rows if row[0] == name]
        save(f"{name.split('-')[0]}/{name}.pipe", w.model_run(layers, times))
    options = ("--slower", "10", "--warmup", "0")
    for number in (1, 2, 3):
        assert "UNDECIDED" in run(MOCK, "diff", "golden", f"same/same-{number}.pipe", *options).out
    text = run(MOCK, "diff", "golden", "slower", *options, status=1).out
    assert [line.split()[0] for line in text.splitlines() if "SLOWER" in line] == ["pool5"]


def test_small_layers_count_only_once_they_matter():
    gate(model(), model({"tiny": 5}))
    assert slower(model(), model({"tiny": 2000}), status=1) == {"tiny"}
    many = {f"l{i}": 1e5 for i in range(300)}
    assert slower(model(times=many, inferences=8), model({"l7": 1.3}, times=many, inferences=8), status=1) == {"l7"}


def test_warmup_and_long_runs():
    steady, slow = [1000, 1000, 1000], [3000, 1000, 1000]
    base = w.model_run("abc", [steady] * 9)
    long, slow_to_start = w.model_run("abc", [steady] * 30), w.model_run("abc", [slow] * 24 + [steady] * 5)
    gate(long, slow_to_start, status=1)
    assert "PASSED" in gate(long, slow_to_start, "--warmup", "24")
    assert slower(base, w.model_run("abc", [steady] * 1100 + [slow] * 2000), status=1) == {"a"}


def test_it_says_when_it_cannot_tell():
    assert "too few inferences" in gate(model(), model(inferences=1), status=1)
    assert "too few" in gate(model(), model(inferences=3, noise=0.2))
    text = gate(model(), model(noise=1.5, seed=3), "--junit", "x")
    assert "too much noise" in text and "PASSED" not in text
    assert int(ElementTree.parse("x").find("testsuite").get("skipped")) > 0
    gate(model(), model(noise=1.5, seed=3), "--strict", status=1)
    assert "no times" in gate(w.hello(), w.hello(), status=1)
    gate(model(), model(dict.fromkeys(TIMES, 0)), status=1)


def test_changes_and_untrusted_runs_fail():
    moved = model(backend=["Cpu", "CpuRef", *["Cpu"] * 4])
    assert "layer b of network 1 moved from Cpu to CpuRef" in gate(model(), moved, status=1)
    plain = run(MOCK, "diff", "base.pipe", "new.pipe", status=1).out
    assert "layer b moved from Cpu to CpuRef" in plain and "1 changed backend" in plain
    assert "gained layer new" in gate(model(), model(times={**TIMES, "new": 1}), status=1)
    assert "gained  counter" in gate(model(), model(counters=3), status=1)
    assert "lost network 1" in gate(model(), w.hello(), status=1)
    assert "1 error" in gate(model(), model() + b"cut", status=1)
    assert "do not trust" in gate(model(), model() + w.messages(w.execution(77, 2, None, 5)), status=1)


def test_folders_of_runs_and_of_programs():
    for side, factor in (("golden", 1), ("new", 1.3)):
        for seed in range(3):
            save(f"{side}/{seed}.pipe", model({"c": factor}, seed=seed, inferences=4, name="one"))
        save(f"{side}/other.pipe", model(times={"x": 1e6, "y": 1e6}, name="two"))
    text = run(MOCK, "diff", "golden", "new", "--slower", "10", status=1).out
    assert "one: network 1" in text and text.count("SLOWER") == 1 and "4 runs against 4" in text
    save("golden/odd.pipe", model(backend="Npu", name="one"))
    assert "golden runs" in run(MOCK, "diff", "golden", "new", "--slower", "10", status=2).err
    assert "cannot pair" in run(MOCK, "diff", "golden", "new", status=2).err
    run(MOCK, "diff", "new", "new", "--json", status=2)


def holds(path, status=0):
    return run(MOCK, "check", path, "-f", "learnt", status=status).out


def test_learn_keeps_what_all_runs_agree_on():
    def one(captures, jobs=7, **options):
        ticks = b"".join(w.capture(i + 1, {0: 5, 1: jobs * (i == 0)}) for i in range(captures))
        return model(**options) + ticks

    for runs in ([one(10)], [one(10), one(20, seed=2)]):
        paths = [save(f"runs/{i}.pipe", data) for i, data in enumerate(runs)]
        run(MOCK, "learn", *paths, "--times", "-o", "learnt")
        holds("runs")
        holds(save("longer.pipe", one(50, drift=1)))
        for changed in (one(10, jobs=8), one(10, inferences=19), one(10, backend="CpuRef"), one(10, factors={"c": 20})):
            holds(save("changed.pipe", changed), status=1)
    save("runs/2.pipe", one(10, inferences=5))
    text = run(MOCK, "learn", "runs").out
    assert "EXPECT inferences > 0\n" in text and "p50" not in text and "captures" not in text
    run(MOCK, "learn", save("bad.pipe", one(3) + b"cut"), "-o", "none", status=1)
    assert not Path("none").exists()


def test_learn_stays_short_and_still_sees_a_fallback():
    times = {f"{kind}:0:{i}": 1e4 for i in range(200) for kind in ("Conv2D", "Add")}

    def with_fallback(position):
        return model(times=times, inferences=2, backend=["CpuRef" if i == position else "Npu" for i in range(400)])

    run(MOCK, "learn", save("r.pipe", with_fallback(4)), "-o", "learnt")
    assert len(Path("learnt").read_text().splitlines()) < 50
    holds("r.pipe")
    holds(save("swapped.pipe", with_fallback(6)), status=1)


def test_learn_quotes_any_name():
    names = ['a "b"', "back\\slash\\", "new\nline # x", "star*", "star2", b"\xff\x1b[1m", "\u201cd\u201d \u2028", "'"]
    counters = [counter(0, names[0], units="inferences"), counter(1, "x", device=1), counter(2, "x", device=2)]
    data = w.metadata(name="a\nEXPECT") + w.directory(counters, [(1, 1, "A"), (2, 1, "B")])
    run(MOCK, "learn", save("r.pipe", data + w.network(*names) + w.inference(0, 1, *[5] * 8)), "-o", "learnt")
    holds("r.pipe")
    text = Path("learnt").read_text()
    assert text.count('backend == "Cpu"') == len(names) and text.count(" units == ") == 3 and "\x1b" not in text


@needs_corpus
def test_learn_holds_for_every_real_recording():
    for path in [*CORPUS.glob("models/*.pipe"), *CORPUS.glob("pipe/*.bin")]:
        allow = ("--allow", "asynchronous-inference", "--allow", "cut-listing")
        run(MOCK, "learn", path, "--times", *allow, "-o", "learnt")
        assert len(Path("learnt").read_text().splitlines()) < 150, path
        holds(path)
    run(MOCK, "learn", CORPUS / "gate/golden", "--times", "-o", "learnt")
    holds(CORPUS / "gate/same")


@needs_corpus
def test_the_gate_on_real_noise():
    def failed(path, *options):
        command = [MOCK, "diff", CORPUS / "gate/golden", path, "--slower", "10", "--json", *options]
        result = json.loads(subprocess.run(command, capture_output=True).stdout)
        return not result["passed"]

    assert [path.name for path in CORPUS.glob("gate/same/*") if failed(path)] == []
    missed = [path.name for path in CORPUS.glob("gate/slower/pool*") if not failed(path)]
    assert len(missed) <= 2 and all("busy" in name for name in missed)
    assert failed(CORPUS / "gate/slower/all-quiet.pipe", "--slower-overall", "50")
    for path in CORPUS.glob("gate/slower/*quiet*"):
        run(MOCK, "diff", path, CORPUS / "gate/golden", "--slower", "10")


@needs_corpus
def test_the_rows_on_diff_of_the_faults():
    def diff(name, *options, status):
        return run(
            MOCK, "diff", *(CORPUS / f"faults/{name}-{side}.pipe" for side in ("base", "new")), *options, status=status
        ).out

    assert "conv moved from CpuAcc to CpuRef" in diff("backend", status=1)
    diff("warm-up", "--slower", "10", "--slower-overall", "30", status=1)
    assert "PASSED" in diff("tiny-layer", "--slower", "10", status=0)
