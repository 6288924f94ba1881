"""learn, and diff --slower."""

import csv
import html
import json
import random
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import annotate as a
from helpers.annotating import folder
from helpers.programs import CORPUS, MOCK, SIM, needs_corpus, run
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
    base, lenient = model(drift=0.5), ("--slower-overall", "200")
    assert gate(base, model(drift=0.9, seed=2), *lenient, status=3).splitlines()[-1].startswith("UNDECIDED")
    assert slower(base, model({"b": 1.2}, drift=0.9, seed=2), *lenient, status=1) == {"b"}
    assert slower(base, model({"b": 1.04}, drift=0.9, seed=2), *lenient, status=3) == set()
    text = gate(model(), model({"b": 1.2, "c": 0.5}, seed=2), "--junit", "x", status=1)
    assert text.index("SLOWER") < text.index("faster") < text.index("3 layers: unchanged") and "% to +" in text
    assert [case.get("name") for case in ElementTree.parse("x").iter("testcase") if len(case)] == ["layer b"]


@pytest.mark.parametrize("faster", ["a", "abc", "abcd", "abcde"])
@pytest.mark.parametrize("drift", [0, 0.3])
def test_getting_faster_never_fails(faster, drift):
    options = ("--slower-overall", "10", *["--no-strict"] * (drift > 0))
    gate(model(drift=drift), model(dict.fromkeys(faster, 0.5), drift=drift, seed=2), *options)


@pytest.mark.parametrize("threshold", [10, 25])
@pytest.mark.parametrize(("faster", "factor"), [("a", 0.8), ("abcd", 0.85), ("abcd", 0.7)])
def test_getting_faster_by_less_than_the_jitter_never_fails(faster, factor, threshold):
    options = {"times": dict.fromkeys(faster + "z", 2e6), "noise": 0.35, "inferences": 90}
    for seed in range(2, 7):
        new = model(dict.fromkeys(faster, factor), seed=seed, **options)
        gate(model(**options), new, "--no-strict", threshold=threshold)


def test_most_layers_slower_near_the_threshold_hardly_ever_passes():
    options = {"times": {"a": 2e6, "b": 3e6, "c": 1e6}, "noise": 0.35, "inferences": 30}
    runs = [model({"a": 1.3, "b": 1.3}, seed=seed, **options) for seed in range(2, 22)]
    # The intervals are 95% ones.
    assert sum(compared(model(**options), new, 25)["result"] == "passed" for new in runs) <= 1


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
    gate(base, new, status=1)
    gate(base, new, "--slower-overall", "200", "--strict", "--junit", "x", status=1)
    assert "layer a" in [case.get("name") for case in ElementTree.parse("x").iter("testcase") if len(case)]
    for options, status in (((), 3), (("--no-strict",), 0)):
        text = gate(base, new, "--slower-overall", "200", *options, status=status)
        assert text.splitlines()[-1].startswith("UNDECIDED")


@pytest.mark.parametrize("threshold", [2, 10, 40])
@pytest.mark.parametrize(
    "factors", [(1.3, 1, 1), (1.3, 1.3, 1), (2, 2, 2, 1, 1), (0.5, 1.33, 0.5), (0.5, 0.5, 0.5, 1), (0.5, 1, 1)]
)
def test_on_a_steady_machine_each_change_is_the_layers_own(factors, threshold):
    factors = dict(zip("abcde", factors, strict=False))
    times = dict.fromkeys(factors, 2e6)
    found = changes(model(times=times), model(factors, times=times, seed=2), threshold)
    assert found == pytest.approx({name: 100 * (factor - 1) for name, factor in factors.items()}, abs=1.5)


def test_everything_slower_never_passes():
    base, new = model(), model(dict.fromkeys(TIMES, 1.5), seed=2)
    assert slower(base, new, status=1) == set("abcde")
    assert "slower machine" not in gate(base, model({"c": 2}, seed=2), status=1)
    text = gate(base, new, "--slower-overall", "60", status=3)
    assert "slower machine" in text and "within the threshold" in text and "unchanged" not in text
    assert "overall +" in gate(base, new, "--slower-overall", "30%", status=1).splitlines()[-1]
    alone = {"npu": 1e6}
    assert slower(model(times=alone), model({"npu": 5}, times=alone), "--slower-overall", "200", status=1) == {"npu"}


