"""Uploads a run's files, tables and pictures."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..tables import as_records, write_json
from .redaction import Redactor
from .run import Run

_THUMBNAIL = (320, 320)  # For the charts, where MLflow wants a PNG, which is slow to make.


def upload(client: Any, run_id: str, run: Run, redactor: Redactor | None) -> dict[str, str]:
    """Send them in one call, through `redactor` if they leave this machine. Returns tags for the run."""
    from PIL import Image

    withheld = []
    with tempfile.TemporaryDirectory() as scratch:
        for folder, path in _files([*run.files, *run.pictures]):
            (target := Path(scratch, folder)).mkdir(exist_ok=True)
            if redactor is None:
                shutil.copyfile(path, target / path.name)
            elif (content := redactor.file(path, run)) is None:
                withheld.append(redactor.file_name(path))
            else:
                (target / redactor.file_name(path)).write_bytes(content)
        # `log_table` would add these rows to those of the sweep before it was extended.
        for name, rows in run.tables.items():
            columns, records = as_records(rows)
            cells = [[record.get(column) for column in columns] for record in records]
            write_json(Path(scratch, "tables", f"{name}.json"), {"columns": columns, "data": cells})
        client.log_artifacts(run_id, scratch)
    for path in map(Path, run.pictures):
        with Image.open(path) as picture:
            picture.thumbnail(_THUMBNAIL, reducing_gap=1)
            picture.encoderinfo = {"compress_level": 1}  # The usual level takes several times as long.
            client.log_image(run_id, picture, key=path.stem, synchronous=True)
    tables = [{"path": f"tables/{name}.json", "type": "table"} for name in run.tables]
    tags = {"withheld": ", ".join(withheld), "mlflow.loggedArtifacts": json.dumps(tables) if tables else ""}
    return {key: value for key, value in tags.items() if value}


def _files(paths: list[str]) -> Iterator[tuple[str, Path]]:
    """Each file, with the name of its folder among the artifacts."""
    for path in map(Path, paths):
        if path.is_dir():
            yield from ((path.name, file) for file in sorted(path.iterdir()) if file.is_file())
        else:
            yield "", path
