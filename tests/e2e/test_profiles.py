"""The JSON of Arm NN's own profiler."""

import csv
import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.perfetto import query_perfetto
from helpers.profiles import CONV, ON_CPU, ON_GPU, POOL, event, gpu, measurement, profile, wrap
from helpers.programs import (
    CORPUS,
    MOCK,
    agents_in,
    checked,
    codes,
    dump,
    executions,
    job,
    needs_corpus,
    optimized_only,
    run,
)
from helpers.wire import wire


def read(text, status=0):
    return dump(text.encode(), status=status)


def saved(text, name="p.json"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def microseconds(agent, part="layers"):
    return {row["name"]: round(row["total_ns"] / 1000) for row in agent["timeline"][part]}


def test_layers_without_names_get_their_kind_and_position():
    agent = read(ON_CPU)
    assert (agent["protocol"], agent["timeline"]["inferences"], codes(agent)) == ("profiler", 2, [])
    assert microseconds(agent) == {
        "CopyMemGeneric #1": 4,
        "Convolution2d #2": 1600,
        "Pooling2d #3": 100,
        "Convolution2d #4": 400,
    }
    checked(saved(ON_CPU), "backend CpuRef layers == 3", 'layer "Conv*#2" max == 700us WARMUP 1', passes=True)


def test_on_a_gpu_a_layer_has_the_time_of_its_kernels_and_the_wait_has_no_share():
    agent = read(ON_GPU)
    assert microseconds(agent) == {"conv": 9100, "dense": 880, "CopyMemGeneric #1": 20}
    assert [layer["share"] for layer in agent["timeline"]["layers"]] == [0.91, 0.088, 0.002]
    assert (agent["timeline"]["networks"][0]["gpu_waits"]["total_ns"], codes(agent)) == (10_000_000, [])
    assert [(kernel["name"], kernel["executions"]) for kernel in agent["timeline"]["kernels"]] == [
        ("im2col", 1),
        ("gemm_a", 2),
        ("gemm_b", 2),
    ]
    text = run(MOCK, "dump", saved(ON_GPU), "--by", "kernel").out
    assert "2 waits for the GPU took 10.00 ms" in text and text.index("gemm_a") < text.index("gemm_b") < text.index(
        "im2col"
    )
    assert "no kernels" in run(MOCK, "dump", saved(ON_CPU), "--by", "kernel").out


def test_each_copy_after_queued_work_is_a_wait_and_a_fallback_is_named():
    on_gpu, copy = ("ClActivationWorkload", [5], gpu("relu", [500])), "CopyMemGeneric"
    agent = read(profile(on_gpu, (copy, [490]), (POOL, [492]), (copy, [3]), on_gpu, (copy, [480]), (copy, [5])))
    assert agent["timeline"]["networks"][0]["gpu_waits"]["total_ns"] == 970_000
    assert sorted(microseconds(agent).values()) == [3, 5, 492, 500, 500]
    assert agent["remarks"] == ["CpuRef, Arm NN's slow reference backend, ran 1 layer: 32.8% of the time"]
    assert codes(read(profile(("ClActivationWorkload", [5]), (copy, [490])))) == ["host-time"]


def test_constants_and_copies_on_cpuref_are_no_real_work():
    assert "remarks" not in read(
        profile(("w_RefConstantWorkload", [1]), ("CopyMemGeneric", [1]), ("NeonPadWorkload", [9]))
    )


def test_every_report_names_cpuref():
    Path("r.pipe").write_bytes(wire.model_run(["a"], [[5000]] * 9, backend="CpuRef"))
    for path in (saved(profile((CONV, [900] * 9))), "r.pipe"):
        texts = [
            run(MOCK, *words).out
            for words in (
                ("dump", path),
                ("dump", "--json", path),
                ("diff", path, path),
                ("diff", path, path, "--slower", 10),
                ("export", path, "--format", "html", "-o", "-"),
            )
        ]
        texts.append(checked(path, "inferences == 9", passes=True))
        assert [text.count("slow reference backend") for text in texts] == [1] * 6


@pytest.mark.parametrize(
    ("condition", "passes"),
    [
        ('kernels "gemm*" total == 9880us', True),
        ('kernels "gemm*" total < 9ms', False),
        ('kernels "gemm*" total == 4080us WARMUP 1', True),
        ('kernels "*" executions == 5', True),
        ('kernels "winograd*" count == 0', True),
        ('kernels "winograd*" total < 1s', False),
        ('kernel "gemm*" max < 1ms', False),
        ("kernel gemm_b network 1 mean == 440us", True),
        ("kernel gemm_b network 2 mean < 1s", False),
        ("kernel gem total < 1s", False),
        ("loading total < 1s", False),
        ('counter "*" total >= 0', False),
        ("gatord accepts", False),
    ],
)
def test_conditions(condition, passes):
    checked(saved(ON_GPU), condition, passes=passes)


def test_kernels_that_were_not_timed_pass_nothing():
    Path("r.pipe").write_bytes(job(2))
    for path in (saved(ON_CPU), "r.pipe"):
        checked(path, 'kernels "im2col*" count == 0', passes=False)


def test_a_console_has_its_log_and_a_network_for_each_object():
    log = "\x1b[32mInfo: ArmNN v25.0.0\nInfo: Optimization time: 6.14 ms\n{ Info: Network loading time: 2500.5 ms\n"
    agent = read(log + ON_CPU + "out: " + "0.5 " * 100_000 + ON_GPU + "}")
    assert (agent["optimizing"]["total_ns"], agent["loading"]["total_ns"]) == (6_140_000, 2_500_500_000)
    assert [network["inferences"] for network in agent["timeline"]["networks"]] == [2, 2]
    timed = profile(
        (CONV, [5]),
        before=[event("loaded_network_measurements", 1, [70], [1], inside=[event(CONV + "_Execute", 2, [9], [2])])],
    )
    agent = read(log + timed)
    assert (agent["loading"]["count"], agent["loading"]["total_ns"], executions(agent)) == (
        1,
        70_000,
        {"Convolution2d #1": 1},
    )


def test_a_profile_that_is_printed_after_each_inference_counts_once():
    times = [900, 700, 800]
    agent = read("".join(profile((CONV, times[:count])) + ON_GPU * (count == 1) for count in (1, 2, 3)))
    assert [network["inferences"] for network in agent["timeline"]["networks"]] == [3, 2]
    assert "2 profiles that a later one repeats" in agent["remarks"][0]
    assert read(profile((CONV, times)) + profile((CONV, times), start=9000))["timeline"]["inferences"] == 6


def test_the_oldest_form_repeats_its_keys():
    layer = '"NeonPadWorkload_Execute": {"raw": [%d], "unit": "us"}'
    layers = f'"layer_measurements": {{"raw": [8], "unit": "us", {layer % 3}, {layer % 4}}}'
    agent = read(wrap(f'"inference_measurements": {{"raw": [0.009], "unit": "ms", {layers}}}'))
    assert (microseconds(agent), agent["timeline"]["inference_time"]["total_ns"]) == ({"Pad #1": 3, "Pad #2": 4}, 9000)


def test_a_file_that_tools_have_rewritten_gives_the_same():
    many = profile(*((CONV if i % 2 else POOL, [i + 1]) for i in range(100)), start=-500)
    for text in (json.dumps(json.loads(many), sort_keys=True), "\ufeff" + many.replace("\n", " \r\n\r\n\t")):
        assert read(text)["timeline"] == read(many)["timeline"]


def test_kernels_that_only_the_first_inference_has_do_not_shift_the_later_ones():
    # As an old release writes it: the second inference's kernel, time, start and stop each lie one list too early.
    lists = {
        "NeonKernelTimer/0: prepare": [500, 70],
        "NeonKernelTimer/1: gemm": [90, 80],
        "Wall clock time": [600, 3000],
    }
    lists |= {"Wall clock time (Start)": [1000, 3080], "Wall clock time (Stop)": [1600]}
    layer = (
        '"NeonConvolution2dWorkload_Execute_#3": {'
        + ",".join(measurement(key, 3, raw) for key, raw in lists.items())
        + "}"
    )
    whole = ([700, 90], [990, 2990])
    agent = read(wrap(event("inference_measurements", 1, *whole, inside=[event("Execute", 2, *whole, inside=[layer])])))
    assert (microseconds(agent), microseconds(agent, "kernels")) == (
        {"Convolution2d #1": 680},
        {"prepare": 500, "gemm": 160},
    )


def test_inferences_that_differ_in_their_events_pass_nothing():
    path = saved(profile((CONV, [5, 6, 7]), (POOL, [8, 9])))
    assert "Pooling2dWorkload_Execute_#13" in checked(path, "inferences == 3", passes=False)
    Path("f").write_text('ALLOW uneven-profile\nEXPECT layer "Conv*" max < 1s')
    run(MOCK, "check", path, "-f", "f", status=1)


def test_a_profile_without_inferences_says_why_and_passes_no_count():
    path = saved(wrap('"inference_measurements_#1": {"type": "Event"}'))
    assert "asynchronously" in checked(path, "inferences == 0", passes=False)
    saved(ON_CPU + Path(path).read_text())
    for condition in ("inferences <= 2", 'layer "*" max < 1s'):
        checked(path, condition, passes=False)
    checked(path, 'layer "Pooling2d #3" max == 60us', passes=True)
    run(MOCK, "export", path, "--format", "apc", "-o", "p.apc")
    checked("p.apc", "inferences <= 2", passes=False)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("2.json", b""),
        ("2.json", b"Segmentation fault"),
        ("2.json", b'{"Arm'),
        ("2.json", ON_CPU.encode("utf-16")),
        ("2.log", b"Info: ArmNN v33.0.0"),
    ],
    ids=lambda value: str(value[:9]),
)
def test_what_a_crashed_run_has_left_is_not_passed_over_beside_a_profile(name, data):
    for file, text in (
        ("1.json", ON_CPU),
        ("1.log", ON_GPU),
        ("other.json", '{"a": 1}'),
        ("notes.log", "x"),
        ("a.md", ""),
    ):
        saved(text, f"runs/{file}")
    assert len(agents_in("runs")) == 2
    Path("runs", name).write_bytes(data)
    assert name in run(MOCK, "dump", "runs", status=2).err


