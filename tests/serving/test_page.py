import base64
import re
import threading
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from mmnmt_tf.serving.photo_checks import preview
from mmnmt_tf.text.review import review
from tests.export.exports import real_text_folder
from tests.images.fixtures import encode, exif, picture
from tests.released.test_format_1 import RELEASED
from tests.serving.browser import Page, chromium, serving
from tests.serving.mock_export import photo_bytes, write_export

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(write_export(tmp_path_factory.mktemp("export"))) as url:
        yield url


@pytest.fixture(scope="module")
def real_text_url(shared):
    with serving(real_text_folder(shared) / "export") as url:
        yield url


@pytest.fixture(scope="module")
def released_url():
    with serving(RELEASED / "subwords-export") as url:
        yield url


@pytest.fixture
def page(browser, url):
    return Page(browser, url)


def test_pointing_at_a_word_lights_its_source_and_its_part_of_the_photo(page):
    page.drop_photo(photo_bytes())
    assert page.translate("a dog runs") == "runs dog a"
    page.point_at(page.all("#target > *")[2])
    assert (page.lit_words(), page.lit_cells()) == (["a"], [(2, 13)])
    assert page["#shade"].rect == page["#photo"].rect and page["#ring"].is_displayed()
    page.point_at(page["h1"])
    assert page.lit_cells() == []
    page["#before"].click()
    assert (page.lit_words(), page.lit_cells()) == ([], [(i, i) for i in range(14)])
    loaded = page.browser.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert loaded and all(address.startswith(page.url) for address in loaded)
    assert [entry for entry in page.browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_a_clicked_word_stays_chosen_until_the_caption_is_edited(page):
    page.drop_photo(photo_bytes())
    page.translate("a dog runs")
    page.all("#target > *")[1].click()
    page.point_at(page.all("#target > *")[2])
    page.point_at(page["#photo"])
    assert (page.lit_words(), page.lit_cells()) == (["dog"], [(1, 13)])
    page["#caption"].send_keys("!")
    assert not page["#result"].is_displayed() and page.lit_cells() == []


def test_the_keyboard_is_enough(page):
    page.drop_photo(photo_bytes())
    page.translate("a dog runs")
    ActionChains(page.browser).send_keys(Keys.TAB * 6).perform()
    assert (page.lit_words(), page.lit_cells()) == (["dog"], [(1, 13)])
    assert page["#summary"].text == "“dog” looked at “dog” 100%"
    ActionChains(page.browser).send_keys(Keys.ESCAPE).perform()
    assert page.lit_words() == []


def test_a_caption_made_of_html_stays_text(page):
    words = ["<b>dog</b>", "<img", "src=x", "onerror=document.title='changed'>", "&amp;", "</s>"]
    page.drop_photo(photo_bytes())
    assert page.translate(" ".join(words)) == " ".join(reversed(words))
    page["#target > *"].click()
    assert "".join(page.texts("#source > *")) == "".join(words)
    assert page.all("#translation *, #summary *, .words > * > *") == []
    assert page.browser.title == "mmnmt"


def test_mistakes_are_explained_and_the_photo_is_kept(page):
    assert page.translate("") == "Type a caption first."
    assert page.translate("a dog").startswith("This model needs a photo too.")
    page.drop_photo(photo_bytes())
    for wrong in (b"one line of text", b""):
        assert page.translate("a dog") == "dog a"
        page.drop(wrong)
        assert page.wait(lambda: page["#error"].text).startswith("“a.jpg” is not a JPEG")
    page["#remove"].click()
    assert page.answer().startswith("This model needs a photo too.")


def test_after_back_a_photo_is_shown_only_if_it_is_sent(page, tmp_path):
    (tmp_path / "süß.png").write_bytes(photo_bytes(form="PNG"))
    page["#file"].send_keys(str(tmp_path / "süß.png"))
    page.wait(page["#photo"].is_displayed)
    page.browser.get(f"{page.url}health")
    page.browser.back()
    page.wait(lambda: page["#languages"].text)
    assert page["#file"].get_property("value") == ""
    assert (page.translate("a dog") == "dog a") == page["#photo"].is_displayed()


@pytest.mark.parametrize(("screen", "photo"), [((390, 720), (640, 480)), ((1280, 800), (900, 1600))])
def test_a_chosen_word_and_the_whole_photo_are_in_view(browser, url, screen, photo):
    page = Page(browser, url, screen)
    page.drop_photo(photo_bytes(photo))
    page.translate("two brown dogs are running across the lush green grass")
    (word := page.all("#target > *")[-1]).click()
    assert page.is_in_view(word) and page.is_in_view(page["#photo"])
    assert all(min(button.size.values()) >= 44 for button in page.all("button") if button.is_displayed())


def test_a_turned_webp_is_upright(page):
    page.drop_photo(encode(picture(0, 60, 44), "WEBP", exif=exif(6)))
    assert page["#photo"].size == {"width": 44, "height": 60}


@pytest.mark.parametrize("text", ["", "a dog"])
def test_a_pasted_picture_is_the_photo_only_without_text(page, text):
    script = """
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([Uint8Array.from(atob(arguments[0]), (c) => c.charCodeAt(0))], "a.jpg"));
        clipboardData.setData("text/plain", arguments[1]);
        return document.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
    """
    left_to_the_browser = page.browser.execute_script(script, base64.b64encode(photo_bytes()).decode(), text)
    assert left_to_the_browser == bool(text)
    assert text or page.wait(page["#photo"].is_displayed)


def test_a_failed_start_and_a_hanging_server_can_be_tried_again(browser, tmp_path, monkeypatch):
    with serving(write_export(tmp_path, "none", target_language="fr")) as url:
        browser.execute_cdp_cmd("Network.enable", {})
        browser.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*/info"]})
        page = Page(browser, url)
        browser.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})
        assert "did not answer" in page["#error"].text
        assert page.translate("a dog") == "dog a"
        assert page["#languages"].text == "English to French" and not page["#picture"].is_displayed()

        browser.execute_script(
            "const real = AbortSignal.timeout; AbortSignal.timeout = () => real.call(AbortSignal, 2000)"
        )
        with monkeypatch.context() as patch:
            patch.setattr("mmnmt_tf.serving.batching.Batcher._work", lambda self: None)
            assert "did not answer" in page.translate("a cat") and page["#status"].text == ""
        assert page.translate("a cow") == "cow a"


