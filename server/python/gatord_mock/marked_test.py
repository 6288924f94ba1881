"""One test with its session, from its markers to its last verdict."""

from __future__ import annotations

import contextlib
import hashlib
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Collection, Sequence

import pytest

from . import installation
from .client import Client, Failure, ServerError
from .report import Reason
from .server import Server
from .session import Session

# The codes of the reasons that come from a line of the test's commands, or from the session itself.
_NEVER_TOLERATED = {"expectation", "missing-agent", "open-fault", "run-failed", "dropped-agent"}
_SECTION = re.compile(r"^\s*AGENT\b", re.I | re.M)
_CONDITION = re.compile(r"^\s*(EXPECT|AWAIT|AGENT)\b", re.I | re.M)
_ACTION = re.compile(r"^\s*(?!(?:EXPECT|AWAIT|WARMUP|AGENT|ALLOW)\b)(\w.*)", re.I | re.M)


def _options(commands: str = "", armnn_socket: bool | None = None) -> tuple[str, bool | None]:
    return commands, armnn_socket


def _marked(item: pytest.Item) -> list[tuple[str, bool | None]]:
    """Those of the module, the class and the test, in that order."""
    return [_options(*marker.args, **marker.kwargs) for marker in item.iter_markers("gatord")][::-1]


def _commands(item: pytest.Item) -> str:
    """A section of one marker must not take in the lines of the next."""
    texts = [text for text, _ in _marked(item)]
    parts = [_SECTION.split(text, maxsplit=1)[0] for text in texts]
    return "\n".join([*parts, *(text[len(top) :] for text, top in zip(texts, parts) if text != top)])


def _wants_armnn_socket(item: pytest.Item) -> bool:
    asked = [wanted for _, wanted in _marked(item) if wanted is not None]
    return asked[-1] if asked else installation.is_loaded("/libarmnn.so") and not installation.is_loaded("/libgatord-")


def _labels(item: pytest.Item) -> dict[str, str]:
    name = item.nodeid.encode(errors="replace")[-256:].decode(errors="ignore")
    return {"test": name, **dict(item.config.getoption("gatord_label"))}


class MarkedTest:
    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._commands = _commands(item)
        self.programs_of_fixtures = 0
        self._is_closed = False
        with contextlib.ExitStack() as stack:
            address = item.config.getoption("gatord_server")
            if address and not address.startswith("http://"):
                address = str(item.config.invocation_params.dir / address)  # A test can change the working directory.
            client = Client(address) if address else stack.enter_context(Server()).client
            self.session = Session(client, self._commands, _labels(item), armnn_socket=_wants_armnn_socket(item))
            stack.callback(self.close_without_verdict)
            environment = stack.enter_context(pytest.MonkeyPatch.context())
            variables = {"GATORD_ADDRESS": self.session.address, "GATORD_REDIRECT": self.session.private_socket()}
            for name, value in {**variables, **installation.redirecting()}.items():
                environment.setenv(name, value)
            self.release = stack.pop_all().close

    def judge_call(self) -> None:
        """For the end of the test's body. Its fixtures can still have agents, which are judged on their data so far."""
        __tracebackhide__ = True
        self.session.stop_programs(keep=self.programs_of_fixtures)
        self._judge_so_far()

    def judge_end(self) -> None:
        """For when its fixtures have gone. It closes the session."""
        __tracebackhide__ = True
        self.session.stop_programs()
        has_late_markers = _commands(self._item) != self._commands
        if has_late_markers:
            self._judge_so_far()
        self._is_closed = True
        try:
            self.session.close(wait=1 if self.session.client.status()["connected"] else 0)
        except Failure as failure:
            # An agent that stays, such as a driver, is judged on its data so far.
            if self._fails(failure.reasons, {"no-agent", "cut-by-server"}, self.session.may_fail or has_late_markers):
                raise

    def evidence(self) -> str:
        """It also keeps the recordings."""
        name = re.sub(r"[^\w.-]+", "_", self._item.nodeid, flags=re.ASCII)[-100:]
        name += "-" + hashlib.sha256(self._item.nodeid.encode()).hexdigest()[:6]
        folder = self._item.config.invocation_params.dir / self._item.config.getoption("gatord_keep") / name
        shutil.rmtree(folder, ignore_errors=True)
        try:
            recordings = [f"recording: {path}" for path in self.session.save_recordings(folder)]
            return "\n".join([self.session.client.dump(), *self.session.advice(), *recordings])
        except (ServerError, OSError) as error:
            return str(error)

    def close_without_verdict(self, why: str = "did not finish") -> None:
        """The session's records then say why."""
        if not self._is_closed:
            self._is_closed = True
            with contextlib.suppress(Failure, ServerError, subprocess.TimeoutExpired):
                self.session.close(wait=0, failure=f"the test {why}")

    def _judge_so_far(self) -> None:
        __tracebackhide__ = True
        commands = _commands(self._item)
        if late := Counter(_ACTION.findall(commands)) - Counter(_ACTION.findall(self._commands)):
            raise Failure(f"a marker that comes after the session has begun can only judge: {next(iter(late))}")
        status = self.session.client.status()
        if status["connected"] + status["left"] + status["agents_lost"] > 0 or _CONDITION.search(commands):
            try:
                self.session.check(commands, wait=1)
            except Failure as failure:
                if self._fails(failure.reasons, {"no-agent"}, self.session.may_fail):
                    raise
        # The session has also run the lines that send and wait.
        for reason in Reason.all_of(self.session.client.status()):
            if reason.code in _NEVER_TOLERATED:
                raise Failure(reason.message)

    @staticmethod
    def _fails(reasons: Sequence[Reason], waived: Collection[str], only_lines: bool) -> bool:
        codes = {reason.code for reason in reasons if reason.code not in waived}
        return bool(codes & _NEVER_TOLERATED if only_lines else codes)
