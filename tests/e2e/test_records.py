"""A stored run can be found and trusted later, and is never destroyed or skipped."""

import csv
import gzip
import json
import os
import resource
import shutil
import signal
import socket
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest

from helpers import annotate
from helpers.programs import DEADLINE, MOCK, SIM, SOURCE, hang_up, job, limit, reasons, recordings, run, until
from helpers.wire import wire

CAPTURES = b"".join(wire.capture(time, {0: 1}) for time in range(1, 500))


def record_of(recording):
    return json.loads(Path(f"{recording}.record.json").read_text())


def listed(*words):
    answer = json.loads(run(MOCK, "list", "--json", *words).out)
    assert answer["format"] == 1
    return answer["runs"]


def dumped(*words, status=0):
    return json.loads(run(MOCK, "dump", "--json", *words, status=status).out)


def run_replay(stream, *options, then="true", status=0):
    Path("stream").write_bytes(stream)
    script = f"{SIM} replay stream --speed max; {then}"
    return run(MOCK, "run", "--record", "runs", *options, "--", "sh", "-c", script, status=status)


def test_a_record_has_what_the_bytes_cannot_say():
    run_replay(wire.model_run(["a"], [[10], [30], [20]], name="app", pid=7), "--label", "board=a")
    (recording,) = recordings("runs")
    record = record_of(recording)
    (agent,) = dumped(recording)["agents"]
    assert record.pop("started") <= record.pop("ended") and record.pop("peer").startswith("127.0.0.1:")
    program = record.pop("program")
    assert (program["name"], program["status"]) == ("sh", 0) and min(
        program["duration_ns"], program["memory_bytes"]
    ) > 0
    assert record == {
        "format": 1,
        "host": socket.gethostname(),
        "process": "app",
        "pid": 7,
        "labels": {"board": "a", "peer": "127.0.0.1"},
        "ending": "agent",
        "bytes": recording.stat().st_size,
        "inferences": 3,
        "median_inference_ns": agent["timeline"]["inference_time"]["p50_ns"],
        "findings": [],
        "passed": True,
        "verdict": "passed",
        "reasons": [],
    }
    for bound, status in (("< 1GiB", 0), ("< 1KiB", 1)):
        run(MOCK, "check", "runs", "-f", "-", input=f"EXPECT program memory {bound}".encode(), status=status)


def test_a_record_of_format_1_still_opens():
    shutil.copy(SOURCE / "tests/data/preloaded-20.08.pipe", "a.pipe")
    shutil.copy(SOURCE / "tests/data/record-1.json", "a.pipe.record.json")
    (one,) = listed("a.pipe")
    assert (one["labels"], one["verdict"], one["inferences"]) == ({"board": "a", "peer": "127.0.0.1"}, "failed", 5)
    assert reasons(dumped("a.pipe", status=1)) == ["failed-run"]


def cut_by_the_limit(serve):
    server = serve("--record", "runs", "--max-recording", len(job(2)) + 100)
    server.deliver(job(2) + CAPTURES)
    return "recording-limit"


def cut_by_a_crash(serve):
    server = serve("--record", "runs")
    with server.agent(job(2)):
        until(lambda: [path.stat().st_size for path in recordings("runs")] == [len(job(2))])
        assert [one["verdict"] for one in listed("runs")] == ["pending"]
        server.process.kill()
        server.process.wait()
    return "cut-recording"


def cut_by_a_stop(serve):
    server = serve("--record", "runs")
    with server.agent(job(2) + CAPTURES[:5]):
        server.await_that("inferences == 2")
        server.stop()
    return "cut-by-server"


def cut_by_a_full_disk(serve):
    size = len(job(2)) + len(CAPTURES[: 100 * len(wire.capture(1, {0: 1}))])
    serve("--record", "runs", "--quiet", preexec_fn=limit(resource.RLIMIT_FSIZE, size)).deliver(job(2) + CAPTURES)
    return "recording-failed"


def cut_in_a_copy(serve):
    serve("--record", "runs").deliver(job(2) + CAPTURES)
    os.truncate(recordings("runs")[0], len(job(2)))
    return "cut-recording"


def cut_by_the_programs_crash(serve):
    run_replay(job(2), then="kill -SEGV $$", status=128 + signal.SIGSEGV)
    return "failed-run"


def cut_by_the_end_of_run(serve):
    run_replay(job(2), then="kill -KILL $PPID", status=-signal.SIGKILL)
    return "failed-run"


def cut_in_an_open_session(serve):
    server = serve("--record", "runs")
    server.deliver(job(2), address=server.open("")["address"])
    server.process.kill()
    server.process.wait()
    return "failed-run"


