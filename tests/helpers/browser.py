"""Chromium and Firefox, driven as a person would: by pointer, keyboard and touch."""

import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService

from helpers.programs import MOCK, run, until

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server --disable-dev-shm-usage "
    "--disable-background-networking --disable-component-update --disable-sync --disable-smooth-scrolling"
)
# The page keeps its graphs to itself, and a canvas does not say what it shows. But each graph answers to a resize.
FIND_GRAPH = """
  const {resize} = Dygraph.prototype, graphs = [];
  Dygraph.prototype.resize = function () { graphs.push(this); };
  dispatchEvent(new Event('resize'));
  Dygraph.prototype.resize = resize;
  const g = graphs.findLast(one => one.maindiv_ && arguments[0].contains(one.maindiv_));
"""


class Browser:
    def __init__(self, driver):
        self.driver, self.script = driver, driver.execute_script

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)

    def watch(self, server, fragment=""):
        self.open(f"http://{server.ready['http']}/#{fragment}")

    def export(self, *streams, commands=None, status=0):
        """Each is bytes or a path."""
        paths = [stream if isinstance(stream, Path) else Path(f"run{n}.pipe") for n, stream in enumerate(streams, 1)]
        for path, stream in zip(paths, streams, strict=True):
            if path is not stream:
                path.write_bytes(stream)
        Path("expect").write_text(commands or "")
        options = ["-f", "expect"] if commands else []
        run(MOCK, "export", *paths, *options, "--format", "html", "-o", "page.html", status=status)
        self.read("page.html")
        self.wait_for("#overview", "Agent")

    def read(self, path, fragment=""):
        self.open(Path(path).resolve().as_uri() + fragment)

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map(node => node.innerText)", selector)

    def text(self, selector):
        return " ".join(" ".join(self.texts(selector)).split())

    def rows(self, selector):
        return [[cell.strip() for cell in row.split("\t")] for row in self.texts(f"{selector} tr")]

    def wait_for(self, selector, *parts):
        try:
            until(lambda: all(part in self.text(selector) for part in parts))
        except AssertionError:
            raise AssertionError(f"{selector} lacks {parts}: {self.text(selector)} {self.script_errors()}") from None

    def find(self, selector, index=0):
        until(lambda: len(self.driver.find_elements(By.CSS_SELECTOR, selector)) > index, selector)
        node = self.driver.find_elements(By.CSS_SELECTOR, selector)[index]
        self.script("arguments[0].scrollIntoView({block: 'center'})", node)
        return node

    def follow(self, text):
        self.find("a", self.texts("a").index(text)).click()

    address = property(lambda self: self.script("return location.hash"))

    focus = property(lambda self: self.script("return document.activeElement.innerText"))

    def boxes(self, selector):
        """Where each is on the screen."""
        every = "[...document.querySelectorAll(arguments[0])]"
        return self.script(f"return {every}.map(node => node.getBoundingClientRect().toJSON())", selector)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def graph(self, expression, index=0):
        """Evaluates an expression of the plot's Dygraph, `g`."""
        return self.script(f"{FIND_GRAPH} return {expression}", self.find(".plot", index))

    def place(self, x, y=None, index=0):
        """Where a point of a plot is on the screen."""
        box = "g.maindiv_.getBoundingClientRect()"
        down = "60" if y is None else f"g.toDomYCoord({y})"
        return self.graph(f"{{x: {box}.left + g.toDomXCoord({x}), y: {box}.top + {down}}}", index)

    def mouse(self, place, *gestures):
        """Moves there. A gesture is such as "pointer_down"."""
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(round(place["x"]), round(place["y"]))
        for gesture in gestures:
            getattr(actions.pointer_action, gesture)()
        actions.perform()

    def drag(self, start, end):
        self.mouse(start, "pointer_down")
        self.mouse(end, "pointer_up")


class Firefox(Browser):
    def __init__(self):
        options = webdriver.FirefoxOptions()
        options.binary_location = shutil.which("firefox-esr")
        options.ignore_local_proxy_environment_variables()
        options.add_argument("-headless")
        options.set_preference("network.proxy.type", 0)
        options.set_preference("general.smoothScroll", False)
        service = FirefoxService(shutil.which("geckodriver"), log_path=os.devnull)
        super().__init__(webdriver.Firefox(service=service, options=options))

    def screen(self):
        self.driver.set_window_size(1280, 1000)

    def open(self, url):
        super().open(url)
        # Firefox's driver has no log. An error before this shows as a page that lacks what the test waits for.
        self.script("""
          window.errors = [];
          addEventListener('error', event => errors.push(event.message));
          addEventListener('unhandledrejection', event => errors.push(String(event.reason)));
        """)

    def script_errors(self):
        return self.script("return window.errors || []")


class Chromium(Browser):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        super().__init__(webdriver.Chrome(service=ChromeService(shutil.which("chromedriver")), options=options))
        self.command = self.driver.execute_cdp_cmd

    def screen(self, width=1280, height=900, phone=False):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        self.command("Emulation.setDeviceMetricsOverride", metrics)
        self.command("Emulation.setTouchEmulationEnabled", {"enabled": phone})

    def script_errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]

    def touch(self, start, across=0, down=0):
        self.command("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [start]})
        for step in range(1, 11 if across or down else 0):
            point = {"x": start["x"] + across * step / 10, "y": start["y"] + down * step / 10}
            self.command("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
        self.command("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
