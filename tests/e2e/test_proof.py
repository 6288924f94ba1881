"""With no option, nothing passes without proof."""

import csv
import json
import signal
import socket
import sys
import uuid
from pathlib import Path

import pytest

from helpers import annotate as a
from helpers.programs import (
    DEADLINE,
    MOCK,
    SIM,
    codes,
    connect,
    dump,
    hang_up,
    read_packet,
    reasons,
    reset,
    run,
    seen,
    until,
)
from helpers.wire import END, START, counter
from helpers.wire import wire as w

RUN = (MOCK, "run", "--listen", "127.0.0.1:0")
GOOD = w.model_run(["conv", "pool"], [[5, 5]] * 3, backend="CpuRef")
CAUSES = {
    "gatord-drops": w.model_run(["a"], [[5]] * 3, table=[0]),
    "timeline-loss": GOOD + w.messages(w.execution(900, 2, None, 5)),
    "end-before-start": GOOD + w.job(0, 9, 1, {0: 1}) + w.job(1, 8, 1, {0: 1}),
    "inference-without-layers": GOOD + w.inference(9, 10**12),
    "undeclared-counter": GOOD + w.capture(1, {9: 1}),
}


@pytest.mark.parametrize("code", CAUSES)
def test_a_cause_fails_everywhere_until_it_is_allowed(serve, code):
    Path("r.pipe").write_bytes(CAUSES[code])
    Path("f").write_text("EXPECT inferences > 0")
    Path("allows").write_text(f"EXPECT inferences > 0\nallow {code.upper()}")
    server = serve()
    server.deliver(CAUSES[code])
    for before, after in (
        ((*RUN, "--quiet"), ("--", SIM, "replay", "--speed", "max", "r.pipe")),
        ((MOCK, "check", "r.pipe", "-f", "f"), ()),
        ((MOCK, "dump", "r.pipe"), ()),
        ((MOCK, "learn", "r.pipe", "-o", "learnt"), ()),
        ((MOCK, "export", "r.pipe", "--format", "html", "-o", "page"), ()),
        ((MOCK, "ctl", "check", "-f", "f"), ()),
    ):
        failure = run(*before, *after, status=1)
        assert f"ALLOW {code}" in failure.out + failure.err, before
        run(*before, "--allow", "cut-listing", *after, status=1)
        run(*before, "--allow", code, *after)
    assert f"ALLOW {code}" in run(MOCK, "diff", "r.pipe", "r.pipe", status=1).out
    assert f"allowed: {code}" in run(MOCK, "check", "r.pipe", "-f", "allows").out
    run(MOCK, "check", "r.pipe", "-f", "learnt")


def test_a_full_list_of_findings_hides_no_loss():
    stream = GOOD + w.capture(1, {9: 1}) + w.messages(w.execution(900, 2, None, 5))
    options = ("--max-findings", 1, "--allow", "undeclared-counter")
    assert reasons(json.loads(run(MOCK, "dump", "--json", "-", *options, input=stream, status=1).out)) == [
        "timeline-loss"
    ]


def test_a_recording_that_reached_its_limit_fails_the_run(serve):
    server = serve("--agents", 1, "--record", "r", "--max-recording", "1KiB")
    server.deliver(GOOD)
    assert reasons(server.wait(status=1)) == ["recording-limit"]


@pytest.mark.parametrize("command_after_close", [False, True])
def test_an_agent_that_closes_with_commands_unread_and_data_unsent_fails(serve, command_after_close):
    server = serve("--agents", 1, commands="SET 1ms 0\nSTALL 1h")
    peer = server.agent(w.hello(100))
    # The stall has begun once its last command is here.
    until(lambda: len(peer.recv(99, socket.MSG_PEEK)) > 8)
    if command_after_close:
        peer.recv(99)
    capture, sent = w.capture(1, dict.fromkeys(range(100), 1)), 0
    peer.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            sent += peer.send(capture[sent % len(capture) :])
    peer.close()
    server.ctl("send", "LIST")
    server.ctl("send", "STALL 0")
    report = server.wait(status=1)
    assert report["agents"][0]["capture_count"] < sent // len(capture) and "connection-reset" in reasons(report)


