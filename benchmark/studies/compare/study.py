"""`compare` from start to end: load the runs, test them, and write."""

from ...tracking.recording import recording
from ...tracking.tracker import Tracker
from .answer import answer
from .comparison import Comparison
from .gate import regressions
from .keys import CompareConfig
from .report import announce, notices, write_comparison
from .runs import load_runs


def run_comparison(config: CompareConfig, tracker: Tracker) -> int:
    """Returns the exit status, which is 1 if a run that had to be no worse was not shown to be."""
    runs = load_runs(config.arguments, config.tracking)
    comparison = Comparison(runs, config.metrics, config.margin, config.alpha, config.by)
    gated = comparison.metrics[: None if config.metrics else 1] if config.fail_on_regression else []
    faults = regressions(comparison, gated) if gated else []
    words = answer(comparison, gated, faults)
    with recording(config, "compare", tracker=tracker) as record:
        write_comparison(comparison, words, record.out)
        announce(comparison, words)
        record.notices = notices(comparison)
        for row in reversed(comparison.tests):  # Each metric's first test stays.
            record.metrics |= {f"{row['metric']}.{key}": row[key] for key in ("difference", "p_holm")}
        record.photos = any(run.real or run.result.summary["notices"] for run in runs)
        record.results = [run.result.folder for run in runs]
        record.failed = bool(faults)
    return int(bool(faults))