def test_a_cut_profile_keeps_what_is_whole_and_fails():
    agent = read(ON_GPU + ON_CPU[: ON_CPU.index(POOL) + 120], status=1)
    assert (codes(agent), microseconds(agent)["Convolution2d #2"], len(agent["timeline"]["layers"])) == (
        ["cut-file"],
        1600,
        5,
    )
    assert codes(read(ON_GPU + ON_CPU[:7], status=1)) == ["cut-file"]
    for size in random.Random(1).sample(range(14, len(ON_GPU) - 4), 12):
        assert "cut-file" in codes(read(ON_GPU[:size], status=1)), size


TENSORS = '"Input 0": {"Shape": "%s", "DataType": "Float32"}, "%s": {"Shape": "%s"}, '
TENSORS += '"Output 0": {"Shape": "%s", "DataType": "Float32"}'


@pytest.mark.parametrize(
    ("kind", "tensors", "layout", "count"),
    [
        ("Convolution2d", ("[2,9,9,3]", "Input 1", "[16,3,3,3]", "[2,7,7,16]"), "NHWC", 2 * 7 * 7 * 16 * 27),
        ("Convolution2d", ("[1,3,9,8]", "Weights 0", "[16,3,3,3]", "[1,16,7,6]"), "NCHW", 7 * 6 * 16 * 27),
        ("DepthwiseConvolution2d", ("[1,5,5,4]", "Input 1", "[1,3,3,8]", "[1,3,3,8]"), "NHWC", 3 * 3 * 8 * 9),
        ("TransposeConvolution2d", ("[1,4,4,8]", "Weights 0", "[2,3,3,8]", "[1,9,9,2]"), "NHWC", 4 * 4 * 8 * 18),
        ("FullyConnected", ("[4,64]", "Input 1", "[12,64]", "[4,12]"), "", 4 * 12 * 64),
        ("Addition", ("[4,64]", "Input 1", "[4,64]", "[4,64]"), "", None),
    ],
)
def test_multiply_adds(kind, tensors, layout, count):
    graph = f'"Graph": [{{"GUID": "1", {TENSORS % tensors}, "DataLayout": "{layout}"}}]'
    path = saved(profile((f"x_Neon{kind}Workload", [1000, 3000]), before=[graph]))
    (layer,) = agents_in(path)[0]["timeline"]["layers"]
    assert (layer.get("multiply_adds"), layer.get("multiply_adds_per_second")) == (count, count and count * 500)
    assert all(part in run(MOCK, "dump", path).out for part in ("Float32", tensors[0], tensors[3], str(count or "")))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (profile(('say "hi"_' + CONV, [5])), ("line 49", "a quote or a backslash")),
        (wrap('"Name": "conv" {\n}'), ("line 3", "21.08")),
        (ON_CPU.replace('"raw": [\n900', 'Warning: hot\n"raw": [\n900'), ("other output", "Warning: hot")),
        (ON_CPU.replace("900.000000", "-900"), ("Workload_Execute_#13", "negative")),
        (ON_CPU.replace("900.000000", "1e300"), ("Wall clock time_#13", "years")),
        (ON_CPU.replace("900.000000", '"900"'), ("line 89", "no number")),
        (ON_CPU.replace('"us"', '"cycles"'), ("Wall clock time_#10", "cycles")),
        (ON_CPU.replace("Wall clock time_#14", "Time_#14"), ("Pooling2dWorkload_Execute_#14", "Wall clock time")),
        (ON_CPU[50:] + ON_GPU, ("line 2", "start of the profile is missing")),
        (wrap('"a": ' + "[" * 99), ("line 3", "64 deep")),
        ("Event Sequence - Name | Duration (ms)", ("text tables", "IProfiler::Print")),
        ('{"format": 1, "labels": {"ArmNN": "x"}}', ("no profile", "plain text")),
    ],
    ids=lambda value: value[-1] if isinstance(value, tuple) else "",
)
def test_a_refusal_names_the_cause_and_the_place(text, parts):
    message = run(MOCK, "dump", saved(text), status=2).err
    assert all(part in message for part in ("p.json", *parts)), message


