"""What `run` does around any program: sockets, signals, memory, and the preload library's log."""

import fcntl
import json
import os
import pty
import re
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from helpers import annotate
from helpers.programs import (
    DEADLINE,
    MOCK,
    SIM,
    SOURCE,
    codes,
    dump,
    needs_namespaces,
    optimized_only,
    read_until,
    run,
    run_plainly,
    seen,
    until,
)
from helpers.wire import wire

pytestmark = pytest.mark.usefixtures("own_network")
PIPES = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
PLAY = f"{SIM} play --duration 20ms"

# It connects as Arm's client does, marks that many times, and then waits for its input to end.
ANNOTATOR = f"""
import os, sys
sys.path.insert(0, "{SOURCE}/tests")
from helpers import annotate
parent, thread = annotate.connect("streamline-annotate-parent"), annotate.connect("streamline-annotate")
thread.sendall(annotate.greeting(1, os.getpid()) + annotate.marker(1, "m") * int(sys.argv[1]))
print("sent", flush=True)
sys.stdin.read()
"""


def annotator(markers):
    return (sys.executable, "-Bc", ANNOTATOR, markers)


def markers_in(path):
    return [agent["markers"][0]["count"] for agent in json.loads(Path(path).read_text())["agents"]]


@pytest.mark.parametrize("options", [(), ("--annotations",)])
def test_four_annotating_programs_at_once(spawn, options):
    runs = {n: spawn(MOCK, "run", *options, "--report", n, "--", *annotator(n), **PIPES) for n in range(1, 5)}
    for process in runs.values():
        read_until(process.stdout, b"sent\n")
    for count, process in runs.items():
        process.communicate(timeout=DEADLINE)
        assert (process.returncode, markers_in(str(count))) == (0, [count])


@needs_namespaces
def test_the_fixed_sockets_hear_only_the_runs_own_program(spawn):
    process = spawn(MOCK, "run", "--report", "r", "--", "env", "-u", "LD_PRELOAD", *annotator(3), **PIPES)
    read_until(process.stdout, b"sent\n")
    with annotate.connect("streamline-annotate-parent"), annotate.connect("streamline-annotate") as stranger:
        # More than the socket holds, so it is being read.
        stranger.sendall(annotate.greeting(1, os.getpid()) + annotate.marker(1, "other") * 100_000)
        process.communicate(timeout=DEADLINE)
    assert (process.returncode, markers_in("r")) == (0, [3])