def test_the_translations_with_and_without_the_photo_show_what_differs(browser, tmp_path):
    with serving(write_export(tmp_path, "optional")) as url:
        page = Page(browser, url)
        assert page.translate("a big dog") == "dog big a" and not page["#comparison"].is_displayed()
        page.drop_photo(photo_bytes())
        assert page.wait(lambda: page["#verdict"].text) == "The photo changed nothing."
        page.translate("a red dog")
        assert (page["#without"].text, page.texts("mark")) == ("dog grey a", ["red", "grey"])


def test_it_says_what_the_photo_decided_and_what_it_left_open(browser, tmp_path):
    def ambiguous():
        return [note.split()[-1] for note in page.texts("#notes li") if note.startswith("To review: ambiguous")]

    with serving(write_export(tmp_path, "optional", pooled=True)) as url:
        page = Page(browser, url)
        assert page.translate("a crane a seal") == "seal a crane a" and not page.all("#choices li")
        assert ambiguous() == ["crane", "seal"]
        page.drop_photo(photo_bytes())
        assert page.wait(lambda: page.texts("#choices li")) == [
            "The photo decided bat: Fledermaus 97%, <b>Schläger</b> 3%",
            "The photo confirmed crane: Kran 99%, Kranich 1%",
        ]
        assert ambiguous() == ["seal"]


