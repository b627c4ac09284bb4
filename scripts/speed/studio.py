"""Times the studio from a slider's click to the new picture on screen. It needs Playwright and Chromium."""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import psutil

from fundusbench.core.processes import kill_tree
from scripts.speed.measure import Bench, Figure

KNOBS = ("background.pigment", "disc.cdr", "lesions.hard_exudates", "vessels.calibre", "camera.noise")
SHARES = (0.3, 0.6, 0.4, 0.7, 0.5, 0.8)
_NEXT_PICTURE = """() => {
    window.waited = new Promise((resolve) => addEventListener("mousedown", () => {
        const start = performance.now();
        const done = () => resolve((performance.now() - start) / 1000);
        document.querySelector(".phantom img").addEventListener("load", done, {once: true});
    }, {once: true, capture: true}));
}"""


def _time_knob(page: Any, knob: str) -> float:
    slider = page.locator(f'[data-key="generator.{knob}"] .q-slider')
    fold = page.locator(".fold .title", has_text=knob.partition(".")[0].capitalize())
    if was_closed := not slider.is_visible():
        fold.click()
    waits = []
    for share in SHARES:
        page.wait_for_timeout(500)
        page.evaluate(_NEXT_PICTURE)
        slider.hover(position={"x": share * slider.evaluate("slider => slider.clientWidth"), "y": 8})
        page.mouse.down()
        page.mouse.up()
        waits.append(page.evaluate("window.waited"))
    if was_closed:
        fold.click()
    return statistics.median(waits)


def studio(bench: Bench, quick: bool) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "fundusbench", "studio", "browser=false"]
    with sync_playwright() as driver:
        server = psutil.Popen(command, cwd=bench.folder, stdout=subprocess.PIPE, text=True)
        try:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_function("document.querySelector('.phantom img')?.naturalWidth")
            seconds = {knob: _time_knob(page, knob) for knob in KNOBS}
        finally:
            kill_tree(server.pid)
    yield from (Figure(f"The studio's picture after {knob}, s", median) for knob, median in seconds.items())
