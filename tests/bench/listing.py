"""Measures `list` on a folder of many runs, beside a program that only reads their records."""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.overhead import spread  # noqa: E402
from helpers.programs import MOCK, SOURCE  # noqa: E402


def record(folder, count):
    """Sends one real Arm NN recording that many times."""
    stream = (SOURCE / "tests/data/preloaded-20.08.pipe").read_bytes()
    address, control = folder / "agents", folder / "control"
    options = ("--listen", f"unix:{address}", "--control", control, "--record", folder / "runs", "--label", "board=a")
    subprocess.run([MOCK, "serve", "--daemon", "--quiet", *options], check=True)
    try:
        for _ in range(count):
            with socket.socket(socket.AF_UNIX) as peer:
                peer.connect(str(address))
                peer.sendall(stream)
                peer.shutdown(socket.SHUT_WR)
                while peer.recv(4096):
                    pass
    finally:
        subprocess.run([MOCK, "ctl", "--control", control, "stop"], check=True, stdout=subprocess.DEVNULL)


def timed(*command):
    began = time.monotonic()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.monotonic() - began, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    seconds, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder), options.runs)
        for _ in range(options.rounds):
            reading, _ = timed("find", f"{folder}/runs", "-name", "*.record.json", "-exec", "cat", "{}", "+")
            listing, output = timed(MOCK, "list", f"{folder}/runs", "--json")
            if [run["verdict"] for run in json.loads(output)["runs"]] != ["passed"] * options.runs:
                sys.exit("list did not give every run as passed")
            seconds.append(listing)
            ratios.append(listing / reading)
    print(f"list of {options.runs} runs: {spread(seconds)} s, {spread(ratios, 1)} times as long as cat of the records")


if __name__ == "__main__":
    main()
