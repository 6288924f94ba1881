"""What users get: the installed package, FetchContent, the .deb and the demo."""

import json
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest

from helpers.programs import BUILD, MOCK, PLAIN_APP, SIM, SOURCE, optimized_only, recordings, run

pytestmark = optimized_only
EXAMPLE = SOURCE / "tests/example"


def build_and_run_the_example(*options):
    run("cmake", "-S", EXAMPLE, "-B", "example", "-G", "Ninja", *options, timeout=300)
    run("cmake", "--build", "example", "-j", os.cpu_count(), timeout=1500)
    assert "[  PASSED  ] 1 test." in run("example/classifier_test", "--gtest_filter=ArmnnTest.*").out
    # Side by side, with Arm NN's own socket taken, and with no namespace.
    with socket.socket(socket.AF_UNIX) as taken:
        taken.bind("\0gatord_namespace".ljust(108, "\0"))
        out = run("ctest", "--test-dir", "example", "-j4", status=8).out
    assert "1 tests failed out of 4" in out and "FailsOnPurpose (Failed)" in out


def test_the_example_builds_against_the_installed_package(own_network):
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    for path in (
        "bin/gatord-mock",
        "bin/gatord-sim",
        "lib/gatord-mock/libgatord-clock.so",
        "lib/gatord-mock/libgatord-preload.so",
        "share/gatord-mock/npu.toml",
        "lib/systemd/system/gatord-mock.service",
    ):
        assert Path("prefix", path).exists()
    headers = list(Path("prefix/include").rglob("*.h*"))
    assert headers and not any(
        re.search("#include .(boost|spdlog|fmt|client-sim|server|support|protocol)/", path.read_text())
        for path in headers
    )
    build_and_run_the_example(
        f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}", "-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON"
    )


def make_repository():
    shutil.copytree(SOURCE, "repository", ignore=shutil.ignore_patterns("build", "build-*", ".git"))
    run(
        "sh",
        "-ec",
        "git init -q -b main; git add .; "
        "git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -qm test",
        cwd="repository",
    )
    return Path("repository").resolve().as_uri()


def test_the_example_builds_from_a_git_url(own_network):
    build_and_run_the_example(f"-DGATORD_GIT_URL={make_repository()}")
    assert not list(Path("example").rglob("*_tests"))


def test_the_debs_programs_do_the_main_job(own_network):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path("packages").resolve(), timeout=300)
    (package,) = Path("packages").glob("*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").out
    assert all(name in depends for name in ("libstdc++6", "libspdlog", "libboost-json")) and "armnn" not in depends
    run("dpkg-deb", "--extract", package, "root")
    changelog = run("dpkg-parsechangelog", "-l", "root/usr/share/doc/gatord-mock/changelog.gz", "-SVersion")
    assert (changelog.out, changelog.err) == (run("dpkg-deb", "--field", package, "Version").out, "")
    assert "libgatord-agent 0 gatord-mock" in run("dpkg-deb", "--info", package, "shlibs").out
    Path("f").write_text("EXPECT inferences == 5")
    run("root/usr/bin/gatord-mock", "run", "--preload", "-f", "f", "--record", "r", "--", PLAIN_APP, "inferences=5")
    run(
        "root/usr/bin/gatord-mock",
        "run",
        "-f",
        "f",
        "--",
        "root/usr/bin/gatord-sim",
        "replay",
        recordings("r")[0],
    )
    run("root/usr/lib/gatord-mock/bin/gatord", "--output", "c", "--commands", "f", "--app", PLAIN_APP, "inferences=5")
    assert Path("c.apc/0000000000").exists() and not Path("root/usr/bin/gatord").exists()
    run("root/usr/bin/gatord-mock", "export", recordings("r")[0], "--format", "html", "-o", "page")


def test_an_include_against_the_design_does_not_compile():
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    (model,) = (entry["command"] for entry in commands if "gatord_model.dir" in entry["command"])
    compiler = ["c++", "-E", "-xc++", "-", *(word for word in model.split() if word.startswith("-I"))]
    run(*compiler, input=b'#include "support/text/text.hpp"')
    assert "No such file" in run(*compiler, input=b'#include "server/ingest/pipe/reader.hpp"', status=1).err


@pytest.mark.parametrize("way", ["cmake", "pip"])
def test_the_python_example_runs_from_an_installed_package(way):
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    variables = {"CLASSIFIER": PLAIN_APP, "PYTHONPATH": str(Path("prefix/lib/python3/dist-packages").resolve())}
    if way == "pip":
        url = f"git+{make_repository()}#subdirectory=server/python"
        run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", "site", url)
        variables.update(PYTHONPATH=str(Path("site").resolve()), GATORD_MOCK="prefix/bin/gatord-mock")
    shutil.copy(EXAMPLE / "test_classifier.py", ".")
    out = run(
        sys.executable, "-m", "pytest", "-n4", "test_classifier.py", env={**os.environ, **variables}, status=1
    ).out
    assert "1 failed, 5 passed" in out and "FAILED test_classifier.py::test_fails_on_purpose" in out


