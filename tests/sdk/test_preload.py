"""Ordinary Arm NN applications under the preload library."""

import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.programs import (
    ARMNN_APP,
    CORPUS,
    DEADLINE,
    MOCK,
    PLAIN_APP,
    PRELOAD,
    SIM,
    SOURCE,
    assert_exact,
    codes,
    dump,
    executions,
    needs_corpus,
    optimized_only,
    raw_sums,
    read_packet,
    read_until,
    recordings,
    run,
    run_plainly,
    until,
)

PIPES = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def preloaded(*command, options=(), **more):
    return run_plainly(*command, options=("--preload", *options), **more)


def by_hand(address, **variables):
    return {**os.environ, "LD_PRELOAD": PRELOAD, "GATORD_ADDRESS": address, **variables}


@pytest.mark.parametrize(
    ("inferences", "layers", "commands"),
    [(2000, 40, ""), (1, 2, ""), (20, 400, ""), (2000, 40, "STALL 1s"), (3, 2, "SET 300ms *"), (3, 2, "ACK AFTER 4s")],
)
def test_every_figure_is_exact(inferences, layers, commands):
    result = preloaded(PLAIN_APP, f"inferences={inferences}", f"layers={layers}", commands=commands)
    (agent,) = result.report["agents"]
    assert_exact(agent, inferences, layers)
    assert (raw_sums(agent)["Network loads"], raw_sums(agent)["Network unloads"]) == (1, 1)
    assert result.out.endswith("\nPASSED: 1 agent\n")


@pytest.mark.parametrize("end", ["static", "leak"])
def test_the_last_capture_comes_though_the_runtime_outlives_main(end):
    assert_exact(preloaded(PLAIN_APP, "inferences=300", f"end={end}").report["agents"][0], 300)


def test_more_threads_than_armnn_has_buffers():
    assert_exact(preloaded(PLAIN_APP, "inferences=50", "threads=32").report["agents"][0], 1600)


def test_unloading_networks_leaks_no_buffer():
    assert_exact(preloaded(PLAIN_APP, "loads=400").report["agents"][0], 400)


def test_each_runtime_of_each_process_is_an_agent():
    report = preloaded("sh", "-ec", f"{PLAIN_APP} runtimes=2 inferences=7; {PLAIN_APP} inferences=7").report
    assert (len(report["agents"]), report["preload"]["runtimes"]) == (3, 3)
    for agent in report["agents"]:
        assert_exact(agent, 7)


def test_a_child_of_fork_can_end():
    assert_exact(preloaded(PLAIN_APP, "inferences=5", "fork=1").report["agents"][0], 5)


@pytest.mark.parametrize("inferences", [1, 500])
def test_a_child_of_fork_that_uses_its_parents_runtime_runs_but_fails_the_verdict(inferences):
    result = preloaded(PLAIN_APP, f"inferences={inferences}", "fork=2", status=1)
    assert result.report["failure"] == "the preload library could not keep all data"
    assert "a child of fork" in result.out and result.out.count("stopwatch") == 2


def test_the_readmes_example_of_a_run():
    example = (SOURCE / "README.md").read_text().split("```sh\n")[2].partition("```")[0]
    assert "preload" not in example
    script = example.replace("gatord-mock", MOCK).replace("./my_armnn_app", f"{PLAIN_APP} inferences=2000")
    assert run("sh", "-c", script).out.splitlines()[-1] == "PASSED: 1 agent, 2 expectations met"


def test_a_timeout_that_is_no_number_is_reported():
    assert "GATORD_PRELOAD_TIMEOUT is not a number" in preloaded(PLAIN_APP, GATORD_PRELOAD_TIMEOUT="abc").out


def test_an_application_that_profiles_itself_keeps_its_capture_file():
    preloaded(ARMNN_APP, "no-timeline", "capture=own", 3, options=("--record", "r"))
    assert recordings("r")[0].read_bytes() == Path("own").read_bytes()
    assert_exact(dump(Path("own").read_bytes()), 3)


