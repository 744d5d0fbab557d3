// What changes between two releases, or what is broken in one. Python has made each comparison.

const TIMINGS_AT_FIRST = 12;

const brokenIn = (version) => SUBJECTS.filter((subject) => isBadOn(subject, version));

function bugChanges({ bugs, texts }, from, to) {
  return Object.entries(bugs).flatMap(([place, [groups, changes]]) => {
    const found = changes[`${groups[VERSIONS.indexOf(from)]} ${groups[VERSIONS.indexOf(to)]}`] ?? [];
    return found.map((numbers) => numbers.map((number) => texts[number])).map(([change, before, after]) => ({ row: ROWS[place], change, before, after }));
  });
}

// The confirmed changes and the other differences, or nothing if no machine has timed both.
function timingChanges({ moves, series }, from, to) {
  return (moves[`${from} ${to}`] ?? moves[`${to} ${from}`])?.map((numbers) => numbers.map((number) => series[number])
    .map(({ row, metric, label, medians }) => ({ row: ROWS[row], metric, label, before: medians[from], after: medians[to], ratio: medians[to] / medians[from] }))
    .sort((a, b) => Math.abs(Math.log(b.ratio)) - Math.abs(Math.log(a.ratio)))) ?? [];
}

const subjectsWith = (changes, kind) => new Set(changes.filter(({ change }) => change === kind).map(({ row }) => row.subject));

// One item for each script, with a line for each of its configurations.
function changeList(id, title, changes, from, to, attribute = "data-change") {
  const subjects = [...new Set(changes.map(({ row }) => row.subject))];
  const line = ({ row, change, before, after }) => el("p", { class: "quiet", [attribute]: `${change} ${row.subject.name} ${row.label}` },
    row.label !== "default" && [row.label, el("br")], `${from}: ${before}`, el("br"), el("span", { class: "loud" }, `${to}: ${after}`));
  return el("section", { id }, el("h2", {}, `${title} (${subjects.length})`),
    el("ul", { class: "changes" }, subjects.map((subject) =>
      el("li", {}, subjectLink(subject, subject.title || subject.name), changes.filter(({ row }) => row.subject === subject).map(line)))));
}

// A list that stays folded until it is wanted.
const folded = (title, items) => items?.length > 0 && el("details", {}, el("summary", {}, `${title} (${items.length})`), el("ul", { class: "changes" }, items));

function timingList([changes, doubts], from, to) {
  const values = ({ metric, label, before, after }) => el("p", { class: "quiet" }, `${label}: ${formatValue(metric, before)} to ${formatValue(metric, after)}`);
  const key = ({ row, metric }) => `${row.subject.name} ${row.label} ${metric}`;
  const link = ({ row }) => subjectLink(row.subject, rowName(row));
  const item = (each) => el("li", { "data-change": `${each.ratio > 1 ? "slower" : "faster"} ${key(each)}`, "data-ratio": each.ratio },
    el("b", { class: each.ratio > 1 ? "up" : "down" }, ratioWords(each.metric, each.ratio)), " ", link(each), values(each));
  return el("section", { id: "timings-that-move" }, el("h2", {}, `Timings that move${changes ? ` (${changes.length})` : ""}`),
    changes ? el("ul", { class: "changes" }, changes.slice(0, TIMINGS_AT_FIRST).map(item)) : el("p", {}, "No machine has timed both."),
    folded("Smaller moves", changes?.slice(TIMINGS_AT_FIRST).map(item)),
    folded("Not confirmed, so perhaps noise", doubts?.map((each) => el("li", { "data-doubt": key(each) }, link(each), values(each)))),
    el("p", {}, "To time both on your own machine:"), copyable("the command", `jaxrepro compare ${from} ${to} --measure`));
}

const hasRuns = (version) => ROWS.some((row) => !row.noJax && markOf(row, version).outcome !== "none");

