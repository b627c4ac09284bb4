"""The studio's Phantom tab, in a browser."""

import numpy as np
import pytest

from fundusbench.benchmark import cli
from fundusbench.generators.phantom import Phantom

from .browsing import (
    WIDTH,
    changed_by,
    choose,
    click_at,
    copied,
    decode,
    drag,
    expect,
    knob,
    number,
    picture,
    press,
    show,
    type_in,
)


def test_the_copied_command_makes_what_is_on_screen(page, folder, monkeypatch):
    slider = page.locator('[data-key="generator.vessels.calibre"] .q-slider')
    assert not np.array_equal(*changed_by(page, lambda: click_at(slider, 0.7, 0.5)))
    assert not np.array_equal(*changed_by(page, lambda: press(page, "Redraw the vessels")))
    assert not np.array_equal(*changed_by(page, lambda: press(page, "Next phantom")))
    assert not np.array_equal(*changed_by(page, lambda: type_in(page, "generator.camera.noise", "[2,6]")))
    monkeypatch.chdir(folder)
    assert cli.main([*copied(page), "out=copied"]) == 0
    assert (folder / "copied" / "images" / "0001.png").read_bytes() == picture(page)


def test_a_click_places_the_disc_and_a_layer_shows_it(page):
    page.get_by_text("Click to place the disc").click()
    changed_by(page, lambda: click_at(page.locator(".phantom img"), 0.7, 0.4))
    page.get_by_text("Click to place the disc").click()
    chip = page.locator(".layers .q-chip", has_text="disc")
    _, layered = changed_by(page, chip.click)
    chip.click()
    outline = np.argwhere((layered == (230, 230, 80)).all(axis=2))
    assert outline.mean(axis=0) / layered.shape[:2] == pytest.approx((0.4, 0.7), abs=0.015)


def test_an_early_stage_stays_when_a_later_one_is_redrawn(page):
    assert not np.array_equal(*changed_by(page, lambda: press(page, "Background")))
    assert np.array_equal(*changed_by(page, lambda: press(page, "Redraw the vessels")))
    assert not np.array_equal(*changed_by(page, lambda: press(page, "Redraw the background")))
    press(page, "Camera")


def test_a_plugins_stage_brings_its_own_knobs(page):
    knob(page, "generator.extra.specks")
    choose(page, "extra stage", "dust")
    expect(page.locator('[data-key="generator.extra.specks"] .q-slider')).to_be_visible()
    before, after = changed_by(page, lambda: type_in(page, "generator.extra.specks", "90"))
    assert after.sum() < before.sum()


def test_mistakes_get_a_message_and_lose_no_setting(page):
    changed_by(page, lambda: type_in(page, "generator.vessels.contrast", "0.6"))
    command = page.locator(".command").inner_text()
    type_in(page, "generator.vessels.contrast", "99")
    expect(page.locator(".banner")).to_contain_text("generator.vessels.contrast is 99")
    type_in(page, "generator.vessels.contrast", "1,5")
    expect(page.locator(".banner")).to_contain_text("Write a decimal with a point")
    knob(page, "generator.vessels.borrowed", ".q-toggle").click()  # Fails only when it is drawn.
    expect(page.locator(".banner")).to_contain_text("generator.vessels.root")
    show(page, "Atlas")
    page.get_by_label("Folder of photographs").fill("<b>nowhere</b>")
    press(page, "Fit the atlas")
    expect(page.locator(".banner")).to_contain_text("no folder <b>nowhere</b>")
    expect(page.locator(".command")).to_have_text(command)


def test_a_reload_keeps_the_view_and_what_was_typed(page):
    knob(page, "generator.disc.size").wait_for()
    for button in ("Lesions", "4×"):
        press(page, button)
    page.locator(".layers .q-chip", has_text="cup").click()
    show(page, "Atlas")
    page.get_by_label("Folder of photographs").fill("half a pa")
    show(page, "Take away")
    page.get_by_label("Folder to write").fill("later")
    expect(page.locator(".command")).to_contain_text("out=later")
    drag(page, page.locator(".phantom"), (0.5, 0.5), (0.7, 0.5))
    before, scrolled = picture(page), page.locator(".phantom").evaluate("pane => pane.scrollLeft")
    page.reload()
    expect(page.get_by_label("Folder to write")).to_have_value("later")
    expect(page.locator(".phantom img")).to_have_css("width", f"{4 * WIDTH}px")
    expect(page.locator('[data-key="generator.disc.size"]')).to_be_visible()
    assert picture(page) == before
    assert page.locator(".phantom").evaluate("pane => pane.scrollLeft") == pytest.approx(scrolled, abs=2)
    show(page, "Atlas")
    expect(page.get_by_label("Folder of photographs")).to_have_value("half a pa")
    show(page, "Phantom")
    expect(page.get_by_role("button", name="Lesions", exact=True)).to_have_attribute("aria-pressed", "true")
    page.locator(".layers .q-chip--selected", has_text="cup").click()
    for button in ("Camera", "Fit"):
        press(page, button)


def test_panning_does_not_place_the_disc(page):
    page.get_by_text("Click to place the disc").click()
    press(page, "4×")
    expect(page.locator(".phantom img")).to_have_css("width", f"{4 * WIDTH}px")
    drag(page, page.locator(".phantom"), (0.5, 0.5), (0.4, 0.4))
    page.get_by_text("Click to place the disc").click()
    press(page, "Fit")
    expect(page.locator(".zoomed")).to_have_count(0)
    assert "disc_x" not in page.locator(".command").inner_text()


def test_a_slider_shows_the_value_in_force_or_none(page):
    def shown(key):
        return knob(page, key, "[role=slider]").get_attribute("aria-valuenow")

    type_in(page, "generator.camera.noise", "50")  # Past the slider's usual end.
    type_in(page, "generator.camera.haze", "[0.125,0.375]")
    expect(page.locator(".command")).to_contain_text("haze")
    picture(page)
    assert knob(page, "generator.camera.haze").evaluate("field => field.scrollWidth <= field.clientWidth")
    assert float(shown("generator.camera.noise")) == 50
    assert 0.125 <= float(shown("generator.camera.haze")) <= 0.375
    disc_y = Phantom(width=WIDTH).make(0, number(page)).landmarks.disc[1] / 267
    assert float(shown("generator.view.disc_y")) == pytest.approx(disc_y, abs=0.01)
    expect(knob(page, "generator.camera.jpeg", ".q-slider__thumb")).to_have_css("opacity", "0")


def test_a_built_in_camera_can_be_chosen(page):
    changed_by(page, lambda: choose(page, "Camera", "fives"))
    assert "generator.atlas=fives" in copied(page)
    expected = Phantom(atlas="fives", width=WIDTH).make(0, number(page)).image
    assert np.array_equal(decode(picture(page))[..., ::-1], expected)
    choose(page, "Camera", "hrf")
    expect(page.locator(".command")).not_to_contain_text("atlas")


def test_a_real_image_goes_beside_the_phantom_and_both_zoom(page, folder):
    with page.expect_file_chooser() as chooser:
        press(page, "Real image beside …")
    chooser.value.set_files(folder / "my clinic" / "<i>eye0.png")
    expect(page.get_by_text("<i>eye0.png, 400 × 267")).to_be_visible()
    press(page, "4×")
    for pane in (".phantom", ".real"):
        expect(page.locator(f"{pane} img")).to_have_css("width", "1600px")
    press(page, "Fit")
    press(page, "Remove the real image")