def test_the_example_is_translated_reviewed_and_copied(page):
    page.browser.execute_cdp_cmd(
        "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    )
    page.drop_photo(photo_bytes())
    page["#example"].click()
    translation, caption = page.answer(), page["#caption"].get_property("value")
    assert translation.split() == caption.split()[::-1] and not page["#example"].is_displayed()
    assert page.texts("#notes li") == [f"To review: {note}" for note in review([caption], [translation])[0]] != []
    page["#copy"].click()
    assert page.wait(lambda: page["#copied"].text) == "Copied."
    assert page.browser.execute_script("return navigator.clipboard.readText()") == translation
    page.browser.execute_script("Object.defineProperty(navigator, 'clipboard', {})")  # as on another machine
    page["#copy"].click()
    assert page.browser.execute_script("return String(getSelection())").strip() == translation


def test_a_photo_that_is_chosen_while_the_server_is_down_is_kept_and_used(browser, tmp_path):
    with serving(export := write_export(tmp_path, "optional")) as url:
        page = Page(browser, url)
    page.drop(photo_bytes())
    assert "did not answer" in page.answer() and "“a.jpg” is kept" in page["#loading"].text
    with serving(export, urlsplit(url).port):
        assert page.translate("a red dog") == "dog red a" and page["#without"].text == "dog grey a"
        assert page["#photo"].is_displayed() and not page["#loading"].text


@pytest.mark.parametrize("last", [(30, 20), None], ids=["a small one", "none"])
def test_the_last_choice_of_photo_stands(page, monkeypatch, last):
    large, go_on, done = photo_bytes((900, 600)), threading.Event(), threading.Event()

    def slow_for_the_large_one(body):
        if body == large:
            go_on.wait(30)
            done.set()
        return preview(body)

    monkeypatch.setattr("mmnmt_tf.serving.server.preview", slow_for_the_large_one)
    page.drop(large)
    assert page["#loading"].text == "Loading “a.jpg”…"
    page.wait(lambda: "mmnmt_pending_requests 1" in httpx.get(f"{page.url}metrics", trust_env=False).text)
    page.drop_photo(photo_bytes(last)) if last else page["#remove"].click()
    go_on.set()
    assert done.wait(30)
    answer = page.translate("a dog")
    assert answer == "dog a" if last else answer.startswith("This model needs a photo")
    assert not page["#loading"].text and page["#photo"].size["width"] == (last[0] if last else 0)


def test_three_lines_stay_three_lines(page):
    page.drop_photo(photo_bytes())
    assert page.paste_and_translate("a dog\ntwo cats\n\nthe red cow") == "dog a\ncats two\n\ncow red the"
    page.all("#target > *")[2].click()
    assert (page.lit_words(), page.lit_cells()) == (["cats"], [(0, 13)])


@pytest.mark.parametrize("literal", ["https://example.org/a-b?c=1", "+49/171-555/1234"])
def test_a_literal_is_one_chip(browser, real_text_url, literal):
    page = Page(browser, real_text_url)
    assert literal in page.translate(f"A dog runs {literal} in the snow.")
    assert page.texts("#source > *") == ["A", "dog", "runs", literal, "in", "the", "snow", "."]
    for word in page.all("#target > *"):
        word.click()
        assert 0 < sum(page.shares()) <= 1.001


def test_on_a_phone_the_result_of_a_long_caption_comes_into_view(browser, url):
    page = Page(browser, url, (360, 640))
    page.drop_photo(photo_bytes((480, 640)))
    page.translate(" ".join(["extraordinarily"] * 12))
    assert page.is_in_view(page["#translation"])


def test_each_message_says_what_is_wrong_with_which_file_and_what_to_do(page, tmp_path):
    assert (
        page.paste_and_translate("dog " * 400)
        == "The caption has 400 words, and the limit is 12. Translate it in parts."
    )
    assert page.paste_and_translate("\u200b") == "The caption has only invisible characters. Type some words."
    (folder := tmp_path / "holiday").mkdir()
    (text := folder / "<b>notes.pdf").write_text("%PDF")
    (cut := folder / "cut.jpg").write_bytes(photo_bytes()[:-100])
    assert page.drop_paths(folder) == "“holiday” is a folder. Open it, and drop one of its photos."
    assert re.fullmatch("“<b>notes.pdf” is not a JPEG, .* Convert or replace it.", page.drop_paths(text))
    assert page.drop_paths(cut) == "“cut.jpg” is damaged or cut short. Replace it with a whole copy."
    assert page.drop_paths(cut, text) == "That is 2 files. Drop one photo at a time."


def test_a_gap_without_a_photo_is_called_a_guess(browser, real_text_url):
    page = Page(browser, real_text_url)
    page.translate("A ___ runs.")
    assert "no photo, so the word for ___ is a guess. Add a photo" in page["#notes"].text
    page.drop_photo(photo_bytes())
    assert page.wait(lambda: page["#without"].text) and "guess" not in page["#notes"].text


def test_a_real_runs_grid_of_attention_is_drawn_as_the_export_gives_it(browser, real_text_url):
    page, photo = Page(browser, real_text_url), encode(picture(3), "PNG")
    page.drop_photo(photo)
    page.translate("A dog runs.")
    page["#target > *"].click()
    instance = {"text": "A dog runs.", "image": {"b64": base64.b64encode(photo).decode()}}
    found, end = first_word_of(real_text_url, instance)
    grid = np.mean(found["image_attention"][:end], axis=0)
    assert grid.shape == (14, 14) and grid.min() < 0.95 * grid.max()
    np.testing.assert_allclose(page.shade(), 255 * grid / grid.max(), atol=3)
    ring, frame = page["#ring"].rect, page["#photo"].rect
    row, column = (
        (ring[at] + ring[size] / 2 - frame[at]) / frame[size] for at, size in (("y", "height"), ("x", "width"))
    )
    assert grid[int(14 * row), int(14 * column)] == pytest.approx(grid.max())


def first_word_of(url, instance):
    """The export's own answer, and the number of pieces in its first word."""
    body = {"signature_name": "with_attention", "instances": [instance]}
    (found,) = httpx.post(f"{url}v1/models/mmnmt:predict", json=body, trust_env=False).json()["predictions"]
    return found, next(place for place, piece in enumerate(found["target_tokens"]) if place and piece.startswith("▁"))


CAPTIONS = {
    "real_text": [  # in the few words that it knows
        ["Two", "girls", "are", "playing", "in", "the", "snow", "."],
        ["A", "man", "in", "a", '"', "red", '"', "hat", "sings", "."],
    ],
    "released": [
        ["A", "Boston", "Terrier", "is", "running", "on", "lush", "green", "grass", "."],
        ["A", "man's", "dog", "wears", "a", '"', "red", '"', "t-shirt", "."],
    ],
}


@pytest.mark.parametrize("model", CAPTIONS)
def test_a_real_subword_model_shows_whole_words_as_they_were_typed(browser, model, request):
    url = request.getfixturevalue(f"{model}_url")
    page = Page(browser, url)
    assert page["#gap"].is_displayed() == (model == "real_text")
    for words in CAPTIONS[model]:
        caption = " ".join(words).replace(" .", ".").replace('" red "', '"red"')
        translation = page.translate(caption)
        assert page.texts("#source > *") == words
        assert page.texts("#target > *") == re.findall(r"\w+(?:-\w+)*|\S", translation)

    found, end = first_word_of(url, {"text": caption})
    page["#target > *"].click()
    shown = page.shares()
    assert sum(shown) == pytest.approx(np.mean(found["word_attention"][:end], axis=0)[:-1].sum()) and min(shown) > 0


def test_gaps_names_and_several_sentences_are_shown(browser, real_text_url):
    page = Page(browser, real_text_url)
    page.drop_photo(photo_bytes())
    translation = page.translate("Marta catches a ___ ball. A dog runs.")
    assert "Marta" in translation and "Hund" in translation and page["#without"].text
    assert page.texts("#source > *") == ["Marta", "catches", "a", "___", "ball", ".", "A", "dog", "runs", "."]
    [word for word in page.all("#target > *") if word.text == "Hund"][-1].click()
    assert "dog" in page.lit_words() and "ball" not in page.lit_words()


def test_a_pooled_vector_has_no_places_to_light(browser, tmp_path):
    with serving(write_export(tmp_path, pooled=True)) as url:
        page = Page(browser, url)
        page.drop_photo(photo_bytes())
        page.translate("a dog")
        page["#target > *"].click()
        assert page.lit_words() == ["dog"] and not page.lit_cells() and not page["#photo-legend"].is_displayed()
