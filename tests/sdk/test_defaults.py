"""Arm NN applications under `run` with no flags."""

import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from helpers import builds
from helpers.programs import (
    ARMNN_APP,
    DEADLINE,
    MOCK,
    PLAIN_APP,
    PRELOAD,
    SIM,
    armnn_major,
    assert_exact,
    codes,
    executions,
    needs_namespaces,
    optimized_only,
    raw_sums,
    read_until,
    reasons,
    run,
    run_plainly,
    until,
)

pytestmark = pytest.mark.usefixtures("own_network")
PIPES = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
UNREACHABLE = ("env", "-u", "LD_PRELOAD")


def test_an_ordinary_application_is_exact_and_the_summary_says_what_changed():
    result = run_plainly(PLAIN_APP, "inferences=2000", "layers=40")
    assert_exact(result.report["agents"][0], 2000, 40)
    assert "It turned profiling on and turned the timeline on." in result.out
    assert result.report["preload"]["turned_profiling_on"] == 1
    assert "changed none of" in run_plainly(ARMNN_APP, 1).out


def test_no_preload_leaves_the_library_out_even_if_it_is_inherited():
    result = run_plainly(PLAIN_APP, options=["--no-preload"], status=1, LD_PRELOAD=PRELOAD)
    assert "preload" not in result.report and "m_EnableProfiling" in result.advice
    assert "--no-preload goes with neither" in run(MOCK, "run", "--preload", "--no-preload", "--", "true", status=2).err


@pytest.mark.parametrize("words", [("layers=2",), ("layers=40",), ("threads=4",), ("end=static",), ("end=leak",)])
def test_a_copy_whose_calls_cannot_be_interposed_is_exact(words):
    variables = builds.variables_for(Path("local"), builds.bound_locally())
    assert str(Path("local").resolve()) in run("env", *map("=".join, variables.items()), "ldd", PLAIN_APP).out
    (agent,) = run_plainly(PLAIN_APP, "inferences=2000", *words, **variables).report["agents"]
    networks = 4 if "threads=4" in words else 1
    assert_exact(agent, 2000 * networks, 40 if "layers=40" in words else 2)
    assert raw_sums(agent)["Network unloads"] == (0 if "end=leak" in words else networks)
    assert (agent["loading"]["count"], agent["optimizing"]["count"]) == (networks, networks)


@pytest.mark.skipif("GATORD_FOREIGN_PRELOAD" not in os.environ, reason="no library from another system is named")
def test_a_library_that_was_built_on_another_system_is_exact():
    options = ("--preload-library", os.environ["GATORD_FOREIGN_PRELOAD"])
    assert_exact(run_plainly(PLAIN_APP, "inferences=2000", options=options).report["agents"][0], 2000)


def test_after_a_failed_check_it_changes_nothing_and_says_so():
    variables = builds.variables_for(Path("odd"), builds.with_entries_swapped())
    result = run_plainly(PLAIN_APP, "inferences=100", status=1, **variables)
    assert "stopwatch" in result.out and reasons(result.report) == ["no-agent"]
    assert re.search(
        r"left \S+/odd/libarmnn.so.\d+ as it is, because its \w+Release\w+ has another place", result.advice
    )
    assert "static" not in result.advice
    # One that profiles itself still gets through, unless the library must take effect.
    assert "as it is" in run_plainly(ARMNN_APP, 3, "idle=100", **variables).out
    result = run_plainly(ARMNN_APP, 3, "idle=100", options=["--preload"], status=1, **variables)
    assert result.report["failure"] == "--preload never took effect in agent 1"


def test_an_unknown_release_is_left_alone():
    old, new = (f"libarmnn.so.{major}".encode() for major in (armnn_major(), 99))
    Path("later").mkdir()
    Path("later", new.decode()).write_bytes(builds.installed_armnn().read_bytes().replace(old, new))
    Path("app").write_bytes(Path(ARMNN_APP).read_bytes().replace(old, new))
    Path("app").chmod(0o755)
    result = run_plainly("./app", options=["--preload"], status=1, LD_LIBRARY_PATH="later")
    assert "libarmnn.so.99 as it is, because it is not libarmnn.so.22" in result.advice


