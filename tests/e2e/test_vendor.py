"""The three vendor formats, on synthetic files that are written out here."""

import json
import random
import resource
import struct
from pathlib import Path

import pytest

from helpers.programs import SIM, codes, dump, executions, limit, optimized_only, raw_sums, run


def npd_record(size, node, core, busy, overflow=False):
    record = bytearray(size)
    struct.pack_into("<QQ8xII", record, 0, node, core, busy, overflow << 31 | 0x7FFF)
    return bytes(record)


def npd(size, records, net_count=1, count=None):
    header = struct.pack("<4s4I", b"VNPD", 2, 1, net_count, 2).ljust(256, b"\0")
    network = struct.pack("<64s5I", b"net\x1b\xff", 400, size * len(records), count or len(records), size, 2).ljust(
        144, b"\0"
    )
    return header + network + b"".join(npd_record(size, *record) for record in records)


NPD_RECORDS = [(7, 0, 4_000_000_000), (3, 1, 500), (7, 0, 4_000_000_000, True)]
T = 1_600_000_000_000_000


def tidl_frame(number, start, wait=None):
    wait = wait or start + 900
    events = [
        f"PFSA:Start,{start},1,{number % 2}",
        f"PFSA:End,{start + 10}",
        f"PFW:Start,{wait}",
        f"PFW:End,{wait + 100}",
    ]
    return [f"{number},EO1:{event}" for event in events]


TIDL_LINES = (
    tidl_frame(2, T + 2000, wait=T + 5) + tidl_frame(0, T) + tidl_frame(1, T + 500) + tidl_frame(3, T + 3000)[1:]
)
TIDL = "".join(line + "\n" for line in TIDL_LINES).encode()

# Two entries from real hardware, a fatal error message and an unknown kind.
PTT_4DW = struct.pack(
    "<16I",
    0x94208768,
    0x40,
    0x51010040,
    0,
    0x40200FFF,
    0x0080100F,
    0x400,
    0x10148,
    0x60000000,
    0x01000033,
    0,
    0,
    0x02000000,
    1,
    2,
    3,
)
PTT_8DW = struct.pack("<8I", 0xFFFFFFFF, 0, 0x60000000, 0x010002FF, 0x820, 0xAB44E710, 0, 750)


def perf(*payloads, pipe=True, kind=6, claimed=None):
    records = struct.pack("<IHHI4x", 66, 0, 16, 5) + bytes(8) + struct.pack("<IHHIIQ", 70, 0, 24, kind, 0, 23)
    for payload in payloads:
        records += struct.pack("<IHH3Q4I", 71, 0, 48, claimed or len(payload), 0, 0, 0, 0, 0, 0) + payload
    if pipe:
        return b"PERFILE2" + struct.pack("<Q", 16) + records
    return b"PERFILE2" + struct.pack("<6Q48x", 104, 144, 104, 0, 104, len(records)) + records


def read(kind, content, *options, status=0):
    result = run(SIM, kind, "-", "--json", *options, input=content, status=status)
    return json.loads(result.out), result.err


def as_agent(kind, content, *options):
    Path("trace").write_bytes(content)
    run(SIM, kind, "trace", "--output", "recording", *options)
    agent = dump(Path("recording").read_bytes())
    assert codes(agent) == []
    assert (agent["gatord"]["accepts"], agent["gatord"]["reason"]) == (True, "")
    return agent


@pytest.mark.parametrize("size", [128, 192, 256])
def test_npd(size):
    content = npd(size, NPD_RECORDS)
    (network,) = read("npd", content)[0]["networks"]
    assert [(node["node_id"], node["cycle"]) for node in network["nodes"]] == [(7, [8_000_000_000, 0]), (3, [0, 500])]
    assert [record["NN_TOTAL_BUSY_CYCLE_OVFL"] for record in network["records"]] == [0, 0, 1]
    assert ("NN_IDLE_CYCLE" in network["records"][0]) == (size > 128)
    text = run(SIM, "npd", "-", input=content).out
    row = next(line.split() for line in text.splitlines() if "node 7" in line)
    assert "8000000000+" in row and row[-1] == ("-" if size == 128 else "0") and "\x1b" not in text
    assert "NN_TOTAL_BUSY_CYCLE=500" in run(SIM, "npd", "-", "--fields", input=content).out

    agent = as_agent("npd", content)
    assert (agent["capture_count"], raw_sums(agent)["NN_TOTAL_BUSY_CYCLE"], executions(agent)) == (3, 8_000_000_500, {})
    assert "no real time" in agent["metadata"]["info"] and ("NN_IDLE_CYCLE" in raw_sums(agent)) == (size > 128)
    timed = as_agent("npd", content, "--clock-mhz", 500)
    assert executions(timed, "total_ns") == {"node 7 (busy time)": 16_000_000_000, "node 3 (busy time)": 1000}


