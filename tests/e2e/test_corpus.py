"""Recordings of real Arm NN releases, and vendor files, against the values of independent readers."""

import json
from pathlib import Path

import pytest

from helpers.programs import CORPUS, MOCK, SIM, dump, executions, needs_corpus, over_tcp, raw_sums, run

pytestmark = needs_corpus


def files(*patterns):
    found = [path for pattern in patterns for path in sorted(CORPUS.glob(pattern))] if CORPUS else [Path("none")]
    assert found
    return pytest.mark.parametrize("path", found, ids=lambda path: path.name)


def expected_of(path):
    return json.loads(path.with_suffix(".expected.json").read_text())


def unordered(value):
    if isinstance(value, list):
        return sorted(map(unordered, value), key=str)
    return {key: unordered(value[key]) for key in sorted(value)} if isinstance(value, dict) else value


@files("pipe/*.bin")
def test_a_recording(path, serve):
    agent, expected = dump(path.read_bytes()), expected_of(path)
    for key in ("metadata", "devices", "counter_sets", "categories"):
        assert unordered(agent[key]) == unordered(expected[key])
    assert agent["release"] == path.stem.split("-")[1]
    assert {finding["severity"] for finding in agent["findings"]} <= {"note"}

    values = {}
    for capture in expected["captures"]:
        for uid, value in capture["values"].items():
            values.setdefault(int(uid), []).append(value)
    assert agent["capture_count"] == len(expected["captures"])
    assert {s["uid"]: (s["samples"], s["raw_sum"]) for s in agent["series"]} == {
        u: (len(v), sum(v)) for u, v in values.items()
    }
    counters = [counter for category in expected["categories"] for counter in category["counters"]]
    for series in agent["series"]:
        counter = next(c for c in counters if c["uid"] <= series["uid"] <= c["max_uid"])
        raw = values[series["uid"]]
        assert [series[key] for key in ("min", "max", "last")] == [
            v * counter["multiplier"] for v in (min(raw), max(raw), raw[-1])
        ]

    timeline = expected["timeline"]
    assert (agent["timeline"]["inferences"], executions(agent)) == (timeline["inferences"], timeline["layers"])
    if "layer_total_ns" in timeline:
        assert executions(agent, "total_ns") == timeline["layer_total_ns"]

    server = serve("--agents", 1)
    run(SIM, "replay", path, "--connect", server.address, "--speed", 50)
    assert server.wait()["agents"] == [over_tcp(agent)]


def test_gatordmocks_layout_byte_for_byte():
    path = CORPUS / "pipe/armnn-20.08-basic.bin"
    assert (
        run(MOCK, "dump", path, "--directory", "--style", "gatordmock").stdout
        == path.with_suffix(".gatordmock.txt").read_bytes()
    )


def assert_contains(ours, theirs, place=""):
    if isinstance(theirs, dict):
        # These keys describe the oracles, or hold one's own names.
        for key in theirs.keys() - {"oracle", "summary", "standard"}:
            assert_contains(ours[key], theirs[key], f"{place}.{key}")
    elif isinstance(theirs, list):
        for index, (our, their) in enumerate(zip(ours, theirs, strict=True)):
            assert_contains(our, their, f"{place}[{index}]")
    else:
        assert ours == theirs, place


@files("vendor/*.npd", "vendor/*.log", "vendor/*.data")
def test_a_vendor_file(path, serve):
    kind, expected = path.name.split("_")[0], expected_of(path)
    if not all(frame["consistent"] for frame in expected.get("frames", [])):
        del expected["microseconds_per_frame"]  # TI counts the stale frames in it.
    ours = json.loads(run(SIM, kind, path, "--json").out)
    assert_contains(ours, expected)

    server = serve("--agents", 1)
    run(SIM, kind, path, "--connect", server.address)
    run(SIM, kind, path, "--output", "recording")
    for agent in (server.wait()["agents"][0], dump(Path("recording").read_bytes())):
        sums = raw_sums(agent)
        assert agent["findings"] == []
        if kind == "npd":
            records = [record for network in expected["networks"] for record in network["records"]]
            assert sums == {name: sum(r[name] for r in records) for name in records[0].keys() - {"NodeId", "CoreID"}}
        elif kind == "tidl":
            totals = [frame["total"] for frame in expected["frames"] if frame["consistent"]]
            time = agent["timeline"]["inference_time"]
            assert (time["count"], time["total_ns"]) == (len(totals), 1000 * sum(totals))
        else:
            assert {name: sums[name] for name in expected["count_by_kind"]} == expected["count_by_kind"]


@files("vendor/ptt_*legacy*.data")
def test_legacy_ptt_headers_agree_with_a_pcie_model(path):
    def entries(document):
        return [entry for buffer in document["buffers"] for entry in buffer["entries"]]

    pairs = zip(entries(json.loads(run(SIM, "ptt", path, "--json").out)), entries(expected_of(path)), strict=True)
    known = [(ours, theirs["standard"]) for ours, theirs in pairs if theirs["standard"] and ours["kind"] != "UNKNOWN"]
    assert known
    for ours, model in known:
        number = model["requester_id"]
        assert (ours["requester"], int(ours["tag"], 16)) == (
            f"{number >> 8:02x}:{number >> 3 & 31:02x}.{number & 7}",
            model["tag"],
        )
        assert ours.get("address") == model.get("address")
        assert int(ours.get("register", "0"), 16) == model.get("register_offset", 0)