@pytest.mark.parametrize("name", ["größe/層 100%", "UTF-8''%41", "é" * 600])
def test_any_name_of_a_layer_loads_and_is_shown(name):
    result = run_plainly(PLAIN_APP, "inferences=3", f"name={name}", commands="EXPECT warnings == 0", options=["--all"])
    assert executions(result.report["agents"][0])[name] == 3 and name[:20] in result.out


@pytest.mark.parametrize("name", ["x" * 5000, "é" * 5000])
def test_a_name_that_fits_in_no_packet_is_cut(name):
    layers = executions(run_plainly(PLAIN_APP, f"name={name}").report["agents"][0])
    assert sum(one.startswith(name[:600]) for one in layers) == 1


@pytest.mark.parametrize("application", [(PLAIN_APP, "inferences=3000"), (ARMNN_APP, 200)])
def test_under_a_stall_it_counts_what_armnn_drops(application):
    result = run_plainly(*application, commands="STALL 50s", status=1)
    (agent,) = result.report["agents"]
    dropped = sum(one["count"] for one in agent["findings"] if one["code"] == "dropped-packets")
    assert dropped == result.report["preload"]["dropped_packets"] > 0 and "unfinished-stream" not in codes(agent)
    assert "only watched" in result.out and f"dropped {dropped} packets" in result.out
    assert "STALL 50s" in result.advice and "m_TimelineEnabled" not in result.advice


def test_the_count_of_drops_is_that_of_the_packets_missing_from_armnns_own_file():
    commands = "ALLOW dropped-packets\nALLOW timeline-loss\nALLOW fewer-inferences\nSTALL 50s\nEXPECT inferences == 200"
    result = run_plainly(ARMNN_APP, "capture=own", 200, commands=commands, options=["--record", "r"], status=1)
    own, received = (run(MOCK, "dump", "--packets", path, status=None).out for path in ("own", "r"))
    packets = [text.count(" family=") - text.count("gatord-preload ") for text in (own, received)]
    assert packets[0] - packets[1] == result.report["preload"]["dropped_packets"] > 0
    assert "expectation" in reasons(result.report) and "dropped-packets" not in reasons(result.report)


def test_a_stall_that_nobody_could_watch_is_no_pass():
    application = (*UNREACHABLE, ARMNN_APP, 1, "idle=100")
    assert "nobody counted" in run_plainly(*application, commands="STALL 1ms", status=1).report["failure"]
    run_plainly(*application, commands="STALL 1ms", options=["--no-preload"])


def test_a_stall_that_loses_nothing_passes():
    assert_exact(run_plainly(PLAIN_APP, "inferences=5", commands="STALL 100ms").report["agents"][0], 5)


def test_a_fault_is_watched_also_without_a_timeline():
    (agent,) = run_plainly(ARMNN_APP, "no-timeline", 3, commands="STALL 10ms").report["agents"]
    assert (codes(agent), agent["timeline"]["inferences"], agent["loading"]["count"]) == ([], 0, 1)


def test_after_no_acknowledgement_the_advice_names_that():
    result = run_plainly(PLAIN_APP, commands="ACK NEVER\nEXPECT inferences == 1", status=1)
    assert "ACK NEVER" in result.advice and "m_TimelineEnabled" not in result.out and "selection" not in result.advice


@pytest.mark.parametrize("address", ["127.0.0.1:0", "unix:socket"])
def test_a_daemon_knows_that_a_process_was_killed_half_way(serve, spawn, address):
    server = serve("--agents", 1, "--record", "r", listen=[address])
    variables = {**os.environ, "LD_PRELOAD": PRELOAD, "GATORD_ADDRESS": server.address}
    application = spawn(PLAIN_APP, "pause=1", env=variables, **PIPES)
    server.await_that("loading count == 1")
    application.kill()
    report = server.wait(status=1)
    assert {"unfinished-stream", "truncated-stream"} & set(reasons(report)) and report["agents"][0]["gatord"]
    assert "-stream" in run(MOCK, "check", "r", "-f", "/dev/null", status=1).out


def test_an_early_end_can_be_allowed():
    assert "unfinished-stream" in reasons(run_plainly(PLAIN_APP, "inferences=0", "end=_exit", status=1).report)
    run_plainly(PLAIN_APP, "inferences=0", "end=_exit", commands="ALLOW unfinished-stream\nALLOW unfinished-span")


