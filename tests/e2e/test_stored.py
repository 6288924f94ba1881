"""Recordings of real Arm NN, as users have stored them, against their golden reports."""

import json

import pytest

from helpers.programs import MOCK, SOURCE, executions, raw_sums, run

DATA = SOURCE / "tests/data"


@pytest.mark.parametrize("release", ["20.08", "23.08"])
@pytest.mark.parametrize(("name", "in_timeline"), [("preloaded", 5), ("late-enable", 3)])
def test_a_stored_recording_gives_its_golden_reports(name, in_timeline, release):
    stem = f"{name}-{release}"
    assert run(MOCK, "dump", f"{stem}.pipe", cwd=DATA).out == (DATA / f"{stem}.txt").read_text()
    report = json.loads(run(MOCK, "dump", "--json", f"{stem}.pipe", cwd=DATA).out)
    assert report == json.loads((DATA / f"{stem}.json").read_text())
    # What the application did, which no golden file can change.
    (agent,) = report["agents"]
    assert (agent["release"], raw_sums(agent)["Inferences run"]) == (release, 5)
    assert list(executions(agent).values()) == [in_timeline] * 5
