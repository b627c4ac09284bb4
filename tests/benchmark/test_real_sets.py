import pickle

import numpy as np
import PIL.Image
import pytest

from fundusbench.benchmark.datasets.chase import Chase
from fundusbench.benchmark.datasets.drive import Drive
from fundusbench.benchmark.datasets.fives import Fives
from fundusbench.benchmark.datasets.folder import Folder
from fundusbench.benchmark.datasets.hrf import Hrf
from fundusbench.benchmark.datasets.stare import Stare
from fundusbench.core.errors import InputError
from fundusbench.core.roles import Generator, Request

Y, X = np.mgrid[:96, :100]
FOV = np.hypot(X - 50, Y - 48) < 44
PHOTO = (FOV[..., None] * (180, 80, 30)).astype(np.uint8)
FIRST, SECOND = FOV & (X % 11 == 0), FOV & (Y % 11 == 0)


def write(root, files):
    for name, array in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(array).save(root / name)
    return str(root)


def cases(dataset, **request):
    return dataset.open(Request(Generator(), **request))


def drive(root, test_labels):
    files = {}
    for half, number in (("training", "21"), ("training", "22"), ("test", "01"), ("test", "02")):
        files[f"{half}/images/{number}_{half}.tif"] = PHOTO
        files[f"{half}/mask/{number}_{half}_mask.gif"] = FOV
        if half == "training" or test_labels:
            files[f"{half}/1st_manual/{number}_manual1.gif"] = FIRST
        if half == "test" and test_labels:
            files[f"{half}/2nd_manual/{number}_manual2.gif"] = SECOND
    return write(root, files)


def folder(root, names=("1", "2", "10"), mask=FIRST):
    return write(
        root, {f"images/{n}.png": PHOTO for n in names} | {f"vessels/{n}_m.png": mask for n in names}
    )


def test_drive_has_its_own_splits_and_a_second_observer(tmp_path):
    root = drive(tmp_path, test_labels=True)
    assert cases(Drive(root)).ids == ["01_test", "02_test", "21_training", "22_training"]
    assert cases(Drive(root), training=True).ids == ["21_training", "22_training"]
    case = cases(Drive(root, "test", observer=2))[0]
    assert np.array_equal(case.masks["vessels"], SECOND)
    assert np.array_equal(case.masks["other_observer"], FIRST)
    assert np.array_equal(case.fov, FOV)
    with pytest.raises(InputError, match="no second observer for 21_training"):
        cases(Drive(root, observer=2))


@pytest.mark.parametrize(("kind", "inner"), [(Drive, ""), (Drive, "test"), (Folder, "test")])
def test_drives_field_of_view_is_never_taken_for_labels(tmp_path, kind, inner):
    root = drive(tmp_path, test_labels=False)
    with pytest.raises(InputError, match=r"labels are missing.*`mask` is the field of view"):
        cases(kind(f"{root}/{inner}"))
    assert len(cases(Drive(root, "train"))) == 2


def test_chase_pairs_eyes_by_child(tmp_path):
    names = [f"Image_{child:02}{eye}" for child in range(1, 15) for eye in "LR"]
    layers = {".jpg": PHOTO, "_1stHO.png": FIRST, "_2ndHO.png": SECOND}
    root = write(tmp_path, {name + end: array for name in names for end, array in layers.items()})
    assert cases(Chase(root, "train")).ids == names[:8]
    test = cases(Chase(root, "test"))
    assert test.ids == names[8:]
    assert test[0].patient == test[1].patient != test[2].patient
    assert np.array_equal(test[0].masks["other_observer"], SECOND)


def test_fives_keeps_apart_the_names_that_both_halves_use(tmp_path):
    files = {f"{half}/Original/1_A.png": PHOTO for half in ("train", "test")}
    write(
        tmp_path / "FIVES", files | {"train/Ground truth/1_A.png": FIRST, "test/Ground truth/1_A.png": SECOND}
    )
    assert cases(Fives(str(tmp_path))).ids == ["train_1_A", "test_1_A"]
    test = cases(Fives(str(tmp_path), "test"))
    assert test.ids == ["1_A"]
    assert np.array_equal(test[0].masks["vessels"], SECOND)