def test_a_child_of_fork_never_hangs_on_its_parents_locks():
    for _ in range(10):
        assert run_plainly(PLAIN_APP, "inferences=400", "fork=2", status=1).out.count("stopwatch") == 2


@optimized_only
def test_a_runtime_that_a_library_creates_while_it_is_loaded():
    source = "#include <armnn/IRuntime.hpp>\nconst auto runtime = armnn::IRuntime::Create({});"
    run("c++", "-w", "-shared", "-fPIC", "-xc++", "-", "-larmnn", "-o", "plugin.so", input=source.encode(), timeout=600)
    result = run_plainly(sys.executable, "-c", "import ctypes; ctypes.CDLL('./plugin.so')")
    assert raw_sums(result.report["agents"][0])["Backends registered"] == 1


@optimized_only
def test_a_library_can_wait_for_a_thread_that_sleeps_while_it_is_loaded():
    source = """#include <pthread.h>
#include <time.h>
static void* nap(void* time) { nanosleep(time, 0); return 0; }
__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, 0, nap, &(struct timespec){0, 1000});
  pthread_join(thread, 0);
}"""
    run("cc", "-w", "-shared", "-fPIC", "-xc", "-", "-o", "plugin.so", input=source.encode())
    run("env", f"LD_PRELOAD={PRELOAD}", sys.executable, "-c", "import ctypes; ctypes.CDLL('./plugin.so')")


def with_runtime(steps):
    return (
        sys.executable,
        "-c",
        f"import os, signal, socket, time, pyarmnn as a\nr = a.IRuntime(a.CreationOptions())\n{steps}",
    )


def test_a_signal_that_the_application_blocks_reaches_no_thread_of_profiling():
    steps = "signal.pthread_sigmask(signal.SIG_BLOCK, [15]); os.kill(os.getpid(), 15)"
    run_plainly(*with_runtime(f"{steps}; time.sleep(0.05); signal.sigwait([15])"))


def test_an_application_that_closes_every_descriptor_and_gets_the_numbers_again_is_unharmed():
    steps = """
os.closerange(3, 1000)
ends = [end for _ in range(5) for end in socket.socketpair()]
time.sleep(0.1)
del r
for one, other in zip(ends[::2], ends[1::2]):
    one.send(b"a"), other.send(b"b")
    assert (one.recv(9), other.recv(9)) == (b"b", b"a")
print("unharmed")
"""
    result = run_plainly(*with_runtime(steps), status=1)
    assert "unharmed\n" in result.out and "the application closed the descriptors" in result.advice


def test_an_application_without_room_for_more_threads_is_left_alone():
    steps = "import resource, pyarmnn as a; resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))"
    script = f"ulimit -s {2 << 20}; exec {sys.executable} -c '{steps}; a.IRuntime(a.CreationOptions()); print(6 * 7)'"
    result = run_plainly("sh", "-ec", script, status=1, OPENBLAS_NUM_THREADS="1")
    assert "42\n" in result.out and "no room for the three threads" in result.advice


@pytest.mark.parametrize(("words", "rounds"), [((), 1), (("again=after-main",), 2)])
@pytest.mark.parametrize("commands", ["", "STALL 1ms"])
def test_a_process_ends_with_its_own_last_thread_and_no_sooner(words, rounds, commands):
    result = run_plainly(PLAIN_APP, "inferences=5", "end=pthread_exit", *words, commands=commands)
    assert_exact(result.report["agents"][0], 5 * rounds)


def test_a_process_with_several_runtimes_ends_with_its_own_last_thread():
    steps = "other = a.IRuntime(a.CreationOptions()); import ctypes; ctypes.CDLL(None).pthread_exit(0)"
    assert len(run_plainly(*with_runtime(steps), OPENBLAS_NUM_THREADS="1").report["agents"]) == 2


def test_the_status_of_a_main_thread_that_ends_by_the_system_call_is_kept():
    run_plainly(PLAIN_APP, "end=SYS_exit", status=3)