def test_a_reset_after_a_silence_has_lost_nothing(serve):
    server = serve("--http", "127.0.0.1:0")

    def resets_harmlessly():
        mark = int(server.ctl("mark").out)
        peer = server.agent(GOOD)
        server.await_that("inferences == 3", "--since", mark)
        server.ctl("send", "WAIT 200ms")
        reset(peer)
        return server.http("/api/v1/check", {"commands": "", "since": mark, "wait": "50s"})[1]["passed"]

    # A server that was held up has not seen the silence.
    until(resets_harmlessly)


@pytest.mark.parametrize("address", ["127.0.0.1:0", "unix:s"])
def test_commands_that_stay_unread_lose_nothing_after_an_orderly_end(serve, address):
    server = serve("--agents", 1, commands="SET 1ms 0\nSTALL 1h", listen=[address])
    peer = server.agent(w.hello())
    until(lambda: len(peer.recv(99, socket.MSG_PEEK)) > 8)
    peer.sendall(w.capture(1, {0: 1}) * 100)
    if address.startswith("127"):
        peer.shutdown(socket.SHUT_WR)
    peer.close()
    server.ctl("send", "LIST")
    server.ctl("send", "STALL 0")
    assert server.wait()["agents"][0]["capture_count"] == 100


def test_disconnect_cuts_no_packet_of_an_agent_that_keeps_sending(serve):
    server = serve("--agents", 1, commands="SET 0\nAWAIT captures > 9999 WITHIN 1h\nDISCONNECT", listen=["unix:s"])
    peer = server.agent(w.hello(7))
    with pytest.raises(ConnectionError):
        while True:
            peer.sendall(w.capture(1, dict.fromkeys(range(7), 1)) * 500)
    assert server.wait()["passed"]


@pytest.mark.parametrize(
    ("condition", "passes"),
    [
        ("layers cnov* total < 1s", False),
        ("layers cnov* share < 50%", False),
        ("layers cnov* count == 0", True),
        ("layers con* total < 1s", True),
        ("backend CpuReff layers == 0", False),
        ("backend Cpu total < 1s", False),
        ("layer conv backend != CpuReff", False),
        ("backend CpuAcc layers == 0", True),
        ("backend gpuacc total < 1s", True),
        ("backend Hexagon layers == 0", True),
        ("backend CpuReff* layers == 0", True),
    ],
)
def test_a_misspelt_name_proves_nothing(condition, passes):
    seen(GOOD, condition, passes=passes)


@pytest.mark.parametrize("measure", ["total", "mean", "max", "p99"])
def test_a_bound_on_spans_that_match_nothing_fails(measure):
    stream = a.greeting() + a.span("decode", 1, 2)
    assert 'did you mean "decode"' in seen(stream, f"spans decoed {measure} < 1s", passes=False)


def child_inference(number, start, executions, ends_first=False):
    """As Arm NN writes it: each execution names its inference."""
    guid = 100_000 + 100 * number
    begin = w.typed(guid, "inference") + w.link(0, 0, guid, "execution_of") + w.stamp(guid, START, start)
    work = b"".join(
        w.link(0, guid, guid + k, "child") + w.execution(guid + k, 2, start + 10, start + 20)
        for k in range(1, executions + 1)
    )
    end = w.stamp(guid, END, start + (3 if ends_first or not executions else 30))
    return w.messages(begin, end, work) if ends_first else w.messages(begin, work, end)


@pytest.mark.parametrize(
    "counts", [[0], [0] * 200, [3] * 100 + [0], [0] + [3] * 100], ids=["one", "all", "last", "first"]
)
def test_inferences_without_layers_have_no_time_in_any_output(serve, counts):
    stream = w.hello() + w.network("a") + b"".join(child_inference(n, 1000 * n, k) for n, k in enumerate(counts))
    allow = ("--allow", "inference-without-layers")
    assert "no times" in seen(stream, "inferences p99 < 1ms", *allow, passes=False)
    seen(stream, f"inferences == {len(counts)}", *allow, passes=True)
    seen(stream, "layer a total < 1s", *allow, passes=False)
    agent = dump(stream, status=1)
    assert (codes(agent), agent["findings"][0]["count"]) == (["inference-without-layers"], counts.count(0))
    assert agent["timeline"]["inference_time"]["max_ns"] == agent["timeline"]["networks"][0]["max_ns"] == 0
    assert "times are not known" in run(MOCK, "dump", "-", *allow, input=stream).out
    assert inference_durations(stream, *allow) == [""] * len(counts)
    assert b"time not known" in run(MOCK, "export", "-", "--format", "perfetto", "-o", "-", *allow, input=stream).stdout
    server = serve("--http", "127.0.0.1:0")
    with server.agent(stream):
        server.await_that(f"inferences == {len(counts)}")
        assert "gatord_inference_duration_seconds_sum" not in server.http("/metrics")[1]


