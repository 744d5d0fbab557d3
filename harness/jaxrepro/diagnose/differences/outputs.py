"""Every place at which two sides differ in what they print and save."""

from collections.abc import Iterator, Sequence

import numpy as np

from jaxrepro.diagnose.differences.difference import (
    Cause,
    Difference,
    Runs,
    Survey,
    Weighed,
    could_agree_by_luck,
    weigh,
)
from jaxrepro.diagnose.differences.fields import COUNT, Column, Field, Layout
from jaxrepro.diagnose.differences.sources import (
    FILE_NAMES,
    Key,
    Line,
    Sources,
    sources_of,
    versions_in,
)
from jaxrepro.diagnose.differences.values import Places, Value, contrast, places_apart, worst_place
from jaxrepro.run.record import Record

MAX_SHOWN = 200
_NO_COLUMN = Column([], [])


def _narrowed(weighed: Weighed, tolerance: float) -> tuple[Weighed, Places]:
    """Cut a series to its first line that differs, or to all such lines if rounding may be why."""
    places = places_apart(weighed.good, weighed.bad, tolerance, weighed.noise)
    places = places if weighed.cause is Cause.ROUNDING else places[:1]
    good, bad = weighed.good.at(places), weighed.bad.at(places)
    noise, rounding = weighed.noise.at(places), weighed.rounding.at(places)
    return weighed._replace(good=good, bad=bad, noise=noise, rounding=rounding), places


def _clipped(line: str, other: str) -> str:
    """Cut a long line to begin a little before the place at which it parts from the other."""
    same = next(
        (at for at, pair in enumerate(zip(line, other, strict=False)) if pair[0] != pair[1]), 0
    )
    start = same - MAX_SHOWN // 2 if same > MAX_SHOWN - 20 else 0
    return "..." * bool(start) + line[start : start + MAX_SHOWN]


class _Source:
    """One stream or file, in all the runs."""

    def __init__(self, key: Key, surveyor: "_Surveyor") -> None:
        self._key, self._surveyor, self._tolerance = key, surveyor, surveyor.tolerance
        self._runs, self._survey = surveyor.runs, surveyor.survey
        self.name = surveyor.name_in(self._runs.good[0], key) or ""

    def _lines(self, run: Record) -> list[Line]:
        name = self._surveyor.name_in(run, self._key)
        return self._surveyor.sources(run).lines(name) if name else []

    def _array(self, run: Record, key: str) -> Value | None:
        sources, name = self._surveyor.sources(run), self._surveyor.name_in(run, self._key)
        saved = sources.arrays(name).get(key) if name else None
        return sources.value_of(saved) if saved else None

    def _weighed(self, values: Runs[Value | None]) -> Weighed | None:
        self._survey.drawn += could_agree_by_luck(values)
        return weigh(values, self._tolerance)

    def in_arrays(self) -> Iterator[Difference]:
        ends = self._runs.good[0], self._runs.bad[0]
        names = [(self._surveyor.sources(r), self._surveyor.name_in(r, self._key)) for r in ends]
        every = {k: a for sources, name in names if name for k, a in sources.arrays(name).items()}
        for key, saved in every.items():
            where = f"{key} in {self.name}" if key else self.name

            def value_in(run: Record, key: str = key) -> Value | None:
                return self._array(run, key)

            def count_in(run: Record, key: str = key) -> Value:
                return Value.of(np.array(self._array(run, key) is not None))

            values = self._runs.map(value_in)
            if weighed := self._weighed(values):
                shown = contrast(weighed.good, weighed.bad, self._tolerance, weighed.noise)
                yield Difference(weighed, where, shown, value_in)
            elif not all(values.all) and (weighed := self._weighed(self._runs.map(count_in))):
                shown = ("saved", "not saved") if values.good[0] else ("not saved", "saved")
                cause = Cause.LIBRARY if saved["is_a_librarys"] else weighed.cause
                yield Difference(weighed._replace(cause=cause), where, shown, count_in)

    def in_text(self) -> list[Difference]:
        texts = self._runs.map(self._lines)
        if all(text == texts.good[0] for text in texts.bad):
            return []
        layout = Layout.of(texts)
        if not layout.is_whole:
            self._survey.cut_short.append(f"the middle of {self.name}, which is too long")
        columns = texts.map(layout.columns)
        found: list[tuple[tuple[bool, int], Difference]] = []
        for each in {key: None for run in (columns.good[0], *columns.bad) for key in run}:
            of_field = columns.map(lambda run, each=each: run.get(each, _NO_COLUMN))  # type: ignore[misc]
            first = of_field.good[0]
            if any(
                (c.tokens, len(c.lines)) != (first.tokens, len(first.lines)) for c in of_field.bad
            ):
                found += filter(None, [self._in_field(each, of_field, texts, layout)])
        return [difference for _, difference in sorted(found, key=lambda pair: pair[0])]

    def _in_field(
        self, field: Field, columns: Runs[Column], texts: Runs[list[Line]], layout: Layout
    ) -> tuple[tuple[bool, int], Difference] | None:
        """Give the field's difference with its rank.

        A changed number comes before a changed count.
        """
        values, places = columns.map(lambda column: column.value(field)), None
        if (good := values.good[0]) and good.is_series:
            # Fewer such lines show in their count. Here they are compared as far as they go.
            common = np.arange(min(each.numbers.size for each in (good, *values.bad) if each))
            values = values.map(lambda value: value and value.at(common))
        if not (weighed := self._weighed(values)):
            return None
        ours, theirs = columns.good[0].lines, columns.bad[weighed.shown_in[0]].lines
        at = min(len(ours), len(theirs)) if field.position == COUNT else 0
        if weighed.good.is_series:
            weighed, places = _narrowed(weighed, self._tolerance)
            at = places[worst_place(weighed.good, weighed.bad)]
        line = (ours if at < len(ours) else theirs)[at]
        if line.is_a_librarys and field.position == COUNT:
            weighed = weighed._replace(cause=Cause.LIBRARY)
        one, other = (
            _line_or_counterpart(lines[at:], text[line.number - 1 :])
            for lines, text in ((ours, texts.good[0]), (theirs, texts.bad[weighed.shown_in[0]]))
        )
        shown = _clipped(one, other), _clipped(other, one)
        if one == other:
            shown = f"{shown[0]} ({len(ours)} such lines)", f"{shown[1]} ({len(theirs)} such lines)"

        def value_in(run: Record) -> Value | None:
            value = layout.columns(self._lines(run)).get(field, _NO_COLUMN).value(field)
            return value.at(places) if value and places is not None else value

        where = self.name if self.name == FILE_NAMES else f"line {line.number} of {self.name}"
        return (field.position == COUNT, line.number), Difference(weighed, where, shown, value_in)