@optimized_only
def test_a_runtime_that_is_half_destroyed_does_not_sleep_after_its_last_capture(serve):
    source = """#include <time.h>
#include <unistd.h>
int nanosleep(const struct timespec* time, struct timespec* left) {
  if (time->tv_nsec == 70000000) write(2, "period\\n", 7);
  return clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);
}"""
    run("cc", "-w", "-shared", "-fPIC", "-xc", "-", "-o", "sleeps.so", input=source.encode())
    Path("f").write_text("SET 70ms *")
    server = serve("--agents", 1, "-f", "f")
    variables = {**os.environ, "LD_PRELOAD": f"{PRELOAD}:./sleeps.so", "GATORD_ADDRESS": server.address}
    sleeps = run(PLAIN_APP, "inferences=9", env=variables).err.count("period")
    (agent,) = server.wait()["agents"]
    assert_exact(agent, 9)
    assert agent["capture_count"] - 1 == sleeps > 0 and raw_sums(agent)["Network unloads"] == 1


def test_exit_handlers_have_the_applications_signals_after_its_last_thread():
    steps = "import ctypes; c = ctypes.CDLL(None); c.__cxa_atexit(c['raise'], signal.SIGTERM, None); c.pthread_exit(0)"
    run_plainly(*with_runtime(steps), status=128 + signal.SIGTERM, OPENBLAS_NUM_THREADS="1")


@pytest.mark.parametrize(
    ("again", "end", "commands"),
    [
        ("at-exit", "leak", ""),
        ("at-exit", "leak", "SET 100ms *"),
        ("at-exit", "leak", "STALL 1ms"),
        ("joined", "leak", ""),
        ("joined", "pthread_exit", ""),
    ],
)
def test_work_in_a_later_exit_handler_is_exact(again, end, commands):
    result = run_plainly(PLAIN_APP, "inferences=3", f"again={again}", f"end={end}", commands=commands)
    assert_exact(result.report["agents"][0], 6)


@pytest.mark.parametrize("threads", [1, 8])
def test_an_exit_in_the_middle_of_work_passes_only_with_figures_that_agree(threads):
    for _ in range(5):
        report = run_plainly(PLAIN_APP, "again=endlessly", "end=leak", f"threads={threads}", status=None).report
        (agent,) = report["agents"]
        # On a busy machine, the threads may get no turn during the exit.
        assert not report["passed"] or raw_sums(agent)["Inferences run"] == agent["timeline"]["inferences"]
        assert report["passed"] or {"unfinished-stream", "truncated-stream", "fewer-inferences"} & set(codes(agent))


def test_a_runtime_keeps_its_backends_until_a_new_one_has_loaded():
    first, second = run_plainly(PLAIN_APP, "again=beside", GATORD_PRELOAD_TIMEOUT="300").report["agents"]
    assert_exact(first, 1)
    assert_exact(second, 1)


def test_a_signal_handler_can_exit_in_the_middle_of_the_library(serve, spawn):
    server = serve("--agents", 1, listen=["unix:socket"])
    variables = {**os.environ, "LD_PRELOAD": PRELOAD, "GATORD_ADDRESS": server.address, "GATORD_PRELOAD_TIMEOUT": "600"}
    application = spawn(PLAIN_APP, "inferences=1000000", "pause=1", env=variables, **PIPES)
    read_until(application.stdout, b"paused\n")
    server.process.send_signal(signal.SIGSTOP)
    tasks = Path(f"/proc/{application.pid}/task")
    earlier = set(tasks.iterdir())
    os.write(application.stdin.fileno(), b"\n")
    (worker,) = until(lambda: set(tasks.iterdir()) - earlier)

    def state():
        return re.findall(r"State:.*|ctxt_switches:.*", (worker / "status").read_text())

    def waits_for_a_buffer():
        before = state()
        time.sleep(0.2)
        return "sleeping" in before[0] and before == state()

    until(waits_for_a_buffer)
    ctypes.CDLL(None).tgkill(application.pid, int(worker.name), signal.SIGUSR1)
    assert application.wait(DEADLINE) == signal.SIGUSR1
    server.process.send_signal(signal.SIGCONT)
    assert {"unfinished-stream", "truncated-stream"} & set(reasons(server.wait(status=1)))


