"""The page in headless Chromium, served from a loopback server that records every request."""

import html
import json
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.report.history import busy, history

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="These tests need chromium on PATH.")

# Frames give exact widths, which a window does not, and let a script measure a page that allows none of its own.
PROBE = """<!doctype html><link rel="icon" href="data:,"><pre></pre>%s<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(Object.fromEntries(
  [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = [...page.body.querySelectorAll("*")];
    page.querySelector("details:has(blockquote) > summary")?.click();
    const opened = [...page.querySelectorAll("blockquote")].some(quote => quote.checkVisibility());
    page.querySelectorAll("details").forEach(details => details.open = true);
    return [frame.name, {
      opened,
      title: page.title,
      text: page.body.innerText,
      tags: all.map(element => element.localName),
      attributes: all.flatMap(element => element.getAttributeNames()),
      widest: Math.max(page.documentElement.scrollWidth, ...all.map(each => each.getBoundingClientRect().right)),
      background: getComputedStyle(page.body).backgroundColor.match(/\\d+/g).map(Number),
    }];
  })));
</script>"""


class Browser:
    def __init__(self, folder):
        self.folder, self.requests = folder, []
        requests = self.requests

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                requests.append(self.path)

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def look(self, pages, screens):
        """What each page is like on each screen of (width, colour scheme), by "page@width"."""
        frames = (
            f'<iframe name="{page}@{width}" src="{page}.html" width="{width}" style="color-scheme: {scheme}"></iframe>'
            for page in pages
            for width, scheme in screens
        )
        (self.folder / "probe.html").write_text(PROBE % "".join(frames))
        flags = [
            *("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={self.folder / 'profile'}",
        ]
        command = [CHROMIUM, *flags, "--dump-dom", f"{self.url}/probe.html"]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
        return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.DOTALL)[1]))


@pytest.fixture
def browser(tmp_path):
    browser = Browser(tmp_path)
    threading.Thread(target=browser.server.serve_forever, args=[0.01], daemon=True).start()
    yield browser
    browser.server.shutdown()
    browser.server.server_close()


def test_hostile_text_runs_nothing_fetches_nothing_and_fits_a_phone(extractor, browser, tmp_path):
    markup = f"<img src={browser.url}/image><script>document.title='ran'</script>"
    hostile = f"\"'></title></svg></style>{markup}<link rel=stylesheet href=/sheet>{{{{7*7}}}}" + "W" * 300
    with history(extractor.state) as past:
        for project in (hostile, "<img src=/name>", '" onclick="x', "\u202e" + "銀" * 200):
            details = {"project": project, "path": hostile, "actor": project, "said": hostile, "postmortem": hostile}
            past.use(30, 2, lesson=f"Keep {hostile}", **details)
            past.propose(past.mistake(day=1, lesson=f"Keep {hostile}", **details))
        past.approve(past.mistake(lesson="Sift the flour twice."), hostile, day=1, file=hostile)
    extractor("report", "--html", tmp_path / "page.html")
    extractor("report", "--html", tmp_path / "filtered.html", "--project", hostile)
    page = (tmp_path / "page.html").read_text()
    bare, policies = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", page)
    assert policies == 1
    # Escaping must hold with no policy, and the policy with no escaping. With neither, the probe must notice.
    (tmp_path / "bare.html").write_text(bare)
    (tmp_path / "injected.html").write_text(page.replace("<main>", f"<main>{markup}"))
    (tmp_path / "control.html").write_text(bare.replace("<main>", f"<main>{markup.replace('/image', '/control')}"))

    seen = browser.look(["page", "filtered", "bare", "injected", "control"], [(320, "light")])

    assert [name for name, each in seen.items() if each["title"] == "ran"] == ["control@320"]
    assert {path for path in browser.requests if not path.endswith(".html")} == {"/control"}
    for each in (seen["page@320"], seen["filtered@320"], seen["bare@320"]):
        assert markup in each["text"] and "{{7*7}}" in each["text"]
        assert not {"img", "script", "link"} & set(each["tags"])
        assert not [name for name in each["attributes"] if name.startswith("on")]
        assert each["widest"] <= 320


def test_it_fits_every_screen_with_no_data_a_week_and_a_year(extractor, browser, tmp_path):
    busy(tmp_path / "week", days=7, projects=3)
    busy(tmp_path / "year", days=365, projects=40)
    for name in ("none", "week", "year"):
        extractor("report", "--state", tmp_path / name, "--html", tmp_path / f"{name}.html")

    seen = browser.look(["none", "week", "year"], [(320, "light"), (800, "dark"), (1280, "light")])

    assert len(seen) == 9
    for name, each in seen.items():
        assert each["widest"] <= int(name.partition("@")[2]), name
        assert 0 < min(each["background"]) < 40 if name.endswith("@800") else min(each["background"]) > 220
        assert each["opened"] == (not name.startswith("none"))
    assert "No exchanges have been read yet" in seen["none@320"]["text"]
    for words in ("Mistakes per 100 exchanges, by week", "Not seen since", "Came back", "caught up later"):
        assert words in seen["year@320"]["text"]