def test_the_installed_manual_is_whole():
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    manual = Path("prefix/share/doc/gatord-mock")
    pages = list(manual.rglob("*.md"))
    assert len(pages) > 20
    for page in pages:
        prose = "".join(page.read_text().split("```")[::2])
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], (page, anchor)
    notices = {path.stem: path.read_text() for path in (manual / "notices").iterdir()}
    assert len(notices) == len(re.findall(r"^\| .* \| in ", (manual / "docs/notices.md").read_text(), re.M))
    assert "Dan Vanderkam" in notices["dygraphs"]


@pytest.mark.parametrize("program", [MOCK, SIM])
def test_a_manual_page_has_every_subcommand_and_option(program):
    def words_of_help(*command):
        text = run(*command, "--help").out
        yield from re.findall(r"--[a-z][\w-]+", text)
        for name in re.findall(r"^  ([a-z]+)  ", text.lower().partition("subcommands:")[2].split("\n\n")[0], re.M):
            yield name
            yield from words_of_help(*command, name)

    run("cmake", "--install", BUILD, "--prefix", "prefix")
    page = Path("prefix/share/man/man1", Path(program).name + ".1")
    run("mandoc", "-Tlint", "-Wwarning", page)
    text = re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=999", page).out)
    words = set(words_of_help(program))
    assert len(words) > 20 and words - set(re.findall(r"[\w-]+", text)) == set()


def test_the_manual_quotes_the_example():
    assert (EXAMPLE / "test_classifier.py").read_text() in (SOURCE / "docs/pytest.md").read_text()
    assert (EXAMPLE / "classifier_test.cpp").read_text() in (SOURCE / "docs/library.md").read_text()


def test_a_project_in_c_links_the_installed_agent_library():
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(Driver C)\nfind_package(GatordMock REQUIRED)\n"
        f"add_executable(driver {EXAMPLE}/npu_driver.c)\ntarget_link_libraries(driver PRIVATE gatord::agent)\n"
    )
    run("cmake", "-B", "driver", f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}")
    run("cmake", "--build", "driver")
    assert (
        "100 inferences" in run("prefix/bin/gatord-mock", "run", "--listen", "127.0.0.1:0", "--", "driver/driver").out
    )


def test_a_driver_builds_with_one_pkg_config_line_and_exports_nothing_of_ours():
    run("cmake", "--install", BUILD, "--prefix", "installed")
    Path("installed").rename("prefix")
    variables = {**os.environ, "PKG_CONFIG_PATH": str(Path("prefix/lib/pkgconfig").resolve())}
    Path("f").write_text("EXPECT inferences == 5\nEXPECT counter Cycles total == 200000000")
    for compiler, source in (("cc", "npu_driver.c"), ("c++ -std=c++20", "npu_driver.cpp")):
        line = f"{compiler} {EXAMPLE / source} -o driver $(pkg-config --cflags --libs gatord-agent)"
        run("sh", "-c", line, env=variables)
        run("prefix/bin/gatord-mock", "run", "-f", "f", "--", "./driver", 5)
    line = f"cc -shared -fPIC {EXAMPLE}/npu_driver.c -o driver.so $(pkg-config --cflags --libs gatord-agent)"
    run("sh", "-c", line, env=variables)

    def exported(path):
        return {line.split(" ", 2)[2] for line in run("nm", "-DC", "--defined-only", path).out.splitlines()}

    assert exported("driver.so") == {"main"} and "[libgatord-agent.so.0]" in run("readelf", "-d", "driver.so").out
    ours = exported("prefix/lib/libgatord-agent.so.0")
    in_c = set(re.findall(r"\b(gatord_\w+)\((?!\*)", Path("prefix/include/gatord/agent.h").read_text()))
    assert in_c <= ours
    assert all(re.match(r"gatord::agent::((Client|Inference|Job)::~?\w+|now_ns)\(", name) for name in ours - in_c)

    released_flags = "-lgatord_agent -lgatord_transport -lgatord_support -lgatord_protocol -lfmt -lstdc++ -lm -pthread"
    run("cc", EXAMPLE / "npu_driver.c", "-o", "driver", "-Iprefix/include", "-Lprefix/lib", *released_flags.split())
    run("prefix/bin/gatord-mock", "run", "-f", "f", "--", "./driver", 5)
