"""One real server and one page of headless Chromium for each file of tests."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from fundusbench.core.image_files import write_png
from fundusbench.generators.phantom import Phantom

from .browsing import CHROMIUM, MINE, PATIENCE, WIDTH, expect, press, show, studio, type_in


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    (folder / "mine.py").write_text(MINE)
    # The example plugin, as little installed as its photograph point needs.
    shutil.copytree(Path(__file__).parents[3] / "examples" / "plugin", folder / "site")
    (record := folder / "site" / "example-0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: example\nVersion: 0\n")
    (record / "entry_points.txt").write_text("[fundusbench]\nexample = fundusbench_example\n")
    for index in range(2):
        write_png(folder / "my clinic" / f"<i>eye{index}.png", Phantom(width=400).make(5, index).image)
    write_png(folder / "other clinic" / "<i>eye1.png", Phantom(width=WIDTH).make(6, 0).image)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with studio(folder, "segmenter=python", "segmenter.call=mine:segment") as process:
        yield process


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("There is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=CHROMIUM).new_context(
            viewport={"width": 1366, "height": 768},
            permissions=["clipboard-read", "clipboard-write"],
            reduced_motion="reduce",
        )
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture(scope="module")
def browser_page(browser, server):
    """A page that must ask no other server."""
    page = browser.new_page()
    page.requested, page.errors = [], []
    page.on("pageerror", lambda error: page.errors.append(error))
    page.on("request", lambda request: page.requested.append(request.url))
    page.goto(server.url)
    yield page
    assert not [url for url in page.requested if not url.startswith((server.url, "data:", "blob:"))]


@pytest.fixture
def page(browser_page):
    """The Phantom tab, with every knob at its default."""
    show(browser_page, "Phantom")
    command = browser_page.locator(".command")
    expect(command).to_contain_text("generate")
    if re.findall(r"generator\.[^' ]*", command.inner_text()) != [f"generator.width={WIDTH}"]:
        press(browser_page, "Reset every knob")
        expect(command).not_to_contain_text("generator.width")
        type_in(browser_page, "generator.width", str(WIDTH))
    expect(browser_page.get_by_text(f"{WIDTH} × 267 pixels", exact=True)).to_be_visible()
    yield browser_page
    assert not browser_page.errors