def test_interruptions_on_a_busy_machine_are_no_slowdown():
    (_, *layers), *rows = csv.reader((Path(__file__).parents[1] / "data/busy-machine.csv").read_text().splitlines())
    for name in {row[0] for row in rows}:
        times = [[int(us) * 1000 for us in row[1:]] for row in rows if row[0] == name]
        save(f"{name.split('-')[0]}/{name}.pipe", w.model_run(layers, times))
    options = ("--slower", "10", "--slower-overall", "200", "--warmup", "0")
    for number in (1, 2, 3):
        assert "UNDECIDED" in run(MOCK, "diff", "golden", f"same/same-{number}.pipe", *options, status=3).out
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
    assert "too few" in gate(model(), model(inferences=3, noise=0.2), status=3)
    text = gate(model(), model(dict.fromkeys(TIMES, 0.6), noise=1.5, seed=3), "--no-strict", "--junit", "x")
    assert "too much noise" in text and "PASSED" not in text
    assert int(ElementTree.parse("x").find("testsuite").get("skipped")) > 0
    gate(model(), model(dict.fromkeys(TIMES, 0.6), noise=1.5, seed=3), "--strict", status=1)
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


def labelled(side, board, data):
    run(
        MOCK,
        "run",
        "-q",
        "--record",
        side,
        "--label",
        f"board={board}",
        "--",
        SIM,
        "replay",
        "--speed",
        "max",
        save("r", data),
    )


def test_runs_are_paired_by_a_label():
    for side, factor in (("golden", 1), ("new", 1.5)):
        labelled(side, "fast", model({"b": factor}))
        labelled(side, "slow", model(dict.fromkeys(TIMES, 3)))
    words = (MOCK, "diff", "golden", "new", "--slower", 10, "--ignore", "peak memory")
    assert "golden runs" in run(*words, status=2).err
    groups = json.loads(run(*words, "--pair", "board", "--json", status=1).out)["groups"]
    assert [(group["name"].split()[1], group["items"][0]["verdict"]) for group in groups] == [
        ("board=fast:", "slower"),
        ("board=slow:", "unchanged"),
    ]
    assert run(MOCK, "diff", "golden", "new", "--pair", "board", status=1).out.count("PAST TOLERANCE") == 2
    assert "has no label model" in run(*words, "--pair", "model", status=2).err
    labelled("golden", "third", model())
    assert "lost the program" in run(*words, "--pair", "board", status=1).out
    assert "board=third" in run(MOCK, "diff", "golden", "new", "--pair", "board", status=2).err


def test_a_new_version_is_said_and_is_no_failure():
    said = 'software version changed from "v1" to "v2"'
    assert said in gate(model(software="v1"), model(software="v2"))
    assert said in run(MOCK, "diff", "base.pipe", "new.pipe").out
    assert said in run(MOCK, "diff", ".", "new.pipe", "--slower", 10, status=2).err


def test_counters_are_judged_for_each_inference():
    def counting(cycles, inferences):
        return model(inferences=inferences) + w.capture(1, {0: cycles * inferences, 1: 1})

    gate(counting(1000, 20), counting(1000, 10))
    assert "HIGHER" in gate(counting(1000, 30), counting(3000, 10), status=1)
    assert "HIGHER" in gate(counting(0, 20), counting(1, 20), status=1)
    assert "not known" in gate(counting(1000, 20), model(), status=3)
    assert "ignored" in gate(counting(1000, 20), counting(3000, 20), "--ignore", "counter *")


def test_markdown_keeps_an_agents_text_as_text():
    names = ["<img src=x>", "a|b`c", "@team [x](http://y) *z*", "new\nline\\", "#12 _x_ :tada: www.example.org"]
    times = dict.fromkeys(names, 1e6)
    new = model(dict.fromkeys(names, 2), times={**times, "</code>\n# x": 1e6}, software="<b>")
    gate(model(times=times), new, "--markdown", "md", status=1)
    text = Path("md").read_text()
    shown = [html.unescape(marked) or ticked for marked, ticked in re.findall(r"<code>(.*?)</code>|`(.*?)`", text)]
    assert {name.replace("\n", "\\n") for name in names} <= set(shown)
    assert not re.search(r"[<@\[*_`]|www", re.sub(r"<code>[\w &#;]*</code>|`[^`|\n]*`|<!-- gatord-mock -->", "", text))
    assert {line.count("|") for line in text.splitlines() if "|" in line} == {9}
    run(MOCK, "diff", "absent", "absent", "--slower", 10, "--markdown", "md", status=2)
    assert not Path("md").exists()


