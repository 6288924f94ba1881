"""Exports, metrics and the page, in the tools that read them, and with hostile names."""

import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers.perfetto import query_perfetto
from helpers.programs import (
    CORPUS,
    MOCK,
    SIM,
    SOURCE,
    dump,
    executions,
    needs_corpus,
    optimized_only,
    recordings,
    run,
    until,
)
from helpers.wire import END, START, counter, wire

NASTY = b'=1+"q",</script><img src=x onerror="document.title=6*7">\n\x1b[2J\\ \xff&'
SPELLED = '=1+"q",</script><img src=x onerror="document.title=6*7">\\n\\x1b[2J\\ \\xff&'
HOSTILE = (
    wire.metadata(name=NASTY)
    + wire.directory(
        [counter(0, NASTY, description=NASTY, units=NASTY, device=1)], devices=[(1, 1, NASTY)], category=NASTY
    )
    + wire.capture(1, {0: 5})
    + wire.capture(2, {0: 6})
    + wire.network(NASTY, backend=NASTY)
    + wire.inference(0, 10, 7)
)
SECOND = 10**9


def export(stream, *options, status=0):
    return run(MOCK, "export", "-", "-o", "-", "--format", *options, input=stream, status=status).stdout


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline="")))


def test_csv_has_a_row_per_sample_or_span():
    stream = (
        wire.metadata()
        + wire.directory([counter(4, "x", max_uid=5, multiplier=-0.5)])
        + wire.capture(9, {5: 3})
        + wire.job(0, 7, 42, {4: 2})
    )
    keys = ("timestamp_ns", "uid", "name", "core", "raw", "value", "job")
    assert [[row[key] for key in keys] for row in rows(export(stream, "csv"))] == [
        ["9", "5", "x", "1", "3", "-1.5", ""],
        ["7", "4", "x", "0", "2", "-1", "42"],
    ]
    assert len(rows(export(stream + b"cut", "csv", status=1))) == 2
    spans = rows(export(wire.hello() + wire.network("a") + wire.inference(0, 10, 7), "csv", "--spans"))
    assert [(row["kind"], row["name"], row["start_ns"], row["duration_ns"]) for row in spans] == [
        ("layer", "a", "10", "7"),
        ("inference", "inference", "10", "7"),
    ]


def test_an_export_never_destroys_its_input_or_leaves_half_a_file():
    Path("r").write_bytes(HOSTILE)
    run(MOCK, "export", "r", "--format", "csv", "-o", "./r", status=2)
    run(MOCK, "export", "r", "absent", "--format", "csv", "-o", "out", status=2)
    assert os.listdir() == ["r"] and Path("r").read_bytes() == HOSTILE


def test_a_hostile_name_is_harmless_and_readable_in_every_text(serve):
    server = serve(
        "-e", "--http", "127.0.0.1:0", "--record", "r", "--junit", "junit", commands='EXPECT counter "=*" total == 0'
    )
    server.deliver(HOSTILE)
    texts = [server.ctl(action).out for action in ("status", "dump")]
    metrics = server.http("/metrics")[1]
    report = server.stop(status=1)
    (recording,) = recordings("r")
    texts += [run(MOCK, "dump", recording, *options).out for options in ([], ["--packets"], ["--style", "gatordmock"])]
    texts += [server.out, server.err, run(MOCK, "diff", recording, recording).out]
    texts.append(ElementTree.parse("junit").find(".//failure").text)
    for text in texts:
        assert "\x1b" not in text and "\\n\\x1b[2J" in text
    assert re.fullmatch(r"[\w.-]+", recording.name)
    assert report["agents"][0]["series"][0]["name"] == NASTY.decode(errors="backslashreplace")
    assert rows(export(HOSTILE, "csv"))[0]["name"] == "'" + SPELLED.replace("\\n", "\n")
    assert SPELLED.encode() in export(HOSTILE, "perfetto")
    assert SPELLED.replace("\\", "\\\\").replace('"', '\\"') in metrics
    run("promtool", "check", "metrics", input=metrics.encode())


def test_the_number_of_metric_series_is_bounded(serve):
    server = serve("--http", "127.0.0.1:0", "--quiet")
    server.deliver(
        wire.metadata()
        + wire.directory([counter(0, max_uid=19_999)])
        + wire.capture(1, dict.fromkeys(range(20_000), 1))
    )
    lines = [line for line in server.http("/metrics")[1].splitlines() if not line.startswith("#")]
    assert len(lines) < 10_020 and "gatord_series_omitted 10006" in lines


@optimized_only
def test_prometheus_sums_two_servers_exactly(serve, spawn):
    servers = [serve("--http", "127.0.0.1:0") for _ in range(2)]
    directory = wire.directory([counter(0, "Inferences run"), counter(1, "Depth", kind=1)])
    for number, server in enumerate(servers):
        server.deliver(
            wire.metadata() + directory + wire.capture(1, {0: 2**32 - 1, 1: 9}) + wire.capture(2, {0: number, 1: 4})
        )
    config = (SOURCE / "configs/prometheus.yml").read_text().replace("5s", "100ms")
    Path("config").write_text(
        config.replace('["127.0.0.1:4243"]', json.dumps([server.ready["http"] for server in servers]))
    )
    with open("log", "wb") as log:
        spawn(
            "prometheus",
            "--config.file=config",
            "--storage.tsdb.path=data",
            "--web.listen-address=127.0.0.1:0",
            stderr=log,
        )
    address = until(lambda: re.search(r'"Listening on" address=(\S+)', Path("log").read_text()))[1]
    until(lambda: "ready to receive" in Path("log").read_text())

    def query(expression):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}") as response:
            return [result["value"][1] for result in json.load(response)["data"]["result"]]

    until(lambda: query("count(gatord_absolute_value == 4)") == ["2"])
    assert query('sum(gatord_delta_total{counter="Inferences run"})') == [str(2**33 - 1)]


