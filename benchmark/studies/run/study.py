"""The path of a run: configs, jobs, scores, then files, report and MLflow."""

from pathlib import Path

from fundusbench.metrics.biomarker_columns import owners

from ...config.composition import Plan
from ...config.scoring import RunConfig
from ...console import print_table, warn
from ...evaluation.evaluator import open_evaluator
from ...evaluation.jobs import RunJob
from ...evaluation.manifest import Repeat
from ...evaluation.planning import plan_jobs
from ...evaluation.scores import Scores, describe_failures, score_names
from ...evaluation.steps import ScoredCase
from ...outputs import claim_folder
from ...reports.audit import agreement_rows
from ...tracking.tracker import Tracker
from .answer import describe_job, which_to_report
from .files import shelve_earlier, write_result
from .mlflow_runs import RunLog
from .report import score_table
from .subgroups import check_column, shown_subgroups, subgroup_findings, subgroup_rows
from .sweep import Sweep

_SHOWN_FAILURES = 3


def run_plan(plan: Plan[RunConfig], tracker: Tracker | None) -> tuple[Path, list[Scores[RunJob]]]:
    """Score every job of a plan, reusing what `out` already holds. Without a tracker it is quiet."""
    config = plan.configs[0]
    jobs = plan_jobs(plan.configs, plan.swept)
    sweep = Sweep(plan, jobs) if plan.sweep else None
    folders = sweep.folders if sweep else dict.fromkeys(jobs, "")
    repeats = {job: repeat for job in jobs if (repeat := Repeat.of(plan, folders[job]))}
    for job, repeat in repeats.items():
        repeat.check_generator(job.source.identity)
        repeat.check_segmenter(job.method.identity)

    def check_case(job: RunJob, scored: ScoredCase) -> None:
        check_column(job, scored)
        if log:
            log.note(job, scored)
        if job in repeats:
            repeats[job].check_case(scored.case, scored.content, job.source.real)

    claims = {job.setting: len(job.source.ids) for job in jobs}
    with claim_folder(config.out, "sweep" if sweep else "run", claims) as out:
        with open_evaluator(config, out) as evaluator:
            log = RunLog(tracker, sweep, out, evaluator.cache.name) if tracker else None
            if sweep:
                sweep.begin(out)
            finished, replaced = {}, False
            for scores in evaluator.as_finished(jobs, config.stop_after, check_case):
                finished[job := scores.job], folder = scores, out / folders[scores.job]
                if job in repeats:
                    repeats[job].check_scores(scores)
                replaced |= shelve_earlier(scores, folder)
                write_result(scores, folder, sweep.methods[job] if sweep else None)
                if log:
                    log.add(scores, folder)
            results = [finished[job] for job in jobs]
            if sweep:
                sweep.finish(results, out, replaced)
        _show_failures(results)
        if log:
            notices = sweep.show(results) if sweep else _show(results[0])
            notices += dict.fromkeys(repeat.verdict for repeat in repeats.values())
            log.finish(results, notices)
    return out, results


def _show(scores: Scores[RunJob]) -> list[str]:
    names, title = score_names(scores.metrics), f"{scores.job.name} on {' '.join(describe_job(scores))}"
    if not scores.job.config.metrics:  # The report has charts and tables of these.
        names = [name for name in names if not name.startswith(("recall_", "av_confusion"))]
    if scores.agreement:
        print_table(agreement_rows(scores.agreement), title)
        names, title = [name for name in names if not owners(name) or name == "calibre_error"], ""
    if names or title:
        print_table(score_table(scores, names or list(scores.means)), title)
    for sentence in which_to_report(scores):
        print(sentence, end="\n\n")
    if rows := subgroup_rows(scores):
        table = shown_subgroups(rows, scores.metric)
        print_table(table.rows, table.caption)
        print(*subgroup_findings(scores), end="\n\n")
    return scores.notices


def _show_failures(results: list[Scores[RunJob]]) -> None:
    for text in (reasons := describe_failures(results))[:_SHOWN_FAILURES]:
        warn(text)
    if len(reasons) > _SHOWN_FAILURES:
        warn(f"{len(reasons) - _SHOWN_FAILURES} more reasons are in the column `error` of cases.csv.")
