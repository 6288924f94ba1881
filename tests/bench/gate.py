"""Measures the error rates of `compare` and `diff --slower` on fresh runs of real Arm NN, with real added work.

A job counts as caught if it fails and calls a changed layer slower. Each command has its default settings.
"""

import argparse
import collections
import contextlib
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from helpers.programs import MOCK, PLAIN_APP, run  # noqa: E402

RESULTS = ("passed", "undecided", "caught", "failed otherwise")


def cases(models):
    """The title, the old and the new command, and how the changed layers' names begin."""
    app = f"{PLAIN_APP} inferences=20"
    kws, one, every = (
        f"{app} model={shlex.quote(str(models / name))}.tflite"
        for name in ("kws_ref_model", "kws-one-layer-slower", "kws-all-slower")
    )
    return [
        ("keyword spotting, unchanged", kws, kws, ()),
        ("one of its layers has a quarter more work", kws, one, "Conv2D:0:0"),
        ("its input is longer by half", kws, every, "Conv2D"),
        ("four poolings, each with a third more work", f"{app} layers=4 rows=30", f"{app} layers=4 rows=40", "pool"),
        ("one pooling, with a third more work", f"{app} layers=1 rows=60", f"{app} layers=1 rows=80", "pool"),
    ]


@contextlib.contextmanager
def busy_processes(count):
    spinners = [subprocess.Popen(["timeout", "600", "sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.terminate()
            spinner.wait()


def result_of(words, changed):
    result = json.loads(run(MOCK, *words, "--json", status=None, timeout=600).out)
    if result["result"] != "failed":
        return result["result"]
    slower = [item["name"] for group in result["groups"] for item in group["items"] if item["verdict"] == "slower"]
    return "caught" if any(name.startswith(changed) for name in slower) else "failed otherwise"


def compare_job(old, new, changed):
    with busy_processes(3):
        return result_of(("compare", old, new), changed)


def diff_job(old, new, changed):
    with tempfile.TemporaryDirectory() as scratch:
        for side, command in [("golden", old)] * 3 + [("new", new)]:
            run(MOCK, "run", "-q", "--record", f"{scratch}/{side}", "--", *shlex.split(command))
        words = ("diff", f"{scratch}/golden", f"{scratch}/new", "--slower", 10)
        return "refused" if run(MOCK, *words, status=None).returncode == 2 else result_of(words, changed)


def print_table(job, rows, jobs, results):
    print(f"\n| {job.__name__} | {' | '.join(results)} | median time | longest |\n{'|---' * (len(results) + 3)}|")
    for title, *case in rows:
        counts, times = collections.Counter(), []
        for _ in range(jobs):
            start = time.monotonic()
            counts[job(*case)] += 1
            times.append(time.monotonic() - start)
        figures = " | ".join(str(counts[result]) for result in results)
        print(f"| {title} | {figures} | {statistics.median(times):.0f} s | {max(times):.0f} s |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the corpus's folder of models")
    parser.add_argument("--jobs", type=int, default=40, help="of the two hardest kinds; the others get half")
    options = parser.parse_args()
    hard, easy = cases(options.models)[:2], cases(options.models)[2:]
    print_table(compare_job, hard, options.jobs, RESULTS)
    print_table(compare_job, easy, options.jobs // 2, RESULTS)
    print_table(diff_job, hard, options.jobs // 2, (*RESULTS, "refused"))


if __name__ == "__main__":
    main()
