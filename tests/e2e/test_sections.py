"""Several kinds of agent in one test."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import annotate as a
from helpers.programs import MOCK, SIM, hang_up, read_packet, reasons, run
from helpers.wire import ACK, counter
from helpers.wire import wire as w

APPLICATION = w.model_run(["conv"], [[5]] * 3, name="app", software="Armnn 22.0")
COMMANDS = """EXPECT agents == 2
EXPECT warnings == 0
AGENT "armnn *"
EXPECT inferences == 3
AGENT "npu-*"
EXPECT counter jobs total == 4
"""


def driver(jobs=4, name="npu-driver"):
    return (
        w.metadata(name=name)
        + w.directory([counter(0, "jobs")])
        + w.capture(10**10, {0: 0})
        + w.capture(10**10 + 1, {0: jobs})
    )


def folder(name, *streams):
    Path(name).mkdir()
    for number, stream in enumerate(streams):
        Path(name, f"{number}.pipe").write_bytes(stream)
    return name


@pytest.mark.parametrize(
    ("streams", "codes"),
    [
        ((APPLICATION, driver()), set()),
        ((APPLICATION, driver(5)), {"expectation"}),
        ((APPLICATION, driver(name="gpu-driver")), {"missing-agent"}),
        ((APPLICATION, driver(), driver()), {"expectation"}),
        ((driver(),), {"expectation", "missing-agent"}),
    ],
    ids=["right", "wrong total", "wrong driver", "one too many", "no application"],
)
def test_an_application_and_its_driver(streams, codes):
    Path("f").write_text(COMMANDS)
    replay = f'for file in {folder("r", *streams)}/*; do {SIM} replay --speed max "$file"; done'
    status = int(bool(codes))
    run(
        MOCK, "run", "--listen", "127.0.0.1:0", "-f", "f", "--report", "report", "--", "sh", "-c", replay, status=status
    )
    assert set(reasons(json.loads(Path("report").read_text()))) == codes
    run(MOCK, "check", "r", "-f", "f", "--junit", "junit", status=status)
    cases = {case.get("name"): len(case) for case in ElementTree.parse("junit").iter("testcase")}
    assert "line 1: EXPECT agents == 2" in cases and any(cases.values()) == bool(codes)


def test_an_allow_line_in_a_section_is_for_its_agents_only():
    folder("r", w.model_run(["a"], [[5]], table=[0], name="app"), driver())
    Path("f").write_text('AGENT "npu-*"\nALLOW gatord-drops')
    assert "ALLOW gatord-drops before the first AGENT" in run(MOCK, "check", "r", "-f", "f", status=1).out
    Path("f").write_text('AGENT "npu-*"\nALLOW lost-agent')
    assert "before the first AGENT" in run(MOCK, "check", "r", "-f", "f", status=2).err


def test_commands_reach_only_the_agents_of_their_section(serve):
    server = serve("--agents", 2, commands='AGENT "npu-*"\nSET 5ms c1\nDISCONNECT')
    application, npu = server.agent(w.hello(name="app")), server.agent(w.hello(name="npu-0"))
    assert [read_packet(application), read_packet(application)] == [ACK, w.selection(10_000, 0, 1)]
    assert [read_packet(npu), read_packet(npu), npu.recv(1)] == [ACK, w.selection(5000, 1), b""]
    application.sendall(w.capture(1, {0: 1}))
    hang_up(application)
    assert sum(agent["capture_count"] for agent in server.wait()["agents"]) == 1


def test_a_recording_of_annotations_is_found_by_its_process_name():
    name = "20260101T000000Z-agent0001-my_app-70.annotations"
    Path(name).mkdir()
    Path(name, "1.bin").write_bytes(a.greeting() + a.marker(1, "go"))
    Path("f").write_text('AGENT "my.app"\nEXPECT marker go == 1')
    run(MOCK, "check", name, "-f", "f")


def test_learn_writes_a_section_for_each_kind():
    assert run(MOCK, "learn", folder("good", APPLICATION, driver(), APPLICATION, driver()), "-o", "f").err == ""
    text = Path("f").read_text()
    assert text.index('AGENT "app"') < text.index("inferences == 3") < text.index('AGENT "npu-driver"')
    run(MOCK, "check", folder("same", driver(), APPLICATION), "-f", "f")
    run(MOCK, "check", folder("other", APPLICATION, driver(5)), "-f", "f", status=1)
    run(MOCK, "check", folder("alone", APPLICATION), "-f", "f", status=1)


def test_learn_says_which_checks_it_leaves_out():
    assert "1 check could not be learnt" in run(MOCK, "learn", folder("good", driver(4), driver(5)), "-o", "f").err
    assert '# Not learnt: counter "jobs" total == 4 (agent 2:' in Path("f").read_text()
    assert "AGENT" not in Path("f").read_text()
