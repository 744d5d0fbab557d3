// What changes between two releases, or what is broken in one. Python has made each comparison.

const TIMINGS_AT_FIRST = 12;

const brokenIn = (version) => SUBJECTS.filter((subject) => subject.badOn.includes(VERSIONS.indexOf(version)));

function bugChanges({ bugs, texts }, from, to) {
  return Object.entries(bugs).flatMap(([place, [groups, changes]]) => {
    const found = changes[`${groups[VERSIONS.indexOf(from)]} ${groups[VERSIONS.indexOf(to)]}`] ?? [];
    return found.map((numbers) => numbers.map((number) => texts[number])).map(([change, before, after]) => ({ row: ROWS[place], change, before, after }));
  });
}

function timingChanges({ moves, series }, from, to) {
  const moved = moves[`${from} ${to}`] ?? moves[`${to} ${from}`];
  return moved?.map((number) => series[number])
    .map(({ row, metric, medians }) => ({ row: ROWS[row], metric, before: medians[from], after: medians[to], ratio: medians[to] / medians[from] }))
    .sort((a, b) => Math.abs(Math.log(b.ratio)) - Math.abs(Math.log(a.ratio)));
}

// One item for each script, with a line for each of its configurations.
function changeList(id, title, changes, from, to) {
  const subjects = [...new Set(changes.map(({ row }) => row.subject))];
  const line = ({ row, change, before, after }) => el("p", { class: "quiet", "data-change": `${change} ${row.subject.name} ${row.label}` },
    row.label !== "default" && [row.label, el("br")], `${from}: ${before}`, el("br"), el("span", { class: "loud" }, `${to}: ${after}`));
  return el("section", { id }, el("h2", {}, `${title} (${subjects.length})`),
    el("ul", { class: "changes" }, subjects.map((subject) =>
      el("li", {}, subjectLink(subject, subject.title || subject.name), changes.filter(({ row }) => row.subject === subject).map(line)))));
}

function timingList(changes, from, to) {
  const item = ({ row, metric, before, after, ratio }) => el("li", { "data-change": `${ratio > 1 ? "slower" : "faster"} ${row.subject.name} ${row.label} ${metric}`, "data-ratio": ratio },
    el("b", { class: ratio > 1 ? "up" : "down" }, ratioWords(metric, ratio)), " ", subjectLink(row.subject, rowName(row)),
    el("p", { class: "quiet" }, `${metric}: ${formatValue(metric, before)} to ${formatValue(metric, after)}`));
  const list = (some) => el("ul", { class: "changes" }, some.map(item));
  return el("section", { id: "timings-that-move" }, el("h2", {}, `Timings that move${changes ? ` (${changes.length})` : ""}`),
    changes ? list(changes.slice(0, TIMINGS_AT_FIRST)) : el("p", {}, "No machine has timed both."),
    changes?.length > TIMINGS_AT_FIRST && el("details", {}, el("summary", {}, `${changes.length - TIMINGS_AT_FIRST} smaller moves`), list(changes.slice(TIMINGS_AT_FIRST))),
    el("p", {}, "To time both on your own machine:"), copyable("the command", `jaxrepro compare ${from} ${to} --measure`));
}

async function comparison(from, to) {
  const tables = await load("upgrades");
  const changes = bugChanges(tables, from, to);
  const of = (kind) => changes.filter(({ change }) => change === kind);
  const notRun = [from, to].filter((version) => ROWS.every((row) => row.noJax || markOf(row, version).outcome === "none"));
  if (notRun.length) return el("p", {}, `No run is stored for jax ${notRun.join(" or ")}, so nothing can be compared.`);
  return el("div", { class: "columns" },
    el("div", {}, changeList("arrive", "Bugs that arrive", of("comes"), from, to),
      of("differs").length > 0 && changeList("differ", "Bugs that change", of("differs"), from, to)),
    changeList("go", "Bugs that go", of("goes"), from, to),
    timingList(timingChanges(tables, from, to), from, to));
}

function brokenList(version) {
  const failing = (row) => !row.noJax && FAILURES.includes(markOf(row, version).outcome);
  const cards = (id, subjects, more) => subjects.length > 0 && el("ul", { id, class: "cards" }, subjects.map((subject) => summaryOf(subject, more?.(subject))));
  const stored = (subject) => subject.rows.filter(failing).map((row) => el("p", {}, el("a", { href: cellAddress(row, version) }, row.label), `: ${markOf(row, version).text}`));
  const known = brokenIn(version);
  const [own, others] = [true, false].map((isOwn) => known.filter(({ cause }) => (cause === "jax") === isOwn));
  return [
    el("h2", {}, `${plural(own.length, "known bug")} in jax ${version}`), cards("broken", own),
    section("These fail on it too, but are not JAX's fault", cards("not-its-fault", others)),
    section("Other scripts that fail on it, or are far slower than before", cards("others", SUBJECTS.filter((each) => !known.includes(each) && each.rows.some(failing)), stored)),
  ];
}

async function upgradeView({ values }) {
  const answer = el("div");
  async function draw(now) {
    const chosen = [...new Set([now.from, now.to])].filter((version) => VERSIONS.includes(version));
    const unknown = [now.from, now.to].filter((version) => version && !VERSIONS.includes(version));
    const content = chosen.length > 1 ? await comparison(...chosen) : chosen.length ? brokenList(...chosen) : null;
    replaceContent(answer, unknown.length > 0 && el("p", {}, `This page knows no jax ${unknown.join(" or ")}.`), content);
  }
  await draw(values);
  return [
    heading("What will this upgrade do?"),
    el("p", { class: "quiet" }, "Choose two releases to see what changes, or one to see what is broken in it."),
    el("div", { class: "choices", onchange: ({ target }) => draw(changeValues({ [target.name]: target.value })).catch(showTrouble) },
      choice("From", "from", versionOptions("choose"), values.from), choice("To", "to", versionOptions("choose"), values.to)),
    answer,
  ];
}
