// The page of one bug, one timing, or one script of the user's.

function storedRuns(row, version, cell) {
  const mark = markOf(row, version);
  const head = ["Run", "Started (UTC)", "Machine", "Outcome", "Time", "Memory"];
  return el("section", { id: "runs" }, el("h2", { tabindex: -1 }, `${row.label} on ${row.noJax ? "" : "jax "}${version}`),
    el("p", {}, sampleOf(mark), " ", mark.text, mark.is_a_surprise && ", which its script does not expect", "."),
    cell && [
      cell.total > cell.runs.length && el("p", {}, `The latest ${cell.runs.length} of ${cell.total} runs:`),
      plainTable(head, cell.runs),
      cell.examples.map(preformatted),
    ]);
}

function scriptBlock(subject, source) {
  const block = preformatted(source);
  const href = `data:text/x-python;charset=utf-8,${encodeURIComponent(source)}`;
  return [el("p", {}, copyButton("the script", block), " ", el("a", { href, download: `${subject.name}.py` }, `Download ${subject.name}.py`)), block];
}

function workaroundList(workarounds) {
  if (!workarounds.length) return el("p", {}, "None has been seen to work.");
  return el("ul", { class: "cards" }, workarounds.map(({ about, line, limits }) =>
    el("li", {}, el("p", {}, el("b", {}, about), ". ", limits), line && copyable(`the workaround: ${about}`, line))));
}

function asvLinks(subject, details) {
  const graphs = subject.rows.filter((row) => row.role === "case").flatMap((row) => details.rows[row.place].graphs.map((name) => [row, name]));
  return graphs.length > 0 && el("details", {}, el("summary", {}, "Its graphs in asv"),
    el("ul", {}, graphs.map(([row, name]) => el("li", {}, el("a", { href: `asv/index.html#${name}` }, `${row.label}: ${name.split(".track_")[1].replaceAll("_", " ")}`)))));
}

async function subjectView({ name, values }) {
  const subject = SUBJECTS.find((each) => each.name === name);
  if (!subject) return [heading("No such script"), el("p", {}, `Nothing here is called ${name}. `, el("a", { href: addressOf("bugs", "", { q: name }) }, "Search for it"))];
  const details = await load(String(subject.number));
  const isABug = subject.kind === "bug";
  const chosen = subject.rows.find((row) => row.label === values.config && (row.noJax ? values.jax === NO_JAX : VERSIONS.includes(values.jax)));
  const label = (row) => [row.label, row.role !== "case" && quiet(" ", row.role)];
  const plots = subject.rows.map((row) => {
    const own = details.rows[row.place];
    return row.role === "case" && own.plots.length > 0 && [row.label !== "default" && el("h3", {}, row.label), bestReleases(own.plots), valueTable(own.plots), plotsOf(own)];
  });
  const measured = present(plots).length > 0 && section("Measurements", subject.rows[0].tags.includes("workload") && aboutWorkloads(), plots, el("p", { class: "quiet" }, ABOUT_PLOTS));
  const links = Object.entries(details.links).flatMap(([kind, urls]) => urls.map((url) => el("li", {}, `${kind}: `, outsideLink(url))));
  return el("article", {},
    heading(subject.title || subject.name),
    el("p", {}, badge(subject.title && subject.name), badge(subject.standing), badge(subject.kind === "own" && "your own")),
    section(isABug ? "What goes wrong" : "What it is", details.paragraphs.map((text) => el("p", {}, text))),
    !isABug && measured,
    section("On which releases", subject.where && el("p", {}, subject.where, " ", subject.untested), grid(subject.rows, VERSIONS, label), legend()),
    chosen && storedRuns(chosen, values.jax, details.rows[chosen.place].cells[values.jax]),
    isABug && section("Whose fault it is", el("p", {}, DATA.causes[subject.cause]), el("p", { class: "quiet" }, `Standing: ${subject.standing}. ${DATA.standings[subject.standing]}`)),
    isABug && section("Workarounds", workaroundList(details.workarounds)),
    isABug && measured,
    section("The script", details.source && scriptBlock(subject, details.source)),
    section("Stacks", details.stacks && [el("p", {}, details.stacks.about), preformatted(details.stacks.text)]),
    section("Upstream", links.length > 0 ? el("ul", {}, links) : isABug && el("p", {}, "We know of no report.")),
    section("Repeat it", details.repeat && [el("p", {}, details.repeat.about), copyable("the command", details.repeat.command)]),
    asvLinks(subject, details));
}

// asv's site links back with the name of the graph that it shows.
function graphView({ name }) {
  const row = ROWS.find((each) => name.startsWith(`${each.group}.track_`));
  return subjectView({ name: row ? row.subject.name : name, values: {} });
}
