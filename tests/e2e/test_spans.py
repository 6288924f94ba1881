"""Spans and markers as real programs use them."""

import csv
import json
import os
import re
import sys
import threading
from pathlib import Path

import pytest

from helpers import annotate as a
from helpers.annotating import agents, deliver, folder
from helpers.perfetto import query_perfetto
from helpers.programs import CORPUS, MOCK, SOURCE, codes, dump, hang_up, needs_corpus, optimized_only, run, seen, until
from helpers.wire import wire

MS = 10**6


def texts(words, start=0, channel=0):
    """One message each millisecond. A dot is an end."""
    return b"".join(a.text((start + i) * MS, word.strip("."), channel) for i, word in enumerate(words.split()))


def totals(agent):
    """In milliseconds, or None where they are withheld."""
    return {span["name"]: None if "untrusted" in span else span["total_ns"] / MS for span in agent["spans"]}


def exported(path, **options):
    text = run(MOCK, "export", path, "--format", "csv", "--spans", "-o", "-", **options).out
    return list(csv.DictReader(text.splitlines()))


def holds(path, passing=(), failing=()):
    lines = [*passing, *failing]
    Path("f").write_text("".join(f"EXPECT {line}\n" for line in lines))
    text = run(MOCK, "check", path, "-f", "f", status=int(bool(failing))).out
    results = {line: result for result, line in re.findall(r"^  (ok|FAIL) +line \d+: EXPECT (.*)$", text, re.M)}
    assert results == dict.fromkeys(passing, "ok") | dict.fromkeys(failing, "FAIL"), text
    return text


@pytest.mark.parametrize("channel", [0, 4000])
@pytest.mark.parametrize(
    ("words", "right", "unfinished"),
    [
        ("frame physics . . " * 3, {"frame": 9, "physics": 3}, 0),
        ("f " * 200 + ". " * 200, {"f": 200 * 200}, 0),
        ("main " + "work . " * 3000 + ".", {"main": 6001, "work": 3000}, 0),
        ("load run .", {"load": 1, "run": 1}, 0),
        ("a b " * 1500 + "last", {"a": 1500, "b": 1500}, 1),
        (". a b . a b .", {"a": 2, "b": 2}, 0),
        # The program ends inside its scopes.
        ("init x . . frame x . . frame x", {"init": 3, "frame": 3, "x": 2}, 2),
        ("main " + "frame x . . " * 3, {"main": None, "frame": 9, "x": 3}, 0),
        # Scopes and steps are mixed.
        ("frame x . . frame x . . . frame x . .", {"frame": None, "x": 3}, 0),
        ("frame a b . .", {"frame": None, "a": None, "b": 1}, 0),
        ("frame a b . . " * 5, {"frame": None, "a": None, "b": 5}, 0),
        ("frame a b . . " * 1500, {"frame": None, "a": None, "b": 1500}, 0),
        ("a b . . " * 9 + "a b . a b .", {"a": None, "b": 11}, 0),
        ("main " + "a b " * 700 + "c . .", {"main": None, "a": None, "b": None, "c": 1}, 0),
        ("main " + "frame x . . " * 5 + "frame a x . . .", {"main": None, "frame": None, "a": None, "x": 6}, 0),
    ],
    ids=range(15),
)
def test_texts_on_one_channel(words, right, unfinished, channel):
    stream = a.greeting() + texts(words, channel=channel)
    agent = dump(stream)
    assert (totals(agent), agent["timeline"]["unfinished_spans"]) == (right, unfinished)
    assert ("mixed-spans" in codes(agent)) == (None in right.values())
    sums = {}
    for row in exported("-", input=stream):
        sums[row["name"]] = sums.get(row["name"], 0) + int(row["duration_ns"]) / MS if row["duration_ns"] else None
    assert sums == right


def test_what_is_withheld_passes_no_bound_and_is_shown_nowhere(listening, name):
    stream = a.greeting() + a.text(0, "all", 1) + texts("frame a b . . " * 5) + a.text(30 * MS, "", 1)
    failing = ["span frame p50 < 1s", "spans * max < 1s", "span b within frame count == 5", "unfinished == 0"]
    text = holds(folder("r", stream), ["span frame count == 5", "span b max == 1ms", "span all max == 30ms"], failing)
    assert "not known which end is whose" in text
    assert re.search(r"\n +frame +5 +\? +\? +\?\n", run(MOCK, "dump", "r").out)
    assert ["own_ns" in span for span in agents("r")[0]["spans"]] == [False, False, True, False]
    assert "do not trust" in run(MOCK, "diff", "r", folder("same", stream), "--slower", 10, status=1).out
    server = listening("--http", "127.0.0.1:0")
    deliver(name, [stream])
    assert [line.split("{")[0] for line in server.http("/metrics")[1].splitlines() if 'span="frame"' in line] == [
        "gatord_span_duration_seconds_count"
    ]


