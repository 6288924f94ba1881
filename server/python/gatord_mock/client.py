"""The HTTP API, over TCP or the control socket."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import shutil
import socket
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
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


def command_file(commands: str | os.PathLike[str], allow: Sequence[str]) -> Json:
    """The keys of a request that carry a command file, or its text."""
    name, text = (
        ("commands", commands) if isinstance(commands, str) else (str(commands), Path(commands).read_text("utf-8"))
    )
    return {"commands": text, "name": name, "allow": [allow] if isinstance(allow, str) else list(allow)}


def require_pass(result: Json) -> None:
    __tracebackhide__ = True
    if not result["passed"]:
        failure = Failure(result["error"])
        failure.reasons = Reason.all_of(result)
        raise failure


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str, timeout: float | None) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


def _connection_to(address: str, timeout: float | None) -> http.client.HTTPConnection:
    if address.startswith("http://"):
        return http.client.HTTPConnection(urllib.parse.urlsplit(address).netloc, timeout=timeout)
    return _UnixConnection(address, timeout)


@dataclass(frozen=True)
class Client:
    """`address` is `http://HOST:PORT`, or the path of a control socket. The rest chooses agents."""

    address: str
    since: int | None = None
    pids: tuple[int, ...] = ()
    process: str | None = None
    token: str = field(default_factory=lambda: os.environ.get("GATORD_HTTP_TOKEN", ""), repr=False)
    session: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    fallback: str = field(default="", repr=False)
    """Where the session's server goes on while it stops, once a successor has its address."""

    def choose(self, **choice: Any) -> Client:
        return replace(self, **choice)

    def mark(self) -> int:
        """The highest id so far, for `since`."""
        return int(self.call("mark", {})["mark"])

    def status(self) -> Json:
        return dict(json.loads(self._get("agents")))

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
        self._post("check", {**command_file(commands, allow), "wait": f"{wait}s", **self._choice()}, None)

    def save_recording(self, agent: int, path: str | os.PathLike[str]) -> None:
        self._download(f"agents/{agent}/recording", path)

    def save_record(self, agent: int, path: str | os.PathLike[str]) -> None:
        self._download(f"agents/{agent}/record", path)

    def call(self, route: str, body: Json | None = None, timeout: float | None = ANSWER_TIMEOUT) -> Json:
        """Any route under /api/v1. With a body it is a POST."""
        with self._request(route, body, timeout) as answer:
            return dict(json.load(answer))

    def _choice(self) -> Json:
        choice = {
            "since": self.since,
            "pid": list(self.pids) or None,
            "process": self.process,
            "session": self.session,
            "where": dict(self.where) or None,
        }
        return {key: value for key, value in choice.items() if value is not None}

    def _get(self, route: str) -> str:
        labels = [f"{key}={value}" for key, value in self.where.items()]
        query = urllib.parse.urlencode({**self._choice(), "where": labels}, doseq=True)
        with self._request(f"{route}?{query}", None, ANSWER_TIMEOUT) as answer:
            return answer.read().decode()

    def _download(self, route: str, path: str | os.PathLike[str]) -> None:
        query = urllib.parse.urlencode({"session": self.session} if self.session else {})
        with self._request(f"{route}?{query}", None, ANSWER_TIMEOUT) as answer, open(path, "wb") as file:
            shutil.copyfileobj(answer, file)

    def _post(self, route: str, body: Json, timeout: float | None) -> None:
        __tracebackhide__ = True
        require_pass(self.call(route, body, timeout))

    @contextlib.contextmanager
    def _request(self, route: str, body: Json | None, timeout: float | None) -> Iterator[http.client.HTTPResponse]:
        errors = []
        for address in filter(None, (self.address, self.fallback)):
            with contextlib.closing(_connection_to(address, timeout)) as connection:
                try:
                    method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
                    connection.request(method, f"/api/v1/{route}", text, {"Authorization": f"Bearer {self.token}"})
                    answer = connection.getresponse()
                except (OSError, http.client.HTTPException) as error:
                    errors.append(f"no answer from gatord-mock at {address}: {error}")
                    if isinstance(error, TimeoutError):
                        break
                    continue
                if answer.status in (200, 409):
                    yield answer
                    return
                errors.append(json.load(answer)["error"])
                if answer.status != 404:
                    raise ServerError(errors[-1])
        raise ServerError(errors[0] if errors else "the server's address is empty")
