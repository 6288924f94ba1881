"""A program that runs in a session, at an address of its own."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any, Union

from . import installation
from .client import Client, Failure, ServerError
from .report import Json

Command = Sequence[Union[str, os.PathLike[str]]]  # Python 3.9 cannot evaluate a bar here.

_NO_AGENT = "no agent connected, and the preload library never took effect; for such a program, pass preload=False"


class Finished(subprocess.CompletedProcess[Any]):
    agents: Client
    """The agents of this program, and no others."""


class Program:
    """It is used as a `subprocess.Popen` is. It has ended once its processes have, and all that they sent is read."""

    def __init__(
        self, session: Client, command: Command, preload: bool | None, check: bool, timeout: float | None, options: Json
    ) -> None:
        self.args = command
        self.returncode: int | None = None
        self._words: list[Any] = [command] if isinstance(command, (str, os.PathLike)) else list(command)
        if options.pop("shell", False):
            self._words = ["/bin/sh", "-c", *self._words]
        if options.pop("capture_output", False):
            options.update(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._preload, self._check, self._timeout = preload, check, timeout
        self._signals_sent: set[int] = set()
        self._output: tuple[Any, Any] = (None, None)
        self._is_judged = False

        added = session.call(f"sessions/{session.session}/programs", {})
        part = added["part"]
        self._later_agents = session.choose(since=added["latest_agent"])
        self.agents = session.choose(where={"program": str(part)})
        """The agents of this program, and no others."""
        self._result = tempfile.TemporaryFile()
        try:
            self.pid = self._start(part, options)
        except BaseException:
            self._result.close()
            raise
        self.stdin, self.stdout, self.stderr = self._supervisor.stdin, self._supervisor.stdout, self._supervisor.stderr

    def poll(self) -> int | None:
        """The status, if it has ended. Unlike `wait`, it judges nothing."""
        if self.returncode is None and self._supervisor.poll() is not None:
            self.returncode = self._ending().get("returncode", -signal.SIGKILL)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        """With `check`, it fails the test if the program has failed, lost data, or brought no agent."""
        __tracebackhide__ = True
        self._supervisor.wait(timeout)
        return self._judge()

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        __tracebackhide__ = True
        self._output = self._supervisor.communicate(input, timeout)
        self._judge()
        return self._output

    def terminate(self) -> None:
        """Sends SIGTERM to all its processes, and SIGKILL to those that do not obey. Obeying is no failure."""
        self._supervisor.terminate()

    def stop(self) -> int:
        """`terminate`, and then `wait`."""
        __tracebackhide__ = True
        self.terminate()
        return self.wait()

    def send_signal(self, number: int) -> None:
        """To the program alone. If that signal ends it, that is no failure."""
        if self.poll() is None:
            self._signals_sent.add(number)
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def __enter__(self) -> Program:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        __tracebackhide__ = True
        self._check = self._check and error is None
        self.close()

    def close(self) -> None:
        """`stop`, and closes its pipes."""
        __tracebackhide__ = True
        with self._supervisor:
            self.stop()

    def _start(self, part: int, options: Json) -> int:
        session = self.agents
        environment = dict(os.environ if (given := options.pop("env", None)) is None else given)
        server = session.address if session.address.startswith("http://") else os.path.abspath(session.address)
        flags = [f"--server={server}", f"--fallback={session.fallback}", f"--session={session.session}"]
        flags += [f"--part={part}", f"--result-to={self._result.fileno()}"]
        if self._timeout is not None:
            flags.append(f"--timeout={self._timeout}s")
        if self._preload is not None:
            flags.append("--preload" if self._preload else "--no-preload")
        if environment.get("GATORD_HTTP_TOKEN", "") != session.token:
            environment["GATORD_HTTP_TOKEN"] = session.token
            flags.append("--hide-token")
        reading, writing = os.pipe()
        with open(reading, "rb") as pid_pipe:
            with open(writing, "wb"):
                passed = (*options.pop("pass_fds", ()), writing, self._result.fileno())
                command = [installation.program(), "supervise", *flags, f"--pid-to={writing}", "--", *self._words]
                options.update(env=environment, pass_fds=passed, start_new_session=True)
                self._supervisor = subprocess.Popen(command, **options)
            if pid := pid_pipe.read():
                return int(pid)
        self._supervisor.communicate()
        ending = self._ending()
        if "errno" in ending:
            raise OSError(ending["errno"], os.strerror(ending["errno"]), self._words[0])
        raise ServerError(ending["error"])

    def _ending(self) -> Json:
        """For when the supervisor has ended."""
        if not self._result.closed:
            with self._result:
                self._result.seek(0)
                self._last_words = self._result.read() or b'{"error": "gatord-mock gave no result"}'
        return dict(json.loads(self._last_words))

    def _lacks_agent(self, ending: Json) -> bool:
        """A program can have been given the address of the session instead of its own."""
        if ending["agents"] > 0 or self._preload is not None:
            return False
        return all("program" in agent["labels"] for agent in self._later_agents.status()["agents"])

    def _judge(self) -> int:
        """It raises a failure only once."""
        __tracebackhide__ = True
        status = self.poll()
        assert status is not None
        if self._is_judged:
            return status
        self._is_judged = True
        ending = self._ending()
        if "error" in ending:
            raise ServerError(ending["error"])
        if ending["timed_out"]:
            raise subprocess.TimeoutExpired(self.args, self._timeout or 0, *self._output)
        if self._check and ending["has_failed"] and -status not in self._signals_sent:
            raise Failure(f"{self._words[0]} ended with status {status}")
        if self._check and (ending["lost_data"] or self._lacks_agent(ending)):
            advice = self.agents.call(f"sessions/{self.agents.session}/advice")["advice"]
            raise Failure("\n".join([ending["lost_data"] or _NO_AGENT, *advice]))
        return status
