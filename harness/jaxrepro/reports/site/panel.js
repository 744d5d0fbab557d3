const STANDINGS = {
  reproduced: "The failure was seen on an installable release, and a control passed.",
  mechanism: "The reported version or hardware is out of reach; this shows the same cause failing.",
  watch: "Faithful to the report, and never seen failing that way here; it runs to catch a return.",
};
const loadedRows = new Map();
const rowLoaded = (number, details) => loadedRows.set(number, details);
const rowName = (row) => `${row.repro} ${row.config}`;

function withDetails(number, draw) {
  if (loadedRows.has(number)) return draw(loadedRows.get(number));
  const script = el("script", { src: `rows/jaxrepro-${number}.js` });
  script.onload = () => draw(loadedRows.get(number));
  script.onerror = () => showPanel("No details", el("p", {}, "The rows folder is missing. Keep it beside index.html."));
  document.head.append(script);
}

function showPanel(title, ...content) {
  const panel = byId("panel");
  panel.replaceChildren(el("div", {},
    el("button", { class: "close", onclick: () => panel.close() }, "Close"),
    el("h2", { id: "panel-title" }, title), content));
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
}

const table = (head, rows) =>
  el("table", {}, [head, ...rows].map((cells, index) => el("tr", {}, cells.map((cell) => el(index ? "td" : "th", {}, cell)))));
const section = (title, content) => content && content.length !== 0 && [el("h3", {}, title), content];
const list = (items) => items.length > 0 && el("ul", {}, items);
const outLink = (url) => el("a", { href: url, rel: "noreferrer" }, url.replace(/^https:\/\/github\.com\//, ""));

function openCell(number, release) {
  const row = DATA.rows[number];
  remember({ row: rowName(row), jax: release });
  withDetails(number, (details) => {
    const cell = details.cells[release];
    const runs = cell.runs.map(([id, started, machine, outcome, kind, seconds, megabytes]) => [
      id, started.slice(0, 16).replace("T", " "), machine, kind ? `${outcome} (${kind})` : outcome,
      `${seconds.toFixed(2)} s`, `${Math.round(megabytes)} MB`,
    ]);
    showPanel(`${rowName(row)} on ${release}`,
      el("p", {}, row.cells[release].text, row.cells[release].surprise && ", which its script does not expect", ". ",
        linkButton("About this reproducer", () => openRow(number))),
      section(cell.total > runs.length ? `The latest ${runs.length} of ${cell.total} runs` : "Runs",
        table(["id", "started (UTC)", "machine", "outcome", "wall", "peak"], runs)),
      section("The latest run of each ending", cell.examples.map((text) => el("pre", {}, text))));
  });
}

function openRow(number) {
  const row = DATA.rows[number];
  const target = Object.hasOwn(DATA.targets, row.repro) ? DATA.targets[row.repro] : { configs: [], related: [] };
  remember({ row: rowName(row), jax: "" });
  withDetails(number, (details) => {
    const stated = target.configs.flatMap((config) => config.expect.map((known) => [
      config.name, known.jax, known.outcome + (known.kind.length ? ` (${known.kind.join(" or ")})` : "") + (known.flaky ? `, flaky${known.rate ? ` (${Math.round(100 * known.rate)}% of runs)` : ""}` : ""),
    ]).concat(config.costs.map((cost) => [config.name, cost.jax, `${cost.kind}: ${cost.metric} is ${cost.ratio}x or more that of ${cost.control}`])));
    const withRole = (role) => target.configs.filter((config) => config.role === role)
      .map((config) => el("li", {}, el("b", {}, config.name), `: ${config.about}`));
    const plots = details.series.map((series) => plot(series, VERSIONS, "")).filter(Boolean);
    showPanel(rowName(row),
      el("p", {}, el("b", {}, target.title || "A script or command from outside the corpus"), row.about && ` (${row.about})`),
      target.standing && el("p", {}, `Standing: ${target.standing}. ${STANDINGS[target.standing]}`),
      target.url && el("p", {}, "Report: ", outLink(target.url)),
      target.fix && el("p", {}, "Fix: ", outLink(target.fix)),
      target.related.length > 0 && el("p", {}, "Related: ", target.related.map((url) => [outLink(url), " "])),
      details.about.split("\n\n").map((paragraph) => el("p", {}, paragraph)),
      section("Known failures", stated.length > 0 && table(["configuration", "releases", "outcome"], stated)),
      section("Workarounds", list(withRole("workaround"))),
      section("Controls", list(withRole("control"))),
      section("Repeat it", details.command && el("pre", {}, details.command)),
      section(row.timing ? "Timings" : "Time and memory of the runs that passed", plots.length > 0 && el("div", { class: "plots" }, plots)),
      section("asv graphs", details.graphs.length > 0 && el("p", {}, details.graphs.map((name) =>
        [el("a", { href: `asv/index.html#${name}` }, name.split(".track_")[1]), " "]))),
      section("The script", details.source && el("pre", {}, details.source)));
  });
}

byId("panel").addEventListener("click", (event) => event.target === byId("panel") && byId("panel").close());
byId("panel").addEventListener("close", () => byId("panel").open || remember({ row: "", jax: "" }));
