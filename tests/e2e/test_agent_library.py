"""The examples of docs/agent.md."""

from pathlib import Path

import pytest

from helpers.programs import BUILD, MOCK, SOURCE, run


@pytest.mark.parametrize(("program", "source"), [("npu_driver", "npu_driver.cpp"), ("npu_driver_c", "npu_driver.c")])
def test_an_example_is_exact_and_quoted(program, source):
    conditions = ["gatord accepts", "counter 'Jobs done' total == 100", "layer conv executions == 100", "warnings == 0"]
    Path("f").write_text("".join(f"EXPECT {condition}\n" for condition in conditions))
    run(MOCK, "run", "--listen", "127.0.0.1:0", "-f", "f", "--", BUILD / "bin" / program)
    run(BUILD / "bin" / program, env={"GATORD_ADDRESS": "unix:nobody", "PATH": "/usr/bin"})
    assert (SOURCE / "tests/example" / source).read_text() in (SOURCE / "docs/agent.md").read_text()


def test_a_short_program_outlasts_gatords_opening_stops():
    Path("f").write_text("EXPECT inferences == 100\nEXPECT counter 'Jobs done' total == 100")
    run(MOCK, "run", "--listen", "127.0.0.1:0", "--like", "gatord", "-f", "f", "--", BUILD / "bin/npu_driver")
