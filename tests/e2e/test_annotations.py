"""Streamline annotations, from files and live."""

import csv
import io
import json
import os
import socket
import tarfile
import urllib.request
from pathlib import Path

import pytest

from helpers import annotate as a
from helpers.annotating import agents, deliver, folder
from helpers.programs import (
    CORPUS,
    MOCK,
    SIM,
    codes,
    dump,
    hang_up,
    needs_corpus,
    needs_namespaces,
    optimized_only,
    recordings,
    run,
    seen,
    until,
)
from helpers.wire import wire

MAIN = (
    a.greeting(1)
    + a.declare(-2, "Memory", "Bytes", kind=2, modifier=10)
    + a.declare(5, "Unit", "State", 3, activities=["run"])
)
MAIN += a.message(3, 0, 1, 0, "Inner") + a.text(100, "outer") + a.span("decode", 110, 130, 1) + a.text(400)
MAIN += a.value(50, -2, -15) + a.job_start(200, 9, "copy") + a.switch(10, 5, 1) + a.switch(70, 5, 1) + a.marker(5, "go")
WORKER = (
    a.greeting(2) + a.value(20, -2, 1 << 40) + a.span("decode", 100, 140, 1) + a.job_stop(260, 9) + a.marker(7, "go")
)
WORKER += a.switch(30, 5, 0) + a.switch(75, 5, 0) + a.message(5, 9, "picture\0", b"x" * 100_000)


def figures(agent):
    spans = {
        (span["kind"], span["name"]): [span[key] for key in ("count", "total_ns", "min_ns", "max_ns")]
        for span in agent["spans"]
    }
    series = {
        (one["uid"], one["core"]): [one[key] for key in ("samples", "raw_sum", "min", "max", "last")]
        for one in agent["series"]
    }
    return spans, series, {marker["name"]: marker["count"] for marker in agent["markers"]}, agent["threads"]


RIGHT = (
    {
        ("channel", "outer"): [1, 300, 300, 300],
        ("channel", "decode"): [2, 60, 20, 40],
        ("job", "copy"): [1, 60, 60, 60],
        ("activity", "run"): [2, 25, 5, 20],
    },
    {(2**32 - 2, 0): [2, 2**40 - 15, -1.5, 2**40 / 10, -1.5]},
    {"go": 2},
    2,
)


def test_threads_make_one_agent_in_any_order(listening, name):
    for order in ((MAIN, WORKER), (WORKER, MAIN)):
        (agent,) = agents(folder(str(len(order[0])), *order))
        assert figures(agent) == RIGHT and (agent["protocol"], agent["metadata"]["pid"], codes(agent)) == (
            "annotate",
            70,
            [],
        )
        assert [(visual["text"], visual["bytes"]) for visual in agent["visuals"]] == [("picture", 100_000)]
        assert "gatord" not in agent and agent["series"][0]["category"] == "Memory"
    server = listening("--record", "r")
    for seed in range(5):
        deliver(name, [MAIN, WORKER], seed)
    assert (
        [figures(agent) for agent in server.stop()["agents"]]
        == [RIGHT] * 5
        == [figures(agent) for agent in agents("r")]
    )
    assert sorted(path.read_bytes() for path in recordings("r")[0].iterdir()) == [MAIN, WORKER]


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_the_example_of_the_description_in_each_version(version):
    stream = (
        a.greeting(version=version)
        + bytes.fromhex("01 0c000000 d9d8d78dc31b 00 7365727665")
        + a.text(945726811225 + 64)
    )
    assert figures(dump(stream))[0] == {("channel", "serve"): [1, 64, 64, 64]}
    assert 'text time=945726811225 channel=0 text="serve"' in run(MOCK, "dump", "--packets", "-", input=stream).out


def test_a_process_stays_while_its_parent_connection_does(listening, name):
    server = listening(commands="EXPECT marker m count == 2")
    with a.connect(name + "-parent"):
        for thread in (1, 2):
            deliver(name, [a.greeting(thread, os.getpid()) + a.marker(1, "m")])
            server.ctl("send", f"EXPECT marker m count == {thread}")
    until(lambda: json.loads(server.ctl("status", "--json").out)["left"] == 1)
    report = server.stop()
    assert (
        report["passed"]
        and report["agents"][0]["metadata"]["process_name"] == Path("/proc/self/comm").read_text().strip()
    )


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (b"\x42junk", "unknown-annotation"),
        (a.message(9, 1, 0, 1), "short-body"),
        (a.message(6, b"\x80" * 11), "overlong-integer"),
    ],
)
def test_a_damaged_thread_costs_the_others_nothing(listening, name, bad, code):
    server = listening()
    deliver(name, [MAIN, WORKER, a.greeting(3) + bad + a.marker(1, "after")])
    report = server.stop()
    assert (
        not report["passed"] and figures(report["agents"][0])[:3] == RIGHT[:3] and codes(report["agents"][0]) == [code]
    )


