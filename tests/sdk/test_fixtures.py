"""The GoogleTest and pytest fixtures, with real Arm NN."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.programs import (
    ARMNN_APP,
    BUILD,
    DEADLINE,
    MOCK,
    PLAIN_APP,
    SIM,
    SOURCE,
    dump,
    leave_the_hosts_network,
    optimized_only,
    run,
    until,
)

pytestmark = optimized_only

IN_PROCESS = """
import pyarmnn as ann, pytest

def runtime():
    options = ann.CreationOptions()
    options.m_ProfilingOptions.m_EnableProfiling = True
    return ann.IRuntime(options)

@pytest.mark.parametrize("fails", [False, True, False, False])
def test_runtime(gatord, fails):
    alive = runtime()
    gatord.wait("captures > 0", 60)
    assert len(gatord.report().agents) == 1 and not fails

def test_profiling_is_off(gatord):
    with pytest.raises(AssertionError, match="no agent"):
        gatord.wait("captures > 0", 0.1)
"""

PROGRAMS = f"""
import os, socket, subprocess, pytest
from helpers.programs import connect, hang_up
from helpers.wire import wire

@pytest.mark.parametrize("count", range(1, 7))
def test_through_a_shell(gatord, count):
    gatord.run(["sh", "-c", f"{PLAIN_APP} inferences={{count}}; true"])
    assert gatord.report().agent.inferences == count

def test_fails_for_an_error_finding(gatord):
    with connect(gatord.address) as peer:
        peer.sendall(wire.hello(pid=os.getpid()) + b"cut")
        hang_up(peer)

@pytest.mark.gatord(commands="EXPECT captures > 0")
def test_fails_without_an_agent():
    pass

@pytest.mark.gatord(commands="EXPECT inferences == 99")
class TestMarkersAddUp:
    @pytest.mark.gatord(commands="EXPECT inferences == 1")
    def test_fails_although_agents_may(self, gatord):
        gatord.allow_failed_agents()
        gatord.run(["{PLAIN_APP}"])

@pytest.mark.gatord(commands="WARMUP 1")
def test_fails_for_want_of_a_second_inference(gatord):
    gatord.run(["{PLAIN_APP}"])
    gatord.expect("inferences max < 1h  # never")

def test_fails_for_an_agent_that_gatord_drops(gatord):
    with connect(gatord.address) as peer:
        peer.sendall(wire.hello(pid=os.getpid(), table=[0]))
        hang_up(peer)

@pytest.mark.gatord(commands="AGENT test\\nALLOW gatord-drops")
class TestSections:
    def test_a_section_tolerates_its_own(self, gatord):
        test_fails_for_an_agent_that_gatord_drops(gatord)

    @pytest.mark.gatord(commands="EXPECT captures == 0")
    def test_fails_since_a_later_marker_is_for_every_agent(self, gatord):
        test_fails_for_an_agent_that_gatord_drops(gatord)
        gatord.run(["{PLAIN_APP}"])

def test_fails_for_lost_data(gatord):
    gatord.run(["{PLAIN_APP}", "end=_exit"])

def test_fails_without_armnn(gatord):
    gatord.run(["true"])
"""

AS_RUN = f"""
import subprocess, pytest
from gatord_mock import Failure

@pytest.mark.gatord(commands="EXPECT program memory < 1GiB\\nEXPECT loading count == 1")
def test_the_new_figures(gatord):
    gatord.run(["{PLAIN_APP}"])
    gatord.expect("program memory > 1MiB")

@pytest.mark.gatord(commands="EXPECT program memory < 1MiB")
def test_fails_for_its_memory(gatord):
    gatord.run(["{PLAIN_APP}"])

@pytest.mark.gatord(commands="EXPECT program memory < 1GiB")
def test_fails_for_memory_that_went_unseen(gatord):
    gatord.run(["env", "--ignore-signal=CHLD", "{PLAIN_APP}"])
    gatord.run(["{PLAIN_APP}"])

@pytest.mark.gatord(commands="STALL 2s")
def test_fails_for_what_armnn_drops(gatord):
    gatord.run(["{PLAIN_APP}", "inferences=3000"])