def test_a_scope_that_loses_its_end_fails_the_gate_and_what_was_learnt():
    folder("base", a.greeting() + texts("frame a . b . . " * 9))
    folder("new", a.greeting() + texts("frame a . b . " * 9))
    assert "replace each other" in run(MOCK, "diff", "base", "new", "--slower", 10, status=1).out
    run(MOCK, "learn", "base", "-o", "learnt")
    assert "FAIL" in next(
        line
        for line in run(MOCK, "check", "new", "-f", "learnt", status=1).out.splitlines()
        if "replaced-span == 0" in line
    )
    cut = folder("cut", a.greeting() + texts("frame a . b . . " * 9 + "frame a c ."))
    for paths in (("base", cut), (cut, "base")):
        assert "SLOWER" not in run(MOCK, "diff", *paths, "--slower", 10, status=1).out


def test_a_live_scope_has_no_time_until_it_is_known_to_have_ended(listening, name):
    server = listening()
    with a.connect(name) as peer:
        peer.sendall(a.greeting() + texts("frame physics ."))
        server.await_that("span physics count == 1")
        assert "not known yet" in server.ctl("send", "EXPECT span frame p50 < 2ms", status=1).out
        peer.sendall(a.text(30 * MS) + texts("a b a b", channel=1, start=40))
        server.await_that("span a count == 2")
        server.ctl("send", "EXPECT span a max < 1s", status=1)
        peer.sendall(texts("a b a b a", channel=1, start=44))
        server.await_that("span frame max == 30ms")
        server.await_that("span b total == 4ms")
        server.ctl("send", "AWAIT span physics within frame count == 1 WITHIN 5s")
        server.ctl("send", "AWAIT span physics count == 1 within frame within 5 s")


def places(path, slow=8):
    main = a.greeting(1) + a.channel_name(1, "fast") + a.channel_name(3, "unused")
    main += a.message(13, 1, "game") + a.message(11, 1, 1, -1, "cpu") + a.message(11, 1, 2, -1, "gpu")
    worker = a.greeting(2)
    for i in range(10):
        start = 100 * i * MS
        main += a.text(start, "frame") + a.span("op", start, start + MS, 1) + a.text(start + 3 * MS)
        main += a.job(i, "draw", start, start + 2 * MS) + a.job(i + 10, "draw", start, start + 9 * MS, track=2)
        worker += a.span("op", start, start + slow * MS, 1)
    return folder(path, main, worker + a.channel_name(1, "slow"))


def test_conditions_tell_spans_apart():
    passing = [
        "span op channel fast max == 1ms",
        "span op channel slow min == 8ms",
        "span op channel 1 thread 2 count == 10",
        "spans * channel * total == 120ms",
        "spans * channel unused count == 0",
        "span draw track GPU mean == 9ms",
        "span draw track game/cpu mean == 2ms",
        "span op within frame count == 10",
        "span op max == 1ms within fr*",
        "spans frame within op count == 0",
        "span op thread * count == 10",
        "spans op thread * mean < 5ms",
        "span op thread 1 mean < span op thread 2 mean",
    ]
    failing = [
        "span op thread * mean < 5ms",
        "span op channel * mean < 5ms",
        "span draw track * mean < 6ms",
        "span frame channel slow count >= 0",
        "spans * channel fsat count == 0",
        "spans * thread main count == 0",
        "spans * within nothing count == 0",
        "spans frame track gpu total < 1s",
    ]
    text = holds(places("r"), passing, failing)
    assert all(part in text for part in ("on thread 2", 'on channel "slow"', '"game / gpu"', 'did you mean "fast"'))


def test_a_channel_that_is_renamed_keeps_each_name_for_its_time():
    stream = a.channel_name(0, "gemm") + texts("op .") + a.channel_name(0, "gemv") + texts("op . op .", 2)
    holds(folder("r", a.greeting() + stream), ["spans * channel gemm == 1", "spans * channel gemv == 2"])


def table(*words, **options):
    lines = run(MOCK, "dump", *words, **options).out.split("Spans: ")[1].split("\n\n")[0].splitlines()[1:]
    assert max(map(len, lines)) <= 100
    return [re.findall(r"^ +\S+(?: / \w+| \d+(?=  ))?|[\d.]+(?: [mun]?s)?|\w+", line[1:]) for line in lines]


