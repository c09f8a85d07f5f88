"""The live page, in a real browser."""

import json
import re
import shutil
import signal
import subprocess

import pytest
from browser import Browser
from web import PATIENCE, Web

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

DESKTOP, PHONE = dict(width=1280, height=700), dict(width=320, height=600)
# Stands in for minutes of learning: from now on, these fields replace those of the first model.
PRETEND = """{
  window.realFetch ??= fetch;
  window.fetch = async (...request) => {
    const answer = await (await realFetch(...request)).json();
    Object.assign(answer.models[0], %s);
    return Response.json(answer);
  };
}"""
# The text whose contrast with what is behind it is below 4.5, by WCAG 2's formula.
FAINT_TEXT = """{
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, place) => sum + c * [0.2126, 0.7152, 0.0722][place], 0.05);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgba") ? behind(element.parentElement) : colour;
  };
  [...document.body.querySelectorAll(":not(option)")].filter((element) => {
    if (![...element.childNodes].some((node) => node.data?.trim())) return false;
    const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((element) => element.textContent);
}"""
SMALL_TARGETS = """[...document.querySelectorAll("a, button, input, select")].filter((element) =>
  element.checkVisibility() && Math.min(element.offsetWidth, element.offsetHeight) < 44
).map((element) => element.outerHTML)"""

OVERFLOWING = """[...document.querySelectorAll("html, article, tbody th, tbody td")].filter(
  (element) => element.scrollWidth > element.clientWidth
).map((element) => element.innerText)"""