@pytest.mark.gatord(commands="STALL 1s\\nEXPECT inferences == 3000")
def test_preload_cures(gatord):
    gatord.run(["{PLAIN_APP}", "inferences=3000"], preload=True)

@pytest.mark.gatord(commands="AWAIT inferences >= 1 WITHIN 50s\\nSET 10ms *")
def test_a_late_selection_does_not_hold_it(gatord, monkeypatch):
    monkeypatch.setenv("GATORD_PRELOAD_TIMEOUT", "600")
    gatord.run(["{PLAIN_APP}"], timeout=50)

def test_other_agents_and_annotations_need_no_flag(gatord):
    gatord.run(["{SIM}", "play", "--duration", "50ms"])
    gatord.run(["{SIM}", "play", "--annotations", "--duration", "50ms"])
    assert [agent.raw["protocol"] for agent in gatord.report().agents] == ["pipe", "annotate"]

def test_a_child_that_outlives_the_program_is_heard(gatord):
    gatord.run("(sleep 0.1; {PLAIN_APP} inferences=7) &", shell=True)
    assert gatord.report().agent.inferences == 7

def test_it_ends_as_a_subprocess_does(gatord):
    result = gatord.run(["sh", "-c", "echo $A; kill $$"], env=dict(A="a"), capture_output=True, text=True, check=False)
    assert (result.stdout, result.returncode) == ("a\\n", -15)
    with pytest.raises(FileNotFoundError):
        gatord.run(["./nothing"])
    with pytest.raises(subprocess.TimeoutExpired):
        gatord.run(["setsid", "-w", "sleep", "1000"], timeout=0.1, capture_output=True)
    with pytest.raises(Failure, match="never took effect"):
        gatord.run(["{SIM}", "play", "--duration", "50ms"], preload=True)
"""


def pytest_command(source, *options):
    Path("test_it.py").write_text(source)
    return [sys.executable, "-Bm", "pytest", "-p", "gatord_mock.plugin", "-p", "no:gatord_mock", "test_it.py", *options]


@pytest.fixture(autouse=True)
def plugin(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("PYTHONPATH", f"{SOURCE}/server/python:{SOURCE}/tests")
    monkeypatch.setenv("GATORD_MOCK", MOCK)
    monkeypatch.setenv("TMPDIR", os.environ["XDG_RUNTIME_DIR"])


def servers():
    return [path for path in Path(os.environ["TMPDIR"]).glob("gatord-*") if path.name != "gatord-mock"]


def failures(path):
    return {case.get("name"): case[0].text for case in ElementTree.parse(path).iter("testcase") if len(case)}


def test_googletests_run_side_by_side(spawn, monkeypatch):
    monkeypatch.setenv("ARMNN_APP", ARMNN_APP)
    monkeypatch.setenv("PLAIN_APP", PLAIN_APP)
    suites = [spawn(BUILD / "bin/fixture_test", f"--gtest_output=xml:{i}.xml") for i in range(4)]
    for i, suite in enumerate(suites):
        assert suite.wait(DEADLINE) == 1
        failed = failures(f"{i}.xml")
        assert "a child of fork" in failed.pop("LosesAChildsDataOnPurpose")
        (failure,) = failed.items()
        assert failure[0] == "FailsOnPurpose" and "EXPECT inferences == 99: 1" in failure[1]


@pytest.fixture(params=["private", "shared"])
def either_way(request, serve):
    """The options for servers of the tests' own, and for a daemon as a lab has it."""
    if request.param == "private":
        return []
    leave_the_hosts_network()
    server = serve("--http", "127.0.0.1:0", "--record", "runs", listen=["127.0.0.1:0", "@gatord_namespace"])
    return ["--gatord-server", f"http://{server.ready['http']}"]


@pytest.mark.parametrize("workers", ["-n0", "-n3"])
def test_a_failed_test_keeps_its_runtime_and_harms_nobody(workers, own_network, either_way):
    command = pytest_command(IN_PROCESS, workers, "--junitxml=x", *either_way)
    assert "1 failed, 4 passed" in run(*command, status=1, timeout=300).out
    (text,) = failures("x").values()
    assert "what gatord-mock saw" in text and "ArmNN_Runtime" in text
    (recording,) = Path("gatord-failures").glob("*/*.pipe")
    assert str(recording) in text and dump(recording.read_bytes())["release"]
    until(lambda: not servers())


