const MARKS = { pass: "✓", hang: "H", crash: "C", fail: "F", error: "E", slowdown: "S", memory: "M", skip: "–" };
const FAILURES = ["hang", "crash", "fail", "error", "slowdown", "memory"];
const PAGE_OF_ROWS = 250;
const filters = byId("filters");
const FILTER_NAMES = ["text", "outcome", "tag", "from", "to"];
const targetOf = (row) => (Object.hasOwn(DATA.targets, row.repro) ? DATA.targets[row.repro] : {});
const fails = (cell) => FAILURES.includes(cell?.outcomes[0]);
DATA.rows.forEach((row, number) => (row.number = number));

function shownVersions() {
  const ends = [filters.elements.from.value || VERSIONS[0], filters.elements.to.value || VERSIONS.at(-1)];
  const [first, last] = ends.map((version) => VERSIONS.indexOf(version)).sort((a, b) => a - b);
  return VERSIONS.slice(first, last + 1);
}

function matches(row, versions) {
  const { text, outcome, tag } = Object.fromEntries(new FormData(filters));
  const cells = (row.noJax ? [NO_JAX] : versions).map((version) => row.cells[version]).filter(Boolean);
  const hasOutcome = (cell) =>
    ({ "any failure": fails(cell), unexpected: cell.surprise })[outcome] ?? cell.outcomes.includes(outcome);
  if ((outcome && !cells.some(hasOutcome)) || (tag && !row.tags.includes(tag))) return false;
  const { title, url, area } = targetOf(row);
  const words = [row.repro, row.config, row.about, title, url, area, ...row.tags, ...cells.map((cell) => cell.text)];
  const haystack = words.join(" ").toLowerCase();
  return text.toLowerCase().split(/\s+/).every((word) => haystack.includes(word));
}

function cellMark(row, version) {
  const cell = row.cells[version];
  if (!cell) return el("span", { class: "mark none", title: `${version}: not run` });
  const [outcome] = cell.outcomes;
  const mixed = outcome !== "pass" && cell.outcomes.includes("pass");
  const label = `${version}: ${cell.text}${cell.surprise ? ", unexpected" : ""}`;
  return el("button", {
    class: `mark ${outcome}${mixed ? " mixed" : ""}${cell.surprise ? " surprise" : ""}`,
    title: label, "aria-label": `${rowName(row)} on ${label}`, "data-jax": version,
    onclick: () => openCell(row.number, version),
  }, mixed ? MARKS[outcome].toLowerCase() : MARKS[outcome], version === NO_JAX && " runs without jax");
}

function drawMatrix(rows, versions) {
  const edge = (index) => (index && minorOf(versions[index]) !== minorOf(versions[index - 1]) ? { class: "minor" } : {});
  const dates = new Map(DATA.releases.map((release) => [release.version, release.date]));
  const head = el("tr", {}, el("td"), versions.map((version, index) =>
    el("th", { scope: "col", ...edge(index) },
      linkButton(version, () => setFilters({ from: version, to: version }), `Released ${dates.get(version)}. Show only this release`))));
  const body = rows.map((row, index) => [
    row.repro !== rows[index - 1]?.repro && el("tr", { class: "group" },
      el("th", { colspan: versions.length + 2, scope: "rowgroup" }, linkButton(row.repro, () => openRow(row.number)),
        el("span", { class: "badge" }, targetOf(row).standing || (row.timing ? "timing" : "your own")),
        el("span", { class: "quiet" }, targetOf(row).title))),
    el("tr", { "data-row": rowName(row) },
      el("th", { class: "config", scope: "row" }, linkButton(row.config, () => openRow(row.number), row.about),
        row.role !== "case" && el("span", { class: "badge" }, row.role)),
      row.noJax
        ? el("td", { colspan: versions.length }, cellMark(row, NO_JAX))
        : versions.map((version, column) => el("td", edge(column), cellMark(row, version)))),
  ]);
  byId("matrix").replaceChildren(el("thead", {}, head), el("tbody", {}, body));
}

