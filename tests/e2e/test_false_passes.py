"""Ways in which a verdict could be green although something asked for was not done, or its data was not whole."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import (
    DEADLINE,
    MOCK,
    SIM,
    SLOW_DISK,
    dump,
    hang_up,
    optimized_only,
    read_packet,
    recordings,
    run,
    seen,
    until,
)
from helpers.wire import ACK, END, START, counter, wire

w = wire
RUN = (MOCK, "run", "--listen", "127.0.0.1:0")
MOVED = (
    w.metadata()
    + w.directory([counter(0, "busy")])
    + w.capture(1, {0: 1000})
    + w.directory([counter(0, "other"), counter(7, "busy")])
    + w.capture(2, {0: 3, 7: 1})
)


def test_a_counter_keeps_its_samples_under_a_new_uid():
    assert "1000" in seen(MOVED, "counter busy max < 5", passes=False)
    seen(MOVED, "counter busy total == 1001", passes=True)
    seen(MOVED, "counter other total == 3", passes=True)
    Path("moved").write_bytes(MOVED)
    Path("still").write_bytes(
        w.metadata() + w.directory([counter(0, "other"), counter(7, "busy")]) + w.capture(2, {0: 3, 7: 1001})
    )
    run(MOCK, "diff", "moved", "still")


def test_samples_in_other_units_are_not_added_up():
    first, second = (w.directory([counter(0, units=units)]) + w.capture(1, {0: 1}) for units in ("ms", "us"))
    assert "directory-changed" in seen(w.metadata() + first + second, "counter c0 total < 9", passes=False)


@pytest.mark.parametrize(
    ("tail", "status"),
    [
        ("SET 1ms c0\nDISABLE\nWAIT 1s\nLIST", 0),
        ("SET 1ms absent", 1),
        ("STALL 1ms", 1),
        ("SEND 00", 1),
        ("DISCONNECT", 1),
    ],
)
def test_lines_that_were_never_reached(serve, tail, status):
    server = serve("--agents", 1, commands="SET 1ms c1\nWAIT 1h\n" + tail)
    peer = server.agent(w.hello())
    assert [read_packet(peer), read_packet(peer)] == [ACK, w.selection(1000, 1)]
    hang_up(peer)
    assert [line["text"] for line in server.wait(status)["unreached"]] == tail.splitlines()
    assert "never reached" in server.out


def test_an_agent_past_max_agents_fails_the_verdict(serve):
    server = serve("--max-agents", 1, "--junit", "junit")
    first = server.agent(w.hello())
    read_packet(first)
    assert server.deliver(w.metadata()) == b""
    report = server.stop()
    assert (report["passed"], report["agents_lost"]) == (False, 1) and "FAILED" in server.out
    assert ElementTree.parse("junit").find(".//failure") is not None


@pytest.mark.parametrize(
    ("sent", "passed"), [(w.metadata()[:30], False), (b"GET / HTTP/1.1\r\n\r\n", True), (b"", True)]
)
def test_an_agent_that_dies_in_its_metadata_counts_and_a_stray_peer_does_not(serve, sent, passed):
    server = serve("--agents", 1)
    server.agent(sent).close()
    until(lambda: server.live()["rejected"] == 1)
    server.deliver(w.hello())
    assert server.wait(int(not passed))["passed"] == passed


def test_agents_that_wait_to_be_accepted_at_a_stop_are_heard(serve):
    server = serve("--quiet", "--max-agents", 4, listen=["unix:s"])
    server.process.send_signal(signal.SIGSTOP)
    until(lambda: ") T " in Path(f"/proc/{server.process.pid}/stat").read_text())
    for number in range(50):
        server.agent(w.hello() + w.capture(1, {9 if number == 49 else 0: 1})).close()
    server.process.send_signal(signal.SIGTERM)
    report = server.stop(number=signal.SIGCONT)
    assert (len(report["agents"]) + report["agents_lost"], report["passed"]) == (50, False)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_cancelled_run_fails_even_if_its_program_exits_0(spawn, number):
    wait = f"import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [{number}]); open('up','w'); s.sigwait([{number}])"
    script = f'{SIM} play --duration 20ms; exec {sys.executable} -c "{wait}"'
    process = spawn(*RUN, "--report", "report", "--", "sh", "-c", script, stdout=subprocess.PIPE)
    until(Path("up").exists)
    process.send_signal(number)
    assert b"FAILED: cancelled by signal" in process.communicate(timeout=DEADLINE)[0]
    assert process.returncode == 128 + number and not json.loads(Path("report").read_text())["passed"]


def test_serve_fails_when_it_is_stopped_before_its_agents_came(serve):
    server = serve("--agents", 3)
    server.deliver(w.hello())
    assert not server.stop(status=1)["passed"] and "FAILED: 1 of 3 agents came" in server.out


@optimized_only
def test_a_stream_that_waits_for_a_slow_disk_is_read_to_its_end():
    stream = w.hello(100) + w.capture(1, dict.fromkeys(range(100), 1)) * 48_000
    Path("stream").write_bytes(stream)
    Path("f").write_text("EXPECT captures == 48000")
    send = (
        "import os, socket; host, port = os.environ['GATORD_ADDRESS'].split(':');"
        "s = socket.create_connection((host, int(port)));"
        "s.sendall(open('stream', 'rb').read()); s.shutdown(socket.SHUT_WR)"
    )
    options = ("-f", "f", "--record", "r", "--linger", "1ms")
    run(
        *RUN,
        *options,
        "--",
        sys.executable,
        "-c",
        send + "; s.recv(99); s.recv(999)",
        env={**os.environ, "LD_PRELOAD": SLOW_DISK},
    )
    assert recordings("r")[0].read_bytes() == stream


def test_conditions_fail_on_what_a_limit_cost():
    names = [f"layer{number}" for number in range(90)]
    slow_last = w.hello() + w.network(*names) + w.inference(0, 1, *[5] * 89, 10**9)
    assert "timeline-limit" in seen(
        slow_last, "layer * max < 1ms", "--max-entities", 64, "--allow", "timeline-limit", passes=False
    )

    renamed = [w.directory([counter(1, str(n) * 30_000)]) + w.capture(n, {1: 1}) for n in range(200)]
    late = w.directory([counter(1, "late")]) + w.capture(300, {1: 1000})
    again = w.directory([counter(1, "x")]) + w.directory([counter(1, "late")]) + w.capture(301, {1: 1})
    seen(
        w.metadata() + b"".join(renamed) + late + again, "counter late max < 5", "--allow", "series-limit", passes=False
    )

    huge = w.hello() + w.network("a") + w.inference(0, 0, 1 << 63) + w.inference(1, 0, 1 << 63)
    assert "but the total does not fit" in seen(huge, "layer a total > 1s", "--allow", "saturated-total", passes=False)
    seen(huge, "layer a executions == 2", "--allow", "saturated-total", passes=True)


def test_lost_executions_leave_only_lower_bounds():
    stream = w.hello() + w.network("a") + w.inference(0, 1, 5) + w.messages(w.execution(500, 2, None, 10**9))
    allow = ("--allow", "timeline-loss")
    assert "(timeline-loss)" in seen(stream, "layer a max < 1ms", *allow, passes=False)
    seen(stream, "layer a executions == 1", *allow, passes=False)
    seen(stream, "layer a executions >= 1", *allow, passes=True)
    assert [gap["figures"] for gap in dump(stream, *allow)["gaps"]] == ["layers"]


def test_a_recording_whose_folder_was_removed_is_not_reported_as_written(serve):
    server = serve("--record", "r", "--agents", 1)
    peer = server.agent(w.hello())
    until(lambda: any(Path("r").iterdir()))
    shutil.rmtree("r")
    hang_up(peer)
    assert not server.wait(status=2)["passed"] and "recorded in" not in server.out


def test_the_verdict_is_printed_when_other_output_is_skipped(serve):
    server = serve("--agents", 1, "-e", commands="EXPECT captures == 1 # " + "long " * 99, stdout=subprocess.PIPE)
    server.deliver(w.hello() + w.capture(1, {}) * 200_000)
    text = server.process.communicate(timeout=DEADLINE)[0].decode()
    assert "skipped" in text and "FAILED" in text[-500:]


def test_an_error_that_displaces_a_warning_is_logged(serve):
    server = serve("--max-findings", 1, "--agents", 1)
    peer = server.agent(w.hello() + w.packet(9, 9))
    until(lambda: "unknown-packet" in server.err)
    peer.sendall(w.packet(0, 1))
    hang_up(peer)
    server.wait(status=1)
    assert "wrong-direction" in server.err


def test_a_short_stall_ends_a_long_one(serve):
    server = serve()
    peer = server.agent(w.hello())
    read_packet(peer)
    server.ctl("send", "STALL 1h")
    peer.sendall(w.capture(1, {0: 1}))
    server.ctl("send", "STALL 1ms")
    server.await_that("captures == 1")


def test_run_warns_of_a_command_file_that_is_probably_a_mistake():
    Path("f").write_text("# nothing\n")
    assert "has no commands" in run(*RUN, "-f", "f", "--", SIM, "play", "--duration", "10ms").err


def test_only_a_near_name_is_suggested():
    assert 'did you mean "busy"' in seen(MOVED, "counter bussy total > 0", passes=False)
    assert "did you mean" not in seen(MOVED, "counter temperature total > 0", passes=False)


def test_a_dot_in_a_process_name_does_not_split_the_junit_class():
    seen(w.hello(name="python3.11"), "warnings == 0", "--junit", "junit", passes=True)
    assert ElementTree.parse("junit").find(".//testcase").get("classname") == "gatord-mock.agent 1 (python3_11)"


def test_echo_shows_what_the_server_sends(serve):
    server = serve("-e", "--agents", 1, commands="SET 7ms 1")
    peer = server.agent(w.hello())
    assert [read_packet(peer), read_packet(peer)] == [ACK, w.selection(7000, 1)]
    hang_up(peer)
    server.wait()
    assert server.out.count("sent to agent 1") == 2 and "7000" in server.out


def test_the_help_of_run_has_no_option_that_it_refuses():
    assert "--daemon" not in run(MOCK, "run", "--help").out


@pytest.mark.parametrize(
    ("content", "cause"), [(w.hello(), "a recording"), (b"E\0X\0", '"E\\x00X\\x00"')], ids=["recording", "zeros"]
)
def test_a_command_file_that_is_no_text(content, cause):
    Path("f").write_bytes(content)
    assert cause in run(MOCK, "check", "f", "-f", "f", status=2).err


def test_an_inference_counts_for_a_network_that_is_named_after_its_end():
    slow = w.typed(500, "inference") + w.stamp(500, START, 2 * 10**9)
    slow += w.execution(501, 2, 2 * 10**9, 3 * 10**9) + w.stamp(500, END, 3 * 10**9)
    stream = (
        w.hello() + w.network("a") + w.inference(0, 10**9, 1000) + w.messages(slow, w.link(0, 0, 500, "execution_of"))
    )
    seen(stream, "inferences network 1 max < 1ms", passes=False)
    timeline = dump(stream)["timeline"]
    assert (timeline["inferences"], timeline["networks"][0]["inferences"]) == (2, 2)


def test_the_figures_of_two_processes_in_one_stream_are_not_trusted():
    first = w.metadata(pid=7) + w.network("a") + w.inference(0, 10**9, 1000)
    second = w.metadata(pid=8) + w.inference(1, 2 * 10**9, 1000)
    assert "another process" in seen(
        first + second, "layer a executions == 2", "--allow", "metadata-changed", passes=False
    )


@pytest.mark.parametrize("directory", [b"", w.directory([counter(0)])], ids=["no directory", "late directory"])
def test_a_recording_that_begins_with_its_timeline_is_found_when_joined_to_itself(directory):
    one = w.metadata() + w.network("a") + directory + w.inference(0, 10**9, 1000)
    seen(one + one, "layer a executions == 2", passes=False)
    assert "2 agents" in seen(one + one, "layer a executions == 1", passes=True)


def test_a_counter_at_rest_has_a_rate_of_zero():
    captures = b"".join(w.capture(time * 10**9, {0: value}) for time, value in enumerate((3, 0, 0), 1))
    seen(w.metadata() + w.directory([counter(0, multiplier=0.1)]) + captures, "counter c0 rate == 0", passes=True)


def test_a_failed_run_gives_its_verdict_when_standard_output_is_full():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*RUN, "--", "false"], stdout=full, stderr=subprocess.PIPE, timeout=DEADLINE)
    assert result.returncode == 1 and b"FAILED" in result.stderr
