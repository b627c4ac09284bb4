"""The frame round a command's work: it guards `out`, saves the config, and logs the MLflow run."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fundusbench.core.errors import InputError

from ..config.cases import CasesConfig
from ..config.saving import digest, essentials, save_config
from ..config.schema import CommandConfig
from ..config.settings import as_typed, flatten
from ..console import warn
from ..datasets.case_files import FileCases
from ..outputs import claim_folder, contents, hold_file, shelve
from ..versions import versions
from .address import without_password
from .names import NameFinder
from .run import Run
from .tracker import Tracker

_LARGEST_ARTIFACT = 200 * 2**20
_FOLDERS = ("figures", "tables")


@dataclass
class Output:
    """What a command fills in as it works.

    Attributes:
        out: The folder to write in, or the file to write.
        files: Artifacts besides `out`, or besides the files directly in it.
        notices: What the user must know, such as a leak. They are printed and logged.
        photos: Whether the files show real eyes, as they may wherever the config names any. A server then
            gets no pictures or models unless the user asks.
        results: The folders of other runs that the files speak of, whose patients a server must not learn.
    """

    out: Path
    metrics: dict[str, float] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    photos: bool = False
    results: list[Path] = field(default_factory=list)
    failed: bool = False


@contextmanager
def recording(
    config: CommandConfig, command: str, suffix: str | None = None, tracker: Tracker | None = None
) -> Iterator[Output]:
    """Claim `out`, a folder, or a file if a `suffix` is given. If the block ends well, log the run.

    A short command gives a `tracker` that it has started earlier, since MLflow takes a while to load.
    """
    values = essentials(config)
    with ExitStack() as stack:
        if suffix:
            out = stack.enter_context(hold_file(config.out, command, suffix))
        else:
            out = stack.enter_context(claim_folder(config.out, command, {digest(values): 0}))
            if (out / "config.yaml").exists():
                warn(f"The earlier results are kept in {shelve(out)}.")
        tracker = tracker or stack.enter_context(Tracker(config.tracking))
        run = new_run(command, config.name or command, values)
        record = Output(out, photos=isinstance(config, CasesConfig) and config.shows_patients)
        yield record
        if not suffix:
            save_config(out / "config.yaml", values)
        run.metrics = {key: float(value) for key, value in record.metrics.items() if value is not None}
        run.files = [*artifacts(out), *map(str, record.files)]
        run.status = "FAILED" if record.failed else "FINISHED"
        run.tags |= notice_tags(record.notices)
        _name_cases(run, config)
        finder = NameFinder()
        run.names += sorted(
            {name for each in record.results for name in finder.of_result(each, values.get("by"))}
        )
        run.photos = record.photos or bool(run.names)
        log_and_announce(tracker, run, out, record.notices)


def _name_cases(run: Run, config: CommandConfig) -> None:
    """Ask a real set for its cases, since a plugin's need not be files."""
    if not (isinstance(config, CasesConfig) and config.dataset.real):
        return
    for training in (False, True):
        with suppress(InputError):
            cases = config.open_originals(training, labelled=False)
            files = cases.files if isinstance(cases, FileCases) else []
            run.names += [*cases.ids, *(each.patient for each in files if each.patient)]
            run.annotations += sorted({column for each in files for column in each.annotations})


def new_run(command: str, name: str, values: dict[str, Any]) -> Run:
    """A run with a config's `values` as its parameters, and the versions as its tags."""
    params = {key: as_typed(value) for key, value in flatten(values).items() if value is not None}
    tags = {"command": command, **{f"version.{key}": value for key, value in versions().items()}}
    return Run(name, params, tags=tags)


def notice_tags(notices: list[str]) -> dict[str, str]:
    """The UI shows the second of these as the run's description."""
    return dict.fromkeys(("notice", "mlflow.note.content"), "\n\n".join(notices)) if notices else {}


def artifacts(out: Path, names: Sequence[str] = ()) -> list[str]:
    """The file `out`, or these files in it, or all. Of folders, only those with figures and tables."""
    paths = [out / name for name in names or contents(out)] if out.is_dir() else [out]
    files = [path for path in paths if path.is_file() and path.stat().st_size <= _LARGEST_ARTIFACT]
    return list(map(str, [*files, *(path for path in paths if path.is_dir() and path.name in _FOLDERS)]))


def log_and_announce(tracker: Tracker, run: Run, out: Path, notices: list[str]) -> str | None:
    """Say what must be known and where everything is. Returns the run's id."""
    for notice in notices:
        print(f"Note: {notice}")
    print(f"Results: {out}")
    for file in run.files:
        if file.endswith("report.html"):
            print(f"Report:  {file}")
    sys.stdout.flush()
    if run_id := tracker.finish(run, out):
        print(tracker.describe(run_id))
    return run_id


def command_line(command: str, words: list[str]) -> str:
    """A line that a shell reads back as these words."""
    return without_password(shlex.join(["fundusbench", command, *words]))
