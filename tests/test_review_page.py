"""The review page, driven in a real browser."""

import json
import os
import re
import shutil
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import WebDriverWait
from sounds import SAMPLE, sweep, write_audio

from wordctc import Edit, Transcript, Word, audio
from wordctc.audio.sources import InMemory
from wordctc.text.transcript import Origin
from wordctc.text.wordlist import parse_entry, read_word_list
from wordctc.transcript_files.reading import parse_transcript
from wordctc.vocabulary.written import in_place_of
from wordctc.writing.readable import Style
from wordctc.writing.review import review_page
from wordctc.writing.turns import merged_sides

HOSTILE = '</script><img src=x onerror="document.title=1">$&'
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--mute-audio"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage"),
)


@pytest.fixture(scope="module")
def browser():
    options, driver = webdriver.ChromeOptions(), shutil.which("chromedriver")
    if not (driver and shutil.which("chromium")):
        pytest.skip("needs chromium and chromedriver")
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root
    for flag in (*FLAGS, *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder
        downloads = {"behavior": "allow", "downloadPath": str(folder / "saved")}
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)

    def open(self, html, width=1200):
        (self.folder / "review.html").write_text(html, encoding="utf-8")
        screen = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": width < 500}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.browser.get((self.folder / "review.html").as_uri())

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def until(self, condition):
        return WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def save(self, button, name):
        self[f"#save-{button}"].click()
        path = self.folder / "saved" / name
        # Chromium may reserve the name with an empty file while it writes.
        content = self.until(lambda: path.exists() and path.read_bytes())
        path.unlink()
        return content


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    browser.execute_script("localStorage.clear()")
    assert browser.get_log("browser") == []


def transcript_of(text, *edits, lines=(), channel=None):
    """Each edit is (first, stop, entry, probability), and is made if that is over a half."""
    words = tuple(Word(w, i / 2, i / 2 + 0.4, 1, channel) for i, w in enumerate(text.split()))
    entries = {e.text: e for e in map(parse_entry, [*(edit[2] for edit in edits), *lines])}
    return Transcript(words, origin=Origin(entries=tuple(entries.values()))).edited(
        Edit(entry, entry, run, in_place_of(run, entry, p), p, None if p > 0.5 else "unsure", first)
        for first, stop, entry, p in edits
        for run in [words[first:stop]]
    )


def html_of(transcript):
    return transcript.render("html", sweep(30), 16_000)


def data_of(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])


def test_a_review_by_keyboard_survives_a_reload_and_saves_both_files(page, tmp_path):
    text = "ask chevonne and chevonne about hyperplastic cells at neurelic in slack"
    doubtful = (1, 2, "Siobhan", 0.45), (3, 4, "Siobhan", 0.2), (5, 6, "hypoplastic", 0.4)
    made = (8, 9, "New Relic", 0.99), (10, 11, HOSTILE, 0.7)
    transcript = transcript_of(text, *doubtful, *made, lines=["Siobhan = shivawn :1"])
    page.open(html_of(transcript))
    assert page["#question"].text == "Write “Siobhan” for “chevonne”?"
    assert page["#counts tr"].text == "Siobhan 0 2 2"
    assert page.save("transcript", "audio.md").decode() == transcript.render("md")

    page.press("e", "a")
    assert page["#question"].text == "Write “hypoplastic” for “hyperplastic”?"
    page.press("a")
    assert page["#question"].text == f"Write “{HOSTILE}” for “slack”?"
    assert page.browser.find_elements("tag name", "img") == []
    page.press("n", "b", "r")
    page.browser.refresh()
    assert page.browser.title == "Review of audio"
    assert page["#progress"].text == "Mark 5 of 5, with 1 left to decide"
    assert page["#counts tr"].text == "Siobhan 2 0 0"
    assert page.save("transcript", "audio.md") == (
        b"[0:00:00] ask Siobhan and Siobhan about hypoplastic cells at New Relic in slack\n"
    )
    lines = page.save("list", "audio.words.txt")
    assert lines == b"\nSiobhan = shivawn, chevonne :1\n"
    assert read_word_list(tmp_path, lines)[0].sounds_like == ("shivawn", "chevonne")


def test_a_clip_plays_from_its_start_and_then_stops(page):
    html = html_of(transcript_of("word " * 40, (4, 5, "Ann", 0.9), (30, 31, "Bo", 0.4)))
    page.open(html)
    page.press("p")
    played = "const a = arguments[0]; return a.paused && a.played.length && a.played.start(0)"
    start = page.until(lambda: page.browser.execute_script(played, page["audio"]))
    assert start == pytest.approx(data_of(html)["marks"][1]["clip"][0], abs=0.05)
    assert page["audio"].get_property("currentTime") > start + 2


