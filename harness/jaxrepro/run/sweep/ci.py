"""A sweep as JUnit XML and as Markdown, for CI systems."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from xml.etree import ElementTree

from packaging.version import Version

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.details import record_text
from jaxrepro.run.executors.executor import Done, NotRun
from jaxrepro.run.privacy.scrub import printable
from jaxrepro.run.record import NO_JAX, TestResult, config_label, describe
from jaxrepro.run.recording import scrubber_for
from jaxrepro.run.sweep.judge import Judgement, judge
from jaxrepro.run.sweep.summary import cell_text, legend, totals
from jaxrepro.system import markdown as md

MAX_DETAILED = 20
MAX_COLUMNS = 12


def _xml_text(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")


def _why_not_run(event: NotRun) -> str:
    return scrubber_for(event.job).text(event.trouble.cause)


def _headline(run: Done) -> str:
    record, expected = run.record, run.job.config.expected_text(run.record["jax"])
    said = record["message"].partition("\n")[0]
    return f"{describe(record)}, expected {expected}" + (f": {said}" if said else "")


def _case_of_a_test(run: Done, test: str, result: TestResult, where: str) -> ElementTree.Element:
    file, _, name = _xml_text(test).partition("::")
    case = ElementTree.Element(
        "testcase", classname=file, name=(name or file) + where, time=f"{result['seconds']:.3f}"
    )
    outcome, said = result["outcome"], result.get("message", "")
    if outcome == Outcome.SKIP:
        ElementTree.SubElement(case, "skipped")
    elif outcome != Outcome.PASS:
        what = f"{outcome} ({result['kind']})" if "kind" in result else outcome
        message = _xml_text(": ".join(filter(None, (what, said.partition("\n")[0]))))
        failure = ElementTree.SubElement(case, "failure", message=message, type=outcome)
        frames = (f"{f['file']}:{f['line']} in {f['function']}" for f in result.get("frames", ()))
        # The run's stacks are those of the first test that hung or crashed.
        has_stacks = outcome in (Outcome.HANG, Outcome.CRASH) and run.record.get("tests", [])[
            :1
        ] == [test]
        failure.text = _xml_text(
            record_text(run.record) if has_stacks else "\n".join([said, *frames])
        )
    return case


def junit_xml(runs: Sequence[Done], not_run: Sequence[NotRun]) -> str:
    """Write a suite for each release, with a case for each run, or for each of pytest's tests.

    A known bug is skipped, like pytest's expected failure.
    """
    root, seen = ElementTree.Element("testsuites", name="jaxrepro"), Counter[tuple[str, ...]]()
    suites: dict[str, ElementTree.Element] = {}
    events: list[Done | NotRun] = [*runs, *not_run]
    for event in events:
        job, jax = event.job, event.job.environment.jax
        release = f"jax {jax}" if jax else NO_JAX
        if release not in suites:
            suites[release] = ElementTree.SubElement(root, "testsuite", name=release)
        seen[key := (job.target.name, job.config.name, release)] += 1
        name = f"{job.config.name} on {release}" + f" #{seen[key]}" * (seen[key] > 1)
        if isinstance(event, Done) and (results := event.record.get("test_results")):
            again = f" #{seen[key]}" if seen[key] > 1 else ""
            for test, result in results.items():
                suites[release].append(
                    _case_of_a_test(event, test, result, f" on {release}{again}")
                )
            continue
        case = ElementTree.SubElement(
            suites[release], "testcase", classname=_xml_text(job.target.name), name=name, time="0"
        )
        if isinstance(event, NotRun):
            ElementTree.SubElement(case, "error", message=_xml_text(_why_not_run(event)))
            continue
        record, judgement = event.record, judge(job.config, event.record)
        case.set("time", f"{record['wall_s']:.3f}")
        if judgement is Judgement.SURPRISE:
            message = _xml_text(_headline(event))
            failure = ElementTree.SubElement(
                case, "failure", message=message, type=record["outcome"]
            )
            failure.text = _xml_text(record_text(record))
        elif judgement is not Judgement.HEALTHY:
            known = judgement is Judgement.KNOWN
            why = f"known bug: {describe(record)}" if known else record["message"]
            ElementTree.SubElement(case, "skipped", message=_xml_text(why))
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *suites.values()):
        for attribute, tag in counted.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
        seconds = sum(float(case.attrib["time"]) for case in element.iter("testcase"))
        element.set("time", f"{seconds:.3f}")
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _table(runs: Sequence[Done]) -> str:
    grid: dict[tuple[str, str], list[Done]] = defaultdict(list)
    for run in runs:
        name = f"{run.record['repro']} {config_label(run.record)}"
        grid[name, run.record["jax"] or NO_JAX].append(run)
    names = list(dict.fromkeys(name for name, _ in grid))
    releases = sorted({r for _, r in grid}, key=lambda r: Version("9999" if r == NO_JAX else r))
    rows = [["", *releases]]
    for name in names:
        cells = (cell_text(grid[name, r]).plain if (name, r) in grid else "" for r in releases)
        rows.append([md.code(name), *map(md.plain, cells)])
    is_wide = len(releases) > max(len(names), MAX_COLUMNS) or len(names) == 1
    return md.table(list(zip(*rows, strict=True)) if is_wide else rows)


def markdown_summary(
    runs: Sequence[Done], not_run: Sequence[NotRun], seconds: float, closing: Sequence[str]
) -> str:
    parts = ["## jaxrepro", totals(runs, seconds), *map(md.code, closing)]
    if runs:
        parts += [_table(runs), *map(md.plain, legend(runs))]
    surprises = [run for run in runs if judge(run.job.config, run.record) is Judgement.SURPRISE]
    for run in surprises[:MAX_DETAILED]:
        where = f"{md.code(run.record['repro'])} on {run.record['jax'] or NO_JAX}"
        parts.append(f"**{where}**: {md.plain(_headline(run))}")
        details = md.block(record_text(run.record)[:8000])
        parts.append(f"<details><summary>The run</summary>\n\n{details}\n\n</details>")
    if len(surprises) > MAX_DETAILED:
        parts.append(f"And {len(surprises) - MAX_DETAILED} more surprises.")
    for cause, count in Counter(map(_why_not_run, not_run)).items():
        parts.append(f"{count} did not run. {md.plain(cause)}")
    return "\n\n".join(parts) + "\n"
