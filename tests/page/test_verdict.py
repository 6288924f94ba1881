"""The page never says more than is known."""

import re
import signal
from pathlib import Path

from selenium.webdriver.common.keys import Keys

from helpers.programs import MOCK, SIM, hang_up, recordings, run, until
from helpers.wire import wire

HELLO = wire.hello(table=range(8))
TWO = HELLO + wire.capture(1, {0: 1}) + wire.capture(2, {0: 1})


def test_an_export_shows_the_verdict_of_its_command_file(page):
    page.export(TWO, HELLO, commands="EXPECT captures == 2", status=1)
    assert page.text("#verdict .error") == "FAILED" and "1 failed" in page.text("#totals")
    assert page.address == "#agent=2"
    assert "failed Line 1: EXPECT captures == 2 Expected: captures == 2 Seen: 0" in page.text("#expectations")
    page.export(TWO, commands="EXPECT captures == 2")
    assert page.text("#verdict .good") == "PASSED" and "met Line 1" in page.text("#expectations")


def test_an_export_fails_a_line_that_no_agent_can_meet(page):
    page.export(TWO, commands="EXPECT marker go count == 1", status=1)
    assert page.text("#verdict") == "FAILED" and "Line 1: EXPECT marker go" in page.text("#notices")


def test_an_export_without_expectations_says_what_was_checked(page):
    page.export(TWO)
    assert "only the stream was checked" in page.text("#totals") and not page.texts("#verdict .good")


def test_other_formats_are_judged_too_and_spare_the_command_file():
    Path("f").write_text("EXPECT captures == 3")
    export = (MOCK, "export", "-", "-f", "f", "--format", "csv", "-o")
    assert "line 1 failed: EXPECT captures == 3: saw 2" in run(*export, "out", input=TWO, status=1).err
    assert len(Path("out").read_text().splitlines()) == 3
    assert "also an input" in run(*export, "f", input=TWO, status=2).err


def test_expectations_are_pending_until_they_are_judged(page, daemon):
    server = daemon(commands="AWAIT captures >= 1 WITHIN 50s\nEXPECT captures == 3")
    peer = server.agent(HELLO)
    page.watch(server)
    page.wait_for("#expectations", "pending Line 1", "pending Line 2")
    assert page.text("#verdict") == "PENDING" and "2 expectations pending" in page.text("#totals")
    peer.sendall(wire.capture(1, {0: 1}))
    page.wait_for("#expectations", "met Line 1", "pending Line 2")
    assert page.text("#verdict") == "PENDING"
    hang_up(peer)
    page.wait_for("#verdict", "FAILING")
    page.wait_for("#expectations", "failed Line 2")
    assert "pending" not in page.text("body")


def test_a_failed_handshake_is_shown_with_its_reason(page, daemon):
    server = daemon()
    page.watch(server)
    server.agent(b"GET / HTTP/1.1\r\n\r\n").close()
    page.wait_for("#notices", "1 peer failed the handshake", "not an agent")
    assert page.text("#verdict") == "WAITING"
    server.agent(wire.metadata()[:40]).close()
    page.wait_for("#notices", "2 peers", "fails the verdict")
    assert all(peer["reason"] in page.text("#notices") for peer in server.live()["recent_rejections"])
    assert page.text("#verdict") == "FAILING"


def test_a_frozen_server_is_not_passing(page, daemon):
    server = daemon()
    server.deliver(TWO)
    page.watch(server)
    page.wait_for("#verdict", "PASSING")
    server.process.send_signal(signal.SIGSTOP)
    page.wait_for("header", "OFFLINE", "the server does not answer", "the figures below are from")
    server.process.send_signal(signal.SIGCONT)
    page.wait_for("#verdict", "PASSING")


def test_choosing_agents_does_not_hide_a_frozen_server(page, daemon):
    server = daemon()
    server.deliver(TWO)
    server.deliver(TWO)
    page.watch(server)
    page.wait_for("#verdict", "PASSING")
    server.process.send_signal(signal.SIGSTOP)
    page.script("let n = 0; setInterval(() => document.querySelectorAll('nav button')[++n % 2].click(), 300)")
    page.wait_for("#verdict", "OFFLINE")
    server.process.send_signal(signal.SIGCONT)
    page.wait_for("#verdict", "PASSING")


def test_a_failure_is_never_on_another_page(page):
    page.export(
        TWO, HELLO + wire.capture(1, {0: 1}), commands="EXPECT captures >= 1\n" * 50 + "EXPECT captures == 2", status=1
    )
    page.find("[data-agent='1']").click()
    page.wait_for("#overview", "Agent 1")
    page.follow("Next")
    page.wait_for("#expectations", "Line 21:")
    link = page.address.replace("agent=1", "agent=2")
    page.find("[data-agent='2']").click()
    page.wait_for("#expectations", "failed Line 51:", "met Line 1:")
    page.read("page.html", link)
    page.wait_for("#expectations", "failed Line 51:")


def test_the_reasons_lead_to_their_agents(page):
    streams = [wire.hello(name=f"job{n}", table=range(8)) + wire.capture(1, {9: 1}) * (n > 1) for n in range(1, 10)]
    page.export(*streams, status=1)
    page.wait_for("#reasons", "Agent 2", "undeclared-counter", "3 more")
    page.follow("3 more")
    page.follow("Agent 9")
    page.wait_for("#overview", "Agent 9: job9")


