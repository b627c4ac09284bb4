"""Reads one case from its files."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fundusbench.core.case import Case, Exif, Floats, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.fov import find_fov
from fundusbench.core.image_files import to_photo
from fundusbench.core.label_codings import split_av, split_disc_cup
from fundusbench.core.labels import Labels
from fundusbench.core.mask_values import SeveralLabels, to_mask
from fundusbench.core.picture import Picture

from .records import Record
from .references import TRACINGS, check_alignment, check_coverage, check_fov

# What one step of a 16-bit map is worth.
MAP_STEPS = {"width": 0.01, "contrast": 0.0001}
STRUCTURES = ("traced", "centrelines", "other_observer", "arteries", "veins", "disc", "cup")
# The folders of a set that have a meaning of their own.
FOLDERS = ("images", "vessels", "fov", "av", "lesions", "truth", "earlier", *STRUCTURES, *MAP_STEPS)


@dataclass(frozen=True)
class Reading:
    """How a set's files are read: the keys of `RealSet`, with what was settled for the whole set.

    Attributes:
        labelled: The layer that `label` chooses in.
        others: That layer's files in the whole set.
        other_truth: Whether a generator's own masks and maps are read too.
        notices: What had to be assumed, which every output must say.
    """

    label: str | None = None
    invert: bool = False
    av_coding: str | None = None
    bits: int | None = None
    exif: str | None = None
    labelled: str = "vessels"
    others: tuple[Path, ...] = ()
    other_truth: bool = True
    notices: tuple[str, ...] = ()


@dataclass
class CaseFiles:
    """Where one case lies.

    Attributes:
        layers: Files by their key in `Case.masks` or `Case.maps`, or as `fov` or `av`. None is an empty mask.
        shared_layer: The layer whose file holds other structures too, so that it needs a label.
        record: The file that `generate` wrote in `truth/`.
    """

    id: str
    image: Path
    split: str | None = None
    patient: str | None = None
    layers: dict[str, Path | None] = field(default_factory=dict)
    shared_layer: str | None = None
    record: Path | None = None
    annotations: dict[str, str] = field(default_factory=dict)

    def read(self, reading: Reading) -> Case:
        record = Record.read(self.record) if self.record else Record()
        turn = reading.exif != "ignore"
        photo = Picture.read(self.image, turn=turn)
        image = to_photo(photo, reading.bits, "dataset.bits")

        def aligned(path: Path) -> Picture:
            check_alignment(layer := Picture.read(path, turn=turn), photo, reading.exif)
            return layer

        fov = _field(aligned(path), record) if (path := self.layers.get("fov")) else find_fov(image)
        case = Case(self.id, image, fov, patient=self.patient, annotations=dict(self.annotations))
        case.exif = Exif(photo.tag, turn)
        own = _own_layers(record) if reading.other_truth else {}
        # A file of one structure comes after one of several, and so overrules it.
        for key, path in sorted((own | self.layers).items(), key=lambda item: item[0] not in ("av", "disc")):
            if path is None:
                case.masks[key] = np.zeros_like(fov)
            elif key in own and path.suffix == ".npy":
                case.maps[key] = np.load(path, allow_pickle=False)
            elif key in MAP_STEPS:
                case.maps[key] = _map(aligned(path), MAP_STEPS[key])
            elif key != "fov":
                case.masks |= self._masks(key, aligned(path), fov, reading, record)
        if self.record:
            record.add_to(case, filter(None, [self.image, *(own | self.layers).values()]))
        if "av" in self.layers and "vessels" not in case.masks:
            kinds = [case.masks[key] for key in ("arteries", "veins", "av_uncertain") if key in case.masks]
            case.masks["vessels"] = np.logical_or.reduce(kinds)
        return case

    def _masks(
        self, key: str, layer: Picture, fov: Mask, reading: Reading, record: Record
    ) -> dict[str, Mask]:
        is_as_written = record.wrote(Path(layer.name))
        chosen = key == reading.labelled or (key in TRACINGS and reading.labelled in TRACINGS)
        label = reading.label if chosen else None
        if key == "av":
            # A set from before files had hashes is taken at its word, unless the key says otherwise.
            usual = "colours" if "hash" in record.content and not record.files else None
            coding = "colours" if is_as_written else reading.av_coding or usual
            masks = split_av(layer, coding, "dataset.av_coding")
            if not is_as_written:
                check_coverage("vessels", np.logical_or.reduce([*masks.values()]), fov, layer.name, False)
            return masks
        if key == self.shared_layer and label is None:
            raise InputError(
                f"{layer.name} may hold several kinds of lesion: it has {Labels(layer).listed()}. Choose the "
                f"label of {key} with dataset.label."
            )
        try:
            if key in ("disc", "cup") and label is None:
                masks = split_disc_cup(layer, "dataset.label")
                masks = masks if key == "disc" else {"cup": masks.get("cup", masks["disc"])}
            else:
                mask = to_mask(layer, label, "dataset.label", reading.others)
                masks = {key: ~mask if reading.invert and key in TRACINGS else mask}
        except SeveralLabels as error:
            if chosen:
                raise
            if key in ("disc", "cup") and reading.labelled in ("disc", "cup") and reading.label:
                return {}  # The file's other structure would need a label of its own.
            raise InputError(
                f"{layer.name} holds {Labels(layer).listed()}; expected a mask of two values, since "
                f"dataset.label chooses only in the files of {reading.labelled}. Save the {key} alone."
            ) from error
        if not is_as_written:
            check_coverage(key, masks[key], fov, layer.name, reading.invert)
        return masks


@dataclass
class FileCases:
    """Cases that are read when indexed."""

    files: list[CaseFiles]
    reading: Reading = field(default_factory=Reading)

    @property
    def ids(self) -> list[str]:
        return [files.id for files in self.files]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Case:
        return self.files[index].read(self.reading)


def _own_layers(record: Record) -> dict[str, Path | None]:
    """The masks and maps that a generator adds to the usual ones, each in a folder of its name."""
    paths = [record.root / name for name in record.files if name.count("/") == 1 and name[0] not in "./"]
    return {path.parent.name: path for path in paths if path.parent.name not in FOLDERS and path.is_file()}


def _field(layer: Picture, record: Record) -> Mask:
    try:
        fov = to_mask(layer)
    except SeveralLabels as error:
        raise InputError(
            f"{layer.name} holds {Labels(layer).listed()}; expected the field of view, a white disc on black."
        ) from error
    if not record.wrote(Path(layer.name)):
        check_fov(fov, layer.name)
    return fov


def _map(layer: Picture, step: float) -> Floats:
    values = layer.drawing().pixels
    if values.ndim != 2 or (values.dtype.kind != "f" and values.dtype != np.uint16):
        raise InputError(
            f"{layer.name} holds {values.dtype} of shape {values.shape}; expected a grey map of floats, or "
            f"of 16 bits in steps of {step:g}."
        )
    return values.astype(np.float32) * np.float32(1 if values.dtype.kind == "f" else step)