def span_rows(stream, *options):
    text = run(MOCK, "export", "-", "--format", "csv", "--spans", "-o", "-", *options, input=stream).out
    return list(csv.DictReader(text.splitlines()))


def inference_durations(stream, *options):
    return [row["duration_ns"] for row in span_rows(stream, *options) if row["kind"] == "inference"]


def test_asynchronous_inferences_whose_layers_all_came_pass_without_a_time():
    stream = w.hello() + w.network("a") + b"".join(child_inference(n, 1000 * n, 1, True) for n in range(3))
    assert inference_durations(stream) == [""] * 3


def test_a_gate_shows_no_meaningless_time():
    stream = w.hello() + w.network("a") + b"".join(child_inference(n, 1000 * n, 1, True) for n in range(30))
    Path("r.pipe").write_bytes(stream)
    assert "3 ns" not in run(MOCK, "diff", "r.pipe", "r.pipe", "--slower", 10, status=1).out


def test_an_agent_that_describes_no_layer_keeps_its_times():
    seen(w.hello() + w.network() + w.inference(0, 1), "inferences == 1", passes=True)


def loads(*steps):
    """Each step runs one load once, for that time. A load is described before its first step."""
    parts, known = [w.hello(), w.declarations(), w.messages(w.vocabulary())], set()
    for number, (load, time) in enumerate(steps):
        if load not in known:
            known.add(load)
            parts.append(w.messages(w.load(10 * load, ["in", "softmax"])))
        parts.append(w.inference(number, number * 10**10, 5, time, network=10 * load))
    return b"".join(parts)


def networks(stream, *options):
    return [(one["loads"], one["inferences"]) for one in dump(stream, *options)["timeline"]["networks"]]


@pytest.mark.parametrize("count", [2, 3, 20])
def test_networks_that_are_in_use_together_are_never_one(count):
    slow = count - 1
    stream = loads(*[(load, 10**7 if load == slow else 5) for _ in range(3) for load in range(count)])
    assert networks(stream) == [(1, 3)] * count
    assert f"in network {count}" in seen(stream, "layer softmax p50 < 1ms", passes=False)
    seen(stream, f"layer softmax executions == {3 * count}", passes=True)
    seen(stream, "layer in mean <= layer softmax mean", passes=True)
    slow_rows = [row["network"] for row in span_rows(stream) if row["duration_ns"] == str(10**7)]
    assert slow_rows == [str(count)] * 3


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([0], [0, 0, 1], [(1, 3), (1, 1)]),
        ([], [0], [(1, 1), (1, 0)]),
        ([0], [0], [(1, 2), (1, 0)]),
        ([0], [1], [(2, 2)]),
    ],
)
def test_a_load_that_runs_after_the_next_was_loaded_is_another_network(before, after, expected):
    parts = [w.hello(), w.declarations(), w.messages(w.vocabulary())]
    for load, runs in enumerate((before, after)):
        parts.append(w.messages(w.load(10 * load, ["in", "softmax"])))
        for which in runs:
            parts.append(w.inference(len(parts), len(parts) * 10**10, 5, 5, network=10 * which))
    assert networks(b"".join(parts)) == expected


@pytest.mark.parametrize("limit", [65536, 256])
@pytest.mark.parametrize("slow", [0, 1, 150, 299])
def test_a_bound_holds_in_each_load(limit, slow):
    stream = loads(*[(load, 10**7 if load == slow else 5000) for load in range(300) for _ in range(2)])
    limits = ("--max-entities", limit)
    assert networks(stream, *limits) == [(300, 600)]
    for measure in ("mean", "min", "p50", "p60"):
        seen(stream, f"layer softmax {measure} < 1ms", *limits, passes=False)
    for condition in ("p50 < 11ms", "p60 > 4us", "executions == 600", "total == 22990us"):
        seen(stream, f"layer softmax {condition}", *limits, passes=True)
    seen(stream, "layer softmax max < 1ms WARMUP 2", *limits, passes=slow == 0)


def test_a_forgotten_load_that_runs_again_is_a_loss():
    stream = loads(*[(load, 5) for load in range(100)], (5, 5))
    assert "timeline-limit" in codes(dump(stream, "--max-entities", 256, status=1))