def test_a_trace_agent_obeys_the_selection(serve, monkeypatch):
    server = serve("--agents", 1, commands="SET 10ms NN_TOTAL_BUSY_CYCLE")
    monkeypatch.setenv("GATORD_ADDRESS", server.address)
    run(SIM, "npd", "-", input=npd(128, NPD_RECORDS))
    assert raw_sums(server.wait()["agents"][0]) == {"NN_TOTAL_BUSY_CYCLE": 8_000_000_500}


def test_tidl_keeps_stale_and_missing_stamps_out_of_the_figures():
    log = read("tidl", TIDL)[0]
    assert [(frame["frame"], frame["consistent"]) for frame in log["frames"]] == [
        (0, True),
        (1, True),
        (2, False),
        (3, False),
    ]
    assert (log["latency_us"]["max"], log["microseconds_per_frame"]) == (1000, 750)
    text = run(SIM, "tidl", "-", input=TIDL).out
    assert all(part in text for part in ("EVE2", "EO1:PFW is stale", "EO1:PFSA:Start is missing", "1333.33 frames"))
    assert "device_type=1 device_id=1" in run(SIM, "tidl", "-", "--fields", input=TIDL).out
    agent = as_agent("tidl", TIDL)
    assert (agent["timeline"]["inferences"], executions(agent, "total_ns")) == (
        2,
        {"EO1": 2_000_000, "EO1:PFSA": 20_000, "EO1:PFW": 200_000},
    )
    assert {layer["backend"] for layer in agent["timeline"]["layers"]} == {"EVE1", "EVE2"}


def test_tidls_throughput_runs_to_the_frame_that_ends_last():
    lines = tidl_frame(0, T, wait=T + 9900) + tidl_frame(1, T + 100)
    assert read("tidl", "".join(line + "\n" for line in lines).encode())[0]["microseconds_per_frame"] == 5000


def test_an_ordinary_tidl_file_reads_like_a_clean_one():
    lines = [line.lower().replace(",", ",\t") for line in TIDL_LINES]
    random.Random(1).shuffle(lines)
    assert read("tidl", ("\ufeff" + " \r\n\r\n".join(lines)).encode()) == read("tidl", TIDL)
    assert read("tidl", b"")[0]["frames"] == []
    assert "line 2" in read("tidl", TIDL.replace(b"PFSA:End", b"PFSA:Fin", 1), status=1)[1]


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?", "####", "#NV"])
def test_a_spreadsheets_error_in_a_tidl_log_is_no_comment(cell):
    lines = ["# frame,event,time", "#" + TIDL_LINES[0], cell + TIDL_LINES[0][1:], *TIDL_LINES[1:], ""]
    message = read("tidl", "\n".join(lines).encode(), status=1)[1]
    assert f'line 3 is passed over: "{cell}" is not a frame number' in message and message.count("passed over") == 1


@pytest.mark.parametrize("column", range(4))
def test_an_empty_column_in_a_tidl_log(column):
    def joined(change):
        return "".join(",".join(change(line.split(","))) + "\n" for line in TIDL_LINES).encode()

    assert read("tidl", joined(lambda cells: [*cells[:column], "", *cells[column:]])) == read("tidl", TIDL)
    emptied = run(
        SIM, "tidl", "-", input=joined(lambda cells: [*cells[:column], "", *cells[column + 1 :]]), status=None
    )
    assert (
        emptied.returncode != 0 and f"column {column + 1} is empty" in emptied.err and "plain text" not in emptied.err
    )


