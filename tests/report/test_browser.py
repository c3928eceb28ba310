"""The page as Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from hpcevo.cli.report import command
from tests.analysis.simulation import paper_study, store

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.browser, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]

# The report allows no script, so another page frames it, at a desktop's width and a phone's, and measures it.
PROBE = """<!DOCTYPE html>
<iframe src="report.html" width="1200"></iframe><iframe src="report.html" width="380"></iframe>
<div id="stage"></div><pre id="found"></pre><script>
const overflows = box => box.scrollWidth > box.clientWidth;
function cropped(image) {
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), c => c.charCodeAt(0));
  stage.innerHTML = new TextDecoder().decode(bytes);
  const all = stage.querySelector("svg").getBoundingClientRect();
  return [...stage.querySelectorAll("text")].filter(text => {
    const it = text.getBoundingClientRect();
    return Math.max(all.left - it.left, it.right - all.right, all.top - it.top, it.bottom - all.bottom) > 2;
  }).map(text => text.textContent);
}
onload = () => {
  const pages = [frames[0].document, frames[1].document], images = [...pages[0].images];
  found.textContent = JSON.stringify({
    headings: [...pages[0].querySelectorAll("h2")].map(heading => heading.textContent),
    images: images.map(image => image.naturalWidth > 0 && image.alt != ""),
    cropped: images.flatMap(cropped),
    overflows: pages.map(page => overflows(page.documentElement)),
    scrolled: [...pages[0].querySelectorAll("figure .scroll")].filter(overflows).length,
  });
};
</script>"""
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)


def test_the_page_stands_alone_and_nothing_is_cropped(tmp_path):
    manifest, by_cell = paper_study(50)
    del manifest.cells[57:], manifest.problems["lorenz-y"], manifest.problems["lorenz-z"]
    command(store(tmp_path / "sweep", manifest, by_cell[:57]))
    shutil.copy(tmp_path / "sweep/report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = [*QUIET.split(), "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--headless", "--allow-file-access-from-files", *["--no-sandbox"] * (os.geteuid() == 0)]
    address = (tmp_path / "probe.html").as_uri()
    page = subprocess.check_output([CHROMIUM, *flags, "--dump-dom", address], text=True, timeout=180)
    found = json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', page)[1]))
    assert found["headings"][:2] == ["Findings", "Slots and generators"]
    assert found["headings"][-2:] == ["Method", "Provenance"]
    assert found["images"] == [True] * 8
    assert (found["cropped"], found["overflows"], found["scrolled"]) == ([], [False, False], 0)