def page_in_chromium(url):
    flags = "--headless --disable-gpu --disable-quic --no-first-run"
    flags += " --disable-background-networking --disable-component-update --disable-sync"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    page = run(
        shutil.which("chromium"),
        *flags.split(),
        "--user-data-dir=browser",
        "--virtual-time-budget=3000",
        "--dump-dom",
        url,
        timeout=180,
    ).out
    return re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.S)


@optimized_only
def test_the_exported_page_works_offline_and_keeps_names_as_text():
    Path("page.html").write_bytes(export(HOSTILE, "html"))
    page = page_in_chromium(Path("page.html").resolve().as_uri())
    assert "<title>gatord-mock</title>" in page and "<img" not in page
    assert all(
        part in page
        for part in ("PASSED", "forbidden-character", "<canvas", 'class="bar"', "&lt;img src=x", "\\n\\x1b[2J")
    )


@optimized_only
def test_the_live_page_lists_agents(serve):
    server = serve("--http", "127.0.0.1:0", "--quiet")
    run(SIM, "play", "--connect", server.address, "--agents", 50, "--duration", "300ms")
    page = page_in_chromium(f"http://{server.ready['http']}/#agent=7")
    assert page.count("<button") == 50 and all(
        part in page for part in ("50 left", "Agent 7: npu-sim", "softmax", "<canvas")
    )


def test_a_long_series_is_thinned_and_keeps_its_peak():
    page = export(
        wire.hello() + b"".join(wire.capture(t, {0: 987_654 if t == 54_321 else 1}) for t in range(100_000)), "html"
    ).decode()
    history = json.loads(re.search(r'application/json">(.*?)</script>', page, re.S)[1])["details"][0]["series"][0][
        "history"
    ]
    assert len(history) <= 1000 and [point[3] for point in history].count(987_654) == 1


@needs_corpus
@optimized_only
def test_perfettos_own_engine_agrees_with_dump():
    wall = 1_700_000_000 * SECOND
    own_clock = wire.messages(
        wire.text(900, "name", "DMA"), wire.stamp(900, START, wall), wire.stamp(900, END, wall + 70)
    )
    overlapping = b"".join(wire.inference(n, 500 * SECOND + 6 * n, 0, 10, 0) for n in range(12_000))
    Path("hard").write_bytes(
        wire.hello() + wire.network("x", "y", "z") + overlapping + own_clock + wire.capture(wall, {0: 1})
    )
    run(SIM, "tidl", CORPUS / "vendor/tidl_two_eo.log", "--output", "tidl")
    paths = [*sorted(CORPUS.glob("pipe/*.bin")), Path("tidl"), Path("hard"), Path("hard")]
    run(MOCK, "export", *paths, "--format", "perfetto", "-o", "trace")

    slices, counters = {"DMA": [2, 140]}, {}
    for agent in (dump(path.read_bytes()) for path in paths):
        time, totals = agent["timeline"]["inference_time"], executions(agent, "total_ns")
        for name, figures in [
            ("inference", (time["count"], time["total_ns"])),
            *((n, (c, totals[n])) for n, c in executions(agent).items()),
        ]:
            slices[name] = [a + b for a, b in zip(slices.get(name, (0, 0)), figures, strict=True)]
        for series in agent["series"]:
            name = series["name"] + (f" ({series['units']})" if series["units"] else "")
            counters[name] = counters.get(name, 0) + series["samples"]
    seen, samples, processes, orphans, length, problems = query_perfetto(
        "select name, count(*), sum(dur) from slice group by name",
        "select name, count(*) from counter join counter_track t on track_id = t.id group by name",
        "select count(*) from process where name is not null",
        "select count(*) from slice s left join slice p on s.parent_id = p.id "
        "where s.name = 'softmax' and p.name is not 'inference'",
        "select end_ts - start_ts from trace_bounds",
        "select name from stats where severity != 'info' and value > 0",
    )
    assert {name: [count, total] for name, count, total in seen} == slices
    assert "Busy cycles [core 3] (cycles)" in dict(samples)
    for name, count in samples:
        counters[re.sub(r" \[core \d+\]", "", name)] -= count
    assert (set(counters.values()), processes, orphans, problems) == ({0}, [(len(paths),)], [(0,)], [])
    assert length[0][0] < 60 * SECOND


@pytest.mark.parametrize("command", [(MOCK, "export", "r", "--format", "csv", "-o", "out"), (SIM, "ptt", "t")])
def test_progress_is_shown_only_on_a_terminal(command):
    Path("r").write_bytes(wire.hello())
    Path("t").write_bytes(wire.pack("4I", 0x94208768, 0x40, 0x51010040, 0))
    assert run(*command).err == ""
    reader, terminal = pty.openpty()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert b"100%" in os.read(reader, 999)