@pytest.mark.parametrize("pipe", [True, False])
def test_ptt(pipe):
    content = perf(PTT_4DW, PTT_8DW, pipe=pipe)
    trace = read("ptt", content)[0]
    (completion, request, message, unknown), (write,) = (buffer["entries"] for buffer in trace["buffers"])
    assert (completion["kind"], completion["requester"], completion["time"], completion["payload_bytes"]) == (
        "Cpl",
        "51:00.1",
        0x768,
        64,
    )
    assert (request["requester"], request["address"], request["payload_bytes"]) == ("00:10.0", "0x40000010148", 0)
    assert (message["message"], unknown["kind"], unknown["dw1"]) == ("fatal error", "UNKNOWN", None)
    assert (write["address"], write["time"], write["payload_bytes"]) == ("0x820ab44e710", 750, 4096)
    assert all(
        part in run(SIM, "ptt", "-", input=content).out
        for part in ("51:00.1", "success", "fatal error", "no real time")
    )
    assert "Lower Address=64" in run(SIM, "ptt", "-", "--fields", input=content).out
    sums = raw_sums(as_agent("ptt", content))
    assert [sums[name] for name in ("MRd", "MWr", "Cpl", "Msg", "UNKNOWN", "IO", "Payload bytes")] == [
        1,
        1,
        1,
        1,
        1,
        0,
        4160,
    ]


def test_raw_ptt_buffers():
    assert read("ptt", PTT_4DW)[0]["entry_count"] == 4
    assert "Addr<47:32>" in read("ptt", PTT_8DW, "--pattern", 1)[0]["buffers"][0]["entries"][0]["dw2"]


@optimized_only
def test_a_large_ptt_trace_streams_and_its_totals_pass_32_bits():
    count = 4_000_000
    Path("big").write_bytes(perf(PTT_8DW * count))
    run(SIM, "ptt", "big", "--output", "recording", preexec_fn=limit(resource.RLIMIT_AS, 64 << 20))
    Path("big").unlink()
    assert raw_sums(dump(Path("recording").read_bytes()))["MWr bytes"] == 4096 * count


@pytest.mark.parametrize(
    ("kind", "content", "cut", "offset", "whole"),
    [
        ("npd", npd(128, NPD_RECORDS), 1, 656, lambda d: len(d["networks"][0]["records"]) == 2),
        ("npd", npd(128, NPD_RECORDS)[:100], 1, 99, lambda d: d["networks"] == []),
        ("npd", npd(128, NPD_RECORDS, net_count=2**32 - 1), 0, 384, lambda d: len(d["networks"]) == 1),
        ("npd", npd(128, NPD_RECORDS, count=2**32 - 1), 0, 328, lambda d: len(d["networks"][0]["records"]) == 3),
        ("tidl", TIDL, 4, TIDL.rindex(b"3,EO1"), lambda d: d["frames"][3]["stamps"]["eo1:pfw"][1] is None),
        ("ptt", perf(PTT_4DW), 1, 160, lambda d: d["entry_count"] == 3),
        ("ptt", perf(PTT_4DW, pipe=False), 16, 248, lambda d: d["entry_count"] == 3),
        ("ptt", perf(PTT_4DW, claimed=2**63), 0, 176, lambda d: d["entry_count"] == 4),
        ("ptt", PTT_8DW * 2, 5, 32, lambda d: d["entry_count"] == 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_gives_its_whole_records_and_the_offset(kind, content, cut, offset, whole):
    document, message = read(kind, content[: len(content) - cut], status=1)
    assert whole(document) and f"at offset {offset}:" in message


@pytest.mark.parametrize("kind", ["npd", "tidl", "ptt"])
def test_a_foreign_file_is_named(kind):
    samples = {
        "NPD": npd(128, NPD_RECORDS),
        "TIDL": TIDL,
        "perf.data": perf(PTT_4DW),
        "text": b"Dear reader,\n" * 20,
        "ELF": Path(SIM).read_bytes()[:9000],
        "unknown": random.Random(1).randbytes(4096),
    }
    del samples[{"npd": "NPD", "tidl": "TIDL", "ptt": "perf.data"}[kind]]
    for seems, content in samples.items():
        result = run(SIM, kind, "-", input=content, status=2)
        assert seems in result.err.split("seems to be")[1] and result.out == ""
    assert "Intel PT" in run(SIM, "ptt", "-", input=perf(PTT_4DW, kind=1), status=2).err