def test_sessions_and_labels(page, daemon):
    server = daemon()
    sessions = {board: server.open("EXPECT agents == 2", "--label", f"board={board}") for board in "ab"}
    for board, session in sessions.items():
        server.deliver(wire.hello(name=f"on-{board}", table=range(8)), session["address"])
    server.ctl("close", sessions["a"]["session"], "--wait", "0s", status=1)
    page.watch(server, "agent=1")
    page.wait_for("#sessions", "failed", "board=a", "EXPECT agents == 2", "open", "board=b", sessions["b"]["address"])
    page.wait_for("#overview", "Its session failed")
    page.find("#sessions a", 1).click()
    until(lambda: len(page.texts("nav button")) == 1)
    assert "on-b" in page.text("nav")
    page.follow("board=a")
    page.wait_for(".entries", "on-a")
    server.ctl("reset")
    until(lambda: "board=a" not in page.text("#sessions"))


def test_rejected_peers_can_be_folded(page, daemon):
    server = daemon()
    server.agent(b"GET / HTTP/1.1\r\n\r\n").close()
    page.watch(server)
    page.wait_for("#notices", "not an agent")
    page.find("#notices summary").click()
    server.agent(b"GET / HTTP/1.1\r\n\r\n").close()
    page.wait_for("#notices", "2 peers failed the handshake")
    assert "not an agent" not in page.text("#notices")


def test_the_agents_that_gatord_would_drop_can_be_found(page):
    page.export(TWO, wire.hello(table=[0]), TWO, wire.hello(table=[0]), commands="ALLOW gatord-drops")
    assert ["gatord would drop" in text for text in page.texts("nav button")] == [False, True, False, True]
    page.follow("gatord would drop 2")
    until(lambda: [text[0] for text in page.texts("nav button")] == ["2", "4"])


def test_a_token_never_stays_in_the_address(page, daemon):
    server = daemon("--http-token", "secret")
    page.watch(server)
    page.find("[name=token]").send_keys("secret", Keys.ENTER)
    page.wait_for("#verdict", "WAITING")
    assert "secret" not in page.driver.current_url
    page.driver.refresh()
    page.wait_for("#verdict", "WAITING")
    server = daemon("--http-token", "secret")
    server.deliver(TWO)
    page.watch(server, "token=secret")
    page.wait_for("#overview", "Agent 1")
    assert "secret" not in page.driver.current_url + page.driver.page_source


def test_nothing_of_the_old_server_outlives_a_restart(page, daemon):
    server = daemon()
    server.deliver(wire.hello(name="old") + b"".join(wire.capture(t * 10**9, {0: t}) for t in range(9)))
    page.watch(server, "from=2&to=4")
    assert page.graph("g.xAxisRange()") == [2, 4]
    server.stop()
    page.wait_for("#verdict", "OFFLINE")
    server = daemon(http=server.ready["http"])
    page.wait_for("body", "WAITING", "The server was restarted")
    assert "old" not in page.text("main") and not page.texts(".plot")
    server.deliver(wire.hello(name="new") + b"".join(wire.capture(t * 10**9, {0: 5}) for t in range(7)))
    page.wait_for("#overview", "Agent 1: new")
    assert page.graph("g.xAxisRange()") == [0, 6] and page.address == "#agent=1"


def test_gatords_verdict(page):
    page.export(TWO, wire.hello(table=[0]), status=1)
    page.wait_for("#overview", "Agent 2", "ALLOW gatord-drops")
    page.find("[data-agent='1']").click()
    page.wait_for("#overview", "Agent 1")
    assert "gatord would accept this agent" in page.text("#findings") and "would drop 1" in page.text("#totals")
    page.find("[data-agent='2']").click()
    page.wait_for("#findings", "gatord would drop this agent At byte")


def test_a_reason_has_its_code_once(page):
    page.export(wire.hello() + wire.capture(1, {0: 2})[:-3], status=1)
    page.wait_for("#overview", "Agent 1", "truncated")
    assert not re.search(r"\b([a-z-]+) \1:", page.text("#overview") + page.text("#notices"))


def test_tokens(page, daemon):
    server = daemon("--http-token", "a+b/c=")
    page.watch(server)
    page.wait_for("header", "LOCKED", "needs a token")
    assert page.script("return document.activeElement.name") == "token"
    page.find("[name=token]").send_keys("wrong", Keys.ENTER)
    page.wait_for("header", "LOCKED", "the token is wrong")
    for fragment in ("token=a+b/c=", "token=a%2Bb%2Fc%3D"):
        page.watch(server, fragment)
        page.wait_for("#verdict", "WAITING")


def test_the_waiting_pages_command_works(page, daemon, spawn):
    for listen in ("127.0.0.1:0", f"unix:{Path('it is').resolve()}"):
        page.watch(daemon(listen=(listen,)))
        page.wait_for("#overview", "Waiting for an agent")
        spawn("sh", "-c", f"PATH={Path(SIM).parent} exec {page.text('#overview code')}")
        page.wait_for("#overview", "Agent 1: npu-sim")


def test_the_recording_can_be_downloaded(chromium, daemon):
    server = daemon("--record", "runs", "--http-token", "secret")
    server.deliver(TWO)
    chromium.command("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(Path("saved").resolve())})
    chromium.watch(server, "token=secret")
    chromium.wait_for("#overview", "Download the recording")
    chromium.follow("Download the recording")
    saved = Path("saved", recordings("runs")[0].name)
    until(lambda: saved.exists() and saved.read_bytes() == TWO)