def test_every_output_has_the_places():
    path = places("r")
    assert [row[:5] for row in table(path)[1:]] == [
        [" draw", "job", "20", "110.0 ms", "110.0 ms"],
        [" op", "channel", "10", "80.00 ms", "80.00 ms"],
        [" frame", "channel", "10", "30.00 ms", "20.00 ms"],
        ["   op", "channel", "10", "10.00 ms", "10.00 ms"],
    ]
    for by, heading in (("channel", [" slow", "10", "80.00 ms"]), ("track", [" game / gpu", "10", "90.00 ms"])):
        assert heading in [row[:3] for row in table(path, "--by", by)]
    assert [" thread 2", "10", "80.00 ms"] in [row[:3] for row in table(path, "--by", "thread")]
    keys = ("name", "channel_name", "track_name", "thread", "parents", "own_ns")
    assert [[group.get(key) for key in keys] for group in agents(path)[0]["timeline"]["span_groups"]] == [
        ["draw", None, "cpu", 1, [], 20 * MS],
        ["draw", None, "gpu", 1, [], 90 * MS],
        ["frame", None, None, 1, [], 20 * MS],
        ["op", "slow", None, 2, [], 80 * MS],
        ["op", "fast", None, 1, ["frame"], 10 * MS],
    ]
    assert {tuple(row[key] for key in ("name", "channel", "track", "parent", "own_ns")) for row in exported(path)} == {
        ("draw", "", "game / cpu", "", "2000000"),
        ("draw", "", "game / gpu", "", "9000000"),
        ("frame", "0", "", "", "2000000"),
        ("op", "slow", "", "", "8000000"),
        ("op", "fast", "", "frame", "1000000"),
    }


def test_threads_have_the_systems_names_live_and_in_their_record(listening, name):
    server = listening("--record", "r")

    def work(title, ms):
        peer = a.connect(name)
        peer.sendall(a.greeting(threading.get_native_id(), os.getpid()) + a.span("op", 0, ms * MS) + a.marker(1, title))
        server.await_that(f"markers '{title}' == 1")
        Path(f"/proc/self/task/{threading.get_native_id()}/comm").write_bytes(title.encode() + b"\xe6")

        def has_its_name():
            peer.sendall(a.marker(2, "more"))
            return server.ctl("send", f"EXPECT span op thread '{title}*' max == {ms}ms", status=None).returncode == 0

        until(has_its_name)
        hang_up(peer)

    with a.connect(name + "-parent"):
        for arguments in (("worker 1", 2), ("worker 2", 8)):
            thread = threading.Thread(target=work, args=arguments)
            thread.start()
            thread.join()
        server.ctl("send", "EXPECT span op thread worker* max <= 8ms")
        deliver(name, [a.greeting(2**22 + 1, os.getpid()) + a.span("op", 0, 50 * MS)])
    (live,) = server.stop()["agents"]
    assert live["timeline"]["span_groups"] == agents("r")[0]["timeline"]["span_groups"]
    assert "its name is not known" in holds("r", [], ["span op thread worker* max <= 8ms"])
    assert "worker 2\\xe6 (" in run(MOCK, "dump", "r", "--by", "thread").out
    assert {row["thread_name"] for row in exported("r")} == {"worker 1\\xe6", "worker 2\\xe6", ""}
    assert b"worker 2" in run(MOCK, "export", "r", "--format", "perfetto", "-o", "-").stdout


def tokens(count, gap=10):
    times = [0, *(200 + gap * i for i in range(count - 1))]
    return a.greeting() + b"".join(a.marker(time * MS, f"token {i}") for i, time in enumerate(times))


@pytest.mark.parametrize(("count", "limit"), [(20, 65536), (3000, 65536), (3000, 2048), (500, 256)])
def test_the_time_between_markers(count, limit):
    period = (200 + 10 * (count - 2)) / (count - 1)
    for line in (
        f"period == {period:.6f}ms +- 1us",
        f"rate == {1000 / period} +- 0.01%",
        "first == 200ms",
        "p50 < 10.1ms",
    ):
        seen(tokens(count), f"markers 'token *' {line}", "--max-entities", limit, passes=True)
    seen(tokens(count), "markers 'token *' max < 200ms", "--max-entities", limit, passes=False)