def _line_or_counterpart(own: Sequence[Line], there: Sequence[Line]) -> str:
    return next((line.text for line in (*own[:1], *there[:1])), "no such line")


class _Surveyor:
    def __init__(self, runs: Runs[Record], tolerance: float) -> None:
        self.runs, self.tolerance, self.survey = runs, tolerance, Survey()
        self._versions = versions_in(runs.all)
        plain = (self.sources(run).words_in_names() for run in (*runs.good, *runs.bad))
        self._steady = set.intersection(*plain)
        self._names: dict[str, dict[Key, str]] = {}

    def sources(self, run: Record) -> Sources:
        return sources_of(run, self._versions)

    def names_in(self, run: Record) -> dict[Key, str]:
        if run["id"] not in self._names:
            self._names[run["id"]] = self.sources(run).names(self._steady)
        return self._names[run["id"]]

    def name_in(self, run: Record, key: Key) -> str | None:
        return self.names_in(run).get(key)

    def look_at(self, key: Key, name: str) -> None:
        """Compare one stream or file. One that the bad side lacks shows among the names instead."""
        survey = self.survey
        found = self.runs.map(
            lambda run: (own := self.name_in(run, key)) and self.sources(run)[own]
        )
        goods, bads = ([each for each in side if each] for side in (found.good, found.bad))
        is_same = all(each["digest"] == goods[0]["digest"] for each in bads)
        is_cut = any(each.get("is_cut") for each in (*goods, *bads))
        if not is_same and all("text" in each for each in (*goods, *bads)):
            source = _Source(key, self)
            survey.differences += [*source.in_arrays(), *source.in_text()]
            survey.cut_short += [f"the middle of {name}, which is too long"] * is_cut
        elif not is_same:
            if is_cut:
                survey.cut_short.append(f"{name}, which does not fit under JAXREPRO_OUTPUTS_LIMIT")
            elif all(each["digest"] == goods[0]["digest"] for each in goods):
                survey.cut_short.append(f"{name}, which differs but is in no format that is read")
            else:
                survey.unread.append(name)
            return
        is_a_file = key[1] >= 0
        if (
            bads
            and name != FILE_NAMES
            and (is_a_file or self.sources(self.runs.good[0]).lines(name))
        ):
            survey.compared.append(name if is_a_file else "what it prints")


def survey_outputs(runs: Runs[Record], tolerance: float) -> Survey:
    surveyor = _Surveyor(runs, tolerance)
    for key, name in surveyor.names_in(runs.good[0]).items():
        surveyor.look_at(key, name)
    return surveyor.survey