def test_kernels_past_the_limit_fail_and_keep_their_layers_time():
    text = profile(("ClPadWorkload", [1], *(gpu(f"k{i}", [10], i) for i in range(20))))
    agent = dump(text.encode(), "--max-entities", 16, status=1)
    assert (codes(agent), microseconds(agent), len(agent["timeline"]["kernels"])) == (
        ["timeline-limit"],
        {"Pad #1": 200},
        17,
    )


def test_utf16_is_named():
    assert "UTF-16" in run(MOCK, "dump", "-", input=ON_CPU.encode("utf-16"), status=2).err


def test_diff_names_the_slow_layer_between_files_and_folders():
    def jittered(name, slow):
        noise = random.Random(name)
        layers = ((CONV, 2000), (POOL, 500), (CONV, 3000 if slow else 2000), (CONV, 1500), (CONV, 1000))
        return saved(
            "Info: x\n" + profile(*((label, [time + noise.random() * 9 for _ in range(20)]) for label, time in layers)),
            name,
        )

    files = [jittered(f"{side}/{number}.log", side == "new") for side in ("old", "new") for number in (1, 2)]
    saved("No profile here.", "old/notes.txt")
    timed = saved("Network loading time: 9 ms" + Path(files[1]).read_text())
    assert "loading was timed in only some" in run(MOCK, "diff", timed, files[0], "--slower", 10).out
    for pair in (files[1:3], ("old", "new")):
        lines = run(MOCK, "diff", *pair, "--slower", 10, status=1).out.splitlines()
        assert [line.split()[:2] for line in lines if "SLOWER" in line and "#" in line] == [["Convolution2d", "#3"]]
    assert [entry["process"] for entry in json.loads(run(MOCK, "list", "old", "--json").out)["runs"]] == ["profile"] * 2


