"""A server of one's own."""

from __future__ import annotations

import contextlib
import json
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from . import installation
from .client import Client, ServerError

# A line or the end of its input asks for the stop, so it comes even if this process is killed. The server waits for its
# agents, since a program can outlive the test run.
_KEEPER = """
folder=$1; shift
exec 3<&0
(read -r _ <&3; exec "$1" ctl --control "$folder/control" stop --wait 1000h) >/dev/null 2>&1 &
"$@" 3<&- && rm -rf "$folder"
"""


class Server:
    """Listens on a free port, and records. It outlives every agent."""

    def __init__(self) -> None:
        program = installation.program()
        folder = Path(tempfile.mkdtemp(prefix="gatord-"))
        options = ["--listen=127.0.0.1:0"]
        options += [f"--{name}={folder / name}" for name in ("record", "control", "ready-file")]
        deadline = time.monotonic() + 600
        with open(folder / "log", "wb") as log:
            self._keeper = subprocess.Popen(
                ["sh", "-c", _KEEPER, "gatord-mock", str(folder), str(program), "serve", "--quiet", *options],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        while not (folder / "ready-file").exists():
            if self._keeper.poll() is not None or time.monotonic() > deadline:
                failure = (folder / "log").read_text(errors="replace").strip() or "gatord-mock did not start"
                self._release()
                shutil.rmtree(folder)
                raise ServerError(failure)
            time.sleep(0.002)
        self.client = Client(json.loads((folder / "ready-file").read_text())["control"])

    def _release(self) -> None:
        assert self._keeper.stdin is not None
        with contextlib.suppress(BrokenPipeError), self._keeper.stdin as keeper:
            keeper.write(b"\n")

    def close(self) -> None:
        """Closes its sessions. The server ends, and removes its files, when its last agent has left."""
        try:
            for session in self.client.call("sessions")["sessions"]:
                self.client.call(f"sessions/{session['session']}/close", {"wait": "0s"})
            has_agents = self.client.status()["connected"] > 0
        except ServerError:
            has_agents = False
        self._release()
        waiter = threading.Thread(target=self._keeper.wait, daemon=True)
        waiter.start()
        waiter.join(0 if has_agents else 10)

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
