"""The HTTP API, over TCP or the control socket."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import shutil
import socket
import urllib.parse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .report import Json, Reason, Report

ANSWER_TIMEOUT = 60.0


class Failure(AssertionError):
    """A condition did not hold, or a command reached nobody."""

    reasons: Sequence[Reason] = ()
    """Those of a check's verdict."""


class ServerError(RuntimeError):
    """The server refused a request, or could not be started or reached."""


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str, timeout: float | None) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


@dataclass(frozen=True)
class Client:
    """`address` is `http://HOST:PORT`, or the path of a control socket. The rest chooses agents."""

    address: str
    since: int | None = None
    pids: tuple[int, ...] = ()
    process: str | None = None
    token: str = field(default_factory=lambda: os.environ.get("GATORD_HTTP_TOKEN", ""), repr=False)

    def choose(self, **choice: Any) -> Client:
        return replace(self, **choice)

    def mark(self) -> int:
        """The highest id so far, for `since`."""
        with self._request("POST", "mark", "{}", ANSWER_TIMEOUT) as answer:
            return int(json.load(answer)["mark"])

    def status(self) -> Json:
        return dict(json.loads(self._get("agents")))

    def private_socket(self) -> str:
        """What takes the place of the fixed sockets. Only a server of the test's own has one."""
        with self._request("GET", "destination", None, ANSWER_TIMEOUT) as answer:
            return str(json.load(answer)["socket"])

    def report(self) -> Report:
        return Report.of(json.loads(self._get("report")))

    def dump(self) -> str:
        return self._get("dump")

    def send(self, line: str) -> None:
        """Any line of a command file."""
        __tracebackhide__ = True
        self._post("commands", {"command": line, **self._choice()}, None)

    def expect(self, condition: str) -> None:
        """Judges at once, on what has come so far."""
        __tracebackhide__ = True
        self.wait(condition, 0)

    def wait(self, condition: str, timeout: float = 10) -> None:
        __tracebackhide__ = True
        self._post(
            "wait", {"condition": condition, "timeout": f"{timeout}s", **self._choice()}, timeout + ANSWER_TIMEOUT
        )

    def check(self, commands: str | os.PathLike[str], wait: float = 2, allow: Sequence[str] = ()) -> None:
        """Judges by a command file, or its text, once the agents have left or `wait` seconds have passed."""
        __tracebackhide__ = True
        name, text = (
            ("commands", commands) if isinstance(commands, str) else (str(commands), Path(commands).read_text("utf-8"))
        )
        codes = [allow] if isinstance(allow, str) else list(allow)
        body = {"commands": text, "name": name, "wait": f"{wait}s", "allow": codes}
        self._post("check", {**body, **self._choice()}, None)

    def save_recording(self, agent: int, path: str | os.PathLike[str]) -> None:
        with (
            self._request("GET", f"agents/{agent}/recording", None, ANSWER_TIMEOUT) as answer,
            open(path, "wb") as file,
        ):
            shutil.copyfileobj(answer, file)

    def _choice(self) -> Json:
        choice = {"since": self.since, "pid": list(self.pids) or None, "process": self.process}
        return {key: value for key, value in choice.items() if value is not None}

    def _get(self, route: str) -> str:
        with self._request(
            "GET", f"{route}?{urllib.parse.urlencode(self._choice(), doseq=True)}", None, ANSWER_TIMEOUT
        ) as answer:
            return answer.read().decode()

    def _post(self, route: str, body: Json, timeout: float | None) -> None:
        __tracebackhide__ = True
        with self._request("POST", route, json.dumps(body), timeout) as answer:
            result = json.load(answer)
        if not result["passed"]:
            failure = Failure(result["error"])
            failure.reasons = Reason.all_of(result)
            raise failure

    @contextlib.contextmanager
    def _request(
        self, method: str, route: str, body: str | None, timeout: float | None
    ) -> Iterator[http.client.HTTPResponse]:
        if self.address.startswith("http://"):
            connection = http.client.HTTPConnection(urllib.parse.urlsplit(self.address).netloc, timeout=timeout)
        else:
            connection = _UnixConnection(self.address, timeout)
        with contextlib.closing(connection):
            try:
                connection.request(method, f"/api/v1/{route}", body, {"Authorization": f"Bearer {self.token}"})
                answer = connection.getresponse()
            except (OSError, http.client.HTTPException) as error:
                raise ServerError(f"no answer from gatord-mock at {self.address}: {error}") from None
            if answer.status not in (200, 409):
                raise ServerError(json.load(answer)["error"])
            yield answer
