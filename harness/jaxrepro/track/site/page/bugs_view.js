// The first view: the search box and its results, or else the matrix.

const ROWS_AT_FIRST = 120;
const MAX_REASONS = 3;

function highlighted(text, { stems, isShort }) {
  const isHit = (word) => stems.has(stemOf(word)) || (isShort && [...stems].some((typed) => typed.length > 2 && word.includes(typed)));
  return text.replace(/\s+/g, " ").split(/([\p{L}\p{N}_]+)/u).map((piece) => (isHit(piece.toLowerCase()) ? el("mark", {}, piece) : piece));
}

function reasons(result, found) {
  const byKind = new Map();
  for (const [clue] of [...result.clues].sort((a, b) => b[1] - a[1])) {
    const texts = byKind.get(clue.kind) ?? [];
    if (!texts.length || (["frame", "function"].includes(clue.kind) && texts.length < 5)) byKind.set(clue.kind, [...texts, clue.text]);
  }
  return el("dl", { class: "why" }, [...byKind].slice(0, MAX_REASONS).map(([kind, texts]) => [
    el("dt", {}, kind === "message" && [...result.clues.keys()].some(({ isSame }) => isSame) ? "Same message" : CLUES[kind][1]),
    el("dd", {}, highlighted(texts.join(", "), found)),
  ]));
}

// Enough to tell whether it is yours, without opening it.
function summaryOf(subject, release, ...more) {
  const workaround = subject.workarounds.find(({ on }) => !release || on.includes(VERSIONS.indexOf(release)));
  const where = release ?? workaround?.where;
  return el("li", { "data-name": subject.name },
    el("h3", {}, subjectLink(subject, subject.title || subject.name), " ", badge(subject.title && subject.name), subject.cause !== "jax" && badge(subject.cause)),
    subject.where && el("p", {}, subject.where, " ", subject.untested),
    workaround && el("p", { class: "workaround" }, `Workaround${where && ` on ${where}`}: ${workaround.about}.`),
    more);
}

function searchResults(found) {
  const { results, grade, count, releases } = found;
  const title = {
    [COMMON_ERROR]: "No bug matches for sure. An ordinary mistake gives this error too, so check your own code first",
    [STRANGER]: results.length ? "No bug matches. These only share some words" : "Nothing matches",
  }[grade] ?? plural(count, "result") + (grade === MATCH || !found.stems.size ? "" : " with these words") + (releases.length ? ` in jax ${releases.join(" and ")}` : "") + (count > results.length ? `. These are the first ${results.length}` : "");
  return [
    el("div", { role: "status" }, el("h2", {}, title)),
    el("ol", { id: "results", class: "cards" }, results.map((result) => summaryOf(result.subject, releases[0], reasons(result, found)))),
    el("p", { class: "quiet" }, "Not here? ", el("code", {}, "jaxrepro triage your_script.py"), " finds the releases, the cause and a cure."),
  ];
}

function passesFilters(row, { outcome, tag, show }, versions) {
  const marks = versions.map((version) => markOf(row, version));
  const fits = (mark) => ({ "any failure": FAILURES.includes(mark.outcome), unexpected: mark.is_a_surprise })[outcome] ?? mark.outcome === outcome;
  // A script that needs no jax says nothing of chosen releases.
  if (row.noJax && versions.length < VERSIONS.length) return false;
  return (show || row.role === "case") && (!tag || row.tags.includes(tag)) && (!outcome || marks.some(fits));
}

function matrixOf(values, onMore) {
  const versions = versionsBetween(values.from, values.to);
  const rows = ROWS.filter((row) => passesFilters(row, values, versions));
  const shown = rows.slice(0, Number(values.rows) || ROWS_AT_FIRST);
  const label = (row) => [el("a", { href: subjectAddress(row.subject), tabindex: -1 }, row.subject.name), row.label !== "default" && quiet(" ", row.label)];
  const more = () => onMore(shown.length + ROWS_AT_FIRST);
  return [
    shown.length > 0 && grid(shown, versions, label),
    el("p", { role: "status", class: "quiet" }, rows.length ? `${shown.length} of ${plural(rows.length, "row")}. ` : "No row passes these filters.",
      rows.length > shown.length && el("button", { type: "button", id: "more", onclick: more }, "Show more")),
  ];
}

function matrixSection(first) {
  const body = el("div");
  const draw = (values) => replaceContent(body, matrixOf(values, (rows) => {
    draw(changeValues({ rows }, "rows"));
    byId("matrix").rows[rows - ROWS_AT_FIRST + 1].cells[0].focus();
  }));
  const named = (names) => names.map((name) => [name, name]);
  const outcomes = [["", "any"], ...named(["any failure", "unexpected"]), ...Object.entries(OUTCOMES).map(([name, [, words]]) => [name, words])];
  draw(first);
  return el("section", {}, el("h2", {}, "All bugs, by release"),
    el("div", { class: "choices", onchange: ({ target }) => draw(choose(target, { rows: "" })) },
      choice("Outcome", "outcome", outcomes, first.outcome),
      choice("Tag", "tag", [["", "any"], ...named([...new Set(ROWS.flatMap((row) => row.tags))].sort())], first.tag),
      choice("From", "from", versionOptions("oldest"), first.from),
      choice("To", "to", versionOptions("newest"), first.to),
      choice("Rows", "show", [["", "the cases"], ["all", "workarounds and controls too"]], first.show)),
    legend(), body);
}

async function bugsView({ values }) {
  const below = el("div");
  const box = el("textarea", { id: "query", rows: 2, spellcheck: "false", placeholder: "An error message, a whole traceback, a jax function, or an issue's number" });
  box.value = values.q ?? "";
  async function draw(now) {
    const query = box.value;
    const content = query.trim() ? searchResults((await loadSearchIndex()).search(query)) : matrixSection(now);
    if (query === box.value) replaceContent(below, content);
  }
  box.addEventListener("input", () => draw(changeValues({ q: box.value.slice(-MAX_QUERY) }, "query")).catch(showTrouble));
  box.addEventListener("focus", () => loadSearchIndex().catch(() => {})); // a search tries again, and says what failed
  box.addEventListener("keydown", (event) => event.key === "Enter" && !event.shiftKey && event.preventDefault());
  await draw(values);
  const live = brokenIn(DATA.newest).filter(({ cause }) => cause === "jax").length;
  return [
    heading("Is this my bug?"),
    el("div", { role: "search" }, el("label", { for: "query", class: "quiet" }, "Search the known bugs. What you paste stays in your browser, and in this page's address."), box),
    el("p", {}, el("a", { href: addressOf("upgrade", "", { to: DATA.newest }) }, `What is still broken in jax ${DATA.newest}: ${plural(live, "known bug")}`)),
    below,
  ];
}
