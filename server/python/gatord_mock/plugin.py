"""The fixture `gatord`; docs/pytest.md is its manual."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from . import installation
from .client import Client, Failure, ServerError
from .server import Server
from .session import Session

# The codes of the reasons that come from a line of the test's commands.
_OF_A_LINE = ("expectation", "missing-agent", "open-fault")
_SECTION = re.compile(r"^\s*AGENT\b", re.I | re.M)
_STATE = pytest.StashKey[tuple[Session, str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gatord-mock")
    group.addoption(
        "--gatord-server",
        default=os.environ.get("GATORD_SERVER"),
        metavar="ADDRESS",
        help="use a running server: http://HOST:PORT, or the path of its control socket",
    )
    group.addoption(
        "--gatord-keep", default="gatord-failures", metavar="DIR", help="where failed tests keep their recordings"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gatord(commands='', armnn_socket=None): options of the gatord fixture")
    # Workers that start with the library need not take turns at Arm NN's socket.
    if getattr(config.option, "numprocesses", None):
        with contextlib.suppress(ServerError):
            os.environ.update(installation.redirecting())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # Without the fixture, nobody would judge the marker's conditions.
    if metafunc.definition.get_closest_marker("gatord") and "gatord" not in metafunc.fixturenames:
        metafunc.fixturenames.insert(0, "gatord")


@pytest.fixture
def gatord(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[Session]:
    """This test's own agents."""
    # Those of the module, the class and the test, in that order.
    marked = [_options(*marker.args, **marker.kwargs) for marker in request.node.iter_markers("gatord")][::-1]
    commands = _joined([text for text, _ in marked])
    armnn_socket = next((wanted for _, wanted in reversed(marked) if wanted is not None), None)
    with contextlib.ExitStack() as stack:
        if address := request.config.getoption("gatord_server"):
            if re.search(r"^\s*(?!(EXPECT|AWAIT|WARMUP|AGENT|ALLOW)\b)\w", commands, re.I | re.M):
                raise ServerError(
                    "on a running server, a test's commands can only be EXPECT, AWAIT, WARMUP, AGENT and ALLOW"
                )
            session = Session(Client(address), shared=True)
            for_all = _SECTION.split(commands)[0]
            session.warmup = next(iter(re.findall(r"^\s*(WARMUP\s+\d+)", for_all, re.I | re.M)), "")
        else:
            if armnn_socket is None:
                armnn_socket = installation.is_loaded("/libarmnn.so") and not installation.is_loaded("/libgatord-")
            session = Session(stack.enter_context(Server(commands, armnn_socket)).client)
        monkeypatch.setenv("GATORD_ADDRESS", session.address)
        if not address:
            monkeypatch.setenv("GATORD_REDIRECT", session.client.private_socket())
            for name, value in installation.redirecting().items():
                monkeypatch.setenv(name, value)
        request.node.stash[_STATE] = (session, commands)
        yield session


def _options(commands: str = "", armnn_socket: bool | None = None) -> tuple[str, bool | None]:
    return commands, armnn_socket


def _joined(texts: list[str]) -> str:
    """A section of one marker must not take in the lines of the next."""
    parts = [_SECTION.split(text, maxsplit=1)[0] for text in texts]
    return "\n".join([*parts, *(text[len(top) :] for text, top in zip(texts, parts) if text != top)])


def _judge(session: Session, commands: str, shared: bool) -> None:
    """Fails unless the verdict is a pass. A test may do without agents."""
    status = session.client.status()
    has_peers = status["connected"] + status["left"] + status["agents_lost"] > 0
    if has_peers or re.search(r"^\s*(EXPECT|AWAIT|AGENT)\b", commands, re.I | re.M):
        try:
            session.check(commands, wait=1)
        except Failure as failure:
            codes = {reason.code for reason in failure.reasons} - {"no-agent"}
            if codes.intersection(_OF_A_LINE) if session.may_fail else codes:
                raise
    # A server of the test's own has also run the lines that send and wait.
    for reason in [] if shared else session.report().reasons:
        if reason.code in _OF_A_LINE:
            raise Failure(reason.message)


def _evidence(item: pytest.Item, session: Session) -> str:
    name = (
        re.sub(r"[^\w.-]+", "_", item.nodeid, flags=re.ASCII)[-100:]
        + "-"
        + hashlib.sha256(item.nodeid.encode()).hexdigest()[:6]
    )
    folder = item.config.invocation_params.dir / item.config.getoption("gatord_keep") / name
    shutil.rmtree(folder, ignore_errors=True)
    try:
        return session.client.dump() + "".join(f"\nrecording: {path}" for path in session.save_recordings(folder))
    except (ServerError, OSError) as error:
        return str(error)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report: pytest.TestReport = (yield).get_result()
    if call.when == "teardown" or _STATE not in item.stash:
        return
    session, commands = item.stash[_STATE]
    if call.when == "call" and report.passed:
        shared = bool(item.config.getoption("gatord_server"))
        verdict = pytest.CallInfo.from_call(lambda: _judge(session, commands, shared), "call")
        if verdict.excinfo is not None:
            call.excinfo = verdict.excinfo  # For xfail.
            report.outcome, report.longrepr = "failed", verdict.excinfo.getrepr(style="value")
    if report.failed:
        evidence = _evidence(item, session)
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("what gatord-mock saw", evidence)  # type: ignore[union-attr]
        else:
            report.sections.append(("what gatord-mock saw", evidence))