@pytest.mark.parametrize("cut", [value for name, value in globals().copy().items() if name.startswith("cut_")])
def test_a_recording_that_was_cut_says_so_and_cannot_become_golden(serve, cut):
    code = cut(serve)
    Path("good.pipe").write_bytes(job(2))
    Path("f").write_text("EXPECT inferences == 2")
    Path("link.pipe").symlink_to(recordings("runs")[0])
    for words in (["runs"], sorted(Path("runs").iterdir()), ["link.pipe"]):
        assert reasons(dumped(*words, status=1))[0] == code
    run("sh", "-c", f"{MOCK} dump - <link.pipe", status=1)
    assert code in run(MOCK, "check", "runs", "-f", "f", status=1).out
    assert code in run(MOCK, "learn", "runs", "-o", "learnt", status=1).err and not Path("learnt").exists()
    run(MOCK, "diff", "runs", "good.pipe", "--tolerance", 1e9, status=1)
    assert run(MOCK, "diff", "runs", "good.pipe", "--slower", 10, status=None).returncode != 0
    assert [one["verdict"] != "passed" for one in listed("runs")] == [True]
    run(MOCK, "check", "runs", "-f", "f", "--allow", code, "--allow", "gatord-drops")


def test_a_folder_of_annotations_has_a_record_too(serve):
    name = f"records-{os.getpid()}"
    server = serve("--record", "runs", "--annotations-name", name, "--label", "board=a")
    threads = [annotate.connect(name) for _ in range(2)]
    for number, thread in enumerate(threads, 1):
        thread.sendall(annotate.greeting(number, 70) + annotate.marker(1, "m"))
    server.await_that("marker m == 2")
    for thread in threads:
        hang_up(thread)
    (agent,) = dumped(*Path("runs").iterdir(), "--where", "board=a")["agents"]
    (folder,) = recordings("runs")
    assert agent["threads"] == 2 and [one["path"] for one in listed("runs")] == [str(folder)]
    min(folder.iterdir()).unlink()
    assert reasons(dumped("runs", status=1)) == ["cut-recording"]


def test_the_verdict_of_a_run_is_in_each_of_its_records():
    run_replay(job(1), "--agents", 3, "--linger", 0, then=f"{SIM} replay stream --speed max", status=1)
    assert [(one["verdict"], reasons(one)) for one in listed("runs")] == [("failed", ["run-failed"])] * 2


def test_labels_are_shown_everywhere_and_choose_everywhere(serve):
    hostile = 'a "b",\n\x1b[2J=é'
    server = serve("--http", "127.0.0.1:0", "--record", "runs", "--label", "lab=one", "--label", "board=none")
    for count, label in enumerate(("board=a", f"core={hostile}"), 1):
        session = server.open("", "--label", label)
        server.deliver(job(count) + CAPTURES, session["address"])
        server.ctl("close", session["session"])
    labels = [{"board": "a"}, {"board": "none", "core": hostile}]
    labels = [{**own, "lab": "one", "peer": "127.0.0.1"} for own in labels]
    assert [[agent["labels"] for agent in all] for all in (server.live()["agents"], listed("runs"))] == [labels] * 2
    metrics = server.http("/metrics")[1]
    assert 'gatord_captures_total{agent="1",process="test",board="a",lab="one"} 499' in metrics
    assert 'peer="127.0.0.1"} 1' in metrics and "label_core=" in metrics
    run("promtool", "check", "metrics", input=metrics.encode())
    run(MOCK, "export", "runs", "--format", "csv", "-o", "all.csv")
    rows = list(csv.DictReader(open("all.csv", newline="")))
    assert [(row["board"], row["label_core"][:6]) for row in (rows[0], rows[-1])] == [("a", ""), ("none", 'a "b",')]
    until(lambda: "Summary of agent 2" in server.out)
    texts = [server.out, server.ctl("status").out, run(MOCK, "dump", "runs").out, run(MOCK, "list", "runs").out]
    assert all("board=a" in text and "\x1b" not in text for text in texts) and len(texts[-1].splitlines()) == 3

    Path("f").write_text("EXPECT inferences == 1\nEXPECT agents == 1")
    for check in (server.ctl_command("check", "--wait", 0), (MOCK, "check", "runs")):
        run(*check, "-f", "f", "--where", "board=a", "--where", "peer=127.0.0.1")
        run(*check, "-f", "f", "--where", f"core={hostile}", status=1)
        assert run(*check, "-f", "f", "--where", "board=A", status=None).returncode != 0
    assert len(server.http("/api/v1/report?where=board%3Da&where=lab=one")[1]["agents"]) == 1
    assert "inferences == 1" in run(MOCK, "learn", "runs", "--where", "board=a").out
    assert " against " not in run(MOCK, "diff", "runs", "runs", "--where", "board=a").out
    assert listed("runs", "--where", "board=b") == []
    for wrong in ("board", "=a", "peer=me", "a b=c", "a=" + "x" * 257):
        assert "--label" in server.ctl("open", "--label", wrong, status=2).err


