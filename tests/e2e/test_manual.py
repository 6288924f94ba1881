"""The manual's examples, pasted into a shell in the order of their page."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from helpers.programs import BUILD, DEADLINE, MOCK, SOURCE, needs_namespaces, optimized_only

# Examples with these words need the reader's own program, another machine, or an installation.
NOT_HERE = re.compile(r"my_app|lab-pc|cmake|cpack|pytest|my_test")
PAGES = [
    "profiling",
    "testing",
    "gate",
    "gatordmock",
    "lab",
    "daemon",
    "http",
    "page",
    "runs",
    "annotations",
    "vendors",
]


def examples_of(page):
    """Each is a script, and the output that is shown right after it or None."""
    text = (SOURCE / f"docs/{page}.md").read_text()
    found = re.findall(r"^```sh\n(.*?)^```\n(?:\n```\n(.*?)^```)?", text, re.MULTILINE | re.DOTALL)
    return [(script, output) for script, output in found if not NOT_HERE.search(script)]


def shape_of(line):
    return " ".join(re.sub(r"\d[\d.]*( [num]?s\b)?", "0", line).split())


@optimized_only
@needs_namespaces
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page(page, own_network):
    examples = examples_of(page)
    assert examples
    environment = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", "no_proxy": "*"}
    try:
        for script, shown in examples:
            # A daemon would keep a pipe open. Only a failure that the page shows may have a status.
            with open("printed", "w") as printed:
                words = ["bash", "-c" if "FAILED" in shown or "failed" in shown else "-ec", script.replace("60s", "1s")]
                status = subprocess.run(words, stdout=printed, stderr=printed, env=environment, timeout=DEADLINE)
            output = Path("printed").read_text()
            assert status.returncode == shown.strip().rpartition("\n")[2].startswith("FAILED"), output
            shapes = {shape_of(line) for line in output.splitlines()}
            assert [
                line for line in shown.splitlines() if line not in ("...", "") and shape_of(line) not in shapes
            ] == []
    finally:
        for control in ([], ["--control", "lab.sock"]):
            subprocess.run([MOCK, "ctl", *control, "stop"], capture_output=True, timeout=DEADLINE)
