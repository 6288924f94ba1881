"""Perfetto's own engine, which comes with the corpus."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers.programs import CORPUS


def query_perfetto(*queries):
    tool = CORPUS.parent / "tools/perfetto-query"
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "perfetto-query")
    if not (tool.exists() and shutil.which("node") and (cache.exists() or shutil.which("micromamba"))):
        pytest.skip("Perfetto's trace processor is not available")
    result = subprocess.run(["bash", tool, "trace", *queries], capture_output=True, timeout=600, check=True)
    tables = map(json.loads, result.stdout.splitlines())
    return [
        [tuple(int(cell) if cell.isdigit() else cell for cell in row.values()) for row in table] for table in tables
    ]
