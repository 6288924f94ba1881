"""One test's view of a server."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import installation
from .client import Client, Failure, ServerError
from .report import Json, Report

_NO_AGENT = "no agent connected, and the preload library never took effect; for such a program, pass preload=False"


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
        preload: bool | None = None,
        check: bool = True,
        timeout: float = 600,
        **options: Any,
    ) -> subprocess.CompletedProcess[Any]:
        """Runs a program as `gatord-mock run` does, and returns when all that it sent has been read."""
        __tracebackhide__ = True
        words: list[Any] = [command] if isinstance(command, (str, os.PathLike)) else list(command)
        if options.pop("shell", False):
            words = ["/bin/sh", "-c", *words]
        if options.pop("capture_output", False):
            options.update(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        flags = [f"--timeout={timeout}s"]
        if preload is not None:
            flags.append("--preload" if preload else "--no-preload")
        ending, output = self._supervise(words, flags, options)
        if "errno" in ending:
            raise OSError(ending["errno"], os.strerror(ending["errno"]), words[0])
        for pid in ending["pids"]:
            self.adopt(pid)
        if ending["timed_out"]:
            raise subprocess.TimeoutExpired(command, timeout, *output)
        if check and ending["returncode"] != 0:
            raise Failure(f"{words[0]} ended with status {ending['returncode']}")
        if check and (ending["failure"] or (ending["agents"] == 0 and preload is None)):
            raise Failure("\n".join([ending["failure"] or _NO_AGENT, *ending["advice"]]))
        return subprocess.CompletedProcess(command, ending["returncode"], *output)

    def _supervise(self, words: list[Any], flags: list[str], options: dict[str, Any]) -> tuple[Json, tuple[Any, Any]]:
        environment = dict(os.environ if (given := options.pop("env", None)) is None else given)
        api = self.client.address
        flags += [f"--server={api if api.startswith('http://') else os.path.abspath(api)}", f"--address={self.address}"]
        if self.client.pids:
            flags.append("--shared")
        if environment.get("GATORD_HTTP_TOKEN", "") != self.client.token:
            environment["GATORD_HTTP_TOKEN"] = self.client.token
            flags.append("--hide-token")
        with open(os.memfd_create("result"), "rb") as result:
            flags.append(f"--result=/proc/{os.readlink('/proc/self')}/fd/{result.fileno()}")
            command = [installation.program(), "supervise", *flags, "--", *words]
            with subprocess.Popen(command, env=environment, start_new_session=True, **options) as supervisor:
                try:
                    output = supervisor.communicate()
                except BaseException:
                    supervisor.terminate()
                    raise
            ending = json.loads(result.read() or b'{"error": "gatord-mock gave no result"}')
        if "error" in ending:
            raise ServerError(ending["error"])
        return ending, output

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
