import pytest

from helpers.browser import Browser
from helpers.programs import leave_the_hosts_network


@pytest.fixture(scope="session")
def browser():
    leave_the_hosts_network()  # So that a restarted server finds its port free.
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(browser):
    browser.screen()
    yield browser
    browser.driver.get("about:blank")
    assert browser.script_errors() == []


@pytest.fixture
def daemon(serve):
    return lambda *options, http="127.0.0.1:0", **more: serve("--http", http, "--quiet", *options, **more)