def test_markers_are_sorted_by_their_numbers_and_need_two_for_a_gap():
    path = folder("r", tokens(12) + a.marker(0, "same") * 2)
    assert [marker["name"] for marker in agents(path)[0]["markers"]][1:] == [f"token {i}" for i in range(12)]
    assert re.findall(r"token (\S+)", run(MOCK, "dump", path).out) == ["#", *map(str, range(12))]
    failing = ["marker 'token *' period < 1s", "markers nothing* period < 1s", "marker same period < 1s"]
    holds(path, ["markers 'token 1*' max == 90ms"], failing)


def test_single_gaps_that_were_not_kept_pass_no_bound():
    stream = a.greeting() + b"".join(a.marker(i, "ab"[i % 2]) for i in range(100))
    for line, passes in (
        ("markers * period == 1ns", True),
        ("marker * max == 2ns", True),
        ("markers * max < 1s", False),
    ):
        seen(stream, line, "--max-entities", 64, passes=passes)


def test_tables_show_the_outlier_and_what_tells_long_names_apart():
    long = "model/encoder/stack/transformer_block_{}/self_attention/output_projection/weights/{}/fused/MatMul"
    names = [long.format(block, part) for block in (9, 10, 11) for part in ("query", "value")]
    stream = a.greeting() + b"".join(a.span(name, 0, 2 * MS) for name in names * 1000) + a.span(names[0], 0, 400 * MS)
    for text in (
        run(MOCK, "dump", "-", input=stream).out.split("Spans: ")[1],
        run(MOCK, "dump", "-", input=wire.model_run(names, [[2 * MS] * 6] * 200 + [[400 * MS] + [2 * MS] * 5])).out,
    ):
        rows = [line for line in text.splitlines() if "..." in line]
        assert max(map(len, rows)) <= 100 and rows[0].endswith("400.0 ms") and " Min " in text
        assert [re.search(r"(9|10|11).*(query|value)", row).groups() for row in rows] == [
            (block, part) for block in ("9", "10", "11") for part in ("query", "value")
        ]


def test_learn_guards_the_places_and_the_gaps():
    run(MOCK, "learn", places("base"), "--times", "-o", "learnt")
    text = Path("learnt").read_text()
    for line in (
        'spans "*" channel "slow" count == 10',
        'spans "*" track "game/gpu" count == 10',
        'span "op" within "frame" count == 10',
        'span "op" channel "fast" p50 < 5ms',
        'span "op" thread "*" p50 < 50ms',
    ):
        assert f"EXPECT {line}\n" in text
    run(MOCK, "check", "base", "-f", "learnt")
    run(MOCK, "check", places("slow", 60), "-f", "learnt", status=1)
    run(MOCK, "learn", folder("tokens", tokens(40)), "--times", "-o", "learnt")
    run(MOCK, "check", "tokens", "-f", "learnt")
    assert 'EXPECT markers "token *" first < 1s' in Path("learnt").read_text()
    assert "p50" in run(MOCK, "check", folder("late", tokens(40, 60)), "-f", "learnt", status=1).out


@optimized_only
@pytest.mark.parametrize("habit", ["channels", "parents", "tangle"])
def test_facts_without_end_take_no_memory_and_leave_the_counts(listening, name, habit):
    server = listening()
    count = 200_000
    parts = {
        "channels": (texts("request work . .", channel=i) for i in range(count)),
        "parents": (texts(f"p{i % 1000} q{i // 1000} work . . .") for i in range(count)),
        "tangle": (a.text(i, "work", i % 5000) + a.text(i, "", (i + 1) % 5000) for i in range(count + 4999)),
    }[habit]
    # Making it can take longer than the server waits for a greeting.
    stream = a.greeting() + b"".join(parts)
    peer = a.connect(name)
    peer.sendall(stream)
    hang_up(peer)
    server.await_that(f"span work count == {count}")
    assert server.memory() < 80
    line = {"channels": "channel *", "parents": "within p7", "tangle": "within work"}[habit]
    server.ctl("send", f"EXPECT spans work {line} max < 1s", status=1)


