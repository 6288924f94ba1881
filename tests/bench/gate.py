"""Measures the error rates of `diff --slower 10` on fresh runs of a TfLite model under real Arm NN.

The runs and their noise are real. A slowdown is synthetic: one layer's recorded times are stretched by 25%.
"""

import argparse
import collections
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from helpers.programs import MOCK, PLAIN_APP, run  # noqa: E402
from helpers.wire import wire  # noqa: E402


def record(folder, model, busy_processes):
    spin = ["timeout", "600", "sh", "-c", "while :; do :; done"]
    neighbours = [subprocess.Popen(spin) for _ in range(busy_processes)]
    try:
        run(
            MOCK,
            "run",
            "--preload",
            "--record",
            folder,
            "--",
            PLAIN_APP,
            f"model={model}",
            "inferences=20",
            timeout=600,
        )
    finally:
        for neighbour in neighbours:
            neighbour.terminate()
            neighbour.wait()
    return folder


def times_of(folder):
    """For each inference, the time of each layer."""
    inferences, layers = [], collections.Counter()
    for span in csv.DictReader(run(MOCK, "export", folder, "--format", "csv", "--spans", "-o", "-").out.splitlines()):
        if span["kind"] == "layer":
            layers[span["name"]] += int(span["duration_ns"])
        else:
            inferences.append(layers)
            layers = collections.Counter()
    return inferences


def rewrite(inferences, path, stretched=None):
    names = sorted(inferences[0])
    rows = [[layers[name] * (1.25 if name == stretched else 1) for name in names] for layers in inferences]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(wire.model_run(names, rows))
    return path


def gate(base, new):
    return json.loads(subprocess.run([MOCK, "diff", base, new, "--slower", "10", "--json"], capture_output=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--runs", type=int, default=40, help="on an idle machine, and as many on a busy one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for number in range(3):
            golden = record(scratch / "golden" / str(number), options.model, 0)
            rewrite(times_of(golden), scratch / "rewritten" / f"{number}.pipe")
        (group,) = gate(scratch / "golden", scratch / "golden")["groups"]
        large = [item["name"] for item in group["items"] if item["verdict"] != "too-small"]
        print("| machine | unchanged runs that failed | that were undecided | slowdowns that were caught |")
        print("|---|---|---|---|")
        for title, busy_processes in (("idle", 0), ("three busy processes", 3)):
            results, caught = collections.Counter(), 0
            for number in range(options.runs):
                folder = record(scratch / f"{busy_processes}-{number}", options.model, busy_processes)
                results[gate(scratch / "golden", folder)["result"]] += 1
                inferences = times_of(folder)
                for layer in large:
                    (group,) = gate(scratch / "rewritten", rewrite(inferences, scratch / "new.pipe", layer))["groups"]
                    caught += any((item["name"], item["verdict"]) == (layer, "slower") for item in group["items"])
            runs, tries = options.runs, options.runs * len(large)
            print(f"| {title} | {results['failed']} of {runs} | {results['undecided']} | {caught} of {tries} |")


if __name__ == "__main__":
    main()
