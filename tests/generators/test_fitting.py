"""`fit` on phantoms, whose true traits are known, and on real photographs."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from fundusbench.benchmark.datasets.stare import Stare
from fundusbench.core.errors import InputError
from fundusbench.core.roles import Request
from fundusbench.generators.aim import Aim
from fundusbench.generators.atlas import CAMERAS, Atlas
from fundusbench.generators.background import Background
from fundusbench.generators.degrade import compress
from fundusbench.generators.fitting.compression import compression
from fundusbench.generators.fitting.fit import Fitting, fit_atlas
from fundusbench.generators.fitting.measures import take_readings
from fundusbench.generators.fitting.picture import Picture
from fundusbench.generators.fitting.tile_collection import public_dictionary
from fundusbench.generators.frame import Frame
from fundusbench.generators.lesions import Lesions
from fundusbench.generators.phantom import Phantom
from fundusbench.generators.tracing import Tracing
from fundusbench.generators.vessels import Vessels
from fundusbench.metrics.appearance import measure_appearance


class Listed(list):
    @property
    def ids(self):
        return [case.id for case in self]


def appearance(case, labels):
    return measure_appearance(case.image, case.fov, case.masks[labels])


def test_phantoms_of_a_fitted_atlas_measure_like_its_source(tmp_path):
    odd = Phantom(
        width=520,
        view=Aim(centre="disc"),
        background=Background(pigment=1),
        vessels=Vessels(calibre=1.6, contrast=1.4),
    )
    source = odd.make(0, 0)
    fit_atlas(Listed([source]), Fitting(rounds=5)).save(tmp_path / "odd.atlas")
    case = Phantom(atlas=str(tmp_path / "odd.atlas"), view=Aim(side=source.landmarks.side)).make(1, 0)
    wanted, made = appearance(source, "vessels"), appearance(case, "traced")
    for key in ("colour_r", "colour_g", "vessel_share", "width_p90", "contrast_g_w4"):
        assert made[key] == pytest.approx(wanted[key], rel=0.2), key
    assert case.landmarks.disc == pytest.approx(source.landmarks.disc, abs=12)


@pytest.mark.parametrize("width", [700, 1400])
def test_a_slipping_label_reads_as_slip_and_not_as_blur(width):
    def probed(tremor):
        phantom = Phantom(width=width, lesions=Lesions(severity=0), tracing=Tracing(tremor=tremor))
        eye = phantom.draw(0, 1)
        case = phantom.render(eye, "eye")
        picture = Picture(
            case.image, case.fov, case.masks["traced"], {}, Frame.of(eye.view, width), eye.traits
        )
        return take_readings(picture, ["slip", "misfit", "edge"])

    steady, shaky = probed(0), probed(1.5)
    assert shaky["slip"][3] > steady["slip"][3] + 0.4 and shaky["misfit"] > steady["misfit"]
    assert shaky["edge"][3] == pytest.approx(steady["edge"][3], abs=0.12)


def test_by_default_an_atlas_holds_no_pixel_of_its_source_and_skips_what_is_unusable():
    good = Phantom(width=400).make(0, 0)
    blank = replace(good, id="blank", image=np.full_like(good.image, 90))
    atlas = fit_atlas(Listed([good, blank]), Fitting(rounds=1))
    assert not atlas.pixels
    assert np.array_equal(atlas.tiles["residuals"], public_dictionary()["residuals"])
    assert set(good.marks) <= set(atlas.notes["marks"])
    assert atlas.seen == [good.fingerprint] and "blank" in atlas.notes["skipped"]["blank"]
    with pytest.raises(InputError, match="None of the 1 images"):
        fit_atlas(Listed([blank]), Fitting())


def test_an_image_without_a_disc_is_fitted():
    case = Phantom(width=400, view=Aim(field=25, disc_x=0.0, disc_y=0.0)).make(0, 0)
    assert not case.masks["disc"].any()
    atlas = fit_atlas(Listed([case]), Fitting(rounds=2))
    assert all(np.isfinite(values).all() for values in atlas.traits.values())


def test_a_pixels_atlas_serves_the_thesis_s_setting_and_says_what_it_holds(tmp_path):
    sources = Listed(Phantom(width=700).make(0, index) for index in range(2))
    fit_atlas(sources, Fitting(pixels=True, rounds=1)).save(tmp_path / "own.atlas")
    phantom = Phantom(
        atlas=str(tmp_path / "own.atlas"),
        background=Background(average=True, one_scale=True),
        vessels=Vessels(borrowed=True),
    )
    case = phantom.make(0, 0)
    assert "patients' pixels" in phantom.notices()[0]
    assert case.image[case.fov].mean(axis=0) == pytest.approx(
        sources[0].image[sources[0].fov].mean(axis=0), abs=25
    )
    assert 0.05 < case.masks["vessels"][case.fov].mean() < 0.2


@pytest.mark.parametrize(
    ("quality", "rows", "scale"), [(0, 1, 1), (70, 1, 1), (75, 2, 1), (90, 1, 1), (75, 2, 1.32), (60, 1, 1.7)]
)
def test_compression_is_read_from_the_pixels_even_after_enlarging(quality, rows, scale):
    case = Phantom(width=700).make(0, 0)
    image = compress(case.image, quality, rows) if quality else case.image
    image, fov = (
        cv2.resize(layer, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        for layer in (image, case.fov.view(np.uint8))
    )
    found = compression(image, fov > 0)
    assert found["jpeg"] == pytest.approx(quality, abs=2)
    assert (found["jpeg_rows"], found["jpeg_scale"]) == pytest.approx((rows, scale), abs=0.002)


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_built_in_atlas_is_small_credited_and_holds_only_public_tiles(camera):
    atlas = Atlas.load(CAMERAS[camera])
    assert (
        CAMERAS[camera].stat().st_size < 2e6 and not atlas.pixels and camera.upper() in atlas.notes["credit"]
    )
    assert len(atlas.tiles["residuals"]) == len(public_dictionary()["residuals"])
    assert not atlas.notes["check"]["failed"] and atlas.notes["calibration"]["converged"]
    assert atlas.notices() == []


def test_a_file_that_is_no_atlas_is_named(tmp_path):
    (tmp_path / "notes.atlas").write_text("hello")
    with pytest.raises(InputError, match=r"notes\.atlas is not a fundusbench atlas"):
        Atlas.load(tmp_path / "notes.atlas")


def test_phantoms_take_on_a_real_camera(data, tmp_path):
    cases = Stare(root=str(data / "STARE")).open(Request(Phantom(), n=1))
    fit_atlas(cases, Fitting(rounds=5)).save(tmp_path / "stare.atlas")
    case = Phantom(atlas=str(tmp_path / "stare.atlas")).make(0, 0)
    wanted, made = appearance(cases[0], "vessels"), appearance(case, "traced")
    assert case.image.shape == cases[0].image.shape
    for key in ("colour_r", "colour_g", "vessel_share", "texture_g_pixel"):
        assert made[key] == pytest.approx(wanted[key], rel=0.2), key
