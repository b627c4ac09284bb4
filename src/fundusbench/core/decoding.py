"""Opens a picture file of any format, and names the file if it cannot be read."""

import gzip
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import PIL.Image

from .errors import InputError
from .file_names import has_dicom_mark
from .formats import (
    MAX_PIXELS,
    PILLOW_FORMATS,
    Decoded,
    is_deep_colour,
    read_array,
    read_dicom,
    read_picture,
    read_tiff,
)

_READERS = {"numpy": read_array, "tifffile": read_tiff, "pydicom": read_dicom, "pillow": read_picture}
_SAMPLE = 24  # How many files speak for a set.


def decode(path: Path) -> Decoded:
    """Read a picture, a DICOM file or a `.npy` array. Raises `InputError` for any that cannot be read."""
    with _opened(path) as (file, library):
        return _READERS[library](file, path)


def highest_value(paths: Sequence[Path], deep_only: bool = False) -> float:
    """The highest value in a sample of a set's files, or in those of them with more than 8 bits."""
    highest = 0.0
    for path in paths[:: len(paths) // _SAMPLE + 1]:
        with suppress(InputError):  # The file is named when its case is read.
            if not deep_only or _is_deep(path):
                for page in decode(path).pages:
                    highest = max(highest, float((page[..., :3] if page.ndim == 3 else page).max()))
        if highest >= 2**15:
            break
    return highest


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The file, and the library that reads it."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        # The libraries warn of odd tags, and may quote them.
        with _unpacked(path) as file, warnings.catch_warnings(action="ignore"):
            start = file.read(132)
            file.seek(0)
            marks = {b"II": "tifffile", b"MM": "tifffile", b"\x93N": "numpy"}
            yield file, "pydicom" if has_dicom_mark(start) else marks.get(start[:2], "pillow")
    except InputError:
        raise
    except PIL.Image.DecompressionBombError:
        raise InputError(
            f"{path} is far too large; the limit is {MAX_PIXELS // 10**6} megapixels. Scale it down."
        ) from None
    except Exception as error:  # The decoders' errors share no narrower base.
        cause = "no known format" if isinstance(error, PIL.UnidentifiedImageError) else error
        raise InputError(
            f"{path} cannot be read ({cause}). It may be cut off or damaged: copy or export it again."
        ) from error


def _unpacked(path: Path) -> IO[bytes]:
    """Given a gzip stream, Pillow 13.1 would read no more than the packed file's length."""
    return io.BytesIO(gzip.decompress(path.read_bytes())) if path.suffix.lower() == ".gz" else path.open("rb")


def _is_deep(path: Path) -> bool:
    """From the header where that tells, so that opening a set of ordinary photographs costs nothing."""
    with _opened(path) as (file, library):
        if library == "pillow":
            picture = PIL.Image.open(file, formats=PILLOW_FORMATS)
            return picture.mode[0] in "IF" or is_deep_colour(picture)
        if library == "tifffile":
            import tifffile

            return bool(tifffile.TiffFile(file).pages.first.bitspersample > 8)
        if library == "pydicom":
            import pydicom

            tags = pydicom.dcmread(file, specific_tags=["BitsStored"], stop_before_pixels=True)
            return bool(tags.BitsStored >= 16)  # Any fewer are declared, and need no guess.
    return decode(path).pages[0].itemsize > 1