def test_pyarmnn():
    (agent,) = preloaded(sys.executable, Path(__file__).with_name("pyarmnn_app.py")).report["agents"]
    assert executions(agent) == dict.fromkeys(("input", "softmax", "output"), 500)
    assert raw_sums(agent)["Inferences run"] == 500


@needs_corpus
@pytest.mark.parametrize(
    ("model", "inferences", "kind", "layers"),
    [("kws_ref_model", 10, "Conv2D:", 5), ("ad01_int8", 300, "FullyConnected:", 10)],
)
def test_real_models_flat_out(model, inferences, kind, layers):
    result = preloaded(PLAIN_APP, f"model={CORPUS}/models/{model}.tflite", f"inferences={inferences}")
    (agent,) = result.report["agents"]
    assert [count for name, count in executions(agent).items() if re.fullmatch(kind + r"0:\d+", name)] == [
        inferences
    ] * layers
    assert (set(executions(agent).values()), raw_sums(agent)["Inferences run"]) == ({inferences}, inferences)
    in_layers = sum(executions(agent, "total_ns").values())
    stopwatch = int(re.search(r"stopwatch (\d+)", result.out)[1])
    assert 0 < in_layers < agent["timeline"]["inference_time"]["total_ns"] < stopwatch * 1.001


def test_four_runs_at_once_need_no_namespaces(spawn):
    runs = {}
    for count in range(500, 504):
        command = (MOCK, "run", "--preload", "--report", count, "--", PLAIN_APP, f"inferences={count}", "pause=1")
        runs[count] = spawn(*command, **PIPES)
    for process in runs.values():
        read_until(process.stdout, b"paused\n")
    for process in runs.values():
        os.write(process.stdin.fileno(), b"\n")
    for count, process in runs.items():
        process.communicate(timeout=DEADLINE)
        (agent,) = json.loads(Path(str(count)).read_text())["agents"]
        assert process.returncode == 0
        assert_exact(agent, count)


@pytest.mark.parametrize(
    "symbol", ["_ZN10armnnUtils7Threads18GetCurrentThreadIdEv", "_ZN3arm4pipe18GetCurrentThreadIdEv"]
)
def test_the_thread_id_that_armnn_gets_is_right_in_a_new_thread_and_after_a_fork(symbol):
    script = f"""
import ctypes, os, threading
def show(): print(ctypes.CDLL(None).{symbol}() == threading.get_native_id(), flush=True)
show(); show()
thread = threading.Thread(target=show); thread.start(); thread.join()
os.wait() if os.fork() else show()
"""
    assert run(sys.executable, "-c", script, env=by_hand("")).out == "True\n" * 4


def test_the_summary_says_when_the_layers_are_too_short_to_profile_unnoticed():
    assert "Arm NN spent" in preloaded(PLAIN_APP, "inferences=20000", "layers=20").out
    assert "Arm NN spent" not in preloaded(PLAIN_APP, "inferences=1").out


def test_time_spent_waiting_is_reported():
    # The stall begins with the first inference, and this socket holds little.
    commands = f"AWAIT inferences >= 1 WITHIN {DEADLINE}s\nSTALL 2s"
    result = preloaded(PLAIN_APP, "inferences=20000", commands=commands, options=("--listen", "unix:socket"))
    figures = result.report["preload"]
    assert figures["waits"] > 0 and figures["waited_ns"] >= figures["longest_wait_ns"] > 0
    assert re.search(r"Preload: the application waited [\d.]+ \w+ for send buffers", result.out)
    assert "Profiling took a noticeable part of the run" in result.out and "The waits took" in result.out
    assert_exact(result.report["agents"][0], 20000)


def test_a_selection_that_awaits_the_application_does_not_hold_it():
    result = preloaded(PLAIN_APP, commands="AWAIT inferences >= 1 WITHIN 50s\nSET 10ms *", GATORD_PRELOAD_TIMEOUT="600")
    assert "1 expectation met" in result.out


