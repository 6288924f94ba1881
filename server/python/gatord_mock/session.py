"""One test's view of a server."""

from __future__ import annotations

import collections
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import installation
from .client import Client, Failure, ServerError
from .report import Report


class Session:
    """The agents that come from now on. On a `shared` server, only those of this process and of what it runs."""

    def __init__(self, client: Client, shared: bool = False) -> None:
        self.client = client.choose(since=client.mark(), pids=(os.getpid(),)) if shared else client
        self.may_fail = False
        self.warmup = ""
        """A WARMUP line that a shared server does not know of."""
        listening: list[str] = self.client.status()["listen"]
        host = urllib.parse.urlsplit(client.address).hostname or "127.0.0.1"
        ports = [
            one.replace("0.0.0.0", host).replace("[::]", "[::1]")
            for one in listening
            if not one.startswith(("@", "unix:"))
        ]
        self.address = [*ports, *listening][0]
        """For GATORD_ADDRESS."""
        self.abstract_socket = next((one for one in listening if one.startswith("@")), None)

    def adopt(self, pid: int) -> None:
        """On a shared server: counts the agents of a process that the test started by other means."""
        if self.client.pids:
            self.client = self.client.choose(pids=(*self.client.pids, pid))

    def allow_failed_agents(self) -> None:
        """For tests that provoke faults on purpose. The conditions of the marker must still hold."""
        self.may_fail = True

    def wait(self, condition: str, timeout: float = 10) -> None:
        """Fails unless the condition comes to hold for each agent, and there is one."""
        __tracebackhide__ = True
        if self.warmup:
            self.client.wait("warnings >= 0", timeout)
            self.client.send(self.warmup)
        self.client.wait(condition, timeout)

    def expect(self, condition: str) -> None:
        __tracebackhide__ = True
        self.wait(condition, 0)

    def check(self, commands: str | os.PathLike[str], wait: float = 2, allow: Sequence[str] = ()) -> None:
        __tracebackhide__ = True
        self.client.check(commands, wait, allow)

    def send(self, line: str) -> None:
        __tracebackhide__ = True
        self.client.send(line)

    def report(self) -> Report:
        return self.client.report()

    def run(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        preload: bool = True,
        check: bool = True,
        timeout: float = 600,
        **options: Any,
    ) -> subprocess.CompletedProcess[Any]:
        """Runs a program as `gatord-mock run --preload` does, and returns when all that it sent has been read."""
        __tracebackhide__ = True
        environment = {**options.pop("env", os.environ), "GATORD_ADDRESS": self.address}
        if options.pop("capture_output", False):
            options.update(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        with tempfile.NamedTemporaryFile("r", errors="replace") as log:
            if preload:
                environment.update(installation.preloading(installation.library("preload"), environment, first=True))
                environment["GATORD_PRELOAD_LOG"] = log.name
            with subprocess.Popen(command, env=environment, start_new_session=True, **options) as process:
                self.adopt(process.pid)
                try:
                    output = process.communicate(timeout=timeout)
                except BaseException:
                    os.killpg(process.pid, signal.SIGKILL)
                    raise
                finally:
                    events = [line.rstrip("\n").split(" ", 2) for line in log]
                    pids = {process.pid, *(int(event[1]) for event in events)}
                    for pid in pids - {process.pid}:
                        self.adopt(pid)
        result: subprocess.CompletedProcess[Any] = subprocess.CompletedProcess(command, process.returncode, *output)
        self._await_departure(tuple(pids), timeout)
        if check and result.returncode != 0:
            raise Failure(f"{command[0]} ended with status {result.returncode}")
        if check and preload:
            _require_whole(events)
        return result

    def _await_departure(self, pids: tuple[int, ...], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        # On a server of its own, the program's children are all that is not this process.
        while any(
            agent["connected"] and (agent["pid"] in pids or not self.client.pids and not _is_alive(agent["pid"]))
            for agent in self.client.status()["agents"]
        ):
            if time.monotonic() > deadline:
                raise Failure(f"an agent of the program is still connected after {timeout} s")
            time.sleep(0.005)

    def save_recordings(self, folder: Path) -> list[Path]:
        """Those that the server has."""
        saved = []
        for agent in self.client.status()["agents"]:
            if agent["recording"]:
                folder.mkdir(parents=True, exist_ok=True)
                path = folder / (Path(agent["recording"]).name + ".tar" * (agent["protocol"] == "annotate"))
                try:
                    self.client.save_recording(agent["id"], path)
                    saved.append(path)
                except ServerError as error:
                    print(error, file=sys.stderr)
        return saved


def _is_alive(pid: int) -> bool:
    return Path(f"/proc/{pid}").exists()


def _require_whole(events: list[list[str]]) -> None:
    """Reads the preload library's log: a word, a process id and details on each line."""
    __tracebackhide__ = True
    runtimes: collections.Counter[str] = collections.Counter()
    for word, pid, *details in events:
        if word == "fault":
            raise Failure(f"the preload library could not keep all data: in process {pid}, {''.join(details)}")
        if word in ("attached", "finished"):
            runtimes[pid] += 1 if word == "attached" else -1
    if not runtimes:
        raise Failure("the preload library never took effect; for a program that is not Arm NN, pass preload=False")
    for pid, unfinished in runtimes.items():
        if unfinished:
            raise Failure(f"process {pid} ended before its last data was sent")
