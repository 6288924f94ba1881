"""What passed, or gave a wrong figure, although no option asked for leniency. All input is synthetic."""

import csv
import json
import re
import signal
from pathlib import Path

import pytest

from helpers import annotate as a
from helpers import profiles
from helpers.programs import MOCK, SIM, agents_in, checked, codes, connect, dump, hang_up, job, recordings, run, seen
from helpers.wire import counter, wire

MS = 10**6


def gate(old, new, *options, status):
    Path("old").write_bytes(old)
    Path("new").write_bytes(new)
    return run(MOCK, "diff", "old", "new", "--slower", 10, *options, status=status).out


@pytest.mark.parametrize("backend", ["GpuAcc", "GpuFsa"])
def test_the_time_of_queuing_is_no_time_of_a_layer_on_the_gpu(backend):
    stream = wire.model_run(["conv", "copy"], [[40_000, 30 * MS]] * 3, [backend, "CpuAcc"], software="Armnn 22.0")
    for bound in ("layer conv p99 < 1ms", "layers c* total < 1s", f"backend {backend} share < 5%"):
        assert "only the queuing" in " ".join(seen(stream, bound, passes=False).split())
    for bound in ("layer conv executions == 3", "inferences max < 31ms", "layer copy max < 31ms"):
        seen(stream, bound, passes=True)
    gate(stream, stream, status=0)
    seen(wire.model_run(["conv"], [[40_000]] * 3, backend), "layer conv p99 < 1ms", passes=True)


def test_kernel_times_of_one_network_do_not_speak_for_another():
    untimed = profiles.profile(("late_ClConvolution2dWorkload", [5]), ("CopyMemGeneric", [49_000]), start=10**6)
    Path("p.json").write_text(profiles.ON_GPU + untimed)
    assert codes(agents_in("p.json")[0]) == ["host-time"]
    checked("p.json", "layer late max < 1ms", passes=False)


def test_a_clock_that_stands_still_gives_no_time():
    still = wire.hello() + wire.network("a") + wire.timed_inference(0, 500, 500, (500, 500))
    assert {gap["figures"] for gap in dump(still)["gaps"]} >= {"inference times"}
    Path("still.pipe").write_bytes(still)
    assert "0 ns" not in run(MOCK, "list", "still.pipe").out
    run(MOCK, "diff", "still.pipe", "still.pipe", status=1)


def test_a_capture_withholds_the_times_that_its_record_doubts(serve):
    server = serve("--record", "runs")
    server.deliver(wire.hello() + wire.network("a") + wire.inference(0, 10**12, 1000 * 10**9))
    server.stop()
    run(MOCK, "export", "runs", "--format", "apc", "-o", "c.apc", status=1)
    for source in (recordings("runs")[0], "c.apc"):
        rows = run(MOCK, "export", source, "--format", "csv", "--spans", "-o", "-", status=1).out
        assert {row["duration_ns"] for row in csv.DictReader(rows.splitlines())} == {""}


def test_a_lower_bound_fails_on_a_count_that_may_be_too_high():
    stream = wire.hello() + wire.network("a", backend="CpuRef")
    stream += b"".join(wire.inference(n, 1000 * n, 10) for n in range(10))
    stream += wire.messages(wire.workload(50, 1, "Npu"), wire.execution(900_000, 50, 20_000, 20_010))
    seen(stream, "layer a executions >= 11", passes=True)
    assert "several backends" in seen(stream, "backend Npu executions >= 10", passes=False)
    tokens = a.greeting() + b"".join(
        a.span(f"t {n}", 9 * n, 9 * n + 5) + a.marker(9 * n, f"t {n}") for n in range(2000)
    )
    for subject in ("spans", "markers"):
        seen(tokens, f'{subject} "t ?" count >= 50', passes=False)
        seen(tokens, f'{subject} "t *" count >= 50', passes=True)


def marking(order, gap):
    marks = (a.marker(MS + gap * n, order[n % len(order)]) for n in range(30 * len(order)))
    return a.greeting() + b"".join(marks) + b"".join(a.span("work", MS * n, MS * n + 1000) for n in range(30))


def test_the_gate_misses_no_interval():
    assert "lost interval A to B" in gate(marking("ABC", MS), marking("ACB", 10 * MS), status=1)
    gate(marking("ABC", MS), marking("AB", MS), "--ignore", "C", status=0)


def test_numbered_spans_that_are_ignored_may_go():
    def steps(*names):
        return a.greeting() + b"".join(a.span(name, MS * n, MS * n + 1000) for n, name in enumerate(names * 20))

    gate(steps("work", "conv1", "conv2"), steps("work", "conv1"), status=1)
    gate(steps("work", "conv1", "conv2"), steps("work", "conv1"), "--ignore", "conv*", status=0)


def test_a_negative_counter_is_not_unchanged():
    def spending(amount):
        start = wire.metadata() + wire.directory([counter(0, multiplier=-1.0)]) + wire.network("a")
        return start + b"".join(wire.inference(n, MS * n, 1000) + wire.capture(MS * n, {0: amount}) for n in range(9))

    assert re.search(r"c0 .*not known", gate(spending(100), spending(1), status=3))


