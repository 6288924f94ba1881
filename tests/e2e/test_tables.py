"""Large models, reloads and equal names, in tables and in every other output."""

import re
from pathlib import Path

import pytest

from helpers.programs import MOCK, codes, dump, executions, run, seen
from helpers.wire import END, START, counter, wire

w = wire
LONG = "Constant:" + "a/very/long/path/" * 5
NAMES = [f"{LONG}{n}" for n in range(40)] + ["Conv2D:0:1", "Conv2D:0:2", "Softmax:0:3"]
MODEL = w.hello() + w.network(*NAMES) + w.inference(0, 1, *[10] * 40, 3_000_000, 5_000_000, 2_000_000)


def rows_in(text):
    """The first cell and the rest of each row of the first network's table."""
    lines = text.split("Network 1")[1].split("\n\n")[0].splitlines()[2:]
    return [re.split(r"  +", line.strip()) for line in lines]


def rows(*options):
    return rows_in(run(MOCK, "dump", "-", *options, input=MODEL).out)


def test_the_layers_that_matter_come_first_and_the_rest_is_summed():
    table = rows()
    assert [row[0] for row in table[:3]] == ["Conv2D:0:2", "Conv2D:0:1", "Softmax:0:3"]
    assert table[-1][:3] == ["33 more (see --all)", "33", "330 ns"]
    assert max(len(row[0]) for row in table) <= 42 and len({row[0] for row in table}) == len(table)


def test_options_choose_the_rows():
    assert [row[0] for row in rows("--top", 1)] == ["Conv2D:0:2", "42 more (see --all)"]
    assert [row[0] for row in rows("--all", "--order", "execution")] == NAMES
    assert [row[:5] for row in rows("--by", "kind")] == [
        ["Conv2D", "Cpu", "2", "2", "8.00 ms"],
        ["Softmax", "Cpu", "1", "1", "2.00 ms"],
        ["Constant", "Cpu", "40", "40", "400 ns"],
    ]
    assert [row[:3] for row in rows("--by", "BACKEND")] == [["Cpu", "43", "43"]]
    assert "layer, kind, backend" in run(MOCK, "dump", "-", "--by", "colour", status=2).err


def test_ctl_takes_the_same_options(serve):
    server = serve()
    server.deliver(MODEL)
    options = ("--top", 2, "--by", "kind", "--order", "execution")
    assert rows_in(server.ctl("dump", *options).out) == rows(*options)


def exported(stream, kind, *options):
    run(MOCK, "export", "-", "--format", kind, "-o", "out", *options, input=stream)
    return Path("out").read_bytes()


def test_unnamed_layers_are_told_apart_by_position():
    stream = w.hello() + w.network("<Unnamed>", "a", "<Unnamed>") + w.inference(0, 1, 1, 2, 4)
    assert executions(dump(stream), "total_ns") == {"<Unnamed> #1": 1, "a": 2, "<Unnamed> #3": 4}
    seen(stream, "layer '<Unnamed> #3' total == 4ns", passes=True)
    seen(stream, "layer '<Unnamed>' total == 5ns", passes=True)
    assert b"<Unnamed> #3" in exported(stream, "csv", "--spans") and b"<Unnamed> #3" in exported(stream, "perfetto")


def test_equal_counters_are_told_apart_by_device(serve):
    devices = [(1, 1, "NPU0"), (2, 1, "NPU1")]
    directory = w.directory([counter(0, "busy", device=1), counter(1, "busy", device=2)], devices)
    stream = w.metadata() + directory + w.capture(1, {0: 1, 1: 100})
    seen(stream, "counter busy device NPU0 total == 1", passes=True)
    seen(stream, "counter 'busy (NPU1)' total == 100", passes=True)
    assert "100 for" in seen(stream, "counter busy total < 5", passes=False)
    server = serve("--http", "127.0.0.1:0")
    server.deliver(stream)
    assert re.search(r'device="NPU1"} 100', server.http("/metrics")[1])
    outputs = [exported(stream, kind) for kind in ("csv", "perfetto", "html")] + [server.ctl("dump").stdout]
    assert all(b"busy (NPU0)" in output and b"busy (NPU1)" in output for output in outputs)


@pytest.mark.parametrize("limit", [65536, 1024])
def test_reloads_of_one_network_count_together(limit):
    names, loads = [f"layer{n}" for n in range(200)], 400
    parts = [w.hello(), w.declarations(), w.messages(w.vocabulary())]
    for load in range(loads):
        network, slow = 1000 * load, 10**9 if load == loads - 1 else 5
        runs = w.execution(network + 500, network + 2, 0, 5) + w.execution(network + 501, network + 400, 0, slow)
        parts.append(w.messages(w.load(network, names), runs))
    stream = b"".join(parts)
    agent = dump(stream, "--max-entities", limit)
    assert [network["loads"] for network in agent["timeline"]["networks"]] == [loads] and codes(agent) == []
    assert (len(agent["timeline"]["layers"]), executions(agent)["layer199"]) == (200, loads)
    assert "1.00 s" in seen(stream, "layer layer199 max < 1ms", "--max-entities", limit, passes=False)


def test_ethos_n_events_are_grouped_and_crowd_nothing_out():
    def event(n):
        guid = 10**6 + n
        return w.text(guid, "name", f"EthosN FirmwareDmaRead {n}") + w.stamp(guid, START, n) + w.stamp(guid, END, n + 2)

    events = b"".join(w.messages(*map(event, range(first, first + 100))) for first in range(0, 70_000, 100))
    later = w.messages(w.load(0, ["a"])) + w.inference(0, 1, 5)
    agent = dump(w.hello() + w.declarations() + w.messages(w.vocabulary()) + events + later)
    spans = [(span["name"], span["count"], span["total_ns"]) for span in agent["timeline"]["other_spans"]]
    assert (spans, executions(agent), codes(agent)) == ([("EthosN FirmwareDmaRead", 70_000, 140_000)], {"a": 1}, [])
