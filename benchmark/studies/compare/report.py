"""A comparison as files for a paper, a page, and a few lines in the terminal."""

from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup

from fundusbench.core.file_names import name_list

from ...console import print_table
from ...reports.charts import line_legend
from ...reports.names import joined
from ...reports.page import Answer, folded, gallery, heading, table, write_page
from ...reports.paper import TABLE_FILES, Paper, file_links
from ...reports.typesetting import show_table, write_tables
from ...tables import write_csv
from .changes import change_overlays, recall_charts, recall_rows
from .comparison import Comparison, Row
from .pairing import Pairing
from .paper import comparison_methods, score_chart
from .tables import change_tables, mean_tables, rank_table, test_table

_LISTS = {"One by one", "Check"}  # Their sentences get a line each.
_MOST_PICTURED = 3  # Charts and overlays of each pair would take most of a large comparison's time.


def write_comparison(comparison: Comparison, answer: Answer, out: Path) -> None:
    """Write every table, and the page."""
    metrics, means = comparison.metrics, mean_tables(comparison)
    paper, notes = Paper(out), notices(comparison)
    blocks = [*map(show_table, change_tables(comparison)), *_charts(comparison, paper)]
    tests, by_subgroup = (
        [test_table(comparison, rows, metric) for metric in metrics]
        for rows in (comparison.tests, comparison.subgroup_tests)
    )
    ranks = [rank_table(comparison, metric) for metric in metrics]
    for name, title, rows, tables in (
        ("subgroup_tests", "Subgroups", comparison.subgroup_tests, by_subgroup),
        ("table", "Scores", comparison.means, means),
        ("tests", "All tests", comparison.tests, tests),
        ("ranks", "How stable the ranks are", comparison.ranks, ranks),
    ):
        if rows:
            write_csv(out / f"{name}.csv", rows)
            write_tables(out / name, tables)
            first, *others = (show_table(each, file_links(name, TABLE_FILES)) for each in tables)
            blocks += [heading(title), first, *([folded("The other metrics", *others)] if others else [])]
    if comparison.subgroup_means:
        write_csv(out / "subgroups.csv", comparison.subgroup_means)
    paired = [each for each in comparison.leading if each.paired and not each.confounded]
    recalls = {each: recall_rows(each) for each in paired[:_MOST_PICTURED]}
    if rows := [{"run": comparison.label(each.after), **row} for each in recalls for row in recalls[each]]:
        write_csv(out / "recall.csv", rows)
    for pairing, recall in recalls.items():
        blocks += _changes(comparison, pairing, recall, paper, pictured=len(paired) <= _MOST_PICTURED)
    runs = [
        {"method": group.method, "data set": group.dataset, "run": run.where}
        for group in comparison.groups
        for run in group.runs
    ]
    made_with = [run.result.manifest["versions"] for run in comparison.runs if run.result.manifest]
    blocks += [
        folded("The runs", table(runs)),
        paper.methods(comparison_methods(comparison, notes), made_with),
    ]
    listed = {
        title: [f"{each}\n" for each in answer.points[title]] for title in answer.points.keys() & _LISTS
    }
    opening = Answer(answer.headline, {**answer.points, **listed})
    write_page(out / "report.html", _title(comparison), blocks, notes, answer=opening)


def announce(comparison: Comparison, answer: Answer) -> None:
    answer.print()
    shown = change_tables(comparison)
    if comparison.subgroup_tests:
        shown.append(test_table(comparison, comparison.subgroup_tests, comparison.metrics[0]))
    for each in shown + mean_tables(comparison)[: len(comparison.groups) != 2]:
        print_table(each.rows, each.caption)


def notices(comparison: Comparison) -> list[str]:
    """The runs' own notices, and which cases the tests leave out."""
    concerned: dict[str, list[str]] = {}
    for run in comparison.runs:
        for notice in run.result.summary["notices"]:
            concerned.setdefault(notice, []).append(run.where)
    found = [f"{name_list(places)}: {notice}" for notice, places in concerned.items()]
    tested = {group for each in comparison.pairings for group in (each.before, each.after)}
    if tested and (alone := [comparison.label(group) for group in comparison.groups if group not in tested]):
        found.append(f"No other method was run on the same data as {name_list(alone)}, so there is no test.")
    for each in comparison.leading:
        names = f"{comparison.label(each.before)} and {comparison.label(each.after)}"
        if each.paired and len(each.eyes) < max(len(each.before.scores), len(each.after.scores)):
            found.append(f"{names} are tested on the {len(each.eyes)} cases that they share.")
        if uneven := [
            f"{name} on {one.lost + one.won}" for name, one in each.findings.items() if one.lost + one.won
        ]:
            found.append(
                f"Cases that have a score from only one of {names} are not tested: {', '.join(uneven)}."
            )
    return found


def _title(comparison: Comparison) -> str:
    baseline, *others = comparison.methods
    rivals = joined(others) if len(others) <= _MOST_PICTURED else f"{len(others)} methods"
    sets = list(comparison.datasets)
    datasets = f"{len(sets)} data sets" if sets[2:] else joined(sets)
    return f"{rivals} against {baseline}, on {datasets}" if others else f"{baseline} on {datasets}"


def _charts(comparison: Comparison, paper: Paper) -> Iterator[Markup]:
    if len(comparison.datasets) > 1:
        yield line_legend(comparison.methods)
    shown = comparison.metrics[:_MOST_PICTURED]
    yield gallery(paper.chart(metric, score_chart(comparison, metric)) for metric in shown)


def _changes(
    comparison: Comparison, pairing: Pairing, recall: list[Row], paper: Paper, pictured: bool
) -> Iterator[Markup]:
    before, after = comparison.label(pairing.before), comparison.label(pairing.after)
    blocks: list[Markup] = []
    if recall:
        shown = ("by", "bin", "before", "after", "change")
        rows = [
            {key: row[key] for key in shown} | {"95% interval": (row["low"], row["high"])} for row in recall
        ]
        blocks += recall_charts(recall, (before, after), paper) if pictured else []
        blocks.append(table(rows, "The share of centre lines that is found"))
    if pictured and pairing.before.dataset == pairing.after.dataset:
        blocks += change_overlays(pairing, comparison.criteria[comparison.metrics[0]])
    if blocks:
        yield from (heading(f"What changes from {before} to {after}"), *blocks)