def test_programs_and_verdicts(either_way):
    assert (
        "8 failed, 7 passed"
        in run(*pytest_command(PROGRAMS, "-n4", "--junitxml=x", *either_way), status=1, timeout=300).out
    )
    seen = failures("x")
    assert "truncated-stream" in seen["test_fails_for_an_error_finding"]
    assert "ALLOW gatord-drops" in seen["test_fails_for_an_agent_that_gatord_drops"]
    assert "no agent connected" in seen["test_fails_without_an_agent"]
    assert "before its last data" in seen["test_fails_for_lost_data"]
    assert "never took effect" in seen["test_fails_without_armnn"]


def test_a_program_runs_as_under_run(either_way):
    command = pytest_command(AS_RUN, "-n2", "--junitxml=x", *either_way)
    assert "3 failed, 6 passed" in run(*command, status=1, timeout=300).out
    seen = failures("x")
    assert "MiB" in seen["test_fails_for_its_memory"] and "dropped-packets" in seen["test_fails_for_what_armnn_drops"]


OWN_AGENTS = f"""
import subprocess, unittest, pytest
from helpers.programs import connect, hang_up, job, run

WRONG = pytest.mark.gatord(commands="EXPECT inferences == 99")
RIGHT = pytest.mark.gatord(commands="EXPECT inferences == 1")

def deliver(stream=job(1)):
    import os
    peer = connect(os.environ["GATORD_ADDRESS"])
    peer.sendall(stream)
    hang_up(peer)

class TestUnit(unittest.TestCase):
    @WRONG
    def test_fails_in_a_class(self): deliver()
    @RIGHT
    def test_in_a_class(self): deliver()

@pytest.mark.parametrize("_", [pytest.param(0, marks=WRONG, id="fails"), pytest.param(0, marks=RIGHT, id="passes")])
def test_param(_): deliver()

def test_fails_by_a_hook(): deliver()

@pytest.fixture
def marks(request):
    request.applymarker(request.param)

@pytest.mark.parametrize("marks", [WRONG, RIGHT], ids=["fails", "passes"], indirect=True)
class TestApplied:
    def test_alone(self, marks): deliver()
    def test_late(self, gatord, marks): deliver()

def test_fails_for_a_fault_that_came_too_late(gatord, request):
    deliver()
    request.applymarker(pytest.mark.gatord(commands="DISCONNECT"))

@pytest.fixture
def driver():
    peers = []
    yield peers
    peers[0].sendall(peers[1])
    hang_up(peers[0])

@pytest.mark.parametrize("last", [b"cut", b""], ids=["fails", "passes"])
def test_teardown(driver, gatord, last):
    driver += [connect(gatord.address), last]
    driver[0].sendall(job(1))

@RIGHT
def test_a_subtest_is_not_the_end(request):
    call = pytest.CallInfo.from_call(lambda: None, "call")
    assert request.node.ihook.pytest_runtest_makereport(item=request.node, call=call).passed
    deliver()

def test_fails_for_a_driver_that_a_shell_started(gatord):
    run("sh", "-c", "{SIM} play --duration 50ms; true")
    gatord.run(["{PLAIN_APP}"])
    gatord.expect("inferences == 1")

def test_each_program_alone(gatord):
    driver = gatord.start(["{SIM}", "play", "--duration", "1h"])
    driver.agents.wait("inferences > 5", 60)
    application = gatord.run(["{PLAIN_APP}", "inferences=3"])
    application.agents.expect("inferences == 3")
    application.agents.expect("program memory < 1GiB")
    assert driver.poll() is None and len(gatord.report().agents) == 2
    assert driver.agents.report().agent.labels["program"] == "1"

def test_fails_for_a_crash_in_the_background(gatord):
    program = gatord.start("{PLAIN_APP}; exit 3", shell=True)
    while program.poll() is None: pass

@pytest.mark.gatord(commands="ACK NEVER\\nEXPECT captures > 0")
def test_fails_with_advice(gatord):
    deliver()
"""
HOOK = """
import pytest
def pytest_collection_modifyitems(items):
    for item in items:
        if item.name == "test_fails_by_a_hook":
            item.add_marker(pytest.mark.gatord(commands="EXPECT inferences == 99"))
"""


