// What one release broke, by cause, and the versions of libraries that work with it.

const FAULT_TITLES = [["jax", "For jax to look at"], ["removal", "Intended removals"], ["library", "For a library to mend"], ["package", "Brought by another package"], [null, "No cause could be named"], ["fixed", "Tests that pass again"]];
const ERRORS_AT_FIRST = 4;

const items = (texts) => texts.map((text) => el("li", {}, text));

function causeCard({ headline, fault, errors, frames, remarks, tests, command }) {
  const names = ([title, ids], place) => el("details", {}, el("summary", {}, place ? `Fallout: ${title}` : title), preformatted(ids.join("\n")));
  return el("li", { "data-fault": String(fault) },
    el("h3", {}, headline),
    remarks.map((text) => el("p", {}, text)),
    preformatted([...errors.slice(0, ERRORS_AT_FIRST), ...frames.map((frame) => `  at ${frame}`)].join("\n")),
    folded("More errors", items(errors.slice(ERRORS_AT_FIRST))),
    tests.map(names),
    fault !== "fixed" && copyable("the command", command));
}

function fitsTable(fits, version) {
  const rows = fits[version]?.map(([name, versions, why]) => el("tr", { "data-library": name }, el("th", { scope: "row" }, name), el("td", {}, versions), el("td", { class: "quiet" }, why)));
  const head = ["Library", "Versions that work", "Why no older one does"].map((text) => el("th", { scope: "col" }, text));
  return rows && el("section", { id: "fits" }, el("h2", {}, `Libraries on jax ${version}`),
    el("p", { class: "quiet" }, "The oldest and the newest version that imports and does one small job. Where no reason is given, no older one was tried."),
    wideTable("Versions of libraries", head, rows));
}

async function releaseView({ name }) {
  const [reports, fits] = await Promise.all([load("releases"), load("fits")]);
  const report = reports.find((each) => each.new === name) ?? (name ? undefined : reports[0]);
  const link = (each) => [el("a", { href: addressOf("release", each.new), "aria-current": each === report && "page" }, each.new), " "];
  const others = reports.length > 0 && el("p", { id: "reports" }, "Reports: ", reports.map(link));
  if (!report) return [heading("Release day"), el("p", {}, `No report is stored${name && ` for jax ${name}`}. `, el("code", {}, "jaxrepro watch"), " writes them."), others];
  const causes = ([fault, title]) => {
    const cards = report.causes.filter((cause) => cause.fault === fault).map(causeCard);
    return section(title, cards.length > 0 && el("ul", { class: "cards" }, cards));
  };
  const part = ([first, ...rest]) => el("li", {}, first, rest.map((text) => el("p", { class: "quiet" }, text)));
  return [
    heading(`Release day: jax ${report.new}`), others, el("p", { id: "verdict" }, report.verdict),
    FAULT_TITLES.map(causes),
    Object.entries(report.others).map(([title, lines]) => section(title, el("ul", { class: "changes" }, items(lines)))),
    section("What was run", el("ul", { class: "changes" }, report.parts.map(part))),
    fitsTable(fits, report.new),
  ];
}
