"""Chromium, driven as a person would: by pointer, keyboard and touch."""

import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

from helpers.programs import MOCK, run, until

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server --disable-dev-shm-usage "
    "--disable-background-networking --disable-component-update --disable-sync --disable-smooth-scrolling"
)
# The page keeps its graphs to itself, and a canvas does not say what it shows.
WATCH_GRAPHS = """{
  let Watched;
  window.graphs = [];
  const construct = (Dygraph, parts) => graphs[graphs.push(new Dygraph(...parts)) - 1];
  const set = real => { Watched = new Proxy(real, {construct}); };
  Object.defineProperty(window, 'Dygraph', {get: () => Watched, set});
}"""


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.script, self.command = self.driver.execute_script, self.driver.execute_cdp_cmd
        self.command("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH_GRAPHS})

    def screen(self, width=1280, height=900, phone=False):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        self.command("Emulation.setDeviceMetricsOverride", metrics)
        self.command("Emulation.setTouchEmulationEnabled", {"enabled": phone})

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
        self.open(Path("page.html").resolve().as_uri())
        self.wait_for("#overview", "Agent")

    def script_errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]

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

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def graph(self, expression, index=0):
        """Evaluates an expression of the plot's Dygraph, `g`."""
        return self.script(
            f"const g = graphs.findLast(g => g.maindiv_ && arguments[0].contains(g.maindiv_)); return {expression}",
            self.find(".plot", index),
        )

    def place(self, x, y=None, index=0):
        """Where a point of a plot is on the screen."""
        box = "g.maindiv_.getBoundingClientRect()"
        down = "60" if y is None else f"g.toDomYCoord({y})"
        return self.graph(f"{{x: {box}.left + g.toDomXCoord({x}), y: {box}.top + {down}}}", index)

    def mouse(self, kind, place, **more):
        self.command("Input.dispatchMouseEvent", {"type": f"mouse{kind}", **place, **more})

    def drag(self, start, end):
        self.mouse("Moved", start)
        self.mouse("Pressed", start, button="left", clickCount=1)
        self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left", clickCount=1)

    def touch(self, start, across=0, down=0):
        self.command("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [start]})
        for step in range(1, 11 if across or down else 0):
            point = {"x": start["x"] + across * step / 10, "y": start["y"] + down * step / 10}
            self.command("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
        self.command("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