@needs_corpus
@optimized_only
def test_perfetto_has_one_process_with_arrows_and_no_job_inside_another():
    Path("pipe").write_bytes(wire.model_run(["a"], [[5]], pid=70))
    jobs = a.job(1, "load", 100, 900) + a.job(2, "run", 200, 300, [1]) + a.job(3, "early", 50, 400, [1, 2])
    jobs += a.job(1, "again", 1000, 1100) + a.job_start(1200, 4, "store") + a.message(15, 1, 4, 1200, 1, 0)
    folder("r", a.greeting(70) + jobs + a.job_stop(1300, 4) + a.text(0, "frame") + a.span("physics", 1, 2) + a.text(9))
    for paths in (("pipe", "r"), ("r", "pipe")):
        assert run(MOCK, "export", *paths, "--format", "perfetto", "-o", "trace").err == ""
        processes, threads, arrows, nested, problems = query_perfetto(
            "select pid, name from process where pid > 0",
            "select name from thread where tid = 70",
            "select o.name a, i.name b from flow join slice o on slice_out = o.id join slice i on slice_in = i.id",
            "select name from slice where depth > 0 order by name",
            "select name from stats where severity != 'info' and value > 0",
        )
        assert (processes, nested, problems) == ([(70, "test")], [("a",), ("physics",)], [])
        assert threads == [("thread 70",)]
        assert sorted(arrows) == [("again", "store"), ("load", "early"), ("load", "run"), ("run", "early")]


BOTH_PROTOCOLS = """
import os, sys
from pathlib import Path
from helpers import annotate as a
from helpers.programs import connect, hang_up
from helpers.wire import wire
Path("/proc/self/comm").write_text("test")
for peer, stream in (
    (a.connect(sys.argv[1]), a.greeting(os.getpid(), os.getpid()) + a.span("frame", 0, 5)),
    (connect(os.environ["GATORD_ADDRESS"]), wire.model_run(["a"], [[5]], pid=os.getpid())),
):
    peer.sendall(stream)
    hang_up(peer)
print("pid", os.getpid())
"""


@needs_corpus
@optimized_only
def test_a_program_under_run_with_both_protocols_is_one_process(name):
    words = ("run", "--annotations-name", name, "--record", "r", "--", sys.executable, "-B", "-c", BOTH_PROTOCOLS, name)
    pid = re.search(
        r"^pid (\d+)", run(MOCK, *words, env={**os.environ, "PYTHONPATH": str(SOURCE / "tests")}).out, re.M
    )[1]
    run(MOCK, "export", "r", "--format", "perfetto", "-o", "trace")
    assert query_perfetto("select pid from process where pid > 0", f"select name from thread where tid = {pid}") == [
        [(int(pid),)],
        [("test",)],
    ]


REAL_HABITS = {
    "nested-one-channel/golden": ["span frame p50 == 10ms +- 10%", "span physics within frame p50 == 4ms +- 10%"],
    "nested-one-channel/new": ["span frame p50 == 30ms +- 10%", "span physics within frame p50 == 4ms +- 10%"],
    "depth-channels/new": ["span convolution within inference p90 == 12ms +- 10%", "spans * channel 2 count == 120"],
    "marker-intervals/golden": ["markers 'at *' first == 200ms +- 5%", "markers 'at *' p50 == 10ms +- 5%"],
    "marker-intervals/new": ["markers 'at *' first == 200ms +- 5%", "markers '* batch 1' period == 30ms +- 5%"],
    "named-channels/run": ["spans * channel matrix-matrix total == 100ms +- 5%", "spans * channel *vector count == 40"],
    "job-tracks/run": ["span draw track cpu total == 20ms", "span draw track gpu total == 90ms"],
    "thread-imbalance/run": ["span project thread 2943 p50 == 2ms +- 10%", "span project thread 2952 p50 > 8ms"],
    "queued-jobs/new": ["span decode within frame count == 150", "span request track requests count == 150"],
}


@needs_corpus
@pytest.mark.parametrize("case", REAL_HABITS)
def test_the_real_clients_habits_from_files_and_live(listening, name, case):
    path = CORPUS / "spans" / case / "1.annotations"
    holds(path, [*REAL_HABITS[case], "warnings == 0", "unfinished == 0"])
    server = listening(commands=Path("f").read_text())
    with a.connect(name + "-parent"):
        deliver(name, [file.read_bytes() for file in path.iterdir()])
    report = server.stop()
    (live,), (stored,) = report["agents"], json.loads(run(MOCK, "dump", "--json", path).out)["agents"]
    assert report["passed"] and all(live[key] == stored[key] for key in ("timeline", "markers", "marker_families"))


@pytest.mark.parametrize("count", [20, 1500])
def test_one_slow_parent_does_not_hide_among_merged_ones(count):
    stream, time = a.greeting(), 0
    for i in range(count):
        stream += (
            a.text(time, f"token {i}") + a.span("decode", time, time := time + (9 if i == 7 else 1) * MS) + a.text(time)
        )
    passing = ["span decode within 'token *' max < 10ms", "spans decode within 'token *' mean < 2ms"]
    holds(folder("r", stream), passing, ["span decode within 'token *' mean < 2ms"])
