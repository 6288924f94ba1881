import itertools
import os
import subprocess
import tempfile
import uuid

import pytest

pytest.register_assert_rewrite("helpers")

from helpers import programs  # noqa: E402

os.environ["PATH"] += ":/usr/sbin:/sbin"
# Statuses of their own, so that no test takes a sanitizer's report for the failure that it expects.
for sanitizer in ("ASAN", "UBSAN", "TSAN"):
    os.environ[f"{sanitizer}_OPTIONS"] = "exitcode=99"
# The tests start thousands of processes, and these are half the time of each. Servers are checked for leaks.
os.environ["ASAN_OPTIONS"] += ":detect_odr_violation=0:malloc_context_size=8:detect_leaks=0"


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GATORD_ADDRESS", "GATORD_HTTP_TOKEN", "COLUMNS", "NO_COLOR", "NOTIFY_SOCKET"):
        monkeypatch.delenv(name, raising=False)
    os.unsetenv("COLUMNS")  # The readline module sets it without telling os.environ.
    monkeypatch.setenv("TERM", "xterm")
    # Short, because a socket's path is.
    with tempfile.TemporaryDirectory() as runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        yield


@pytest.fixture
def spawn():
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(word) for word in command], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def serve(tmp_path, spawn):
    numbers = itertools.count(1)

    def start(*options, listen=("127.0.0.1:0",), commands=None, **process):
        folder = tmp_path / f"server{next(numbers)}"
        if commands is not None:
            folder.with_suffix(".commands").write_text(commands)
            options += ("-f", folder.with_suffix(".commands"))
        environment = process.get("env", os.environ)
        process["env"] = {**environment, "LSAN_OPTIONS": "detect_leaks=1"}
        return programs.Server(folder, spawn, options, listen, **process)

    return start


@pytest.fixture
def own_network():
    programs.leave_the_hosts_network()


@pytest.fixture
def name():
    """For the annotation sockets of one test."""
    return f"gatord-test-{uuid.uuid4().hex}"


@pytest.fixture
def listening(serve, name):
    return lambda *options, **more: serve("--annotations", "--annotations-name", name, *options, **more)
