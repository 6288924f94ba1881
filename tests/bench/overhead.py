"""Measures what profiling costs a real Arm NN application, in CPU time, beside the same program alone."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from helpers.programs import MOCK, PLAIN_APP  # noqa: E402

# The shell's own count of its child's time leaves the server out.
TIMED = ("bash", "-c", 'TIMEFORMAT="%3U %3S"; time "$@" >/dev/null', "-")


def cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command):
    """Gives the CPU seconds of the timed program, and of all processes."""
    before = cpu_seconds_of_children()
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True)
    return sum(map(float, result.stderr.split()[-2:])), cpu_seconds_of_children() - before


def measure_profiled(mock, program, inferences):
    """Also gives the number of layer executions. The run fails unless every inference arrived."""
    with tempfile.TemporaryDirectory() as folder:
        commands, report = Path(folder, "commands"), Path(folder, "report")
        commands.write_text(f"EXPECT inferences == {inferences}\n")
        own, whole = measure((mock, "run", "--preload", "-f", commands, "--report", report, "--", *TIMED, *program))
        (agent,) = json.loads(report.read_text())["agents"]
    return own, whole, sum(layer["executions"] for layer in agent["timeline"]["layers"])


def spread(values, digits=2):
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench overhead", description=__doc__)
    parser.add_argument("--against", metavar="PROGRAM", help="measure this other gatord-mock in the same rounds")
    parser.add_argument("--model", metavar="FILE", help="a TfLite model, in place of 20 tiny layers")
    parser.add_argument("--inferences", type=int, default=100_000, metavar="N", help="in each run (100000)")
    parser.add_argument("--rounds", type=int, default=7, metavar="N", help="(7)")
    arguments = parser.parse_args()
    network = f"model={arguments.model}" if arguments.model else "layers=20"
    program = (PLAIN_APP, network, f"inferences={arguments.inferences}")
    mocks = {"ours": MOCK, **({"other": arguments.against} if arguments.against else {})}

    rounds = {name: [] for name in mocks}
    for _ in range(arguments.rounds):
        for name, mock in mocks.items():
            alone, _ = measure((*TIMED, *program))
            own, whole, executions = measure_profiled(mock, program, arguments.inferences)
            rounds[name].append(
                (own / alone, whole / alone, (own - alone) / executions * 1e6, alone / executions * 1e6)
            )
    print("CPU time under `run`, against the program alone. Medians, with the lowest and highest round.")
    print(f"  {'':8}{'The program':>22}{'With the server':>22}{'Added us per layer':>26}{'Alone, us per layer':>28}")
    for name, figures in rounds.items():
        own, whole, added, alone = map(spread, zip(*figures, strict=True))
        print(f"  {name:8}{own:>22}{whole:>22}{added:>26}{alone:>28}")


if __name__ == "__main__":
    main()
