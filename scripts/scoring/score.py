"""Holds the reports on recordings against what was planted and measured."""

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scoring.programs import VERDICTS, Program, load_measured, select

MEDIAN_ERROR_TARGET = 0.10
TAIL_ERROR_TARGET = 0.25
TAIL_SHARE_TARGET = 0.9
UNEXPLAINED_TARGET = 0.05

Json = dict[str, Any]


@dataclass
class Score:
    """What the reports on one program got right and wrong."""

    program: Program
    first_finding: str = "none"
    predicted_ms: float | None = None
    measured_ms: float | None = None
    unexplained: float = 0.0
    misses: list[str] = field(default_factory=list)

    @property
    def error(self) -> float | None:
        if not self.program.has_saving:
            return None
        if self.measured_ms is None or self.measured_ms <= 0:
            return float("inf")
        return ((self.predicted_ms or 0) - self.measured_ms) / self.measured_ms


def analyze(program: Program, form: str, options: argparse.Namespace) -> Json | None:
    command = [str(options.analyzer), "--json", str(program.trace(options.folder, form))]
    if (binary := program.binary(options.binaries)).exists():
        command += ["--binaries", str(binary.parent)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stderr, end="", file=sys.stderr)
        return None
    report: Json = json.loads(done.stdout)
    return report


def warnings(report: Json) -> list[Json]:
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def describe(finding: Json) -> str:
    site = finding["site"] or {}
    place = f" at {Path(site['file']).name}:{site['line']}" if site.get("file") else ""
    return f"{finding['id']}{place}"


def is_planted(finding: Json, program: Program) -> bool:
    lines = program.planted.get(finding["id"], [])
    return describe(finding) in [f"{finding['id']} at {program.source}:{line}" for line in lines]


def unexplained_share(report: Json) -> float:
    totals = report["totals"]
    if totals["unexplained_ns"] is None:
        return 1.0
    return float(totals["unexplained_ns"] / max(totals["working_ns"], 1))


def judge_undecidable(score: Score, report: Json) -> None:
    planted = [finding for finding in report["findings"] if is_planted(finding, score.program)]
    if not planted:
        score.misses.append("not noted")
        return
    score.first_finding = describe(planted[0])
    if (planted[0]["severity"], planted[0]["confidence"]) != ("info", "assumed"):
        score.misses.append("advised, though it cannot be told")


def judge_results(score: Score) -> None:
    program = score.program
    checksums = {checksum for form in program.checksums.values() for checksum in form}
    if program.compares_results and len(checksums) > 1:
        score.misses.append("the fix changes the results")
    if program.is_race and not program.wrong_runs:
        score.misses.append("the race never gave a wrong result")


def judge_slow(score: Score, report: Json) -> None:
    program = score.program
    causes = program.planted.keys() - VERDICTS
    if verdicts := program.planted.keys() & VERDICTS:
        verdicts |= {"host-hotspot"} if "host-bound" in verdicts else set()  # Samples say more.
        given = [finding for finding in report["findings"] if finding["id"] in verdicts]
        if given:
            score.first_finding = describe(given[0])
        else:
            score.misses.append("verdict not given")
    if not causes:
        return
    if program.is_undecidable:
        judge_undecidable(score, report)
        return
    found = warnings(report)
    planted = [finding for finding in found if is_planted(finding, program)]
    if found:
        score.first_finding = describe(found[0])
    if not found or not is_planted(found[0], program):
        score.misses.append("not the first warning")
    elif missing := causes - {finding["id"] for finding in planted}:
        score.misses.append(f"{', '.join(sorted(missing))} not named")
    if planted and program.has_saving:
        together = len(causes) > 1 or len(planted) > 1
        saving_ns = report.get("combined_saving_ns") if together else planted[0]["saving_ns"]
        score.predicted_ms = None if saving_ns is None else saving_ns / 1e6


def judge_fixed(score: Score, report: Json) -> None:
    for finding in report["findings"]:
        shown = finding["severity"] != "info" or finding["id"] in VERDICTS
        if shown and finding["id"] in {*score.program.planted, "stream-race"}:
            score.misses.append(f"fixed form shows {describe(finding)}")


def judge_healthy(score: Score, report: Json) -> None:
    score.misses += [f"false alarm: {describe(finding)}" for finding in warnings(report)]


def score_program(program: Program, options: argparse.Namespace) -> Score:
    score = Score(program, misses=list(program.problems))
    judge_results(score)
    if program.has_saving and program.slow_ms and program.fixed_ms:
        score.measured_ms = statistics.median(program.slow_ms) - statistics.median(program.fixed_ms)
    judges = {"slow": judge_slow, "fixed": judge_fixed, "healthy": judge_healthy}
    for form in program.forms:
        report = analyze(program, form, options)
        if report is None:
            score.misses.append(f"no report on the {form} form")
            score.unexplained = 1.0
            continue
        judges[form](score, report)
        score.unexplained = max(score.unexplained, unexplained_share(report))
    return score


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |")


def print_header(titles: list[str]) -> None:
    print_row(titles)
    print_row(["---"] * len(titles))


def print_scores(scores: list[Score]) -> None:
    def cell(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    print_header(
        ["Program", "Planted cause and line", "First finding", "Predicted saving, ms"]
        + ["Measured saving, ms", "Error", "Unexplained", "Result"]
    )
    for score in scores:
        planted = [
            f"{cause}, line {' or '.join(map(str, lines))}"
            for cause, lines in score.program.planted.items()
        ]
        print_row(
            [score.program.name, "; ".join(planted) or "none", score.first_finding]
            + [cell(score.predicted_ms, ".1f"), cell(score.measured_ms, ".1f")]
            + [cell(score.error, "+.1%"), cell(score.unexplained, ".1%")]
            + ["; ".join(score.misses) or "ok"]
        )


def totals(scores: list[Score]) -> list[tuple[str, str, bool]]:
    """Each target with its figure, and whether it is met."""

    def count(target: str, passed: list[bool], share: float = 1.0) -> tuple[str, str, bool]:
        return target, f"{sum(passed)} of {len(passed)}", sum(passed) >= share * len(passed)

    errors = [abs(score.error) for score in scores if score.error is not None]
    rows = [
        count(
            "Cause and line named first, and gone once fixed",
            [not score.misses for score in scores if score.program.planted],
        ),
        count(
            "Healthy programs with no warning",
            [not score.misses for score in scores if not score.program.planted],
        ),
        count(
            f"Programs with under {UNEXPLAINED_TARGET:.0%} unexplained after start-up",
            [score.unexplained < UNEXPLAINED_TARGET for score in scores],
        ),
        count(
            f"Savings within {TAIL_ERROR_TARGET:.0%}, for {TAIL_SHARE_TARGET:.0%} of cases",
            [error <= TAIL_ERROR_TARGET for error in errors],
            TAIL_SHARE_TARGET,
        ),
    ]
    if errors:
        median = statistics.median(errors)
        target = f"Median error of savings at most {MEDIAN_ERROR_TARGET:.0%}"
        rows.append((target, f"{median:.1%}", median <= MEDIAN_ERROR_TARGET))
    return rows


def score_all(options: argparse.Namespace) -> bool:
    programs = select(load_measured(options.folder, options.corpus), options.only)
    if not programs:
        raise ValueError(f"nothing was recorded in {options.folder}")
    scores = [score_program(program, options) for program in programs]
    print_scores(scores)
    print()
    print_header(["Target", "Figure", "Met"])
    rows = totals(scores)
    for target, figure, met in rows:
        print_row([target, figure, "yes" if met else "NO"])
    return all(met for _, _, met in rows)