def test_a_damaged_trace_makes_no_whole_recording():
    frame = "0,EO1:PFSA:Start,1000,1,0\n0,EO1:PFSA:End,1300\n0,EO1:PFW:Start,1400\n0,EO1:PFW:End,2000\n"
    for text, status in ((frame, 0), (frame + "#DIV/0!,x\n", 1)):
        Path("log").write_text(text)
        run(SIM, "tidl", "log", "-o", "r.pipe", status=status)
        (agent,) = agents_in("r.pipe", status=status)
        assert (codes(agent), agent["timeline"]["inferences"]) == (["unfinished-stream"] * status, 1)


def test_the_layers_of_some_agents_crowd_out_no_other_agents_counters(serve):
    server = serve("--http", "127.0.0.1:0", "--quiet")
    stream = wire.model_run([f"layer{n}" for n in range(300)], [[5] * 300]) + wire.capture(1, {0: 2})
    for _ in range(10):
        server.deliver(stream)
    totals = re.findall(r"^gatord_delta_total.* (\d+)$", server.http("/metrics")[1], re.MULTILINE)
    assert totals == ["2"] * 10


def test_a_profile_has_the_findings_of_its_record():
    run(MOCK, "run", "--record", "runs", "--", "sh", "-c", f"{SIM} play --duration 50ms; exit 3", status=3)
    Path("p.json").write_text(profiles.ON_CPU)
    record = json.loads(next(Path("runs").glob("*.record.json")).read_text())
    Path("p.json.record.json").write_text(json.dumps({**record, "bytes": len(profiles.ON_CPU)}))
    assert codes(agents_in("p.json", status=1)[0]) == ["failed-run"]


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGINT", "SIGHUP", "ctl"])
@pytest.mark.parametrize(
    ("commands", "inferences", "status"),
    [
        ("EXPECT inferences == 3", 3, 0),
        ("EXPECT inferences == 3", 2, 1),
        ("EXPECT inferences == 3", None, 1),
        ("AWAIT inferences == 3 WITHIN 50s", 2, 1),
        ('AGENT "another"', 3, 1),
        ('SET 10ms "renamed"', 3, 1),
        ("ACK NEVER", None, 1),
    ],
)
def test_a_server_with_a_command_file_exits_with_its_verdict_however_it_is_stopped(
    serve, stop, commands, inferences, status
):
    Path("f").write_text(commands)
    server = serve("-f", "f")
    if inferences:
        server.deliver(job(inferences))
    if stop == "ctl":
        server.ctl("stop")
    else:
        server.process.send_signal(signal.Signals[stop])
    assert server.wait(status)["passed"] == (status == 0)
    assert ("FAILED" if status else "PASSED") in server.out


def test_a_reload_to_an_empty_file_does_not_undo_a_failure(serve):
    Path("f").write_text("EXPECT inferences == 3")
    server = serve("-f", "f")
    server.deliver(job(2))
    Path("f").write_text("")
    server.ctl("reload")
    assert not server.stop(status=1)["passed"]


@pytest.mark.parametrize(
    ("commands", "options", "complaint"),
    [
        ("EXPECT inferences == 2", (), ""),
        ("EXPECT inferences == 3", (), "inferences == 3"),
        ("LIST", ("--agents", 2), "1 of 2 agents came"),
    ],
)
def test_whoever_stops_a_detached_server_gets_its_verdict(commands, options, complaint):
    Path("f").write_text(commands)
    run(MOCK, "serve", "--daemon", "--listen", "unix:s", "-f", "f", *options)
    try:
        peer = connect("unix:s")
        peer.sendall(job(2))
        hang_up(peer)
    finally:
        said = run(MOCK, "ctl", "stop", status=int(bool(complaint))).err
    assert complaint in said and ("verdict failed" in said) == bool(complaint)


@pytest.mark.parametrize(
    ("words", "option"),
    [
        (("run", "--", SIM, "play", "--duration", "1ms"), "-f"),
        (("run", "--", SIM, "play", "--duration", "1ms"), "--config"),
        (("run", "--", SIM, "play", "--duration", "1ms"), "--record"),
        (("run", "--", SIM, "play", "--duration", "1ms"), "--junit"),
        (("run", "--", SIM, "play", "--duration", "1ms"), "--server"),
        (("export", "r.pipe", "--format", "html", "-o", "page"), "-f"),
        (("diff", "r.pipe", "r.pipe"), "--pair"),
    ],
)
def test_an_unset_variable_is_not_taken_for_an_absent_option(words, option):
    Path("r.pipe").write_bytes(job(2))
    run(MOCK, *words)
    said = run(MOCK, words[0], option, "", *words[1:], status=2).err
    assert option in said and "empty" in said


@pytest.mark.parametrize("lacking", ["--record=", "--record", "--junit=", "--http-token=", "-qf"])
@pytest.mark.parametrize("checks", ["--file=f", "-ff"])
def test_an_unset_variable_does_not_make_the_next_option_a_value(lacking, checks):
    Path("f").write_text("EXPECT inferences > 1000000")
    said = run(MOCK, "run", lacking, checks, "--", SIM, "play", "--duration", "1ms", status=2).err
    assert f"the value is missing before {checks}" in said