@needs_namespaces
@pytest.mark.parametrize(
    ("then", "verdict"),
    [('exec "$@"', b"PASSED: 1 agent"), ('"$@"; true', b"told whose it was"), ("true", b"FAILED: no agent connected")],
    ids=["the program", "its child", "a stranger"],
)
def test_a_process_that_has_gone_before_it_is_accepted_counts_only_if_it_is_known(spawn, then, verdict):
    once = ("env", "-u", "LD_PRELOAD", *annotator(3))
    process = spawn(MOCK, "run", "--", "sh", "-c", f"echo $$; read -r _; exec </dev/null; {then}", "-", *once, **PIPES)
    program = int(read_until(process.stdout, b"\n"))
    process.send_signal(signal.SIGSTOP)
    until(lambda: all("State:\tT" in path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status")))
    if then == "true":
        run(*once, stdin=subprocess.DEVNULL)
    os.write(process.stdin.fileno(), b"\n")
    until(lambda: "State:\tZ" in Path(f"/proc/{program}/status").read_text())
    process.send_signal(signal.SIGCONT)
    assert verdict in process.communicate(timeout=DEADLINE)[0]


def on_terminal(spawn, *program):
    """Gives the run, which leads the terminal's session, and the terminal's other end."""
    master, slave = pty.openpty()
    streams = dict(stdin=slave, stdout=slave, stderr=slave)
    take = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)  # noqa: E731
    process = spawn(MOCK, "run", "--report", "r", "--", *program, start_new_session=True, preexec_fn=take, **streams)
    os.close(slave)
    read_until(master, b"up")
    return process, master


@pytest.mark.parametrize("wrapper", [(), ("timeout", 1000), ("sh", "-c", 'timeout 1000 "$@"; true', "-")])
def test_ctrl_c_reaches_the_program(spawn, wrapper):
    # No child makes the file, since timeout repeats the signal.
    script = "trap '' TERM; trap ': >interrupted; exit 0' INT; echo up; while :; do sleep 0.05; done"
    process, terminal = on_terminal(spawn, *wrapper, "sh", "-c", script)
    os.write(terminal, b"\x03")
    read_until(terminal, b"cancelled by signal 2")
    assert process.wait(DEADLINE) == 130
    os.close(terminal)
    assert Path("interrupted").exists()


@pytest.mark.parametrize("first", ["true", "trap '' HUP"])
def test_a_hang_up_of_the_terminal_ends_the_run(spawn, first):
    process, terminal = on_terminal(spawn, "sh", "-c", f"{first}; echo $$ >pid; echo up; exec sleep 1000")
    os.close(terminal)
    assert process.wait(DEADLINE) > 128
    assert json.loads(Path("r").read_text())["failure"].startswith("cancelled by signal 1")
    until(lambda: not Path("/proc", Path("pid").read_text().strip()).exists())


def touching(mebibytes):
    return f"{sys.executable} -c 'b\"x\" * ({mebibytes} << 20)'"


@optimized_only
@pytest.mark.parametrize("script", ["{big}; {play}", "{play}; ({big} &) | cat", "{play}; exec {big}"])
def test_program_memory_is_the_peak_of_its_largest_process(script):
    commands = "EXPECT program memory > 300MiB\nEXPECT program memory < 0.4 GiB\nEXPECT program memory < 200MB"
    result = run_plainly("sh", "-c", script.format(big=touching(300), play=PLAY), commands=commands, status=1)
    assert [line["passed"] for line in result.report["expectations"]] == [True, True, False]
    assert 300 < result.report["program"]["memory_bytes"] / 2**20 < 350
    assert re.search(r"Program memory: 3\d\d\.\d MiB", result.out)


IGNORE = "signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
# With SA_NOCLDWAIT, which only the process itself can see.
DO_NOT_WAIT = "ctypes.CDLL(None).sigaction(signal.SIGCHLD, bytes(136) + bytes([2]) + bytes(15), None)"
SPAWN = "subprocess.call(['env', '-u', 'LD_PRELOAD', sys.executable, '-c', 'bytes(1) * (100 << 20)'])"
FORK = "os.fork() or (bytes(1) * (100 << 20), os._exit(0)); time.sleep(0.3)"


@pytest.mark.parametrize(
    ("steps", "start", "options"),
    [
        (f"{IGNORE}; {SPAWN}", "", ()),
        (f"{IGNORE}; {SPAWN}; os._exit(0)", "", ()),
        (f"{IGNORE}; {FORK}; os.kill(os.getpid(), 9)", "", ()),
        (f"{DO_NOT_WAIT}; {FORK}; os._exit(0)", "", ()),
        (f"subprocess.Popen(['sleep', '0.1']); {IGNORE}; time.sleep(0.3)", "", ()),
        (f"{IGNORE}; {SPAWN}", "exec", ("--no-preload",)),
    ],
)
def test_no_bound_on_memory_passes_if_a_child_can_have_gone_unseen(steps, start, options):
    Path("parent.py").write_text(f"import ctypes, os, signal, subprocess, sys, time; {steps}")
    commands = "EXPECT program memory < 1GiB\nEXPECT program memory > 1MiB"
    script = f"{PLAY}; {start} {sys.executable} parent.py; true"
    result = run_plainly("sh", "-c", script, commands=commands, options=options, status=1)
    assert [line["passed"] for line in result.report["expectations"]] == [False, True]
    assert list(result.report["program"]) == ["memory_bytes_at_least"]
    assert "Program memory: at least" in result.out and "SIGCHLD" in result.out


@optimized_only
def test_the_memory_of_a_child_counts_though_neither_the_library_nor_a_parent_tells_of_it():
    child = "(bytes(1) * (100 << 20), time.sleep(2), os._exit(0))"
    Path("parent.py").write_text(f"import ctypes, os, signal, time; {DO_NOT_WAIT}; os.fork() or {child}; os.wait()")
    script = f"{PLAY}; env -u LD_PRELOAD {sys.executable} parent.py 2>/dev/null; true"
    report = run_plainly("sh", "-c", script, commands="EXPECT program memory > 100MiB").report
    assert list(report["program"]) == ["memory_bytes_at_least"]


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ("pass", 0),
        ("os.system('true')", 1),
        ("os.waitid(os.P_PID, os.fork() or os._exit(0), os.WEXITED | os.WNOWAIT)", 1),
    ],
)
def test_a_process_that_is_left_running_hides_the_memory_of_its_children(steps, status):
    Path("left.py").write_text(f"import os, time; {steps}; print(os.getpid(), flush=True); time.sleep({DEADLINE})")
    script = f"{PLAY}; {sys.executable} left.py >pid 2>&1 & until test -s pid; do sleep 0.01; done"
    options = ("--linger", "1ms")
    run_plainly("sh", "-c", script, commands="EXPECT program memory < 1GiB", options=options, status=status)
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)