def test_a_server_that_never_acknowledges_does_not_hold_it_for_ever():
    result = preloaded(PLAIN_APP, commands="ACK NEVER", status=1, GATORD_PRELOAD_TIMEOUT="0.2")
    assert "no acknowledgement came within 200 ms" in result.out and "stopwatch" in result.out


def test_data_dropped_for_a_stalled_server_fails_the_verdict():
    result = preloaded(
        PLAIN_APP,
        "inferences=3000",
        commands="STALL 10s",
        options=("--listen", "unix:socket"),
        status=1,
        GATORD_PRELOAD_TIMEOUT="2",
    )
    assert result.report["failure"] == "the preload library could not keep all data"
    assert "the server read nothing for 2000 ms" in result.out


def test_a_process_that_skips_its_exit_handlers_fails_the_verdict():
    assert "ended before its last data was sent" in preloaded(PLAIN_APP, "end=_exit", status=1).report["failure"]


@pytest.mark.parametrize("address", ["127.0.0.1:0", "unix:socket", f"@preload-test-{os.getpid()}"])
def test_by_hand_it_reaches_a_running_server(serve, address):
    server = serve("--agents", 1, listen=[address])
    run(PLAIN_APP, "inferences=500", env=by_hand(server.address))
    assert_exact(server.wait()["agents"][0], 500)


@pytest.mark.parametrize("address", ["127.0.0.1:0", "unix:socket"])
def test_the_application_survives_a_dead_server(serve, spawn, address):
    server = serve(listen=[address])
    application = spawn(PLAIN_APP, "inferences=2000", "pause=1", env=by_hand(server.address), **PIPES)
    read_until(application.stdout, b"paused\n")
    server.process.kill()
    server.process.wait(DEADLINE)
    _, err = application.communicate(b"\n", timeout=DEADLINE)
    assert application.returncode == 0 and b"the server closed the connection" in err


def test_a_server_that_was_frozen_sees_that_the_stream_was_cut(serve, spawn):
    server = serve("--agents", 1, listen=["unix:socket"])
    variables = by_hand(server.address, GATORD_PRELOAD_TIMEOUT="1")
    application = spawn(PLAIN_APP, "inferences=2000", "pause=1", env=variables, **PIPES)
    read_until(application.stdout, b"paused\n")
    server.process.send_signal(signal.SIGSTOP)
    _, err = application.communicate(b"\n", timeout=DEADLINE)
    server.process.send_signal(signal.SIGCONT)
    assert application.returncode == 0 and b"the rest of the profile may be lost" in err
    assert "truncated-stream" in codes(server.wait(status=1)["agents"][0])


ACK_AND_SELECTION = struct.pack("<II", 0x10000, 0) + struct.pack("<III5H", 0x40000, 14, 10_000, *range(5))


