"""What `fit` learns from a set of photographs, and phantoms are drawn from."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from fundusbench.core.archive import Arrays, load_archive, save_archive
from fundusbench.core.case import Floats
from fundusbench.core.errors import InputError

from .old_atlases import upgraded

FORMAT = 4
CAMERAS = {name: Path(__file__).with_name("atlases") / f"{name}.atlas" for name in ("hrf", "fives", "chase")}
BUILT_IN = CAMERAS["hrf"]
PIXELS_NOTICE = "The atlas and its phantoms hold patients' pixels: tiles, backgrounds and vessel masks."
_OUTDATED = (
    "The atlas was fitted for an earlier generator. Fit it again, so that its phantoms match the photographs."
)
PASSED = "This atlas passed its check"
_GROUPS = ("traits", "tiles", "pixels")


@dataclass(eq=False)
class Atlas:
    """One camera and its patients.

    Attributes:
        size: Width and height of the source's photographs.
        width: The phantoms' default width.
        traits: For each name in `TRAITS`, a row per source photograph.
        tiles: The arrays of a `TileDictionary`.
        pixels: Empty, unless fitted with `pixels=true`: `backgrounds`, and the vessels as `tree_<row>`.
        seen: Fingerprints of the source's photographs.
        notes: Its `credit`, the `marks` of its photographs, and how its `calibration` and its `check` ended.
    """

    size: tuple[int, int]
    width: int
    traits: dict[str, Floats]
    tiles: Arrays
    pixels: Arrays = field(default_factory=dict)
    seen: list[str] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.traits["field"])

    def notices(self) -> list[str]:
        """What every use of it must repeat: that it holds pixels, missed its check, or is out of date."""
        notices = [PIXELS_NOTICE] * bool(self.pixels) + [_OUTDATED] * self.notes.get("outdated", False)
        if not (check := self.notes.get("check")) or check["verdict"].startswith(PASSED):
            return notices
        if check["failed"]:
            return [*notices, check["verdict"]]
        worst = max(check["dice"], key=lambda row: abs(row["gap"]))
        gap = f"{worst['segmenter']} scored {worst['gap']:+.3f} Dice on its phantoms against its photographs"
        return [*notices, f"This atlas narrowly missed its check, so use it with care: {gap}."]

    def save(self, path: Path) -> None:
        header = {"size": self.size, "width": self.width, "seen": self.seen, "notes": self.notes}
        arrays = {f"{group}/{name}": a for group in _GROUPS for name, a in getattr(self, group).items()}
        save_archive(path, "atlas", FORMAT, header, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = load_archive(path, "atlas", FORMAT)
        for key, array in arrays.items():
            group, name = key.split("/")
            header.setdefault(group, {})[name] = array
        if header["format"] < FORMAT:
            header["notes"]["outdated"] = True
        header["traits"] = upgraded(header["traits"], header.pop("format"))
        return cls(**{**header, "size": tuple(header["size"])})


def find_atlas(name: str | None) -> Path:
    """The file of a built-in camera, or the path that the user gave."""
    if not name:
        return BUILT_IN
    path = CAMERAS.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"There is no atlas file at {path}. generator.atlas takes a file that `fit` wrote, or one of "
            f"{', '.join(CAMERAS)}."
        )
    return path


def open_atlas(path: Path) -> Atlas:
    """Read an atlas once per process, and again if its file has changed."""
    return _open(path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=4)
def _open(path: Path, modified: int) -> Atlas:
    return Atlas.load(path)