def test_the_memory_of_a_process_that_nobody_waits_for_counts():
    child = with_runtime("b'x' * (200 << 20)")
    parent = f"import signal, subprocess; signal.signal(signal.SIGCHLD, signal.SIG_IGN); subprocess.call({child})"
    run_plainly(sys.executable, "-c", parent, commands="EXPECT program memory > 200MiB")


def test_loading_and_optimizing_are_timed_once_for_each_call():
    commands = (
        "EXPECT loading count == 3\nEXPECT optimizing == 3\nEXPECT loading total < 1min\nEXPECT loading min > 10us"
    )
    began = time.monotonic_ns()
    result = run_plainly(PLAIN_APP, "loads=3", "layers=100", commands=commands, options=["--record", "r"])
    (agent,) = result.report["agents"]
    assert 0 < agent["loading"]["total_ns"] + agent["optimizing"]["total_ns"] < time.monotonic_ns() - began
    assert re.search(r"optimizing +3 .*\n +loading +3 ", result.out)
    run(MOCK, "check", "r", "-f", "f")


def test_a_program_that_the_library_cannot_reach_gets_through_the_fixed_socket():
    result = run_plainly(*UNREACHABLE, ARMNN_APP, 3, "idle=100", commands="EXPECT inferences == 3")
    assert result.report["preload"]["runtimes"] == 0


@needs_namespaces
def test_a_stranger_on_the_fixed_socket_is_neither_counted_nor_harmed(spawn):
    first = spawn(MOCK, "run", "--report", "first", "--", PLAIN_APP, "pause=1", **PIPES)
    read_until(first.stdout, b"paused\n")
    stranger = spawn(ARMNN_APP, 1, "pause", 20, **PIPES)
    read_until(stranger.stdout, b"paused\n")
    second = run_plainly(*UNREACHABLE, ARMNN_APP, 1, status=1)
    assert "Another process held @gatord_namespace" in second.advice
    first.communicate(b"\n", DEADLINE)
    assert (first.returncode, len(json.loads(Path("first").read_text())["agents"])) == (0, 1)
    stranger.communicate(b"\n", DEADLINE)
    assert stranger.returncode == 0


@needs_namespaces
def test_the_log_is_heard_inside_a_user_namespace():
    unprivileged = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")
    words = (*unprivileged, MOCK, "run", "--isolate", "--preload", "--", PLAIN_APP)
    if subprocess.run([*unprivileged, "unshare", "-U", "-r", "true"], capture_output=True).returncode != 0:
        pytest.skip("without capabilities, this user gets no user namespace")
    assert "turned profiling on" in run(*words).out


class Connected:
    """Arm NN alone, paused before 20 inferences."""

    def __init__(self, spawn, server):
        self.process = spawn(ARMNN_APP, "pause", 20, "idle=100", **PIPES)
        read_until(self.process.stdout, b"paused\n")
        server.await_that("captures > 0")

    def finish(self):
        self.process.communicate(b"\n", DEADLINE)
        return self.process.returncode


@pytest.mark.parametrize("by", ["signal", "ctl"])
def test_a_stop_lets_the_application_finish(serve, spawn, by):
    server = serve(listen=["@gatord_namespace"])
    application = Connected(spawn, server)
    stop = spawn(MOCK, "ctl", "stop", stderr=subprocess.PIPE) if by == "ctl" else server.process.terminate()
    until(lambda: "waiting up to 10 s for 1 Arm NN application" in server.err)
    assert application.finish() == 0
    (agent,) = server.wait()["agents"]
    assert (agent["timeline"]["inferences"], codes(agent)) == (20, [])
    assert stop is None or (b"waiting up to 10 s" in stop.communicate(timeout=DEADLINE)[1] and stop.returncode == 0)


def test_a_stopped_bridge_lets_the_application_finish(serve, spawn):
    server = serve("--agents", 1)
    bridge = spawn(SIM, "bridge", "--connect", server.address, "--ready-file", "up", stderr=subprocess.PIPE)
    until(Path("up").exists)
    application = Connected(spawn, server)
    bridge.send_signal(signal.SIGTERM)
    read_until(bridge.stderr, b"waiting up to 10 s")
    assert (application.finish(), bridge.wait(DEADLINE)) == (0, 0)
    assert server.wait()["agents"][0]["timeline"]["inferences"] == 20