def start_over_tcp(spawn, *words, **variables):
    """Gives the application, and the server's end of its connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(DEADLINE)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        application = spawn(PLAIN_APP, *words, env=by_hand(address, **variables))
        peer, _ = listener.accept()
    peer.settimeout(DEADLINE)
    return application, peer


def test_an_exit_does_not_wait_for_what_other_threads_go_on_sending(spawn):
    words = ("again=endlessly", "end=leak", "threads=4")
    application, peer = start_over_tcp(spawn, *words, GATORD_PRELOAD_TIMEOUT="600")

    def has_exited_after_a_slow_read():
        peer.recv(16384)
        return application.poll() is not None

    with peer:
        read_packet(peer)
        peer.sendall(ACK_AND_SELECTION)
        until(has_exited_after_a_slow_read)
    assert application.returncode == 0


def test_commands_may_come_a_byte_at_a_time(spawn):
    application, peer = start_over_tcp(spawn, "inferences=9")
    with peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stream = read_packet(peer)
        for byte in ACK_AND_SELECTION:
            peer.send(bytes([byte]))
        stream += b"".join(iter(lambda: peer.recv(65536), b""))
    assert application.wait(DEADLINE) == 0
    assert_exact(dump(stream), 9)


@pytest.mark.parametrize(
    ("address", "cause"), [("unix:nobody", "cannot connect to unix:nobody"), ("4242", "is not an address")]
)
def test_without_a_server_the_application_runs_and_is_told(address, cause):
    result = run(PLAIN_APP, "inferences=100", env=by_hand(address))
    assert cause in result.err and "stopwatch" in result.out


def test_it_is_harmless_without_armnn_and_keeps_other_preloads():
    result = preloaded(
        "sh", "-c", f'echo "$LD_PRELOAD"; exec {sys.executable} -c "print(6 * 7)"', status=1, LD_PRELOAD=""
    )
    assert result.out.splitlines()[:2] == [os.path.realpath(PRELOAD), "42"] and result.err == ""
    assert "FAILED: --preload never took effect, no agent connected" in result.out and "static program" in result.out
    assert "armnn" not in (libraries := run("ldd", PRELOAD).out) and "libstdc++" not in libraries

    variables = dict(LD_PRELOAD="libm.so.6", ASAN_OPTIONS="verify_asan_link_order=0")
    result = preloaded("sh", "-c", f'echo "$LD_PRELOAD"; {PLAIN_APP}', **variables)
    assert result.out.startswith(f"libm.so.6:{os.path.realpath(PRELOAD)}\n")


def test_another_kind_of_agent_fails_only_if_the_library_must_take_effect():
    assert "FAILED: --preload never took effect, 1 agent" in preloaded(SIM, "play", "--duration", "50ms", status=1).out
    assert run(MOCK, "run", "--", SIM, "play", "--duration", "50ms").out.endswith("\nPASSED: 1 agent\n")


def test_an_armnn_agent_that_escaped_the_library_fails(own_network):
    options = ("--listen", "127.0.0.1:0", "--listen", "@gatord_namespace")
    result = preloaded("env", "-u", "LD_PRELOAD", ARMNN_APP, 1, options=options, status=1)
    assert result.report["failure"] == "--preload never took effect in agent 1"


def test_a_limit_on_memory_hides_no_agent_that_escaped(own_network):
    options = ("--listen", "127.0.0.1:0", "--listen", "@gatord_namespace", "--keep-agents", 1)
    preloaded("sh", "-c", f"env -u LD_PRELOAD {ARMNN_APP} 1; {PLAIN_APP}", options=options, status=1)


def test_a_library_is_named_by_any_path():
    Path("a b:c").mkdir()
    shutil.copy(PRELOAD, "a b:c/mine.so")
    assert_exact(preloaded(PLAIN_APP, options=("--preload-library", "a b:c/mine.so")).report["agents"][0], 1)
    assert "no file nothing.so" in run(MOCK, "run", "--preload-library", "nothing.so", "--", "true", status=2).err


@optimized_only
def test_the_library_builds_by_itself_with_only_a_compiler():
    run("cmake", "-S", SOURCE / "client-sim/preload", "-B", "mine")
    run("cmake", "--build", "mine", timeout=600)
    assert not any(b"include/armnn" in path.read_bytes() for path in Path("mine").rglob("*.d"))
    result = preloaded(PLAIN_APP, "inferences=100", options=("--preload-library", "mine/libgatord-preload.so"))
    assert_exact(result.report["agents"][0], 100)


def test_gatords_conversation_is_exact_too():
    Path("f").write_text("EXPECT gatord accepts\nEXPECT layer softmax executions == 50\nEXPECT warnings == 0")
    run(MOCK, "run", "--preload", "--like", "gatord", "-f", "f", "--", PLAIN_APP, "inferences=50")


def test_run_gets_its_program_inside_a_test_that_redirects_arm_nn():
    redirect = {"LD_PRELOAD": PRELOAD.replace("-preload", "-redirect"), "GATORD_REDIRECT": "@nobody-listens"}
    Path("f").write_text("EXPECT inferences == 5")
    command = ("env", *(f"{name}={value}" for name, value in redirect.items()), "ASAN_OPTIONS=verify_asan_link_order=0")
    run(*command, MOCK, "run", "--preload", "-f", "f", "--", PLAIN_APP, "inferences=5")
