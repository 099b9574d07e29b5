"""A browser on the server's page, and the steps that a user takes there."""

import base64
import os
import shutil
import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import uvicorn
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from mmnmt_tf.serving.server import create_app

FLAGS = [
    "--headless=new",
    "--window-size=1100,800",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@contextmanager
def chromium():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on PATH: apt-get install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@contextmanager
def serving(export, port=0):
    server = uvicorn.Server(uvicorn.Config(create_app(export), log_config=None))
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


class Page:
    def __init__(self, browser, url, size=(1280, 800)):
        self.browser, self.url = browser, url
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.get_log("browser")
        browser.get(url)
        self.wait(lambda: self["#languages"].text or self["#error"].text)

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def wait(self, condition):
        return WebDriverWait(self.browser, 30, 0.05).until(lambda _: condition())

    def translate(self, caption):
        self["#caption"].clear()
        self["#caption"].send_keys(caption, Keys.ENTER)
        return self.answer()

    def paste_and_translate(self, caption):
        self["#caption"].clear()
        self["#caption"].click()
        self.browser.execute_cdp_cmd("Input.insertText", {"text": caption})
        self["#caption"].send_keys(Keys.ENTER)
        return self.answer()

    def drop_paths(self, *paths):
        """As from a file manager. Returns the message."""
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        before = self["#error"].text
        for step in ("dragEnter", "dragOver", "drop"):
            self.browser.execute_cdp_cmd("Input.dispatchDragEvent", {"type": step, "x": 9, "y": 9, "data": data})
        return self.wait(lambda: (text := self["#error"].text) != before and text)

    def shares(self):
        return self.browser.execute_script(
            "return [...source.children].map((w) => +w.style.getPropertyValue('--weight'))"
        )

    def answer(self):
        return self.wait(lambda: self["#translation"].text or self["#error"].text)

    def drop(self, data):
        script = """
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(atob(arguments[0]), (c) => c.charCodeAt(0))], "a.jpg"));
            document.getElementById("picture").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        """
        self.browser.execute_script(script, base64.b64encode(data).decode())

    def drop_photo(self, data):
        before = self["#photo"].get_attribute("src")
        self.drop(data)
        self.wait(lambda: self["#photo"].get_attribute("src") != before and self["#photo"].get_property("complete"))

    def point_at(self, element):
        ActionChains(self.browser, duration=0).move_to_element(element).perform()

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def is_in_view(self, element):
        """All four corners are on the screen, and nothing from outside its parent covers them."""
        script = """
            const { left, right, top, bottom } = arguments[0].getBoundingClientRect();
            const corners = [left + 4, right - 4].flatMap((x) => [top + 4, bottom - 4].map((y) => [x, y]));
            return corners.every((corner) => arguments[0].parentNode.contains(document.elementFromPoint(...corner)));
        """
        return self.browser.execute_script(script, element)

    def lit_words(self):
        colours = {word.text: word.value_of_css_property("background-color") for word in self.all("#source > *")}
        return [word for word, colour in colours.items() if not colour.endswith((", 0)", "/ 0)"))]

    def shade(self):
        """The red of each cell."""
        script = 'return [...document.getElementById("shade").getContext("2d").getImageData(0, 0, 14, 14).data]'
        return np.reshape(self.browser.execute_script(script)[::4], (14, 14))

    def lit_cells(self):
        return list(map(tuple, np.argwhere(self.shade()).tolist()))