def test_no_marker_and_no_agent_goes_unjudged(either_way):
    Path("conftest.py").write_text(HOOK)
    run(*pytest_command(OWN_AGENTS, "-n4", "--junitxml=x", "--gatord-label=a=b", *either_way), status=1, timeout=300)
    names, seen = [case.get("name") for case in ElementTree.parse("x").iter("testcase")], failures("x")
    assert len(names) == 17 and sorted(seen) == sorted(name for name in names if "fails" in name)
    assert all("inferences == 99" in seen[name] for name in ("test_fails_in_a_class", "test_late[fails]"))
    assert "truncated-stream" in seen["test_teardown[fails]"]
    assert "status 3" in seen["test_fails_for_a_crash_in_the_background"]
    assert "sends only its metadata until it is acknowledged" in seen["test_fails_with_advice"]
    for one in json.loads(run(MOCK, "list", "--json", "runs" if either_way else "gatord-failures").out)["runs"]:
        assert one["labels"]["a"] == "b" and (one["verdict"] == "failed") == ("fails" in one["labels"]["test"]), one


UNREACHED = f"""
import pytest

UNREACHABLE = ["env", "-u", "LD_PRELOAD"]

def test_both_protocols(gatord):
    gatord.run([*UNREACHABLE, "{ARMNN_APP}", "3", "idle=100"])
    gatord.run([*UNREACHABLE, "{SIM}", "play", "--annotations", "--duration", "100ms"], preload=False)
    armnn, annotator = gatord.report().agents
    assert armnn.inferences == 3 and annotator.raw["spans"] and not annotator.raw["findings"]

def test_beside_a_driver_in_another_folder(gatord, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    gatord.start(["{SIM}", "play", "--duration", "1h"]).agents.wait("captures > 0", 60)
    gatord.run([*UNREACHABLE, "{ARMNN_APP}", "3", "idle=100"]).agents.expect("inferences == 3")

def test_at_the_sessions_own_address(gatord):
    gatord.run(["{SIM}", "play", "--duration", "50ms", "--connect", gatord.address])
    with pytest.raises(AssertionError, match="no agent"):
        gatord.run(["true"])
"""


def test_programs_that_the_library_cannot_reach_get_through_the_fixed_sockets(own_network, either_way):
    run(*pytest_command(UNREACHED, *either_way), timeout=300)


UPGRADED = """
import os, time

def test_goes_on_between_two_servers(gatord):
    open("up", "w")
    while not os.path.exists("stopping"):
        time.sleep(0.01)
    gatord.run(["sh", "-c", "touch running; until [ -e started ]; do sleep 0.01; done"], preload=False)

def test_next(gatord):
    pass
"""


def test_a_test_neither_keeps_a_successor_out_nor_fails_for_it(own_network, serve, spawn):
    options, listen = ("--control", "c", "--annotations"), ["@gatord_namespace"]
    old = serve(*options, listen=listen)
    process = spawn(*pytest_command(UPGRADED, "--gatord-server=c"))
    until(Path("up").exists)
    spawn(*old.ctl_command("stop", "--wait"))
    until(lambda: not (old.folder / "ready").exists())
    Path("stopping").touch()
    until(Path("running").exists)
    serve(*options, listen=listen)
    Path("started").touch()
    assert process.wait(60) == 0


def test_a_killed_pytest_leaves_no_program(spawn):
    source = "def test_hangs(gatord):\n    gatord.run(['sh', '-c', 'echo $$ >new; mv new pid; exec sleep 1000'])"
    process = spawn(*pytest_command(source), stdout=subprocess.DEVNULL)
    until(Path("pid").exists)
    process.kill()
    until(lambda: not Path("/proc", Path("pid").read_text().strip()).exists() and not servers())


def test_a_killed_pytest_leaves_no_server(spawn):
    source = "import time\ndef test_hangs(gatord):\n    open('up', 'w')\n    time.sleep(1000)"
    process = spawn(*pytest_command(source), stdout=subprocess.DEVNULL)
    until(Path("up").exists)
    assert servers()
    process.send_signal(signal.SIGKILL)
    until(lambda: not servers())
