"""One test's share of a server."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .client import Client, ServerError, command_file, require_pass
from .program import Command, Finished, Program
from .report import Json, Report

ARMNN_ADDRESS = "@gatord_namespace"
_LONGEST_TURN = 600
_LONGEST_UPGRADE = 5
_given_up: set[str] = set()
"""The servers that did not come back, so that not every further test waits for them."""


class Session:
    """An address of its own, a command file, labels and a verdict. Its agents are those that come to that address."""

    def __init__(
        self,
        client: Client,
        commands: str | os.PathLike[str] = "",
        labels: Mapping[str, str] | None = None,
        allow: Sequence[str] = (),
        armnn_socket: bool = False,
    ) -> None:
        """With `armnn_socket` it also takes Arm NN's fixed socket, unless the server has it, and waits for its turn."""
        request = {**command_file(commands, allow), "labels": dict(labels or {}), "annotations": True}
        opened = _open_in_turn(client, request, armnn_socket)
        self.token: str = opened["session"]
        self.address: str = opened["address"]
        """For GATORD_ADDRESS."""
        self.client = Client(client.address, token=client.token, session=self.token, fallback=opened["fallback"])
        self.may_fail = False
        self.programs: list[Program] = []
        """Those of `start`."""
        self._claim("self")

    def adopt(self, pid: int) -> None:
        """Counts the agents that a process and its descendants bring to the server's fixed sockets from now on."""
        self._claim(str(pid))
        own = self.client.choose(pids=(pid,)).status()["agents"]
        connected = self.client.choose(session=None, pids=(pid,)).status()["agents"]
        if any(agent["connected"] and agent["source"].startswith("@") for agent in connected) and not own:
            raise ServerError(f"process {pid} has connected already, outside of this session; adopt it before that")

    def allow_failed_agents(self) -> None:
        """For tests that provoke faults on purpose. The conditions of the marker must still hold."""
        self.may_fail = True

    def wait(self, condition: str, timeout: float = 10) -> None:
        """Fails unless the condition comes to hold for each agent, and there is one."""
        __tracebackhide__ = True
        self.client.wait(condition, timeout)

    def expect(self, condition: str) -> None:
        __tracebackhide__ = True
        self.client.expect(condition)

    def check(self, commands: str | os.PathLike[str], wait: float = 2, allow: Sequence[str] = ()) -> None:
        __tracebackhide__ = True
        self.client.check(commands, wait, allow)

    def send(self, line: str) -> None:
        __tracebackhide__ = True
        self.client.send(line)

    def report(self) -> Report:
        return self.client.report()

    def advice(self) -> list[str]:
        """The likely causes that `run` would print after a failure."""
        return list(self._call("advice")["advice"])

    def private_socket(self) -> str:
        """What takes the place of the fixed sockets. Empty if the server is on another machine."""
        return str(self._call("destination")["socket"])

    def run(
        self, command: Command, *, preload: bool | None = None, check: bool = True, timeout: float = 600, **options: Any
    ) -> Finished:
        """Runs a program as `gatord-mock run` does, and returns when all that it sent has been read."""
        __tracebackhide__ = True
        with Program(self.client, command, preload, check, timeout, options) as program:
            output = program.communicate()
        finished = Finished(command, program.wait(), *output)
        finished.agents = program.agents
        return finished

    def start(
        self,
        command: Command,
        *,
        preload: bool | None = None,
        check: bool = True,
        timeout: float | None = None,
        **options: Any,
    ) -> Program:
        """The same in the background. If it still runs when the session closes, it is stopped."""
        self.programs.append(Program(self.client, command, preload, check, timeout, options))
        return self.programs[-1]

    def stop_programs(self, keep: int = 0) -> None:
        """Stops those that were started after the first `keep`, the latest first. Fails as their `wait` does."""
        __tracebackhide__ = True
        with contextlib.ExitStack() as stack:
            for program in self.programs[keep:]:
                stack.callback(program.close)
            del self.programs[keep:]

    def close(self, wait: float = 2, failure: str | None = None) -> None:
        """Gives its agents that long to leave, and fails unless the verdict is a pass. A `failure` fails it."""
        __tracebackhide__ = True
        try:
            self.stop_programs()
        finally:
            body = {"wait": f"{wait}s", **({"failure": failure} if failure else {})}
            result = self.client.call(f"sessions/{self.token}/close?brief=1", body, None)
        require_pass(result)

    def save_recordings(self, folder: Path) -> list[Path]:
        """Those that the server has, each with its record."""
        saved = []
        for agent in self.client.status()["agents"]:
            if agent["recording"]:
                folder.mkdir(parents=True, exist_ok=True)
                name = Path(agent["recording"]).name
                path = folder / (name + ".tar" * (agent["protocol"] == "annotate"))
                try:
                    self.client.save_record(agent["id"], folder / f"{name}.record.json")
                    self.client.save_recording(agent["id"], path)
                    saved.append(path)
                except ServerError as error:
                    print(error, file=sys.stderr)
        return saved

    def _call(self, action: str, body: Json | None = None) -> Json:
        return self.client.call(f"sessions/{self.token}/{action}", body)

    def _claim(self, process: str) -> None:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = Path("/proc", process, "stat").read_bytes()
            pid, start_time = status.split()[0], status.rpartition(b")")[2].split()[19]
            self._call("claim", {"part": 0, "pid": int(pid), "start_time": int(start_time)})


def _open_in_turn(client: Client, request: Json, armnn_socket: bool) -> Json:
    """In an upgrade, no server opens sessions for a moment."""
    began = time.monotonic()
    while True:
        try:
            takes_socket = armnn_socket and ARMNN_ADDRESS not in client.status()["listen"]
            listen = {"listen": ["127.0.0.1:0", ARMNN_ADDRESS]} if takes_socket else {}
            opened = client.call("sessions", {**request, **listen})
            _given_up.discard(client.address)
            return opened
        except ServerError as error:
            waited = time.monotonic() - began
            if str(error).startswith(("no answer", "the server is stopping")):
                if waited > _LONGEST_UPGRADE or client.address in _given_up:
                    _given_up.add(client.address)
                    raise
            elif f"{ARMNN_ADDRESS}: address already in use" not in str(error):
                raise
        if waited > _LONGEST_TURN:
            raise ServerError(f"another server has held {ARMNN_ADDRESS} for {_LONGEST_TURN} s; `ss -lxp` names it")
        time.sleep(0.1)
