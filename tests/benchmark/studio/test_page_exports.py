"""What the studio saves, runs and fits, in a browser."""

import csv
import shlex

import pytest

from fundusbench.benchmark.evaluation.result import Result
from fundusbench.benchmark.studies.fit.landmarks import COLUMNS
from fundusbench.generators.phantom import Phantom

from .browsing import (
    WIDTH,
    click_at,
    copied,
    expect,
    export,
    knob,
    outcome,
    picture,
    press,
    show,
)


def test_each_save_is_kept_and_takes_the_value_just_typed(page, folder):
    show(page, "Take away")
    page.get_by_label("Folder to write").fill("my eyes")
    assert copied(page, "Copy the command: save this phantom")[-1] == "out=my eyes"
    export(page, "Save this phantom", folder / "my eyes")
    first = picture(page)
    press(page, "Next phantom")
    knob(page, "generator.vessels.contrast").fill("1.4")  # Only the click on Save leaves the field.
    export(page, "Save this phantom", folder / "my eyes-2")
    saved = [next((folder / name / "images").iterdir()).read_bytes() for name in ("my eyes", "my eyes-2")]
    assert saved == [first, picture(page)]
    assert "generator.vessels.contrast=1.4" in page.locator(".command").inner_text()


def test_a_run_is_the_command_shown_and_ends_with_its_headline_and_report(page, folder):
    show(page, "Take away")
    page.get_by_label("Number of phantoms").fill("2")
    page.get_by_label("Folder to write").fill("scored")
    words = copied(page, "Copy the command: start a logged run")
    page.get_by_role("button", name="Start a logged run", exact=True).dblclick()
    expect(outcome(page)).to_contain_text(f"Results: {folder / 'scored'}")
    dice = Result.load(folder / "scored").cases["dice"].mean()
    expect(outcome(page).locator(".headline")).to_contain_text(f"on 2 phantoms: Dice {dice:.4f}")
    expect(outcome(page)).to_be_in_viewport(ratio=1)
    expect(page.locator(".banner")).to_be_hidden()
    address = page.get_by_role("link", name="Open the report").evaluate("link => link.href")
    assert page.request.get(address).body() == (folder / "scored" / "report.html").read_bytes()
    assert page.request.get(f"{address}.fundusbench/purpose.json").status == 404
    press(page, "Full output")
    printed = page.locator(".printout:visible").inner_text()
    assert shlex.split(printed.partition("\n")[0])[1:] == words and "MLflow" in printed
    press(page, "Close")


def test_fitting_keeps_corrections_and_the_table_that_was_there(page, folder):
    def find(root, count):
        page.get_by_label("Folder of photographs").fill(root)
        press(page, "Find discs and foveas")
        expect(page.get_by_role("button", name="Fit the atlas")).to_be_enabled()
        expect(page.locator(".card circle")).to_have_count(count)

    def mark(name, x, y):
        before = card.locator("svg").first.inner_html()
        press(page, name)
        click_at(card.locator("img"), x / WIDTH, y / 267)
        while card.locator("svg").first.inner_html() == before:
            page.wait_for_timeout(50)

    first, second = (Phantom(width=WIDTH).make(5, index).landmarks for index in range(2))
    table, hers = folder / "clinic.atlas.landmarks.csv", [*first.disc, first.disc_radius, *first.fovea]
    table.write_text(f"case,{','.join(COLUMNS)},note\n<i>eye0,{','.join(map(str, hers))},checked\n")
    show(page, "Atlas")
    page.get_by_label("Atlas file to write").fill("")
    find("my clinic", 2)
    card = page.locator(".card", has_text="<i>eye1")
    mark("Disc", *second.disc)
    mark("Radius", second.disc[0], second.disc[1] + 30)
    find("other clinic", 1)
    expect(card).not_to_contain_text("corrected")
    find("my clinic", 2)
    expect(card).to_contain_text("corrected")

    page.get_by_label("Atlas file to write").fill("clinic.atlas")
    press(page, "Fit the atlas")
    press(page, "Cancel")
    expect(outcome(page)).to_contain_text("Cancelled")
    page.get_by_role("button", name="Fit the atlas").dblclick()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    assert page.locator(".banner").is_hidden()
    expect(page.locator(".about:visible")).to_contain_text("2 images of 400 × 267")
    expect(outcome(page)).to_contain_text("model-labelled by unet")
    kept, added = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert ([float(kept[column]) for column in COLUMNS], kept["note"]) == (hers, "checked")
    corrected = [float(added[column]) for column in COLUMNS[:3]]
    assert (added["case"], corrected) == ("<i>eye1", pytest.approx([*second.disc, 30], abs=3))

    click_at(card.locator(".q-slider"), 0.005, 0.5)
    expect(page.locator(".command")).to_contain_text("generator.background.weights=[1,0]")
    click_at(page.locator(".card .q-slider").first, 0.005, 0.5)
    expect(page.locator(".banner")).to_contain_text("a weight above 0")
    expect(page.locator(".card [role=slider]").first).to_have_attribute("aria-valuenow", "1")
    press(page, "hrf")
    expect(page.locator(".command")).not_to_contain_text("weights")
