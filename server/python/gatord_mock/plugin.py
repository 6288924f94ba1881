"""The fixture `gatord`; docs/pytest.md is its manual."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import installation
from .client import ServerError
from .marked_test import MarkedTest
from .session import Session

_TEST = pytest.StashKey[MarkedTest]()
_BODY_HAS_ENDED = pytest.StashKey[bool]()
_OUTCOME = pytest.StashKey[str]()


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not of the form KEY=VALUE")
    return key, value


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
    group.addoption(
        "--gatord-label", action="append", default=[], type=_label, metavar="KEY=VALUE", help="a label for all agents"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gatord(commands='', armnn_socket=None): options of the gatord fixture")
    # Workers that start with the library need not take turns at Arm NN's socket.
    if getattr(config.option, "numprocesses", None):
        with contextlib.suppress(ServerError):
            os.environ.update(installation.redirecting())


def _begin(item: pytest.Item) -> MarkedTest:
    if _TEST not in item.stash:
        item.stash[_TEST] = MarkedTest(item)
    return item.stash[_TEST]


def _begin_if_marked(item: pytest.Item) -> None:
    """A marker can come at any time, so this is asked before the fixtures, before the body, and before each verdict."""
    if item.get_closest_marker("gatord"):
        _begin(item)


def _release(item: pytest.Item) -> None:
    if test := item.stash.get(_TEST, None):
        del item.stash[_TEST]
        test.release()


@pytest.fixture
def gatord(request: pytest.FixtureRequest) -> Session:
    """This test's own agents."""
    return _begin(request.node).session


@pytest.fixture(autouse=True)
def _gatord_marker(request: pytest.FixtureRequest) -> None:
    _begin_if_marked(request.node)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    yield
    _release(item)  # After an interrupt there is no report of the teardown.


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    item.stash[_BODY_HAS_ENDED] = False
    _begin_if_marked(item)
    if test := item.stash.get(_TEST, None):
        test.programs_of_fixtures = len(test.session.programs)


@pytest.hookimpl(hookwrapper=True, specname="pytest_runtest_call")
def pytest_runtest_call_end(item: pytest.Item) -> Generator[None, Any, None]:
    yield
    item.stash[_BODY_HAS_ENDED] = True


def _judge(
    item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport, step: Callable[[MarkedTest], None]
) -> None:
    def judge() -> None:
        _begin_if_marked(item)
        if test := item.stash.get(_TEST, None):
            step(test)

    verdict = pytest.CallInfo.from_call(judge, call.when)
    if verdict.excinfo is not None:
        call.excinfo = verdict.excinfo  # For xfail.
        report.outcome, report.longrepr = "failed", verdict.excinfo.getrepr(style="value")


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report: pytest.TestReport = (yield).get_result()
    # Each subtest has a report of a call too, while the body goes on.
    is_of_body = call.when == "call" and item.stash.get(_BODY_HAS_ENDED, False)
    if report.passed and is_of_body:
        _judge(item, call, report, MarkedTest.judge_call)
    if report.passed and call.when == "teardown" and item.stash.get(_OUTCOME, "passed") == "passed":
        _judge(item, call, report, MarkedTest.judge_end)
    if call.when == "setup" or report.failed or (report.skipped and is_of_body):
        item.stash[_OUTCOME] = report.outcome

    test = item.stash.get(_TEST, None)
    if test is None:
        return
    outcome = item.stash[_OUTCOME]
    if call.when == "teardown":
        test.close_without_verdict({"failed": "failed", "skipped": "was skipped"}.get(outcome, "did not finish"))
    if report.failed:
        _show(report, test.evidence())
    elif call.when == "teardown" and outcome == "failed":
        test.evidence()  # The recordings and their records are complete only now.
    if call.when == "teardown":
        _release(item)


def _show(report: pytest.TestReport, evidence: str) -> None:
    if hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("what gatord-mock saw", evidence)  # type: ignore[union-attr]
    else:
        report.sections.append(("what gatord-mock saw", evidence))