@optimized_only
def test_program_memory_leaves_out_that_of_the_server():
    own = run_plainly("sh", "-c", "grep VmRSS /proc/$PPID/status", status=1)
    assert own.report["program"]["memory_bytes"] < int(own.out.split()[1]) * 1024 * 0.7


@pytest.mark.parametrize("condition", ["program memory < 1GiB", "loading total < 1h", "optimizing count == 0"])
def test_a_figure_that_nobody_measured_fails(condition):
    assert "no such figure" in seen(wire.hello(), condition, passes=False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("EXPECT program memory < 200", "a size such as 200MiB"),
        ("AWAIT program memory < 1MiB WITHIN 1s", "only at its end"),
    ],
)
def test_a_wrong_condition_on_memory_is_refused(line, cause):
    Path("f").write_text(line)
    assert cause in run(MOCK, "run", "-f", "f", "--", "true", status=2).err


def test_a_second_start_takes_an_end_back():
    ended = wire.hello() + wire.mark("start") + wire.mark("end")
    assert codes(dump(ended + wire.mark("start"), status=1)) == ["unfinished-stream"]
    assert codes(dump(ended + wire.mark("start") + wire.mark("end"))) == []


def test_marks_give_their_figures_and_are_no_timeline():
    marks = [wire.mark("loading", 3000), wire.mark("loading", 5000), wire.mark("later", 1), wire.mark("optimizing", 7)]
    agent = dump(wire.hello() + wire.mark("start") + b"".join(marks) + wire.mark("end"))
    assert [agent[key]["total_ns"] for key in ("loading", "optimizing")] == [8000, 7]
    assert agent["findings"] == [] and agent["gatord"]["accepts"]


def test_a_label_that_only_reads_like_a_mark_is_none():
    label = wire.messages(wire.label(1 << 63, "gatord-preload end 0"))
    stream = wire.hello() + wire.declarations() + wire.mark("start") + label
    assert "unfinished-stream" in seen(stream, "captures == 0", passes=False)


@pytest.mark.parametrize("junk", ["junk", "fault", "attached x", "\\0\\377", "finished 99999999999999999999 x"])
def test_a_malformed_line_of_the_log_hides_no_later_fault(junk):
    script = f"printf '{junk}\\nfault 1 the real cause\\n' >>$GATORD_PRELOAD_LOG; {PLAY}"
    result = run_plainly("sh", "-c", script, status=1)
    assert "the real cause" in result.advice and "could not keep all data" in result.report["failure"]


def test_no_temporary_folder_is_needed():
    assert run_plainly("sh", "-c", PLAY, TMPDIR="/dev/full/none").report["passed"]


def test_a_program_that_fails_before_it_connects_gets_no_advice_on_armnn():
    Path("bad.toml").write_text("nonsense = 1")
    result = run_plainly(SIM, "play", "bad.toml", status=2)
    assert "Its own output" in result.advice and "Arm NN" not in result.out
