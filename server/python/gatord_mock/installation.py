"""Where the program and its libraries are."""

import os
import shutil
from pathlib import Path

from .client import ServerError


def program() -> Path:
    """The one that GATORD_MOCK names, or that was installed with this package, or that is on the path."""
    beside = Path(__file__).resolve().parent.parent / "../../../bin/gatord-mock"
    found = shutil.which(os.environ.get("GATORD_MOCK") or (str(beside) if beside.exists() else "gatord-mock"))
    if found is None:
        raise ServerError("cannot find gatord-mock: put it on the path, or name it in GATORD_MOCK")
    return Path(found).resolve()


def library(name: str) -> Path:
    path = program().parent.parent / f"lib/gatord-mock/libgatord-{name}.so"
    if not path.exists():
        raise ServerError(f"there is no {path}")
    return path


def preloading(path: Path, environment: dict[str, str], first: bool = False) -> dict[str, str]:
    """The variables that load a library into child processes."""
    if " " in str(path) or ":" in str(path):
        raise ServerError(f"LD_PRELOAD cannot hold the path {path}")
    others = [
        entry
        for entry in environment.get("LD_PRELOAD", "").replace(" ", ":").split(":")
        if entry not in ("", str(path))
    ]
    return {
        "LD_PRELOAD": ":".join([str(path), *others] if first else [*others, str(path)]),
        "ASAN_OPTIONS": "verify_asan_link_order=0:" + environment.get("ASAN_OPTIONS", ""),
    }


def is_loaded(name: str) -> bool:
    """Whether this process has a library with that in its name."""
    return name.encode() in Path("/proc/self/maps").read_bytes()