def test_a_history_gets_one_median_for_each_figure():
    for seed in range(3):
        save(f"runs/{seed}.pipe", w.model_run(["a|`", "b"], [[9e6, 9e6]] + [[2e6 + seed, 1e6]] * 5))
    entries = json.loads(run(MOCK, "export", "runs", "--format", "benchmark", "-o", "-").out)
    assert [(entry["name"], entry["unit"], entry["value"]) for entry in entries] == [
        ("network 1: overall", "ns", pytest.approx(3e6 + 1 + 3, abs=3)),
        ("network 1: a/'", "ns", pytest.approx(2e6 + 1)),
        ("network 1: b", "ns", pytest.approx(1e6)),
    ]
    run(MOCK, "export", save("cut.pipe", model() + b"cut"), "--format", "benchmark", "-o", "none", status=1)
    save("runs/other.pipe", model())
    run(MOCK, "export", "runs", "--format", "benchmark", "-o", "none", status=2)
    assert not Path("none").exists()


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
    def status(path, overall=200, golden=CORPUS / "gate/golden"):
        return run(MOCK, "diff", golden, path, "--slower", 10, "--slower-overall", overall, status=None).returncode

    assert {status(path) for path in CORPUS.glob("gate/same/*")} <= {0, 3}
    missed = [(path.name, status(path)) for path in CORPUS.glob("gate/slower/pool*") if status(path) != 1]
    assert len(missed) <= 2 and all("busy" in name and code == 3 for name, code in missed)
    assert [status(CORPUS / "gate/slower/all-quiet.pipe", overall) for overall in (50, 200)] == [1, 3]
    assert [status(CORPUS / "gate/one-layer/new", most, CORPUS / "gate/one-layer/golden") for most in (10, 200)] == [
        1,
        3,
    ]
    for path in CORPUS.glob("gate/slower/*quiet*"):
        assert status(CORPUS / "gate/golden", golden=path) in (0, 3)
        save("mixed/added.pipe", path.read_bytes())
        for golden in CORPUS.glob("gate/golden/*"):
            save(f"mixed/{golden.name}", golden.read_bytes())
        assert "added.pipe" in run(MOCK, "diff", "mixed", path, "--slower", 10, status=2).err


@needs_corpus
def test_an_inserted_operator_is_one_change_with_its_cost():
    sides = CORPUS / "gate/inserted/golden", CORPUS / "gate/inserted/new"
    (change,) = json.loads(run(MOCK, "diff", *sides, "--slower", 10, "--json", status=1).out)["changes"]
    assert change.startswith("gained layers DepthwiseConv2D:0:3, DepthwiseConv2D:0:3:RELU of network 1: 1")
    text = run(MOCK, "diff", sides[0] / "1.pipe", sides[1], "--tolerance", 1e9, status=1).out
    assert text.count("gained") == 1 and "lost" not in text and "0 figures past the tolerance" in text


@needs_corpus
@pytest.mark.parametrize(
    ("habit", "name"),
    [
        ("nested-one-channel", "frame (own time)"),
        ("depth-channels", "convolution [3]"),
        ("marker-intervals", "at #, batch # to at #, batch #"),
        ("queued-jobs", "decode"),
    ],
)
def test_the_gates_on_real_habits_of_spans(habit, name):
    golden, new = CORPUS / "spans" / habit / "golden", CORPUS / "spans" / habit / "new"
    groups = json.loads(run(MOCK, "diff", golden, new, "--slower", 10, "--json", status=1).out)["groups"]
    assert {item["name"] for group in groups for item in group["items"] if item["verdict"] == "slower"} - {
        "request"
    } == {name}
    run(MOCK, "diff", golden, golden / "1.annotations", "--slower", 10, "--no-strict")


@needs_corpus
def test_the_rows_on_diff_of_the_faults():
    def diff(name, *options, status):
        return run(
            MOCK, "diff", *(CORPUS / f"faults/{name}-{side}.pipe" for side in ("base", "new")), *options, status=status
        ).out

    assert "conv moved from CpuAcc to CpuRef" in diff("backend", status=1)
    diff("warm-up", "--slower", "10", "--slower-overall", "30", status=1)
    assert "PASSED" in diff("tiny-layer", "--slower", "10", status=0)


