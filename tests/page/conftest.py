import shutil

import pytest

from helpers.browser import Chromium, Firefox
from helpers.programs import leave_the_hosts_network


@pytest.fixture(scope="session")
def browsers():
    leave_the_hosts_network()  # So that a restarted server finds its port free.
    started = {}
    yield started
    for browser in started.values():
        browser.driver.quit()


def page_in(kind, browsers):
    if kind is Firefox and not (shutil.which("firefox-esr") and shutil.which("geckodriver")):
        pytest.skip("firefox-esr or geckodriver is not installed")
    if kind not in browsers:
        browsers[kind] = kind()
    browser = browsers[kind]
    browser.screen()
    yield browser
    errors = browser.script_errors()
    browser.driver.get("about:blank")
    assert errors == []


@pytest.fixture(params=[Chromium, Firefox])
def page(request, browsers):
    yield from page_in(request.param, browsers)


@pytest.fixture
def chromium(browsers):
    """For touch, a phone's screen and downloads, which only its driver can do."""
    yield from page_in(Chromium, browsers)


@pytest.fixture
def daemon(serve):
    return lambda *options, http="127.0.0.1:0", **more: serve("--http", http, "--quiet", *options, **more)
