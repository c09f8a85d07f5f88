"""The live page, in a real browser."""

import shutil

import pytest
from browser import Browser
from web import Web

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(CHROMIUM, tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def web(start_daemon, free_port, browser):
    yield Web(start_daemon, free_port())
    browser.visit("about:blank")


def wait_for_text(browser, text):
    browser.until(f"document.body.innerText.includes('{text}')")


def test_shows_a_model_with_its_names_as_text(web, browser):
    truth = {"<script>": 5, '"><img src=x onerror=alert(1)>': -3, "&amp; é": 1}
    browser.visit(web.url)
    wait_for_text(browser, "No models yet")
    web.teach("m", truth)
    wait_for_text(browser, "2,000 examples")

    assert browser.texts("h2") == ["m"]
    assert browser.texts("tbody th") == list(truth)
    assert browser.texts("main script, main img") == []
    weights = [float(text) for text in browser.texts("tbody .value")]
    assert weights == pytest.approx(list(truth.values()), abs=0.3)
    status = web.daemon.ask(op="status", model="m")
    loss, radius, support, rate = browser.texts("dd strong")
    assert float(loss) == pytest.approx(status["recent_loss"], rel=0.01)
    assert float(radius) == pytest.approx(status["radius"], rel=0.01)
    assert support == "3"

    web.teach("m", truth)
    browser.until("parseFloat(document.querySelector('.rate strong').textContent) > 0")
    requests = [seen["request"]["url"] for seen in browser.seen("Network.requestWillBeSent")]
    assert requests and all(url.startswith(web.url) for url in requests)
    assert browser.seen("Runtime.exceptionThrown") == []
    assert [seen for seen in browser.seen("Log.entryAdded") if "favicon" not in str(seen)] == []


def test_pages_through_models_and_notices_a_stop(web, browser):
    web.create_many(14)
    browser.visit(web.url)
    wait_for_text(browser, "1 to 12 of 14")
    browser.run("document.getElementById('next').click()")
    wait_for_text(browser, "13 to 14 of 14")
    assert browser.texts("h2") == ["m0012", "m0013"]
    browser.run("document.getElementById('filter').focus()")
    browser.call("Input.insertText", text="07")
    wait_for_text(browser, "m0007")
    assert browser.texts("h2") == ["m0007"]
    web.daemon.stop()
    wait_for_text(browser, "no answer")