def test_what_is_learnt_holds_and_catches_a_fallback():
    run(MOCK, "learn", saved(ON_GPU), "--times", "-o", "learnt")
    assert "Not learnt" not in Path("learnt").read_text()
    run(MOCK, "check", "p.json", "-f", "learnt")
    run(MOCK, "check", saved(ON_GPU.replace("ClFully", "RefFully")), "-f", "learnt", status=1)


def test_junit_says_what_ran_on_the_reference_backend():
    Path("f").write_text("EXPECT inferences == 2")
    for text, lines in ((ON_CPU, 1), (ON_GPU, 0)):
        run(MOCK, "check", saved(text), "-f", "f", "--junit", "j.xml")
        assert "".join(ElementTree.parse("j.xml").getroot().itertext()).count("CpuRef, Arm NN's slow") == lines


def test_exports():
    export = (MOCK, "export", saved(ON_GPU), "--format")
    totals = {}
    for row in csv.DictReader(run(*export, "csv", "--spans", "-o", "-").out.splitlines()):
        totals[row["kind"]] = totals.get(row["kind"], 0) + int(row["duration_ns"]) // 1000
    assert totals == {"inference": 10_140, "layer": 10_000, "kernel": 9980, "wait": 10_000}
    history = run(MOCK, "export", saved(profile((CONV, [900] * 5)), "five.json"), "--format", "benchmark", "-o", "-")
    assert "Convolution2d #1" in history.out
    assert "kernels" in run(*export, "apc", "-o", "p.apc").err
    (captured,) = agents_in("p.apc")
    assert (microseconds(captured), captured["timeline"]["inferences"]) == (microseconds(read(ON_GPU)), 2)
    checked("p.apc", "backend GpuAcc layers == 2", passes=True)
    assert codes(captured) == []
    run(MOCK, "export", saved(ON_CPU.replace("Ref", "Cl"), "host.json"), "--format", "apc", "-o", "p.apc")
    assert codes(agents_in("p.apc")[0]) == codes(agents_in("host.json")[0]) == ["host-time"]
    assert "never replaced" in run(MOCK, "export", "p.apc", "--format", "csv", "-o", "p.json", status=2).err