def test_list_has_recordings_without_a_record_in_their_place():
    run_replay(job(2))
    Path("runs/20200102T030405Z-agent0001-old-1.pipe").write_bytes(job(3, name="old") + b"cut")
    Path("runs/broken.pipe").write_bytes(b"")
    result = run(MOCK, "list", "runs", status=2)
    _, old, new = (line.split() for line in result.out.splitlines())
    assert (
        old[:5] == ["2020-01-02T03:04:05Z", "failed:", "truncated-stream", "old", "3"] and "broken.pipe" in result.err
    )
    assert new[1:4] == ["passed", "test", "2"] and new[5] == "ns"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-20], "line"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "format 2"),
        (lambda text: text.replace('"ending"', '"other"'), "ending"),
        (lambda text: "[" * 500_000, "nested"),
        (lambda text: "\ufeff" + text.replace("\n", "\r\n\t"), None),
    ],
)
def test_a_damaged_record_is_refused(change, cause):
    run_replay(job(2))
    (record,) = Path("runs").glob("*.json")
    record.write_text(change(record.read_text()), newline="")
    result = run(MOCK, "dump", "runs", status=2 if cause else 0)
    assert not cause or (cause in result.err and record.name in result.err)


def test_a_glob_names_each_run_once():
    run_replay(job(2))
    run_replay(job(2))
    first, first_record, second, second_record = sorted(Path("runs").iterdir())
    assert len(dumped(*Path("runs").iterdir())["agents"]) == 2 and len(dumped(first_record)["agents"]) == 1
    run(MOCK, "diff", first, first_record, second, second_record)
    run(MOCK, "diff", first, first_record, status=2)
    second.unlink()
    assert len(dumped(*Path("runs").iterdir())["agents"]) == len(dumped("runs")["agents"]) == 1


def test_a_link_is_no_further_run():
    run_replay(job(2))
    for name in ("latest.pipe", "0.pipe"):
        Path("runs", name).symlink_to(recordings("runs")[-1].resolve())
    assert len(listed("runs")) == len(listed(*Path("runs").iterdir())) == 1
    assert len(listed("runs/latest.pipe", "runs/0.pipe")) == 1


def test_a_missing_run_is_not_passed_over():
    run_replay(job(2), "--label", "board=a", then="exit 3", status=3)
    (failed,) = recordings("runs")
    run_replay(job(2), "--label", "board=b")
    assert "typo" in run(MOCK, "dump", "runs", "typo", "--where", "board=b", status=2).err
    failed.rename("runs/renamed.pipe")
    for words in (["runs"], list(Path("runs").iterdir())):
        assert failed.name in run(MOCK, "dump", *words, status=2).err
    assert len(dumped("runs", "--where", "board=b")["agents"]) == 1
    listing = run(MOCK, "list", "runs", status=2)
    assert failed.name in listing.err and "board=b" in listing.out


def test_no_output_replaces_a_recording_an_input_or_another_output():
    run_replay(job(2))
    recording, record = sorted(Path("runs").iterdir())
    Path("golden").write_bytes(job(1))
    Path("link").symlink_to(record)
    Path("f").write_text("LIST")
    Path("app").write_text("#!/bin/sh\n")
    Path("app").chmod(0o755)
    Path("c.toml").write_text('commands = "f"\nlog_file = "f"')
    Path("old.2").write_bytes(job(1))
    Path("a.gz").write_bytes(gzip.compress(job(1)))
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    commands = [
        ("run", "--config", "c.toml", "--", "true"),
        ("run", "--report", "app", "--", "./app"),
        ("run", "-f", "f", "--pid-file", "./f", "--", "true"),
        ("run", "--report", "same", "--junit", "runs/../same", "--", "true"),
        ("run", "--record", "same", "--report", "same", "--", "true"),
        ("run", "--log-file", "old", "--", "true"),
        ("conform", "--report", "same", "--junit", "same", "--", "true"),
        ("serve", "--config", "c.toml", "--log-file", "log", "--ready-file", "c.toml"),
    ]
    for target in (recording, record, "golden", "link", "a.gz"):
        commands += [("learn", "-o", target, "stream"), ("export", "stream", "--format", "csv", "-o", target)]
        commands += [("run", option, target, "--", "true") for option in ("--report", "--log-file")]
    for words in commands:
        assert "choose another name" in run(MOCK, *words, status=2).err, words
    assert "also an input" in run("sh", "-c", f"{MOCK} check stream -f - --junit f <f", status=2).err
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_a_replaced_file_keeps_its_mode():
    Path("r.pipe").write_bytes(job(1))
    for words in (["learn", "r.pipe", "-o"], ["export", "r.pipe", "--format", "html", "-o"]):
        run(MOCK, *words, "out")
        Path("out").chmod(0o604)
        run(MOCK, *words, "out")
        assert stat.S_IMODE(Path("out").stat().st_mode) == 0o604


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_no_temporary_file(spawn, number):
    Path("long.pipe").write_bytes(wire.hello() + CAPTURES * 40)
    Path("out").write_text("earlier")
    process = spawn(MOCK, "export", "long.pipe", "-", "--format", "csv", "-o", "out", stdin=subprocess.PIPE)
    until(lambda: "wchar: 0" not in Path(f"/proc/{process.pid}/io").read_text())
    process.send_signal(number)
    assert process.wait(DEADLINE) == -number
    assert sorted(os.listdir()) == ["long.pipe", "out"] and Path("out").read_text() == "earlier"