def test_peers_that_are_no_annotating_threads(listening, name):
    server = listening()
    with a.connect(name) as stray:
        stray.sendall(b"GET / HTTP/1.1\r\n")
        until(lambda: server.live()["rejected"] == 1)
    deliver(name, [b"SCRIPT STACK 1\n" + b"\xff" * 9000])
    assert server.live()["passed"] and "not decoded" in server.ctl("dump").out
    deliver(name, [a.greeting(version=9)])
    report = server.stop()
    assert not report["passed"] and [codes(agent) for agent in report["agents"]] == [["call-stacks"], ["bad-greeting"]]


def test_counters_of_one_title_and_name_are_told_apart_by_their_ids():
    counters = b"".join(a.declare(number, "Work", "Items") + a.value(1, number, 1) for number in (40, 70))
    assert [series["label"] for series in dump(a.greeting() + counters)["series"]] == ["Items (id 40)", "Items (id 70)"]


def test_names_with_numbers_fold_and_keep_their_counts():
    stream = (
        a.greeting()
        + a.span("conv1", 0, 5)
        + b"".join(a.span(f"token {i}", 0, 2) + a.marker(1, f"at {i}") for i in range(3000))
    )
    spans, _, markers, _ = figures(dump(stream))
    assert (spans, markers) == (
        {("channel", "conv1"): [1, 5, 5, 5], ("channel", "token #"): [3000, 6000, 2, 2]},
        {"at #": 3000},
    )
    for condition, passes in (
        ("spans 'token *' count == 3000", True),
        ("spans 'token 7*' count == 0", False),
        ("spans conv1* count == 1", True),
    ):
        seen(stream, condition, passes=passes)
    words = a.greeting() + b"".join(a.marker(1, "abcdefghij"[i % 10] * (1 + i // 10)) for i in range(100))
    assert sum(figures(dump(words, "--max-entities", 16, status=1))[2].values()) == 100
    seen(words, "markers z* count == 0", "--max-entities", 16, passes=False)


@optimized_only
def test_an_image_and_changing_names_take_no_memory(listening, name):
    server = listening()
    with a.connect(name) as peer:
        peer.sendall(a.greeting() + b"\5" + (3 + (200 << 20)).to_bytes(4, "little") + b"\1i\0")
        for _ in range(200):
            peer.sendall(bytes(1 << 20))
        peer.sendall(b"".join(a.span(f"request {i}", 0, 1) for i in range(100_000)))
        server.await_that("spans request* count == 100000")
    assert server.memory() < 40


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("span decode count == 2", "span decode p50 > 1us"),
        ("spans * total == 445ns", "spans * count == 5"),
        ("marker go count == 2", "marker stop count == 0"),
        ("markers st* == 0", "markers * count == 1"),
        ("counter Memory/Bytes last == -1.5", "counter Bytes min >= 0"),
        ("unfinished == 0", "inferences == 0"),
    ],
)
def test_conditions(right, wrong):
    folder("r", MAIN, WORKER)
    for condition, status in ((right, 0), (wrong, 1)):
        Path("f").write_text("SET 1ms nothing\nDISCONNECT\nEXPECT " + condition)
        run(MOCK, "check", "r", "-f", "f", status=status)


@pytest.mark.parametrize(
    ("line", "with_annotations", "passes"),
    [
        ("counter c0 total == 3", True, True),
        ("inferences == 1", True, True),
        ("span decode count == 2", True, True),
        ("spans dec* count == 2", True, True),
        ("counter Bytes samples == 2", True, True),
        ("counter c0 total == 4", True, False),
        ("span decode count == 3", True, False),
        ("counter nowhere total >= 0", True, False),
        ("span decode count == 2", False, False),
        ("markers x* count == 0", False, False),
    ],
)
def test_one_file_for_both_kinds_of_agent(listening, name, line, with_annotations, passes):
    commands = f"SET 10ms c0\nEXPECT {line}"
    server = listening("--record", "r", commands=commands)
    server.deliver(wire.model_run(["a"], [[5]], pid=70) + wire.capture(1, {0: 3}))
    if with_annotations:
        deliver(name, [MAIN, WORKER])
    Path("f").write_text(commands)
    for words in (["send", f"EXPECT {line}"], ["send", "--pid", 70, f"EXPECT {line}"], ["check", "-f", "f"]):
        server.ctl(*words, status=int(not passes))
    assert server.stop(status=int(not passes))["passed"] == passes
    run(MOCK, "check", "r", "-f", "f", status=int(not passes))


def test_exports_have_names_that_come_late():
    folder("r", WORKER, MAIN)

    def rows(*options):
        return list(csv.DictReader(run(MOCK, "export", "r", "--format", "csv", "-o", "-", *options).out.splitlines()))

    assert sorted((row["name"], row["raw"], row["value"]) for row in rows()) == [
        ("Bytes", "-15", "-1.5"),
        ("Bytes", str(2**40), "109951162777.6"),
    ]
    spans = sorted((row["kind"], row["name"], row["duration_ns"]) for row in rows("--spans"))
    assert spans[:2] == [("activity", "run", "20"), ("activity", "run", "5")] and spans[-3:] == [
        ("job", "copy", "60"),
        *[("marker", "go", "0")] * 2,
    ]
    trace = run(MOCK, "export", "r", "--format", "perfetto", "-o", "-").stdout
    assert all(
        track in trace
        for track in (b"thread 2", b"Inner (channel 1)", b"channel 1", b"Unit / State", b"view 1 / track 1")
    )


def test_learn_and_diff():
    def process(path, factor=1, marks=1):
        steps = b"".join(
            a.span(step, 0, 10**6 * (factor if step == "b" else 1) + i) for i in range(9) for step in "abc"
        )
        return folder(path, MAIN + a.marker(1, "x") * marks, WORKER + steps)

    run(MOCK, "learn", process("base"), "--times", "-o", "f")
    run(MOCK, "check", "base", "-f", "f")
    run(MOCK, "check", process("more", marks=2), "-f", "f", status=1)
    run(MOCK, "diff", "base", process("same"))
    assert "marker x" in run(MOCK, "diff", "base", "more", status=1).out
    run(MOCK, "diff", "base", "more", "--slower", "10")
    words = ("--slower", "10", "--slower-overall", "50")
    assert run(MOCK, "diff", "base", process("slow", 2), *words, status=1).out.count("SLOWER") == 1


def steps(path, times):
    spans = (a.span(name, 0, int(ms * 10**6) + i) for i in range(12) for name, ms in times.items())
    return folder(path, a.greeting() + b"".join(spans))


def test_the_gate_tells_numbered_steps_apart():
    times = {"conv1": 1, "conv2": 2, "conv3": 3, "pool": 2, "dense": 2}
    slow = steps("slow", times | {"conv3": 4.5})
    lines = run(MOCK, "diff", steps("base", times), slow, "--slower", "10", status=1).out.splitlines()
    assert [("conv3" in line) for line in lines if "SLOWER" in line and "conv" in line] == [True]


def test_one_more_or_one_fewer_numbered_step_hides_nothing():
    times = {f"conv{n}": 1 for n in range(8)} | {"pool": 1}
    gate = (MOCK, "diff", steps("base", times), "--slower", "10", "--json")
    more = json.loads(run(*gate, steps("more", times | {"conv2": 1.6, "conv8": 0.01}), status=1).out)
    assert more["changes"] == ["gained span conv8"]
    assert [item["name"] for item in more["groups"][0]["items"] if item["verdict"] == "slower"] == ["conv2"]
    del times["conv2"]
    assert json.loads(run(*gate, steps("fewer", times), status=1).out)["changes"] == ["lost span conv2"]


def test_a_span_is_not_measured_against_the_span_around_it():
    def nested(path, own, **inner):
        stream, time = a.greeting(), 0
        for _ in range(12):
            stream += a.text(time, "token")
            for name, ms in inner.items():
                stream += a.span(name, time, time := time + ms * 10**6, 1)
            stream += a.text(time := time + int(own * 10**6))
        return folder(path, stream)

    def gate(base, new, status):
        return json.loads(run(MOCK, "diff", base, new, "--slower", "10", "--json", status=status).out)

    alone = gate(nested("base", 0.001, decode=3), nested("slow", 0.001, decode=5), 1)
    assert [item["verdict"] for item in alone["groups"][0]["items"]] == ["slower", "too-small"]
    assert alone["groups"][0]["overall"]["base_ns"] == pytest.approx(12 * 3.001e6, rel=0.001)
    items = gate(nested("three", 2, x=2, y=2), nested("own", 3, x=2, y=2), 1)["groups"][0]["items"]
    assert (items[0]["name"], items[0]["change_percent"]) == ("token (own time)", pytest.approx(50))


def tokens(path, inner, ms, lag=0):
    """Twenty spans around `inner` others each. The last one inside ends `lag` ns after its outer one."""
    stream, time = a.greeting(), 0
    for _ in range(20):
        stream += a.text(time, "token")
        for _ in range(inner - 1):
            stream += a.span("matmul", time, time := time + ms * 10**6, 1)
        stream += a.text(time + lag, "matmul", 1) + a.text(time := time + ms * 10**6) + a.text(time + lag, "", 1)
    return folder(path, stream)


@pytest.mark.parametrize("lag", [0, 50])
def test_a_span_that_is_closed_after_the_one_around_it_counts_once(lag):
    gate = (MOCK, "diff", tokens("base", 1, 3, lag), tokens("slow", 1, 5, lag), "--slower", "10", "--strict", "--json")
    assert json.loads(run(*gate, status=1).out)["groups"][0]["overall"]["base_ns"] == pytest.approx(60e6, rel=0.001)


def test_a_span_that_holds_more_spans_is_slower_overall():
    gate = (MOCK, "diff", tokens("base", 2, 2), "--slower", "10", "--slower-overall", "10")
    assert "span token overall +200.0%" in " ".join(run(*gate, tokens("more", 6, 2), status=1).out.split())
    run(*gate, tokens("same", 2, 2))


def test_a_rare_span_counts_in_the_overall_time():
    def process(path, ms):
        return folder(path, a.greeting() + a.span("encode", 0, ms * 10**6) * 5 + a.span("poll", 0, 1000) * 20)

    run(MOCK, "diff", process("base", 100), process("slow", 300), "--slower", "10", "--slower-overall", "10", status=1)


def test_a_track_with_id_0_leaves_the_name_of_its_view():
    names = a.message(13, 1, "VIEW") + a.message(11, 1, 0, -1, "TRACK")
    stream = a.greeting() + names + a.message(14, 1, 5, 0, 100, a.RED, "job") + a.job_stop(200, 5)
    run(MOCK, "export", folder("process", stream), "--format", "perfetto", "-o", "trace")
    assert b"VIEW / TRACK" in Path("trace").read_bytes()


def test_a_total_of_spans_that_overflows_is_a_finding():
    assert codes(dump(a.greeting() + a.span("s", 0, 2**63 - 1) * 3, status=1)) == ["saturated-total"]


def test_the_sockets_name_turns_annotations_on(name):
    option = ("--annotations-name", name)
    play = (SIM, "play", *option, "--annotations", "--duration", "100ms")
    assert "Spans: " in run(MOCK, "run", "--listen", "127.0.0.1:0", *option, "--", *play).out


def test_the_overall_time_of_spans_is_their_sum():
    steps("base", {"a": 4, "b": 3, "c": 3})
    for path, times, change in (("slow", (4, 6, 6), 1.6), ("shifted", (5, 2.5, 2.5), 1)):
        words = ["base", steps(path, dict(zip("abc", times, strict=True))), "--slower", "900", "--slower-overall", "10"]
        (group,) = json.loads(run(MOCK, "diff", *words, "--json", status=int(change > 1)).out)["groups"]
        assert group["overall"]["new_ns"] == pytest.approx(120e6 * change, rel=0.001)


def test_a_bound_on_spans_needs_spans():
    Path("f").write_text("EXPECT spans * total < 1s")
    run(MOCK, "check", folder("r", a.greeting() + a.marker(1, "go")), "-f", "f", status=1)


def test_a_pass_says_that_no_annotations_came(name):
    words = ["--listen", "127.0.0.1:0", "--annotations", "--annotations-name", name]
    assert "No annotations came" in run(MOCK, "run", *words, "--", SIM, "play", "--duration", "100ms").out


def test_metrics_the_download_and_the_limit_on_recordings(listening, name):
    server = listening("--http", "127.0.0.1:0", "--record", "r", "--keep-recordings", 0)
    for _ in range(2):
        deliver(name, [MAIN, WORKER])
    metrics = server.http("/metrics")[1]
    assert (
        'marker="go"} 2' in metrics and 'span="decode",kind="channel"} 2' in metrics and 'uid="4294967294"' in metrics
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{server.ready['http']}/api/v1/agents/2/recording") as answer:
        archive = tarfile.open(fileobj=io.BytesIO(answer.read()))
    (kept,) = recordings("r")
    assert {member.name: archive.extractfile(member).read() for member in archive} == {
        f"{kept.name}/{path.name}": path.read_bytes() for path in kept.iterdir()
    }


def test_the_simulator_plays_and_replays(name):
    Path("s.toml").write_text(
        'network = [{name = "net", interval = "1ms", inferences = 7, layer = [{name = "conv", time = "100us"}]}]'
    )
    Path("f").write_text(
        "EXPECT span net count == 7\nEXPECT span conv max == 100us\nEXPECT marker done == 7\nEXPECT warnings == 0"
    )
    other = ["--annotations-name", name]
    command = [MOCK, "run", "--listen", "127.0.0.1:0", "--annotations", *other, "-f", "f"]
    play = [SIM, "play", "s.toml", "--annotations", *other, "--duration", "30ms", "--agents", 2]
    assert "PASSED: 2 agents" in run(*command, "--record", "r", "--", *play).out
    assert "PASSED: 2 agents" in run(*command, "--", SIM, "replay", "r", *other).out
    assert "ANNOTATE_SETUP" in run(*command, "--", "true", status=1).out


@needs_namespaces
def test_the_clients_own_addresses(own_network, serve):
    server = serve("--annotations-tcp")
    with a.connect("streamline-annotate-parent"), socket.create_connection(("127.0.0.1", 8082)):
        deliver("streamline-annotate", [MAIN, WORKER])
        peer = socket.create_connection(("127.0.0.1", 8083))
        peer.sendall(a.greeting(1, 71) + a.marker(1, "m"))
        hang_up(peer)
    assert [agent["metadata"]["pid"] for agent in server.stop()["agents"]] == [70, 71]


def expected_figures(process):
    keys = ("count", "total_ns", "min_ns", "max_ns")
    named = [("channel", process["spans"])] + [("job", view["jobs"]) for view in process["cam"]]
    named += [("activity", one["busy"]) for one in process["activities"]]
    spans = {(kind, text): [span[key] for key in keys] for kind, group in named for text, span in group.items()}
    modifiers = {counter["id"]: counter["modifier"] for counter in process["counters"]}
    series = {
        (one["id"], one["core"]): [one["samples"], one["raw_sum"]]
        + [
            pytest.approx(one[key] / modifiers.get(one["id"], 1), rel=1e-14)
            for key in ("raw_min", "raw_max", "raw_last")
        ]
        for one in process["series"]
    }
    return spans, series, process["markers"], process["threads"]


@needs_corpus
def test_the_real_clients_recordings(listening, name):
    server = listening()
    cases = sorted(path.parent for path in CORPUS.glob("annotate/*/expected.json"))
    assert cases
    for case in cases:
        expected = json.loads((case / "expected.json").read_text())
        is_damaged = any(connection["fault"] for connection in expected["connections"])
        if case.name == "9.7-threads":
            # One channel mixes scopes and steps, where the corpus assumes steps.
            for text in ("tokenize", "cleanup"):
                expected["processes"][0]["spans"][text].update(total_ns=0, min_ns=0, max_ns=0)
            expected["processes"][0].update(replaced_spans=0, stray_ends=0)
        results = [agents(case, status=int(is_damaged))]
        for seed in range(3):
            mark = server.ctl("mark").out.strip()
            deliver(name, [path.read_bytes() for path in case.glob("*.bin")], seed)
            server.ctl("check", "-f", "/dev/null", "--since", mark, "--wait", "50s", status=int(is_damaged))
            results.append(json.loads(server.ctl("dump", "--json", "--since", mark).out)["agents"])
        for result in results if expected["processes"] else []:
            by_pid = {agent["metadata"]["pid"]: agent for agent in result}
            assert len(result) == len(expected["processes"]), case
            for process in expected["processes"]:
                agent = by_pid[process["pid"]]
                assert figures(agent) == expected_figures(process), case
                assert [(one["text"], one["bytes"]) for one in agent["visuals"]] == [
                    (one["text"], one["bytes"]) for one in process["visuals"]
                ]
                assert agent["timeline"]["unfinished_spans"] == sum(process["unfinished_spans"].values()), case
                counts = {finding["code"]: finding["count"] for finding in agent["findings"]}
                assert [counts.get(code, 0) for code in ("replaced-span", "stray-end")] == [
                    process["replaced_spans"],
                    process["stray_ends"],
                ]
                assert ("never-declared" in counts) == (not all(one["declared"] for one in process["series"]))
