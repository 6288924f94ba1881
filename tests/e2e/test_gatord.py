"""What real gatord would do with a stream, and its conversation."""

import json
import os
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from helpers.programs import CORPUS, MOCK, SIM, SOURCE, dump, hang_up, needs_corpus, read_packet, run, seen
from helpers.wire import ACK, counter, wire

T = 10**12
METADATA = wire.metadata(table=range(8))
HELLO = METADATA + wire.directory([counter(0), counter(1)])
CAPTURES = b"".join(wire.capture(T + i, {0: 1, 1: 1}) for i in range(100))


def patched(stream, offset, word):
    return stream[:offset] + struct.pack("<I", word) + stream[offset + 4 :]


def verdict_on(stream):
    out = run("sh", "-c", f"'{MOCK}' dump --json - || true", input=stream).out
    return json.loads(out)["agents"][0]["gatord"] if out else {"accepts": False}


def twins(**records):
    key = "device" if "devices" in records else "set"
    return wire.directory([counter(0, "x", **{key: 1}), counter(1, "x", **{key: 2})], **records)


@pytest.mark.parametrize(
    ("before", "packet", "reason"),
    [
        (b"", wire.metadata(table=()), "is empty"),
        (b"", wire.metadata(table=(0, 2)), "that gatord sends"),
        (b"", wire.metadata(table=(1, 3, 6)), "that an agent sends"),
        (b"", patched(METADATA, 28, 0), "hardware version has the offset 0"),
        (b"", patched(METADATA, 0, 1), "bits 15:0"),
        (HELLO + CAPTURES, patched(wire.capture(T, {0: 1, 1: 1}), 0, 3 << 26 | 0x100), "bits 15:0"),
        (HELLO, wire.packet(5, 1), "family 5 and id 1"),
        (HELLO + wire.declarations(), wire.pack("III", 1 << 26 | 1 << 16, 1 << 24, 0), "sequence flag"),
        (METADATA, twins(devices=[(1, 1, "NPU"), (2, 1, "NPU")]), "two counters"),
        (METADATA, twins(sets=[(1, 1, "S"), (2, 1, "S")]), "two counters"),
    ],
    ids=range(10),
)
def test_a_stream_without_errors_that_gatord_drops(before, packet, reason):
    stream = before + packet + (CAPTURES if before.endswith(CAPTURES) else b"")
    agent = dump(stream, status=1)
    assert agent["protocol"] == "pipe"
    assert (agent["gatord"]["accepts"], agent["gatord"]["offset"]) == (False, len(before))
    assert reason in agent["gatord"]["reason"]
    allow = ("--allow", "gatord-drops")
    assert reason in seen(stream, "gatord accepts", *allow, passes=False)
    holds = "captures < 1000" if CAPTURES in stream else "captures == 0"
    assert "ALLOW gatord-drops" in seen(stream, holds, passes=False)
    last_line = seen(stream, holds, *allow, passes=True).splitlines()[-1]
    assert last_line.startswith("PASSED") and "gatord would DROP 1 agent" in last_line


@pytest.mark.parametrize(
    ("stream", "losses"),
    [
        (HELLO + CAPTURES, []),
        (METADATA + wire.directory([counter(0, set=1)], sets=[(1, 0, "S")]), ["set-count-zero"]),
        (METADATA + wire.directory([counter(0, "a b"), counter(1, "a_b")]), ["counter-key-shared"]),
        (METADATA + wire.directory([counter(0, "a b", set=1), counter(1, "a_b", set=1)], sets=[(1, 2, "S")]), []),
        (HELLO + CAPTURES + wire.packet(3, 0, wire.pack("QHIHI", T, 0, 1, 0, 2)) + CAPTURES, ["uid-repeated"]),
        (HELLO + wire.capture(5, {0: 1}), ["foreign-clock"]),
        (HELLO + CAPTURES[:28] + wire.directory([counter(2)]) + wire.capture(17 * 10**17, {2: 1}), ["foreign-clock"]),
    ],
    ids=range(7),
)
def test_what_gatord_keeps_and_loses(stream, losses):
    verdict = dump(stream)["gatord"]
    assert verdict["accepts"] and [loss["code"] for loss in verdict["losses"]] == losses
    assert ("LOSE" in seen(stream, "gatord accepts", passes=True)) == bool(losses)


