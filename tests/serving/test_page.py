import base64
import os
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from mmnmt_tf.serving.server import create_app
from tests.serving.mock_export import photo_bytes, write_export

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
def serving(export):
    server = uvicorn.Server(uvicorn.Config(create_app(export), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


class Page:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url
        browser.get_log("browser")
        browser.get(url)
        self.wait(lambda: self["#translate"].is_enabled())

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

    def answer(self):
        return self.wait(lambda: self["#translation"].text or self["#error"].text)

    def drop(self, data):
        script = """
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(atob(arguments[0]), (c) => c.charCodeAt(0))], "a.jpg"));
            document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        """
        self.browser.execute_script(script, base64.b64encode(data).decode())

    def lit_words(self):
        colours = {word.text: word.value_of_css_property("background-color") for word in self.all("#source > *")}
        return [word for word, colour in colours.items() if not colour.endswith(", 0)")]

    def lit_cells(self):
        script = 'return [...document.getElementById("shade").getContext("2d").getImageData(0, 0, 14, 14).data]'
        return [divmod(cell, 14) for cell, red in enumerate(self.browser.execute_script(script)[::4]) if red]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(write_export(tmp_path_factory.mktemp("export"))) as url:
        yield url


@pytest.fixture
def page(browser, url):
    return Page(browser, url)


def test_pointing_at_a_word_lights_its_source_and_its_part_of_the_photo(page):
    page.drop(photo_bytes())
    assert page.translate("a dog runs") == "runs dog a"
    ActionChains(page.browser, duration=0).move_to_element(page.all("#target > *")[2]).perform()
    assert (page.lit_words(), page.lit_cells()) == (["a"], [(2, 13)])
    assert page["#shade"].rect == page["#photo"].rect
    assert page["#photo"].get_property("naturalWidth") == 64
    page["#before"].click()
    assert (page.lit_words(), page.lit_cells()) == ([], [(i, i) for i in range(14)])
    ActionChains(page.browser, duration=0).move_to_element(page["h1"]).perform()
    assert page.lit_cells() == []
    loaded = page.browser.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert loaded and all(address.startswith(page.url) for address in loaded)
    assert [entry for entry in page.browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_the_keyboard_is_enough(page, tmp_path):
    (tmp_path / "süß.png").write_bytes(photo_bytes(form="PNG"))
    page["#file"].send_keys(str(tmp_path / "süß.png"))
    page.translate("a dog runs")
    ActionChains(page.browser).send_keys(Keys.TAB * 3).perform()
    assert (page.lit_words(), page.lit_cells()) == (["dog"], [(1, 13)])
    assert page["#summary"].text == "“dog” looked at “dog” 100%"
    ActionChains(page.browser).send_keys(Keys.ESCAPE).perform()
    assert page.lit_words() == []


def test_a_caption_made_of_html_stays_text(page):
    words = ["<b>dog</b>", "<img", "src=x", "onerror=document.title='changed'>", "&amp;", "</s>"]
    page.drop(photo_bytes())
    assert page.translate(" ".join(words)) == " ".join(reversed(words))
    page["#target > *"].click()
    assert [word.text for word in page.all("#source > *")] == [*words, "(end)"]
    assert page.all("#translation *, #summary *, .tokens > * > *") == []
    assert page.browser.title == "mmnmt"


def test_mistakes_are_explained_and_can_be_mended(page):
    assert page.translate("a dog") == "This model needs a photo too."
    page.drop(b"\0 no photo")
    assert page.answer().startswith("The photo is not a JPEG")
    page.drop(photo_bytes())
    assert page.answer() == "dog a"
    assert page.translate("a " * 13) == "A sentence has more than 12 tokens."
    page["#remove"].click()
    assert page.answer() == "This model needs a photo too."


@pytest.mark.parametrize("image", ["none", "optional"])
def test_models_that_need_no_photo(browser, tmp_path, image):
    with serving(write_export(tmp_path, image, target_language="fr")) as url:
        page = Page(browser, url)
        assert page["#languages"].text == "English to French"
        assert page["#picture"].is_displayed() == (image == "optional")
        page.translate("▁a ▁dog s")
        assert [word.text for word in page.all("#source > *")] == ["a", "dog", "s", "(end)"]
        page["#target > *"].click()
        assert (page.lit_words(), page.lit_cells()) == (["s"], [])
    assert "did not answer" in page.translate("a dog")
