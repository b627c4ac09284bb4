"""Times the studio from a slider's click to the new picture on screen. It needs Playwright and Chromium."""

import shutil
import statistics
import subprocess
import sys
import tempfile

import psutil
from playwright.sync_api import Page, sync_playwright

from fundusbench.benchmark.console import print_table
from fundusbench.core.processes import kill_tree

KNOBS = ("background.pigment", "disc.cdr", "lesions.hard_exudates", "vessels.calibre", "camera.noise")
SHARES = (0.3, 0.6, 0.4, 0.7, 0.5, 0.8)
_NEXT_PICTURE = """() => {
    window.waited = new Promise((resolve) => addEventListener("mousedown", () => {
        const start = performance.now();
        const done = () => resolve((performance.now() - start) / 1000);
        document.querySelector(".phantom img").addEventListener("load", done, {once: true});
    }, {once: true, capture: true}));
}"""


def time_knob(page: Page, knob: str, server: psutil.Process) -> dict[str, str | float]:
    slider = page.locator(f'[data-key="generator.{knob}"] .q-slider')
    if not slider.is_visible():
        page.locator(".fold .title", has_text=knob.partition(".")[0].capitalize()).click()
    waits, spent = [], []
    for share in SHARES:
        page.wait_for_timeout(500)
        page.evaluate(_NEXT_PICTURE)
        before = sum(server.cpu_times()[:2])
        slider.click(position={"x": share * slider.evaluate("slider => slider.clientWidth"), "y": 8})
        waits.append(page.evaluate("window.waited"))
        spent.append(sum(server.cpu_times()[:2]) - before)
    return {"knob": knob, "seconds": statistics.median(waits), "server's CPU s": statistics.median(spent)}


def main() -> None:
    command = [sys.executable, "-m", "fundusbench", "studio", "browser=false", *sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        server = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        try:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_function("document.querySelector('.phantom img')?.naturalWidth")
            print_table([time_knob(page, knob, server) for knob in KNOBS], "From click to picture, median")
        finally:
            kill_tree(server.pid)


if __name__ == "__main__":
    main()