function draw(limit = PAGE_OF_ROWS) {
  const versions = shownVersions();
  const rows = DATA.rows.filter((row) => matches(row, versions));
  drawMatrix(rows.slice(0, limit), versions);
  byId("shown").replaceChildren(
    rows.length ? `${Math.min(limit, rows.length)} of ${DATA.rows.length} rows. ` : "No row matches these filters.",
    rows.length > limit ? linkButton("Show more", () => draw(limit + PAGE_OF_ROWS)) : "");
  const plots = rows.flatMap((row) => row.series.map((series) => plot(series, versions, linkButton(row.repro, () => openRow(row.number)))));
  byId("timing-plots").replaceChildren(...plots.filter(Boolean));
  if (!plots.some(Boolean)) byId("timing-plots").append("None to show. `jaxrepro time` measures them.");
}

function setFilters(values) {
  for (const [name, value] of Object.entries(values)) filters.elements[name].value = value;
  remember(values);
  draw();
}

function drawSurroundings() {
  const options = { outcome: ["any failure", ...Object.keys(MARKS), "unexpected"], from: VERSIONS, to: VERSIONS };
  options.tag = [...new Set(DATA.rows.flatMap((row) => row.tags))].sort();
  for (const [name, values] of Object.entries(options)) filters.elements[name].append(...values.map((value) => el("option", {}, value)));

  const key = (classes, mark, text) => el("span", {}, el("span", { class: `mark ${classes}` }, mark), text);
  const meanings = { fail: "fail: its own check", error: "error: an exception", skip: "skip: does not apply" };
  fill(byId("legend"), {}, [
    Object.entries(MARKS).map(([outcome, mark]) => key(outcome, mark, meanings[outcome] || outcome)),
    key("none", "\u00a0", "not run"), key("hang mixed", "h", "only some runs"), key("pass surprise", "✓", "unexpected"),
  ]);

  const reproducers = Object.values(DATA.targets).filter((target) => target.standing).length;
  byId("totals").append(`${reproducers} reproducers, ${VERSIONS.length} releases, ${DATA.runs.toLocaleString("en")} runs`);
  byId("asv-link").hidden = !DATA.asv;
  const live = new Map(DATA.rows.filter((row) => targetOf(row).standing && fails(row.cells[DATA.newest])).reverse().map((row) => [row.repro, row]));
  if (live.size) fill(byId("live"), {}, [el("b", {}, `Still broken in ${DATA.newest}: `),
    [...live.values()].reverse().map((row, index) => [index > 0 && ", ", linkButton(row.repro, () => openCell(row.number, DATA.newest))]),
    ". ", linkButton("Show only these", () => setFilters({ outcome: "any failure", from: DATA.newest, to: DATA.newest }))]);
  fill(byId("machines"), {}, [
    Object.values(DATA.machines).map((m) =>
      el("p", {}, `Machine ${m.id}: ${m.os} ${m.arch}, ${m.cpu}, ${m.cores} cores, ${m.memory_gb} GB, ${m.gpus.join(", ") || "no GPU"}.`)),
    DATA.outdated > 0 && el("p", {}, `${DATA.outdated} runs of earlier versions of these scripts are left out. \`jaxrepro show --all\` prints them.`),
  ]);
}

function followAddress() {
  const state = viewState();
  for (const name of FILTER_NAMES) filters.elements[name].value = state.get(name) || "";
  draw();
  const row = DATA.rows.find((each) => rowName(each) === state.get("row"));
  if (row) Object.hasOwn(row.cells, state.get("jax")) ? openCell(row.number, state.get("jax")) : openRow(row.number);
}

filters.addEventListener("input", () => setFilters(Object.fromEntries(new FormData(filters))));
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("reset", () => setFilters(Object.fromEntries(FILTER_NAMES.map((name) => [name, ""]))));
addEventListener("hashchange", () => location.hash.includes("=") && followAddress());
drawSurroundings();
followAddress();