def test_a_form_that_stays_in_the_text_is_not_saved(page):
    page.open(html_of(transcript_of("chevonne met chevonne", (0, 1, "Siobhan", 0.4))))
    page["#accept"].click()
    page["#save-list"].click()
    assert page["#status"].text.startswith("There are no new lines")


def test_only_one_of_two_rival_entries_is_written(page):
    page.open(html_of(transcript_of("see an marie", (1, 3, "Annemarie", 0.9), (2, 3, "Mari", 0.4))))
    page.press("a")
    assert page["#transcript"].text == "0:00:00 see an Mari"
    page.press("a")
    assert page["#transcript"].text == "0:00:00 see Annemarie"


def test_marks_work_on_a_phone_and_have_names_for_a_screen_reader(page):
    edits = (1, 2, "Ann" * 60, 0.9), (3, 4, "Bo", 0.4)
    page.open(html_of(transcript_of("ask an and bow " + "word " * 300, *edits)), width=360)
    assert page["html"].get_property("scrollWidth") <= 360
    mark = page["#transcript .close-call"]
    assert (mark.aria_role, mark.accessible_name) == ("button", "bow (close call)")
    page["#transcript .change"].send_keys(Keys.ENTER)
    page["#reject"].click()
    assert page["#transcript"].text.startswith("0:00:00 ask an and bow word")


def test_digits_sides_and_pages_with_no_marks_save_as_the_markdown(page):
    first = transcript_of("um take a pixavan twenty five times", (2, 4, "apixaban", 0.9), channel=0)
    second = transcript_of("uh *who* is an", (3, 4, "Ann", 0.3), channel=1)
    second = second.retimed(lambda word: (word.start + 9, word.end + 9))
    both = Style(digits=True, fillers=False)(merged_sides([first, second]))
    assert "**A:** take apixaban 25 times" in both.render("md")
    for transcript in both, transcript_of("no marks"):
        page.open(transcript.render("html", np.stack([sweep(15)] * 2, 1), 16_000))
        assert page.save("transcript", "audio.md").decode() == transcript.render("md")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_the_users_own_file_keeps_every_other_byte(page, encoding):
    srt = "\ufeff1\r\n00:00:00,000 --> 00:00:04,000\r\n<i>😀 Café {} and</i>  {}\r\n\r\n"
    file = parse_transcript("a.srt", srt.format("so we", "an").encode(encoding))
    text = " ".join(word.text for word in file.words)
    transcript = transcript_of(text, (2, 4, "Zoë", 0.45), (5, 6, "Ann", 0.9))
    page.open(review_page(transcript, "calls/a.srt", lambda *_: sweep(9), file))
    assert page.save("transcript", "a.srt") == srt.format("so we", "Ann").encode(encoding)
    page.press("a", "r")
    assert page.save("transcript", "a.srt") == srt.format("Zoë", "an").encode(encoding)


def test_mend_writes_a_page_for_the_users_file(page, english, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("wordctc.load", lambda *_: english)
    said = "The doctor switched her from aspirin to a pixaban last week."
    written = json.dumps({"text": said, "segments": [{"start": 0, "end": 3.5, "text": said}]})
    (path := tmp_path / "a.json").write_text(written)
    (words := tmp_path / "words.txt").write_text("apixaban")
    options = "--words", words, "--format", "html"
    try:
        outcome = cli("mend", SAMPLE, path, *options)
    finally:
        english.remove_words(["apixaban"])
    page.open(outcome.out)
    assert page.save("transcript", "a.json").decode() == written.replace("a pixaban", "apixaban")
    page.press("r")
    assert page.save("transcript", "a.json").decode() == written
    assert cli("mend", SAMPLE, path, *options, "--output", path).status == 2


def test_each_clip_is_the_audio_around_its_mark_and_no_more_is_embedded(tmp_path):
    path = write_audio(tmp_path / "a.flac", sweep(30))
    firsts = [0, 20, 22, 40, 59]
    transcript = transcript_of("word " * 60, *((first, first + 1, "Ann", 0.9) for first in firsts))
    data = data_of(replace(transcript, origin=Origin(str(path))).render("html"))
    samples = audio.read(InMemory("clips", b64decode(data["audio"])))
    assert len(samples) / 16_000 == pytest.approx(1.4 + 3.4 + 2.4 + 2.4, abs=0.05)
    for first, mark in zip(firsts, data["marks"], strict=True):
        word = round((mark["clip"][1] - 1.4) * 16_000)
        pitch = np.abs(np.fft.rfft(samples[word : word + 6400], 16_000)).argmax()
        assert pitch == pytest.approx(200 + 40 * (first / 2 + 0.2), abs=8)  # the sweep's, in Hz