class Page(Browser):
    def emulate(self, screen, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", **screen, deviceScaleFactor=1, mobile=False)
        features = [dict(name="prefers-color-scheme", value=scheme)]
        self.call("Emulation.setEmulatedMedia", features=features)

    def open(self, url):
        self.visit(url)
        self.until("document.body.classList.contains('live')")

    def reload(self):
        self.open(self.run("location.href"))

    def wait_for(self, text):
        """Waits for visible text. A page that comes back into view asks the daemon at once."""
        self.run("document.dispatchEvent(new Event('visibilitychange'))")
        self.until(f"document.body.innerText.includes({json.dumps(text)})")

    def wait_for_texts(self, selector, texts):
        found = f"[...document.querySelectorAll('{selector}')].map((e) => e.textContent)"
        self.until(f"JSON.stringify({found}) === JSON.stringify({json.dumps(texts)})")

    def pretend(self, **fields):
        self.run(PRETEND % json.dumps(fields))
        self.wait_for(f"{fields['step']:,} examples")

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector):
        return self.run(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    def in_view(self, selector):
        box = self.box(selector)
        return box["height"] > 0 and box["top"] >= 0 and box["bottom"] <= self.run("innerHeight")

    def scroll_down(self):
        assert self.run("scrollTo(0, document.body.scrollHeight), scrollY") > 0


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    opened = Page(CHROMIUM, tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def web(start_daemon, free_port, page):
    page.emulate(DESKTOP)
    yield Web(start_daemon, free_port())
    thrown = page.seen("Runtime.exceptionThrown")
    page.visit("about:blank")
    assert thrown == []


def history(ages, rows, loss=lambda place: 1, baseline=0.75, setbacks=lambda place: 0):
    return [
        [age, rows * (place + 1), loss(place), 0.5, 1, baseline, 50, setbacks(place)]
        for place, age in enumerate(ages)
    ]


def test_shows_a_model_with_its_names_as_text(web, page):
    truth = {"<script>": 5, '"><img src=x onerror=alert(1)>': -3, "&amp; é": 1}
    page.open(web.url)
    web.teach("m", truth)
    page.wait_for_texts("tbody th", list(truth))

    assert page.texts("h2 a") == ["m"]
    assert page.texts("main script, main img") == []
    weights = [float(text) for text in page.texts("tbody .value")]
    assert weights == pytest.approx(list(truth.values()), abs=0.3)
    status = web.daemon.ask(op="status", model="m")
    assert float(page.text(".loss strong")) == pytest.approx(status["recent_loss"], rel=0.01)
    assert float(page.text(".radius strong")) == pytest.approx(status["radius"], rel=0.01)
    assert page.text(".support strong") == "3"
    requests = [seen["request"]["url"] for seen in page.seen("Network.requestWillBeSent")]
    assert requests and all(url.startswith(web.url) for url in requests)
    assert [seen for seen in page.seen("Log.entryAdded") if "favicon" not in str(seen)] == []


def test_puts_the_most_important_weight_first_with_its_interval(web, page):
    web.teach("m", {"rooms": -10, "area": 0.03}, spread=[1, 1000])
    estimate = web.daemon.ask(op="estimate", model="m", detail=True)
    page.open(web.url)
    assert page.texts("tbody th") == ["area", "rooms"]
    shares = [float(text.rstrip("%")) for text in page.texts(".share")]
    assert shares == pytest.approx([75, 25], abs=2)
    for name, text in zip(page.texts("tbody th"), page.texts("tbody .interval")):
        low, high = (estimate[end][estimate["name"].index(name)] for end in ("low", "high"))
        shown = [float(end) for end in text.split(" to ")]
        assert shown == pytest.approx([low, high], abs=(high - low) / 20)

    weights = [
        {"class": None, "feature": name, "value": 1, "low": low, "high": high, "importance": 0.3}
        for name, low, high in [("sure", 0.5, 1.1), ("unsure", -1, 3), ("unknown", None, None)]
    ]
    page.pretend(step=1234, weights=weights)
    assert page.texts("tbody .interval") == ["0.5 to 1.1", "-1 to 3", "unknown"]
    assert page.texts("tr:has(.unsure) th") == ["unsure", "unknown"]
    bar, whisker = page.box(".length"), page.box(".whisker")
    ends = [(whisker[end] - bar["left"]) / bar["width"] for end in ("left", "right")]
    assert ends == pytest.approx([0.5, 1.1], abs=0.02)


def test_a_model_has_a_page_with_all_its_weights(web, page):
    web.teach("m", {index: 1 + index / 100 for index in range(120)})
    page.open(web.url)
    assert len(page.texts("tbody th")) == 10 and page.text(".all") == "All 120 weights"
    page.follow(".all")
    page.wait_for("1 to 100 of 120")
    assert page.run("location.href") == f"{web.url}?model=m"
    first = page.texts("tbody th")
    page.scroll_down()
    page.press("#next")
    page.wait_for("101 to 120 of 120")
    assert sorted(map(int, first + page.texts("tbody th"))) == list(range(120))
    assert page.in_view("tbody tr")

    page.type(".search input", " 10 ")
    page.until("document.querySelectorAll('tbody tr').length === 12")
    page.reload()
    found = page.texts("tbody th")
    assert found[0] == "10" and sorted(map(int, found[1:])) == list(range(100, 111))
    page.type(".search input", "x")
    page.wait_for("No feature with a non-zero weight")
    web.daemon.ask(op="drop", model="m")
    page.wait_for("There is no model “m”")


def test_shows_one_class_of_many(web, page):
    web.teach_classes("m", ["<b>", "cat", "dog"])
    page.open(f"{web.url}?model=m")
    assert page.texts("option") == ["All classes", "<b>", "cat", "dog"]
    assert set(page.texts("tbody .class")) == {"<b>", "cat", "dog"}
    page.run("document.querySelector('select').focus()")
    page.call("Input.dispatchKeyEvent", type="char", text="c")
    page.wait_for("Intercept ")
    assert set(page.texts("tbody .class")) == {"cat"} and page.text("tbody .feature") == "x1"
    web.daemon.ask(op="drop", model="m")
    web.teach_classes("m", ["cat", "dog", "eel"])
    page.reload()
    assert set(page.texts("tbody .class")) == {"cat"} and page.text("tbody .feature") == "x0"


def test_a_small_change_looks_small_on_a_chart_with_scales(web, page):
    web.teach("m", {"a": 1})
    page.open(web.url)
    baseline = web.daemon.ask(op="status", model="m")["baseline_loss"]
    assert float(page.text(".loss small").split()[1]) == pytest.approx(baseline, rel=0.01)
    samples = history(range(200, 0, -2), 10, lambda place: 1.017 + place % 2 / 1000)
    page.pretend(step=1000, history=samples, recentLoss=1.018, constantLoss=50)
    assert page.texts(".loss .chart span") == ["1.5", "0", "3 min ago", "now"]
    plot, curve, line = (page.box(f".loss {part}") for part in ("svg", ".curve", ".baseline"))
    assert curve["height"] < 1 and curve["width"] == pytest.approx(plot["width"], abs=2)
    heights = [(plot["bottom"] - box["top"]) / plot["height"] for box in (curve, line)]
    assert heights == pytest.approx([1.018 / 1.5, 0.5], abs=0.03)


def test_the_first_batch_sets_no_scale_and_a_setback_is_marked(web, page):
    web.teach("m", {"a": 1})
    page.open(web.url)
    losses = [1e5, 1, 1, 1, 1, 4, 4, 4, 4, 4]
    samples = history(range(100, 0, -10), 100, losses.__getitem__, None, lambda at: int(at > 4))
    page.pretend(step=1000, history=samples, setbacks=1, constantLoss=50)
    assert page.text(".loss .top") == "4" and page.text(".setbacks") == "1 setback so far"
    plot, mark = page.box(".loss svg"), page.box(".loss .marks")
    assert mark["left"] == pytest.approx(plot["left"] + plot["width"] / 2, abs=2)


def test_a_model_of_noise_looks_like_one(web, page):
    web.teach("noise", {"a": 0}, rows=4000)
    web.teach("sound", {"a": 0.1}, rows=4000)
    page.open(web.url)
    noise, sound = page.texts(".verdict")
    assert noise.startswith("No better than a constant")
    assert float(re.match(r"(.+)% below a constant", sound)[1]) == pytest.approx(50, abs=5)
    curve, line = page.box(".loss .curve"), page.box(".loss .constant")
    assert line["top"] == pytest.approx(curve["top"], abs=3)


def test_says_what_is_predicted(web, page, tmp_path):
    rows = "".join(f"{x},{'spam' if x % 3 else 'ham'}\n" for x in range(50))
    (tmp_path / "a.csv").write_text("x,<b>kind\n" + rows)
    command = ["saew", "feed", "m", tmp_path / "a.csv", "--positive", "ham"]
    subprocess.run([*command, "--daemon", web.daemon.listen], check=True, timeout=PATIENCE)
    page.open(web.url)
    assert page.text(".about").startswith("predicts whether “<b>kind” is “ham” rather than “spam”")
    web.daemon.ask(op="create", model="a")
    web.daemon.ask(op="set_schema", model="a", schema='{"target_name": "price"}')
    page.open(web.url)
    assert page.text(".about").startswith("predicts “price”")


def test_back_and_reload_return_to_the_same_place(web, page):
    web.create_many(12)
    page.open(web.url)
    place = page.run("document.querySelectorAll('h2 a')[8].id = 'far', far.focus(), scrollY")
    assert place > 0
    page.follow("#far")
    page.until("document.body.classList.contains('live')")
    page.navigate("history.back()")
    page.until("document.querySelectorAll('article').length === 12")
    assert page.run("scrollY") == place
    page.run("scrollTo(0, 300)")
    page.navigate("location.reload()")
    page.until("document.querySelectorAll('article').length === 12")
    assert page.run("scrollY") == 300


def test_a_search_ends_with_the_last_model(web, page):
    web.daemon.ask(op="create", model="old")
    page.open(f"{web.url}?filter=old")
    web.daemon.ask(op="drop", model="old")
    page.wait_for("No models yet")
    web.daemon.ask(op="create", model="new")
    page.wait_for("nothing learned yet")
    assert page.texts("h2 a") == ["new"] and page.run("filter.value") == ""


def test_the_rate_of_batches_is_their_average(web, page):
    web.teach("m", {"a": 1})
    page.open(web.url)
    cases = [
        (range(60, -1, -10), "10/s", "just now"),
        (range(69, 0, -10), "10/s", "9 s ago"),
        (range(650, 0, -100), "1/s", "50 s ago"),
        ([3600, *range(9, 0, -1)], "100/s", "just now"),
        (range(240, 179, -10), "0/s", "3 min ago"),
        ([902, 901, 900, 40], "0/s", "40 s ago"),
    ]
    for step, (ages, rate, last) in enumerate(cases, 100):
        page.pretend(step=step, history=history(ages, 100))
        assert page.texts(".rate strong, .rate small") == [rate, f"last row {last}"]


def test_curves_begin_before_anyone_looks_and_outlast_the_view(web, page):
    web.teach("unseen", {"a": 1}, rows=100)
    web.teach("clock", {"a": 1}, rows=100)
    page.open(f"{web.url}?model=clock")
    page.until("/last row \\d/.test(document.body.innerText)")
    web.teach("unseen", {"a": 1}, rows=1000)

    def story():
        return page.run("document.querySelector('.loss .chart').ariaLabel").split(" in ")[0]

    page.open(f"{web.url}?filter=unseen")
    before = story()
    first, last = map(float, re.fullmatch("From (.+) to (.+)", before).groups())
    assert first > last and page.text(".rate strong").endswith("/s")
    page.type("#filter", "clock")
    page.wait_for_texts("h2 a", ["clock"])
    page.type("#filter", "unseen")
    page.wait_for_texts("h2 a", ["unseen"])
    assert story() == before
    page.reload()
    assert story() == before
    web.daemon.ask(op="drop", model="unseen")
    web.daemon.ask(op="create", model="unseen")
    page.wait_for("no rows yet")
    assert story() == "No curve"


@pytest.mark.parametrize("name, first", [("a", "c"), ("c", "c"), ("b", "b")])
def test_a_selected_name_stays_selected_as_the_order_changes(web, page, name, first):
    web.teach("m", {"a": 3, "b": 2, "c": 1}, rows=300)
    page.open(web.url)
    assert page.texts("tbody th") == list("abc")
    row = f"document.querySelectorAll('.feature')[{'abc'.index(name)}]"
    page.run(f"document.querySelector('h2 a').focus(); getSelection().selectAllChildren({row})")
    weights = web.page()["models"][0]["weights"]
    order = {"b": [1, 2, 0], "c": [2, 1, 0]}[first]
    web.daemon.ask(op="create", model="zzz")
    page.pretend(step=1234, weights=[weights[place] for place in order])
    assert page.texts("tbody th") == ["abc"[place] for place in order]
    assert page.run("[String(getSelection()), document.activeElement.textContent]") == [name, "m"]


def test_a_selected_figure_stands_still_until_it_is_let_go(web, page):
    web.teach("m", {"a": 3}, rows=300)
    page.open(web.url)
    loss = page.text(".loss strong")
    page.run("getSelection().selectAllChildren(document.querySelector('.loss strong'))")
    page.pretend(step=1234, recentLoss=77.77)
    assert page.run("String(getSelection())") == loss
    page.run("getSelection().empty()")
    page.wait_for("77.77")


def test_a_hidden_page_asks_nothing(web, page):
    page.open(web.url)
    assert page.run("""[true, false].map((hidden) => {
      let asked = 0;
      window.fetch = async () => asked++;
      Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
      document.dispatchEvent(new Event("visibilitychange"));
      return asked;
    })""") == [0, 1]


def test_turning_the_page_goes_to_its_top_and_tab_to_its_first_card(web, page):
    web.create_many(30)
    page.open(web.url)
    for button, shown in [("next", "13 to 24"), ("next", "25 to 30"), ("previous", "13 to 24")]:
        page.scroll_down()
        page.press(f"#{button}")
        page.wait_for_texts("#range", [f"{shown} of 30"])
        assert page.in_view("h2") and page.in_view(f"#{button}")
        page.call("Input.dispatchKeyEvent", type="keyDown", key="Tab", windowsVirtualKeyCode=9)
        assert page.run("document.activeElement.textContent") == page.text("h2 a")
    page.reload()
    assert page.text("h2") == "m0012"


def test_the_search_is_trimmed_and_puts_an_exact_match_first(web, page):
    for name in [f"a{number:02}-sales" for number in range(13)] + ["sales", "other"]:
        web.daemon.ask(op="create", model=name)
    page.open(web.url)
    page.type("#filter", "  Sales ")
    page.wait_for_texts("#range", ["1 to 12 of 14"])
    assert page.texts("h2")[:2] == ["sales", "a00-sales"]


def test_says_in_view_that_the_daemon_is_gone_and_since_when(web, page):
    web.teach("m", {"a": 1})
    web.create_many(5)
    page.open(web.url)
    page.scroll_down()
    web.daemon.stop()
    page.wait_for("No answer from the daemon")
    page.until("/These figures are [1-9]\\d* s old/.test(document.body.innerText)")
    assert page.in_view("#stale") and page.run("scrollY") > 0
    assert set(page.texts(".rate strong")) == {"–"}
    web.daemon.start()
    page.wait_for("No models yet")
    assert not page.in_view("#stale")


def test_notices_a_daemon_that_hangs(web, page):
    page.open(web.url)
    # Short waits end at once, and the long one after which a request is given up never does.
    page.run("{ const real = setTimeout; setTimeout = (act, ms) => ms < 1e4 && real(act, 20) }")
    web.daemon.process.send_signal(signal.SIGSTOP)
    try:
        page.wait_for("No answer from the daemon")
    finally:
        web.daemon.process.send_signal(signal.SIGCONT)


def test_with_no_model_it_gives_a_command_that_feeds_this_daemon(web, page, tmp_path):
    page.open(web.url)
    assert page.in_view("#feed")
    (tmp_path / "data.csv").write_text("x,COLUMN\n" + "".join(f"{x},{2 * x}\n" for x in range(50)))
    assert web.daemon.listen in page.text("#feed")
    subprocess.run(page.text("#feed"), shell=True, check=True, cwd=tmp_path, timeout=PATIENCE)
    page.wait_for("50 examples")
    assert not page.in_view("#feed")


def test_says_what_a_model_is_and_what_its_figures_mean(web, page):
    web.teach("m", {"a": 1}, rows=100, loss="quantile", tau=0.9)
    page.open(web.url)
    assert page.text(".about") == "quantile loss, level 0.9 · auto schedule · 100 examples"
    page.press("#explain")
    page.wait_for("works in sessions. Each searches within this radius")


@pytest.mark.parametrize("screen, scheme", [(DESKTOP, "light"), (PHONE, "dark")])
def test_all_of_it_can_be_read_and_pressed(web, page, screen, scheme):
    names = [f"customer_billing_address_country={code}" for code in ("DE", "FR", "x" * 200)]
    web.teach("m" * 64, dict.fromkeys(names, -1.234e-5), spread=1e5)
    web.teach_classes("classes", [f"class {'y' * 60}{number}" for number in range(3)])
    web.create_many(11)
    page.emulate(screen, scheme)
    for address in ("", "?model=classes", f"?model={'m' * 64}"):
        page.open(web.url + address)
        assert page.run(FAINT_TEXT) == [] and page.run(SMALL_TARGETS) == []
        assert page.run(OVERFLOWING) == []
    assert sorted(page.texts("tbody th")) == names