def test_the_real_sets_have_their_published_splits(data):
    assert cases(Stare(str(data / "STARE"), "train")).ids[-1] == "im0139"
    assert len(cases(Stare(str(data / "STARE"), "test"))) == 10
    assert [len(cases(Hrf(str(data / "HRF"), split))) for split in ("train", "test")] == [15, 30]
    assert cases(Hrf(str(data / "HRF"), subset="dr"), n=2).ids == ["01_dr", "02_dr"]
    assert len(cases(Fives(str(data / "FIVES")), training=True)) == 4


def test_a_folder_needs_only_images_and_vessels(tmp_path):
    found = pickle.loads(pickle.dumps(cases(Folder(folder(tmp_path / "my eyes, [é]")))))
    assert found.ids == ["1", "2", "10"]
    assert np.array_equal(found[2].masks["vessels"], FIRST)
    assert (found[2].fov != FOV).mean() < 0.02


def test_an_inverted_reference_is_refused_and_never_flipped(tmp_path):
    root = folder(tmp_path, mask=~FIRST)
    with pytest.raises(InputError, match=r"1_m\.png marks 91%.*inverted.*dataset\.invert=true"):
        cases(Folder(root))[0]
    assert np.array_equal(cases(Folder(root, invert=True))[0].masks["vessels"], FIRST)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"vessels/1_m.png": FIRST[:50]}, r"1_m\.png is 100 × 50.*is 100 × 96"),
        ({f"fov/{name}.png": ~FOV for name in (1, 2, 10)}, "field of view.*inverted"),
        ({"images/3.png": PHOTO}, "no file for case 3"),
        ({"images/1.jpg": PHOTO}, "Case 1 has 2 photographs"),
        ({"vessels/4_m.png": FIRST}, r"no photograph for 4_m\.png"),
    ],
)
def test_files_that_do_not_belong_together_are_named(tmp_path, files, message):
    folder(tmp_path)
    with pytest.raises(InputError, match=message):
        cases(Folder(write(tmp_path, files)))[0]


@pytest.mark.parametrize("kind", [Folder, Hrf, Stare, Drive, Chase, Fives])
def test_an_unknown_layout_shows_what_was_found_and_what_is_expected(tmp_path, kind):
    with pytest.raises(InputError, match=r"Found: nothing\. Expected: "):
        cases(kind(str(tmp_path)))
    with pytest.raises(InputError, match=r"Found: scans/ \(1 images\)\. Expected: "):
        cases(kind(write(tmp_path, {"scans/a.png": PHOTO})))


@pytest.mark.parametrize(
    "text",
    [
        "case,split,patient\n001,train,a\n002,train,a\n010,test,b\n",
        "\ufeffPatient;Case ;SPLIT\r\na;1;Train\r\n;;\r\nA ;2.0;training\r\nb;010.png; test\r\n",
        'Our clinic\n\ncase\tsplit\tpatient\tnote\n"001"\ttrain\ta\n002\ttrain\ta\tx\n010\ttest\tb',
    ],
)
def test_splits_are_read_as_spreadsheets_save_them(tmp_path, text):
    root = folder(tmp_path, ("001", "002", "010"))
    (tmp_path / "splits.csv").write_bytes(text.encode())
    assert [(case.id, case.patient) for case in cases(Folder(root), training=True)] == [
        ("001", "a"),
        ("002", "a"),
    ]
    assert cases(Folder(root, "test")).ids == ["010"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,split\n1,train\n2,tset\n10,test", "line 3: the split is 'tset'"),
        ("case,split\n1,train\n2,test", "no row for 10"),
        ("case,split\n1,train\n2,test\n10,test\n11,test", "line 5: no photograph is named '11'"),
        ("case,split\n1,train\n2,test\n10,test\n1,test", "lines 2 and 5 disagree"),
        ("case,split,patient\n1,train,a\n2,test,a\n10,test,b", "patient a is in both"),
        ("name,part\n1,train", "expected the header"),
    ],
)
def test_a_faulty_split_table_is_refused_with_its_line(tmp_path, text, message):
    root = folder(tmp_path)
    (tmp_path / "splits.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        cases(Folder(root))