def test_the_clock_of_a_live_agent_on_this_machine(serve):
    server = serve(listen=["unix:socket"])
    for pid, age in ((os.getpid(), 0), (os.getpid(), 15 * 10**9), (os.getpid() + 1, 15 * 10**9)):
        peer = server.agent(wire.hello(pid=pid, table=range(8)))
        read_packet(peer)
        peer.sendall(wire.capture(time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW) - age, {0: 1}))
        hang_up(peer)
    assert [len(agent["gatord"]["losses"]) for agent in server.stop()["agents"]] == [0, 1, 0]


@needs_corpus
def test_every_stream_that_gatord_labelled():
    rows = [line.split("|") for line in (CORPUS / "gatord/README.md").read_text().splitlines() if line.startswith("|")]
    labels = {name: row[1] for row in rows[2:] for name in row[2].split("`")[1::2]}
    assert len(labels) == len(list(CORPUS.glob("gatord/*.pipe")))
    for name, label in labels.items():
        verdict = verdict_on((CORPUS / "gatord" / f"{name}.pipe").read_bytes())
        assert (verdict["accepts"], bool(verdict["losses"])) == ("keeps" in label, "loses" in label), name
    for path in CORPUS.glob("pipe/*.bin"):
        assert verdict_on(path.read_bytes())["accepts"] == (path.name >= "armnn-20.05"), path

    base = (CORPUS / "gatord/base.pipe").read_bytes()
    mutants = [json.loads(line) for line in (CORPUS / "gatord/mutants.jsonl").read_text().splitlines()]
    with ThreadPoolExecutor(2) as pool:
        verdicts = pool.map(lambda m: verdict_on(patched(base, m["offset"], m["word"]))["accepts"], mutants)
    assert [mutant for mutant, accepts in zip(mutants, verdicts, strict=True) if accepts != mutant["accepts"]] == []


STOPS = [wire.packet(0, 7), wire.packet(0, 4), wire.packet(0, 5)]


def test_like_gatord(serve):
    peer = serve("--like", "gatord").agent(METADATA)
    assert [read_packet(peer) for _ in range(4)] == [ACK, *STOPS]
    # The capture starts although no directory has come.
    assert [read_packet(peer) for _ in range(2)] == [wire.packet(0, 6), wire.packet(0, 4)]
    for _ in range(2):
        peer.sendall(HELLO[len(METADATA) :])
        assert read_packet(peer) == wire.selection(1000, 0, 1)
    assert hang_up(peer) == b""


def test_like_gatord_with_a_selection_of_the_files_own(serve):
    sent = serve("--like", "GATORD", commands="SET 20ms c1").deliver(HELLO)
    assert sent == b"".join([ACK, *STOPS, wire.packet(0, 6), wire.selection(20_000, 1)])
    assert "gatord" in run(MOCK, "serve", "--like", "streamline", status=2).err


@pytest.mark.parametrize("options", [[], ["--byte-order", "big"]])
def test_gatord_accepts_the_simulator_and_loses_nothing(options):
    Path("f").write_text("AWAIT captures > 3 WITHIN 50s\nEXPECT gatord accepts")
    scenario = [SIM, "play", SOURCE / "configs/npu.toml", "--duration", "1s", *options]
    run(MOCK, "run", "--listen", "unix:socket", "--like", "gatord", "-f", "f", "--report", "r", "--", *scenario)
    (agent,) = json.loads(Path("r").read_text())["agents"]
    assert (agent["selection"]["period_us"], agent["gatord"]["losses"]) == (1000, [])
