"""Starts a real studio, and works its page as a user does."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect

from fundusbench.core.processes import kill_tree

WIDTH = 400
PATIENCE = 180_000  # Milliseconds; Numba's caches may be cold.
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MINE = """
import cv2

def complain(depth):
    if not depth:
        raise ValueError("<b>too bright</b>")
    eval(f"complain({depth - 1})")

def segment(image, fov):
    green = image[..., 1]
    if green[fov].mean() > 150:
        complain(30)
    return fov & (green < 0.95 * cv2.medianBlur(green, 15))
"""


@contextmanager
def studio(folder, *words):
    store = f"tracking.uri=sqlite:///{folder}/mlflow.db"
    keys = [store, "browser=false", "workers=1", f"generator.width={WIDTH}", *words]
    command = [sys.executable, "-m", "fundusbench", "studio", *keys]
    environment = {**os.environ, "PYTHONPATH": str(folder / "site")}
    with (
        tempfile.TemporaryFile("w+") as terminal,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=terminal, text=True
        ) as process,
    ):
        try:
            process.url = process.stdout.readline().split()[-1]
            yield process
        finally:
            kill_tree(process.pid)
            terminal.seek(0)
            assert "Traceback" not in (printed := terminal.read()), printed


def show(page, tab):
    page.get_by_role("tab", name=tab).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def knob(page, key, part="input"):
    row = page.locator(f'[data-key="{key}"]')
    if key.count(".") == 2:
        title = page.locator(".title", has_text=key.split(".")[1].capitalize())
        if page.locator(".q-expansion-item--collapsed", has=title).count():
            title.click()
    return row.locator(part)


def type_in(page, key, text):
    field = knob(page, key)
    field.fill(text)
    field.press("Enter")


def choose(page, menu, option):
    page.get_by_label(menu, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def copied(page, button="Copy the command"):
    """The words after `fundusbench`."""
    page.evaluate("navigator.clipboard.writeText('')")
    press(page, button)
    while not (line := page.evaluate("navigator.clipboard.readText()")):
        page.wait_for_timeout(50)
    return shlex.split(line)[1:]


def score(page, name="dice", after=""):
    """Once the command holds the words `after`, and the scores are those of the command."""
    expect(page.locator(".command")).to_contain_text("fundusbench run")
    expect(page.locator(".command")).to_contain_text(after)
    expect(page.locator(".stale")).to_have_count(0)
    return float(page.locator(f"[data-score={name}]").inner_text())


def outcome(page):
    return page.locator(".outcome:visible")


def export(page, button, results):
    press(page, button)
    expect(outcome(page)).to_contain_text(re.compile(f"Results: {re.escape(str(results))}(?![-\\d])"))
    expect(page.get_by_role("button", name=button, exact=True)).to_be_enabled()


def picture(page):
    """The bytes on screen, once no newer ones are on their way."""
    image, source = page.locator(".phantom img").first, None
    expect(image).to_have_attribute("src", re.compile("/pictures/"))
    while source != (source := image.evaluate("image => image.src")):
        page.wait_for_timeout(300)
        expect(page.locator(".working")).to_have_css("display", "none")
    return page.request.get(source).body()


def changed_by(page, action):
    """The picture before and after."""
    before = picture(page)
    source = page.locator(".phantom img").get_attribute("src")
    action()
    expect(page.locator(".phantom img")).not_to_have_attribute("src", source)
    return decode(before), decode(picture(page))


def decode(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)


def number(page):
    return int(page.get_by_text("Phantom no.").inner_text().split()[-1])


def drag(page, element, *points, each=lambda: None):
    """Through these points, in shares of the element's box."""
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    for count, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        each() if count else page.mouse.down()
    page.mouse.up()


def click_at(element, x, y):
    box = element.bounding_box()
    element.click(position={"x": x * box["width"], "y": y * box["height"]})