def frames(path, steps, count=12):
    """Each frame has these spans in turn: a name, a time in ms, and a channel."""
    stream, time = a.greeting() + a.channel_name(1, "cpu") + a.channel_name(2, "gpu"), 0
    for _ in range(count):
        stream += a.text(time, "frame")
        for name, ms, channel in steps:
            stream += a.span(name, time, time := time + int(ms * 10**6), channel)
        stream += a.text(time)
    return folder(path, stream)


def slower_spans(base, new, *options, status=1):
    result = json.loads(run(MOCK, "diff", base, new, "--slower", 10, "--json", *options, status=status).out)
    return [item["name"] for group in result["groups"] for item in group["items"] if item["verdict"] == "slower"]


def test_spans_of_one_name_are_judged_by_their_place_and_order():
    def steps(conv=1, cpu=1):
        return [("conv", conv if i == 30 else 1, 1) for i in range(40)] + [("draw", cpu, 1), ("draw", 20, 2)]

    base = frames("base", steps())
    assert slower_spans(base, frames("conv", steps(conv=3))) == ["conv [31]"]
    assert slower_spans(base, frames("cpu", steps(cpu=1.5))) == ["draw on cpu within frame"]
    assert slower_spans(base, frames("longer", steps(), count=30), status=0) == []


def test_a_span_that_comes_more_often_beside_the_others_is_more_work():
    def flat(path, copies, count):
        return folder(path, a.greeting() + (a.span("work", 0, 10**6) + a.span("copy", 0, 10**5) * copies) * count)

    assert "spans overall +18.2%" in run(MOCK, "diff", flat("a", 1, 10), flat("b", 3, 10), "--slower", 10, status=1).out
    assert "3.0 times as many spans" in run(MOCK, "diff", "a", flat("c", 1, 30), "--slower", 10).out
    run(MOCK, "diff", "a", "b", "--slower", 10, "--ignore", "overall")
    run(MOCK, "diff", "b", "a", "--slower", 10)
    for other in ("b", flat("none", 0, 10)):
        run(MOCK, "diff", "a", other, "--slower", 10, "--ignore", "copy")


def test_one_name_on_two_tracks_is_weighed_in_each():
    def queues(path, short):
        jobs = (
            a.job(2 * i, "job", i * 10**9, (i + 1) * 10**9)
            + a.job(2 * i + 1, "job", i * 10**9, i * 10**9 + short, track=2)
            for i in range(12)
        )
        return folder(path, a.greeting() + b"".join(jobs))

    result = run(MOCK, "diff", queues("a", 10**6), queues("b", 2 * 10**6), "--slower", 10, "--json", status=None)
    assert result.returncode in (1, 3) and "too-small" not in result.out


def test_markers_alone_make_a_gate():
    def marked(path, work):
        times = [(100 * i + offset) * 10**6 for i in range(10) for offset in (0, work)]
        return folder(
            path, a.greeting() + b"".join(a.marker(time, ("begin", "end")[i % 2]) for i, time in enumerate(times))
        )

    assert slower_spans(marked("base", 10), marked("new", 12)) == ["begin to end"]
    assert slower_spans("base", "new", "--ignore", "* to *", status=0) == []


def test_a_span_that_comes_twice_has_no_warm_up():
    def loading(path, first):
        return folder(
            path, a.greeting() + a.span("load", 0, first * 10**6) + a.span("load", 0, 10**6) + a.span("s", 0, 10**6) * 9
        )

    run(MOCK, "diff", loading("base", 60), loading("same", 60), "--slower", 10)
    assert "+311.5%" in run(MOCK, "diff", "base", loading("new", 250), "--slower", 10, status=3).out


def test_a_counter_that_was_silent_is_judged_too():
    stream = a.greeting() + a.declare(1, "App", "misses") + a.span("s", 0, 10**6) * 9
    text = run(
        MOCK, "diff", folder("base", stream), folder("new", stream + a.value(5, 1, 900)), "--slower", 10, status=1
    ).out
    assert re.search(r"counter App/misses +per span +0 +100 +HIGHER", text)


def test_a_machine_that_is_faster_than_usual_hides_no_slowdown():
    base = w.model_run("abc", [[3000] * 3] * 17 + [[2000] * 3] * 3)
    gate(base, w.model_run("abc", [[2000] * 3] * 20))
    assert "(min)" in gate(base, w.model_run("abc", [[2600, 2000, 2000]] * 20), status=3)
