import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# For each figure: its marks, its smallest type in pixels, and the words that leave its frame.
MEASURE = """() => Object.fromEntries([...document.querySelectorAll("figure")].map(figure => {
  const svg = figure.querySelector("svg"), frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")], scale = frame.width / svg.viewBox.baseVal.width;
  const coloured = mark => /#(0072b2|c85200)/.test(mark.getAttribute("style"));
  const drawn = mark => mark.getBBox().width + mark.getBBox().height > 0;
  const outside = box => box.left < frame.left - 1 || box.right > frame.right + 1;
  return [figure.id.replace("figure-", ""), {
    marks: [...svg.querySelectorAll("[clip-path], [clip-path] *, image")].filter(drawn)
      .filter(mark => coloured(mark) || mark.tagName == "image" || /opacity/.test(mark.outerHTML)).length,
    type: Math.min(...texts.map(text => scale * parseFloat(getComputedStyle(text).fontSize))),
    clipped: texts.filter(text => outside(text.getBoundingClientRect())).map(text => text.textContent),
  }];
}))"""  # noqa: E501


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        stop = pytest.fail if os.environ.get("RELISTEN_REQUIRE_BROWSER") == "1" else pytest.skip
        stop("There is no Chromium on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, report, path, width):
    """The report in a tab, which must log nothing and ask for nothing but the file."""
    report.save(path)
    tab = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    messages, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda message: messages.append(message))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())
    yield tab
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert messages == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    tab.close()


@pytest.mark.parametrize(("width", "media"), [(1200, "screen"), (360, "screen"), (680, "print")])
def test_every_figure_is_drawn_and_legible(browser, page, tmp_path, width, media):
    with opened(browser, page, tmp_path / "report.html", width) as tab:
        tab.emulate_media(media=media)
        figures = tab.evaluate(MEASURE)
    assert figures.keys() == page.figures.keys()
    for name, found in figures.items():
        assert found["marks"] > 0, name
        assert found["type"] >= (10 if media == "screen" else 9), name
        assert found["clipped"] == [], name


def test_names_stay_text(browser, odd_page, odd_name, tmp_path):
    with opened(browser, odd_page, tmp_path / "report.html", 360) as tab:
        assert tab.locator("img, script").count() == 0
        assert tab.locator("li b").first.inner_text().startswith(odd_name.split("\x1b")[0])
