"""Where the program and its libraries are."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from .client import ServerError


def program() -> Path:
    """The one that GATORD_MOCK names, or that was installed with this package, or that is on the path."""
    beside = Path(__file__).resolve().parent.parent / "../../../bin/gatord-mock"
    found = shutil.which(os.environ.get("GATORD_MOCK") or (str(beside) if beside.exists() else "gatord-mock"))
    if found is None:
        raise ServerError("cannot find gatord-mock: put it on the path, or name it in GATORD_MOCK")
    return Path(found).resolve()


def redirecting() -> dict[str, str]:
    """The variables that load libgatord-redirect.so into child processes."""
    answer = subprocess.run([program(), "environment"], capture_output=True, text=True, errors="replace")
    if answer.returncode != 0:
        raise ServerError(answer.stderr.strip())
    return dict(json.loads(answer.stdout))


def is_loaded(name: str) -> bool:
    """Whether this process has a library with that in its name."""
    return name.encode() in Path("/proc/self/maps").read_bytes()
