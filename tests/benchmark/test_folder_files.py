"""A folder's files as users save them: each is read rightly, or refused with its cause and the key."""

import json
import shutil
import unicodedata
from dataclasses import dataclass

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from fundusbench.benchmark.datasets import content
from fundusbench.benchmark.datasets.drive import Drive
from fundusbench.benchmark.datasets.folder import Folder
from fundusbench.benchmark.datasets.phantoms import PhantomSet
from fundusbench.benchmark.datasets.writing import export_case, write_case
from fundusbench.benchmark.studies.fit.landmarks import read_landmarks
from fundusbench.core.case import Case
from fundusbench.core.errors import InputError
from fundusbench.core.roles import Generator, Request
from fundusbench.generators.phantom import Phantom
from fundusbench.metrics.scoring import Scoring

Y, X = np.mgrid[:96, :100]
FOV = np.hypot(X - 50, Y - 48) < 44
PHOTO = (FOV[..., None] * np.dstack([150 + X, 40 + Y, 30 + 0 * X])).astype(np.uint8)
ARTERIES, VEINS = FOV & (X % 22 < 2), FOV & (Y % 22 < 2)
VESSELS, AV = ARTERIES | VEINS, ARTERIES + 2 * VEINS
DISC, CUP = np.hypot(X - 70, Y - 48) < 14, np.hypot(X - 72, Y - 48) < 7
BLACK, RED, GREEN, BLUE, WHITE = (0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def painted(numbers, *values):
    return np.array(values, np.uint8)[numbers.astype(int)]


def write(root, files, **options):
    for name, array in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(array).save(root / name, **options)
    return str(root)


@pytest.fixture
def root(tmp_path):
    write(tmp_path, {f"images/{n}.png": PHOTO for n in "12"} | {f"vessels/{n}.png": VESSELS for n in "12"})
    return tmp_path


def cases(root, request=None, **keys):
    return Folder(str(root), **keys).open(Request(Generator(), **(request or {})))


def of(target):
    return {"target": target, "other_truth": False}


@pytest.mark.parametrize(
    ("values", "coding"),
    [
        ((0, 1, 2, 3), "labels"),
        ((0, 85, 170, 255), "greys"),
        ((0, 2, 1, 3), "2/1/3"),
        ((BLACK, RED, GREEN, BLUE), "red/green/blue"),
        ((BLACK, RED, GREEN, (255, 255, 0)), "channels"),
    ],
)
def test_a_coding_of_arteries_and_veins_that_is_not_certain_needs_its_key(root, values, coding):
    write(root, {"av/1.png": painted(AV, *values)})
    with pytest.raises(InputError, match=r"1\.png holds.*not certain.*dataset\.av_coding"):
        cases(root)[0]
    masks = cases(root, av_coding=coding)[0].masks
    assert np.array_equal(masks["arteries"], ARTERIES) and np.array_equal(masks["veins"], VEINS)
    with pytest.raises(InputError, match="do not fit the coding 1/2"):
        cases(root, av_coding="1/2")[0]


@pytest.mark.parametrize(
    "colours",
    [
        (BLACK, RED, BLUE, GREEN, WHITE),
        (BLACK, (120, 0, 0), (0, 0, 200), (0, 120, 0), WHITE),
        (BLACK, (255, 0, 255), (0, 255, 255), WHITE, BLUE),
    ],
)
def test_uncertain_vessels_are_left_out_of_artery_and_vein_scores(root, colours):
    uncertain = VESSELS & (X > 80)
    write(root, {"av/1.png": painted(np.where(uncertain, 4, AV), *colours)})
    case = cases(root)[0]
    assert Scoring(["dice"], target="arteries").score(case, ARTERIES)["dice"] == 1
    assert Scoring(["dice"], target="veins").score(case, VEINS)["dice"] == 1
    assert np.array_equal(case.masks["av_uncertain"], uncertain)
    write_case(case, root / "copy", real=True)
    assert np.array_equal(cases(root / "copy")[0].masks["av_uncertain"], uncertain)


@pytest.mark.parametrize(
    ("name", "values", "label", "listed"),
    [
        ("1.png", (0, 255), "1", "0, 255"),
        ("1.png", (BLACK, (128, 0, 0)), "red", "black, x800000"),
        ("1.png", (0, 1), "255", "0, 1"),
        ("1.jpg", (0, 255), "1", "many values"),
        ("1.jpg", (0, 255), "128", "many values"),
    ],
)
def test_a_label_that_is_not_there_is_an_error_that_lists_those_present(
    tmp_path, name, values, label, listed
):
    write(tmp_path, {"images/1.png": PHOTO, f"vessels/{name}": painted(VESSELS, *values)}, quality=90)
    with pytest.raises(InputError, match=f"no label {label}; it holds {listed}.*dataset.label"):
        cases(tmp_path, label=label)[0]


def test_one_of_many_numbered_classes_is_chosen_exactly(root):
    write(root, {"vessels/1.png": (VESSELS * (1 + X // 4)).astype(np.uint8)})
    assert np.array_equal(cases(root, label="12")[0].masks["vessels"], VESSELS & (X // 4 == 11))


@pytest.mark.parametrize("mask", [FOV & False, ~FOV & (X == 0)])
def test_a_reference_without_vessels_is_an_error(root, mask):
    write(root, {"vessels/1.png": mask})
    with pytest.raises(InputError, match=r"1\.png marks no vessel"):
        cases(root)[0]


@pytest.mark.parametrize(
    "values", [(0, 128, 255), (0, 1, 2), (255, 128, 0), (0, 255, 128), (BLACK, RED, GREEN)]
)
def test_disc_and_cup_are_read_from_one_file(root, values):
    write(root, {"disc/1.png": painted(DISC * 1 + CUP, *values)})
    masks = cases(root)[0].masks
    assert np.array_equal(masks["disc"], DISC) and np.array_equal(masks["cup"], CUP)


def test_the_label_chooses_in_the_targets_file(root):
    write(root, {f"disc/{n}.png": painted(DISC * 1 + 2 * (X < 9), 0, 128, 255) for n in "12"})
    with pytest.raises(InputError, match=r"holds 0, 128, 255.*dataset\.label"):
        cases(root, of("disc"))[0]
    assert np.array_equal(cases(root, of("disc"), label="128")[0].masks["disc"], DISC)
    assert np.array_equal(cases(root, of("cup"), label="255")[0].masks["cup"], X < 9)


@pytest.mark.parametrize("label", ["2", "x008000"])
def test_lesions_are_read_from_one_palette_map(root, label):
    (root / "lesions").mkdir()
    for name, numbers in (("1", DISC * 1 + CUP), ("2", DISC)):
        picture = PIL.Image.fromarray(numbers.astype(np.uint8))
        picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
        picture.save(root / "lesions" / f"{name}.png")
    found = cases(root, of("drusen"), label=label)
    assert np.array_equal(found[0].masks["drusen"], CUP) and not found[1].masks["drusen"].any()
    with pytest.raises(InputError, match=r"black, x800000.*dataset\.label"):
        cases(root, of("drusen"))[1]
    with pytest.raises(InputError, match="no label 3"):
        cases(root, of("drusen"), label="3")[0]


def test_layers_that_a_run_does_not_need_are_not_read(root):
    for name in ("disc/1.png", "av/1.png", "av/1.tif", "lesions/drusen/7.png"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("no picture")
    assert cases(root, of("vessels"))[0].masks.keys() == {"vessels"}


def test_an_eye_without_a_lesion_file_has_no_such_lesion(root):
    write(root, {"lesions/drusen/2_DR.tif": CUP})
    assert not cases(root)[0].masks["drusen"].any()
    write(root, {"lesions/drusen/eye one.tif": CUP})
    with pytest.raises(InputError, match="no photograph for eye one"):
        cases(root)


def test_a_missing_target_is_named_before_the_run(root):
    write(root, {"disc/2.png": DISC})
    with pytest.raises(InputError, match=r"no truth of it for 1\..*disc/"):
        cases(root, of("disc"))


def test_av_is_read_beside_drives_layout(tmp_path):
    layers = {"images/21_training.tif": PHOTO, "1st_manual/21_manual1.gif": VESSELS}
    layers["av/21_training.png"] = painted(AV, BLACK, RED, BLUE, GREEN)
    write(tmp_path / "training", layers)
    assert np.array_equal(Drive(str(tmp_path)).open(Request(Generator()))[0].masks["veins"], VEINS)


@pytest.mark.parametrize("bits", [12, 14, 16])
def test_a_set_of_deep_photographs_has_one_depth(root, bits):
    for name, photo in (("1", PHOTO // 5), ("2", PHOTO)):
        deep = np.rint(photo * ((2**bits - 1) / 255)).astype(np.uint16)
        cv2.imwrite(root / "images" / f"{name}.png", deep[..., ::-1])
    assert np.array_equal(cases(root, {"n": 1})[0].image, PHOTO // 5)
    assert np.array_equal(cases(root)[1].image, PHOTO)


def test_a_depth_that_the_set_does_not_show_needs_its_key(root):
    for name in "12":
        cv2.imwrite(root / "images" / f"{name}.png", (PHOTO // 5 * np.uint16(16))[..., ::-1])
    with pytest.raises(InputError, match=r"dataset\.bits"):
        cases(root)[0]
    assert np.array_equal(cases(root, bits=12)[0].image, PHOTO // 5)
    with pytest.raises(InputError, match="too many for 8 bits"):
        cases(root, bits=8)[0]


def test_planar_colour_and_boolean_tiffs_are_read_as_they_were_meant(tmp_path):
    for folder in ("images", "vessels"):
        (tmp_path / folder).mkdir()
    planes = np.moveaxis(PHOTO * np.uint16(257), 2, 0)
    tifffile.imwrite(tmp_path / "images/1.tif", planes, photometric="rgb", planarconfig="separate")
    tifffile.imwrite(tmp_path / "vessels/1.tif", VESSELS)
    case = cases(tmp_path)[0]
    assert np.array_equal(case.image, PHOTO) and np.array_equal(case.masks["vessels"], VESSELS)


def test_a_mask_of_ones_in_lossy_webp_is_refused(root):
    (root / "vessels/1.png").unlink()
    write(root, {"vessels/1.webp": VESSELS.astype(np.uint8)}, lossless=True)
    assert np.array_equal(cases(root)[0].masks["vessels"], VESSELS)
    write(root, {"vessels/1.webp": VESSELS.astype(np.uint8)}, quality=100)
    with pytest.raises(InputError, match="lossy WebP destroys"):
        cases(root)[0]


@pytest.mark.parametrize(("tag", "side", "quarters"), [(3, 100, 2), (6, 96, -1)])
def test_an_exif_tag_that_the_mask_lacks_is_named(tmp_path, tag, side, quarters):
    (exif := PIL.Image.Exif())[0x0112] = tag
    write(tmp_path, {"images/1.png": PHOTO[:, :side]}, exif=exif)
    write(tmp_path, {"vessels/1.png": VESSELS[:, :side]})
    with pytest.raises(InputError, match=rf"EXIF orientation tag {tag}.*dataset\.exif"):
        cases(tmp_path)[0]
    assert cases(tmp_path, exif="ignore")[0].photo.exif == (tag, False)
    assert np.array_equal(cases(tmp_path, exif="ignore")[0].image, PHOTO[:, :side])
    assert np.array_equal(cases(tmp_path, exif="follow")[0].image, np.rot90(PHOTO[:, :side], quarters))


@pytest.mark.parametrize("pattern", ["{}/training", "training/{}"])
def test_folders_may_be_nested_or_absolute(tmp_path, pattern):
    images, vessels = pattern.format("images"), pattern.format("vessels")
    write(tmp_path, {f"{images}/1.png": PHOTO, f"{vessels}/1.png": VESSELS})
    absolute = {"images": str(tmp_path / images), "vessels": str(tmp_path / vessels)}
    for dataset in (
        Folder(str(tmp_path), images=images, vessels=vessels),
        Folder(str(tmp_path), images=images),
        Folder(str(tmp_path), **absolute),
        Folder(**absolute),
    ):
        assert np.array_equal(dataset.open(Request(Generator()))[0].masks["vessels"], VESSELS)
    with pytest.raises(InputError, match=r"dataset\.images is images/test, but there is no folder"):
        cases(tmp_path, images="images/test")


def test_a_plain_folder_of_photographs_serves_commands_that_need_no_labels(root):
    assert np.array_equal(cases(root / "images", {"labelled": False})[1].image, PHOTO)
    with pytest.raises(InputError, match="labels are missing"):
        cases(root / "images")
    write(root, {"images/1_mask.png": VESSELS})
    with pytest.raises(InputError, match=r"1_mask\.png looks like a mask"):
        cases(root / "images", {"labelled": False})


def test_a_photograph_in_an_unread_format_is_not_passed_over(root):
    (root / "images/1.CR2").touch()
    assert len(cases(root)) == 2
    (root / "images/3.heic").touch()
    with pytest.raises(InputError, match=r"3\.heic"):
        cases(root)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("case,split,subject", "a", "a"),
        ("case,set,patient", "a", "a"),
        ("Image name,Partition,Participant_ID", "a", "a"),
        ("case,split,patient", "007", "7"),
        ("case,split,patient", "7.0", "7"),
        ("case,split,patient", "P-01", "p1"),
        ("case,split,patient", "Zoë", unicodedata.normalize("NFD", "Zoë")),
    ],
)
def test_one_patient_in_train_and_test_is_noticed(root, header, first, second):
    (root / "splits.csv").write_text(f"{header}\n1,train,{first}\n2,test,{second}\n", encoding="utf-8")
    with pytest.raises(InputError, match="in both train and test"):
        cases(root)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,use,patient\n1,train,a\n2,test,b", "column 'use' of train and test"),
        ("case,split,subject ref\n1,train,a\n2,test,a", "column 'subject ref'"),
        ("case,split,patient\n1,train,Doe, J\n2,test,b", "line 2: the row has 4 cells"),
    ],
)
def test_a_column_that_may_matter_is_not_passed_over(root, text, message):
    (root / "splits.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        cases(root)


@pytest.mark.parametrize(("more", "end"), [("", ""), (",note", ",")])
def test_decimal_commas_never_shift_landmarks(tmp_path, more, end):
    path, header = tmp_path / "marks.csv", "case,disc_x,disc_y,disc_radius,fovea_x,fovea_y"
    path.write_text(f"{header}{more}\n1,700,5,48,14,300,480{end}\n")
    with pytest.raises(InputError, match="line 2"):
        read_landmarks(path, ["1"])
    path.write_text(f"{header.replace(',', ';')}\n1;700,5;48;14;300;480\n")
    assert read_landmarks(path, ["1"])["1"].disc == (700.5, 48)


@pytest.mark.parametrize("has_hashes", [True, False])
def test_the_smallest_phantom_reads_back(tmp_path, has_hashes):
    for index in range(8):
        write_case(made := Phantom(width=64).make(0, index), tmp_path)
        if not has_hashes:  # As release 0.3.0 wrote it.
            record = tmp_path / "truth" / f"{made.id}.json"
            record.write_text(json.dumps({**json.loads(record.read_text()), "files": {}}))
        read = cases(tmp_path)[index]
        assert read.masks.keys() == made.masks.keys()
        assert all(np.array_equal(read.masks[key], mask) for key, mask in made.masks.items())


@dataclass
class Hazy(Generator):
    def make(self, seed, index, split="test"):
        masks = {"vessels": VESSELS, "arteries": ARTERIES, "veins": VEINS, "veil": FOV, "drusen": CUP}
        return Case("", PHOTO, FOV, masks, {"depth": (X - 50.5).astype(np.float32)})


def generate(out):
    return export_case(PhantomSet().open(Request(Hazy(), 1)), False, out, (0, "0000"))


def test_a_generators_own_mask_and_map_keep_their_names(tmp_path):
    generate(tmp_path)
    assert (tmp_path / "veil/0000.png").is_file()
    case = cases(tmp_path)[0]
    assert np.array_equal(case.masks["veil"], FOV) and np.array_equal(case.maps["depth"], X - 50.5)


@pytest.mark.parametrize("layer", ["av", "lesions", "fov", "depth", "truth"])
def test_generating_again_makes_deleted_files_again(tmp_path, layer):
    generate(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("0000.*")}
    shutil.rmtree(tmp_path / layer)
    generate(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("0000.*")} == before


def test_an_edited_file_of_a_generated_set_is_checked_and_kept_aside(tmp_path):
    generate(tmp_path)
    write(tmp_path, {"vessels/0000.png": ~VESSELS})
    edited = (tmp_path / "vessels/0000.png").read_bytes()
    with pytest.raises(InputError, match="inverted"):
        cases(tmp_path)[0]
    generate(tmp_path)
    assert np.array_equal(cases(tmp_path)[0].masks["vessels"], VESSELS)
    assert [path.read_bytes() for path in tmp_path.glob("earlier/*/vessels/*")] == [edited]


def test_hrfs_arteries_and_veins_need_no_key(data, tmp_path):
    for folder, path in (("images", "HRF/images/10_dr.JPG"), ("av", "reference/hrf-av/10_dr_AVmanual.png")):
        (tmp_path / folder).mkdir()
        shutil.copy(next((data / path).parent.glob(f"{(data / path).stem}.*")), tmp_path / folder)
    masks = cases(tmp_path, of("arteries"))[0].masks
    assert (masks["arteries"].sum(), masks["veins"].sum()) == (319715 + 48031, 347157 + 48031)


def test_a_case_is_the_same_whichever_layers_were_read(root):
    def hashed(**request):
        return content.hash_case(cases(root, request)[0], real=True)

    write(root, {"disc/1.png": DISC})
    whole = hashed()
    assert not content.differ(whole, hashed(**of("vessels")))
    write(root, {"disc/1.png": CUP})
    assert content.differ(whole, hashed())
