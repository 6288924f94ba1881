"""The address, the list of agents, and what a refresh leaves alone."""

from pathlib import Path

from selenium.webdriver.common.keys import Keys

from helpers import captures, profiles
from helpers.programs import MOCK, job, run, until
from helpers.wire import wire

BAD = wire.capture(1, {9: 1})


def test_the_address_and_the_chosen_agent_follow_each_other(page, daemon):
    server = daemon()
    for name in "ab":
        server.deliver(wire.hello(name=name))
    page.watch(server)
    page.wait_for("#overview", "Agent 1: a")
    assert page.address == "#agent=1"
    page.find("[data-agent='2']").click()
    page.wait_for("#overview", "Agent 2: b")
    assert page.address == "#agent=2"
    page.driver.back()
    page.wait_for("#overview", "Agent 1: a")
    page.script("location.hash = 'agent=3'")
    page.wait_for("#overview", "Agent 3 has not connected yet")
    server.deliver(wire.hello(name="c"))
    page.wait_for("#overview", "Agent 3: c")
    server.ctl("reset")
    page.wait_for("body", "no longer keeps agent 3", "Waiting for an agent")
    server.deliver(wire.hello(name="d"))
    page.wait_for("#overview", "Agent 4: d")
    assert "no longer keeps agent 3" in page.text("body")
    server.deliver(wire.hello(name="e"))
    page.find("[data-agent='5']").click()
    page.wait_for("#overview", "Agent 5: e")
    assert "no longer keeps agent 3" not in page.text("body")
    page.watch(server, "agent=2")
    page.wait_for("#overview", "no longer keeps agent 2")


def test_after_a_restart_the_page_leaves_the_old_agent(page, daemon):
    server = daemon()
    for name in "abc":
        server.deliver(wire.hello(name=name))
    page.watch(server, "agent=3")
    page.wait_for("#overview", "Agent 3: c")
    server.stop()
    daemon(http=server.ready["http"]).deliver(wire.hello(name="new"))
    page.wait_for("#overview", "Agent 1: new")


def test_the_list_of_agents_is_one_stop_of_the_keyboard(page):
    page.export(*(wire.hello(name=f"job{n}") for n in range(1, 51)))
    page.find("nav input").click()
    page.press(Keys.TAB, Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ARROW_UP, Keys.ENTER)
    page.wait_for("#overview", "Agent 2: job2")
    page.press(Keys.END, Keys.ENTER)
    page.wait_for("#overview", "Agent 50: job50")
    page.press(Keys.HOME, Keys.TAB)
    assert not page.script("return document.querySelector('nav').contains(document.activeElement)")


def test_a_failed_agent_behind_hundreds_is_counted_and_comes_first(page, daemon):
    server = daemon()
    for number in range(1, 621):
        server.deliver(wire.hello(name=f"job{number}") + BAD * (number in (3, 300)))
    page.watch(server)
    page.wait_for("#overview", "Agent 3: job3 failed")
    assert "2 failed" in page.text("#totals") and "Agents 1–100 of 620" in page.text("nav")
    assert [text.split(".")[0] for text in page.texts("nav button")[:3]] == ["3", "300", "1"]
    page.follow("Next")
    page.wait_for("nav", "Agents 101–200")
    page.follow("2 failed")
    until(lambda: len(page.texts("nav button")) == 2)
    page.follow("620 in all")
    page.find("nav input").send_keys("JOB617")
    until(lambda: len(page.texts("nav button")) == 1)
    page.press(Keys.TAB, Keys.ENTER)
    page.wait_for("#overview", "Agent 617: job617")


def test_an_export_lists_its_files(page):
    page.export(wire.hello(), wire.hello())
    assert ["run1.pipe" in text for text in page.texts("nav button")] == [True, False]
    assert "run2.pipe" in page.text("nav")


def test_an_export_shows_a_profile_and_the_parts_of_a_capture(page):
    frames = captures.samples(1, (9, 5)), captures.samples(2, (9, 6)), captures.frame(12, b"x")
    captures.write(*captures.timeline(-2, job(2)), *frames, chosen='<counter key="0x9" title="GPU" name="Load"/>')
    Path("p.json").write_text(profiles.ON_GPU + profiles.ON_CPU)
    run(MOCK, "export", "p.json", "c.apc", "--format", "html", "-o", "page.html")
    page.read("page.html")
    page.wait_for("body", "Inferences 4 ", "2 waits for the GPU", "Convolution2d #2", "slow reference backend")
    page.find("[data-agent='2']").click()
    page.wait_for("body", "Inferences 2 ")
    assert "gatord would" not in page.text("body")
    page.find("[data-agent='3']").click()
    page.wait_for("body", "Counter values 2 ", "GPU / Load", "perf's samples")


def test_focus_and_selected_text_survive_a_refresh(page, daemon):
    server = daemon()
    peers = [server.agent(wire.hello() + wire.capture(1, {0: 1}))]
    server.await_that("captures == 1")
    peers.append(server.agent(wire.hello()))
    page.watch(server, "agent=1")
    page.wait_for("body", "2 agents connected", "Captures 1 ")
    page.script("arguments[0].focus()", page.find("[data-agent='2']"))
    figure = page.find(".tiles strong")
    page.script("const text = arguments[0].firstChild; getSelection().setBaseAndExtent(text, 0, text, 1)", figure)
    peers[0].sendall(b"".join(wire.capture(t, {0: 1}) for t in range(2, 13)))
    peers[1].sendall(BAD)  # It moves to the top of the list.
    page.wait_for("body", "Captures 12 ", "1 failed")
    assert page.texts("nav button")[0].startswith("2.")
    assert page.script("return [document.activeElement.dataset.agent, String(getSelection())]") == ["2", "12"]