@needs_corpus
@optimized_only
def test_perfetto_nests_kernels_in_their_layers():
    run(MOCK, "export", saved(ON_GPU), "--format", "perfetto", "-o", "trace")
    query = "select s.name, p.name as parent, sum(s.dur) "
    query += "from slice s join slice p on s.parent_id = p.id where s.name glob '[dg]*' group by 1"
    assert query_perfetto(query) == [
        [("dense", "inference", 880_000), ("gemm_a", "conv", 9_000_000), ("gemm_b", "dense", 880_000)]
    ]


@needs_corpus
def test_the_samples():
    def sample(name):
        (agent,) = agents_in(CORPUS / "profiler" / name)
        return agent, agent["timeline"], round(agent["timeline"]["inference_time"]["total_ns"] / 1000)

    def total(timeline, key, value):
        times = [layer["total_ns"] for layer in timeline["layers"] if layer[key] == value]
        return len(times), round(sum(times) / 1000)

    _, timeline, whole = sample("20.08-kws.json")
    assert (whole, total(timeline, "backend", "CpuRef")) == (258_744 + 225_274 + 270_069, (22, 752_992))
    agent, timeline, whole = sample("23.08-kws.json")
    assert (whole, total(timeline, "name", "Conv2D:0:4")) == (281_514, (1, 49_644))
    assert [round(agent[step]["total_ns"] / 1000) for step in ("optimizing", "loading")] == [4963, 1188]
    (first,) = (layer for layer in sample("23.08-kws-details.json")[1]["layers"] if layer["name"] == "Conv2D:0:0")
    assert (first["inputs"], first["multiply_adds"]) == ([{"shape": [1, 49, 10, 1], "type": "QAsymmS8"}], 320_000)
    agent, timeline, whole = sample("vison-gpu.prof")
    assert (whole, total(timeline, "kind", "Convolution2d")) == (557_919, (36, 526_994))
    assert (timeline["networks"][0]["gpu_waits"]["total_ns"], agent["loading"]["total_ns"]) == (
        543_894_625,
        67_854_870_000,
    )
    assert microseconds(sample("gpu-in-console.txt")[0]) == {"Convolution2d #1": 58_000, "Pooling2d #2": 1800}
    assert microseconds(sample("vendor-npu.json")[0]) == {"dense_1": 400, "Constant #1": 2}
    assert sorted(microseconds(sample("old-repeated-keys.json")[0]).values()) == [500, 1000, 2000]
    for name in ("20.08-no-inference.json", "23.08-kws-async.json", "23.08-kws-detailsonly.json"):
        assert codes(sample(name)[0]) == ["no-inference"]
    for name, cause in (("23.08-quote-in-name-details.json", "quote"), ("20.08-kws-text.txt", "text tables")):
        assert cause in run(MOCK, "dump", CORPUS / "profiler" / name, status=2).err