@pytest.mark.parametrize(("line", "status"), [("EXPECT captures == 0", 0), ("EXPECT captures == 1", 1), ("WAIT 5", 0)])
def test_gatordmocks_command_line_gives_the_verdict_of_its_checks(spawn, line, status):
    Path("f").write_text(line)
    name = f"legacy-{uuid.uuid4().hex}"
    server = spawn(MOCK, "-f", "f", "-n", name, stdout=open("out", "wb"))
    until(lambda: name in Path("/proc/net/unix").read_text())
    peer = connect("@" + name)
    peer.sendall(w.hello())
    read_packet(peer)
    hang_up(peer)
    server.send_signal(signal.SIGINT)
    assert server.wait(DEADLINE) == status


@pytest.mark.parametrize(
    "line",
    [
        "EXPECT captures > 1 and captures > 1000",
        "EXPECT captures > 1 000",
        "STALL 1s twice",
        "expect capturs > 1000",
        "EXPCT captures > 1000",
        "EXPECT: captures > 1000",
        "stall 1s",
        "SEND zz",
        "AGENT",
    ],
)
def test_gatordmocks_command_line_passes_over_no_check(line):
    Path("f").write_text(line)
    assert "cannot use line 1" in run(MOCK, "-f", "f", "-n", f"legacy-{uuid.uuid4().hex}", status=2).err


@pytest.mark.parametrize(("name", "status"), [("busy", 0), ("bussy", 1)])
def test_a_name_that_matches_no_counter_fails_from_a_recording_too(name, status):
    Path("r.pipe").write_bytes(w.metadata() + w.directory([counter(0, "busy")]))
    Path("f").write_text(f'SET 10ms "{name}"\nEXPECT warnings == 0')
    run(*RUN, "-f", "f", "--", SIM, "replay", "--speed", "max", "r.pipe", status=status)
    run(MOCK, "check", "r.pipe", "-f", "f", status=status)


@pytest.mark.parametrize("line", ["STALL 1ms", "DISCONNECT"])
def test_a_fault_fails_if_only_annotating_agents_came(line):
    Path("f").write_text(line)
    name = ("--annotations-name", f"annotate-{uuid.uuid4().hex}")
    play = (SIM, "play", *name, "--annotations", "--duration", "20ms")
    assert "no agent that takes commands" in run(*RUN, *name, "-f", "f", "--", *play, status=1).out


KILL_THE_RUN = (sys.executable, "-c", "import os; os.kill(os.getppid(), 9)")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ((*RUN, "--report", "report", "--junit=junit", "--", *KILL_THE_RUN), -9),
        ((*RUN, "--report", "report", "--junit", "junit", "--", "./absent"), 2),
        ((*RUN, "--agents", 0, "--report", "report", "--junit", "junit", "--", "true"), 2),
        ((MOCK, "serve", "--config", "wrong.toml"), 2),
        ((MOCK, "serve", "--bogus", "--config", "wrong.toml"), 2),
        ((*RUN, "--config", "wrong.toml", "--allow", "nope", "--", "true"), 2),
        ((MOCK, "check", "absent", "-f", "absent", "--junit", "junit"), 2),
        ((MOCK, "ctl", "--junit", "junit", "check", "-f", "absent"), 2),
        ((MOCK, "diff", "absent", "absent", "--slower", 10, "--junit", "junit"), 2),
        ((MOCK, "conform", "--only", "absent", "--report", "report", "--junit", "junit", "--", "true"), 2),
    ],
)
def test_an_earlier_runs_verdict_does_not_outlive_a_crash_or_an_error(words, status):
    Path("wrong.toml").write_text('agents = 0\nreport = "report"\njunit = "junit"')
    run(*RUN, "--report", "report", "--junit", "junit", "--", SIM, "play", "--duration", "10ms")
    run(*words, status=status)
    assert not Path("junit").exists()
    assert Path("report").exists() == ("--report" not in words and "--config" not in words)


def test_an_earlier_verdict_behind_a_link_goes_and_an_input_stays():
    Path("old").write_text('{"passed": true}')
    Path("link").symlink_to("old")
    Path("r.pipe").write_bytes(GOOD)
    run(*RUN, "--report", "link", "--junit", "r.pipe", "--bogus", status=2)
    assert (Path("link").read_text(), Path("r.pipe").read_bytes()) == ("", GOOD)