function comparison(tables, from, to) {
  const changes = bugChanges(tables, from, to);
  const of = (kind) => changes.filter(({ change }) => change === kind);
  const notRun = [from, to].filter((version) => !hasRuns(version));
  if (notRun.length) return el("p", {}, `No run is stored for jax ${notRun.join(" or ")}, so nothing can be compared.`);
  const unmatched = ({ row, change, before, after }) => el("li", { "data-doubt": `${change} ${row.subject.name} ${row.label}` },
    subjectLink(row.subject, rowName(row)), el("p", { class: "quiet" }, `${from}: ${before}. ${to}: ${after}`));
  return el("div", { class: "columns" },
    el("div", {}, changeList("arrive", "Bugs that arrive", of("comes"), from, to),
      of("differs").length > 0 && changeList("differ", "Bugs that change", of("differs"), from, to),
      of("bug on one").length > 0 && changeList("not-compared", "Bugs that could not be compared", of("bug on one"), from, to, "data-doubt"),
      folded("Passed on one, and untested on the other", of("passes on one").map(unmatched))),
    changeList("go", "Bugs that go", of("goes"), from, to),
    timingList(timingChanges(tables, from, to), from, to));
}

// For someone who is on a release. It counts the bugs, and the workloads with a confirmed change in any phase.
function newerReleases(tables, from) {
  const newer = VERSIONS.slice(VERSIONS.indexOf(from) + 1).filter(hasRuns).toReversed();
  const line = (to) => {
    const [bugs, [moves]] = [bugChanges(tables, from, to), timingChanges(tables, from, to)];
    const workloads = (rises) => moves ? new Set(moves.filter(({ row, ratio }) => row.tags.includes("workload") && ratio > 1 === rises).map(({ row }) => row.subject)).size : "not timed";
    const counts = [subjectsWith(bugs, "goes").size, subjectsWith(bugs, "comes").size, subjectsWith(bugs, "bug on one").size, workloads(true), workloads(false)];
    return el("tr", { "data-jax": to }, el("th", { scope: "row" }, el("a", { href: addressOf("upgrade", "", { from, to }) }, to)), counts.map((count) => el("td", {}, count)));
  };
  const head = ["jax", "Bugs fixed", "New bugs", "Not compared", "Worse", "Better"];
  return hasRuns(from) && section(`What each newer release does, against ${from}`, newer.length > 0 && [
    el("p", { class: "quiet" }, "Open a release to see which. Worse and better count the workloads whose time or memory changes in any phase, so one can be both."),
    wideTable("Newer releases", head.map((text) => el("th", { scope: "col" }, text)), newer.map(line)),
  ]);
}

function brokenList(version) {
  const failing = (row) => !row.noJax && FAILURES.includes(markOf(row, version).outcome);
  const cards = (id, subjects, more) => subjects.length > 0 && el("ul", { id, class: "cards" }, subjects.map((subject) => summaryOf(subject, version, more?.(subject))));
  const stored = (subject) => subject.rows.filter(failing).map((row) => el("p", {}, el("a", { href: cellAddress(row, version) }, row.label), `: ${markOf(row, version).text}`));
  const known = brokenIn(version);
  const [own, others] = [true, false].map((isOwn) => known.filter(({ cause }) => (cause === "jax") === isOwn));
  return [
    el("h2", {}, `${plural(own.length, "known bug")} in jax ${version}`), cards("broken", own),
    section("These fail on it too, but are not JAX's fault", cards("not-its-fault", others)),
    section("Untested on it, and perhaps there too", cards("untested", SUBJECTS.filter(({ mayBeBadOn }) => mayBeBadOn.includes(VERSIONS.indexOf(version))))),
    section("Other scripts that fail on it, or are far slower than before", cards("others", SUBJECTS.filter((each) => !known.includes(each) && each.rows.some(failing)), stored)),
  ];
}

async function upgradeView({ values }) {
  const answer = el("div");
  async function draw(now) {
    const chosen = [...new Set([now.from, now.to])].filter((version) => VERSIONS.includes(version));
    const tables = chosen.includes(now.from) && (await load("upgrades"));
    const fits = chosen.length > 0 && fitsTable(await load("fits"), chosen.at(-1));
    const { from, to } = currentAddress().values;
    if (from !== now.from || to !== now.to) return; // a later choice has overtaken this one
    if (chosen.length > 1) replaceContent(answer, comparison(tables, ...chosen), fits);
    else replaceContent(answer, tables && newerReleases(tables, from), chosen.map(brokenList), fits);
  }
  await draw(values);
  return [
    heading("What will this upgrade do?"),
    el("p", { class: "quiet" }, "Choose From to see what each newer release does, and To as well to see the changes. To alone shows what is broken in it."),
    el("div", { class: "choices", onchange: ({ target }) => draw(choose(target)).catch(showTrouble) },
      choice("From", "from", versionOptions("choose"), values.from), choice("To", "to", versionOptions("choose"), values.to)),
    answer,
  ];
}