def test_a_linked_folder_is_read_once():
    Path("runs").mkdir()
    Path("elsewhere").mkdir()
    Path("runs/good.pipe").write_bytes(job(1))
    Path("runs/notes.txt").write_text("no recording")
    Path("elsewhere/bad.pipe").write_bytes(job(1) + b"cut")
    for link, target in (("runs/a", "../elsewhere"), ("runs/b", "../elsewhere"), ("elsewhere/back", "../runs")):
        Path(link).symlink_to(target)
    assert len(dumped("runs", status=1)["agents"]) == 2


def packed(path):
    with tarfile.open(path, "w") as archive:
        archive.add("runs/good.pipe")


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.pipe.gz", lambda path: path.write_bytes(gzip.compress(job(1)))),
        ("a.pipe.lzma", lambda path: path.write_bytes(b"\x5d\0\0\x80\0")),
        ("a.tar", packed),
        ("a.bin", lambda path: path.write_bytes(job(1)[3:])),
        ("A.PIPE", lambda path: path.write_text("damaged")),
        ("gone", lambda path: path.symlink_to("nowhere")),
        ("a.pipe", os.mkfifo),
        ("zero.pipe", lambda path: path.symlink_to("/dev/zero")),
        ("fifo", os.mkfifo),
    ],
)
def test_what_can_be_a_recording_is_never_skipped(name, make):
    Path("runs").mkdir()
    Path("runs/good.pipe").write_bytes(job(1))
    make(Path("runs", name))
    for words in (["runs"], list(Path("runs").iterdir())):
        assert name in run(MOCK, "check", *words, "-f", "-", input=b"EXPECT inferences == 1", status=2).err


def test_the_oldest_runs_go_first_whichever_server_wrote_them(serve):
    neighbour = serve("--record", "runs")
    neighbour.deliver(job(1, name="n0"))
    room = sum(path.stat().st_blocks * 512 for path in Path("runs").iterdir())
    server = serve("--record", "runs", "--keep-recordings", 3 * room)
    server.deliver(job(1, name="s1"))
    server.deliver(job(1, name="s2"))
    for path in Path("runs").iterdir():
        os.utime(path, (1e9 + int(path.name.split("-")[2][1]),) * 2)
    neighbour.deliver(job(1, name="n3"))
    names = ["s2", "n3"]

    def fits_after_one_more():
        server.deliver(job(1, name="s4"))
        names.append("s4")
        return len(list(Path("runs").iterdir())) == 6

    # Another server's files are seen at the next look at the folder, which a busy machine puts off.
    until(fits_after_one_more)
    assert sorted(path.name.split("-")[2] for path in Path("runs").glob("*.pipe")) == sorted(names[-3:])


def test_after_a_full_disk_it_prunes_again_and_leaves_no_empty_file(serve):
    Path("runs").mkdir()
    if run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", "runs", status=None).returncode != 0:
        pytest.skip("it needs a small file system of its own")
    try:
        server = serve("--record", "runs", "--keep-recordings", "32KiB", "--quiet")
        server.deliver(job(1) + CAPTURES * 20)
        for _ in range(3):
            server.deliver(job(2))
        assert [one["verdict"] for one in listed("runs")] == ["passed"] * 3
        Path("runs/filler.txt").write_text("x" * shutil.disk_usage("runs").free)
        server.deliver(job(3))
        assert len(dumped("runs")["agents"]) == 3
        server.stop(status=2)
    finally:
        run("umount", "-l", "runs")
