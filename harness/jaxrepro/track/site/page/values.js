// A timing's values as text: the best release and its ties, and a table of them all.

const isATime = ({ metric }) => metric.endsWith("_s");

function bestRelease(series) {
  const { metric, points, ties: [best, ...others], tiesInWords } = series;
  const ties = others.length ? `${isATime(series) ? "As fast" : "As low"}, within the noise: ${tiesInWords}.` : "No other release ties with it.";
  return [isATime(series) ? "fastest on " : "lowest on ", el("b", {}, best), `, at ${formatValue(metric, points[best][0])}. ${ties}`];
}

function bestReleases(plots) {
  const items = plots.filter(({ ties }) => ties.length).map((series) => el("li", { "data-metric": series.metric }, `${series.label}: `, bestRelease(series)));
  return items.length > 0 && el("ul", { class: "best" }, items);
}

function valueCell({ metric, points, steps, doubts, corrected, ties }, version) {
  if (!Object.hasOwn(points, version)) return el("td", { class: "quiet" }, "no value");
  const [value, low, high] = points[version];
  const text = (number) => formatValue(metric, number);
  const note = (content, kind = "quiet") => content && el("small", { class: kind }, content);
  return el("td", { class: ties.includes(version) && "tie" }, text(value),
    note(low < high && `${text(low)} to ${text(high)}`),
    note(ties.includes(version) && (version === ties[0] ? "best" : "ties"), "loud"),
    note(Object.hasOwn(steps, version) && ratioWords(metric, steps[version]), steps[version] > 1 ? "up" : "down"),
    note(doubts.includes(version) && "jump not confirmed"),
    note(Object.hasOwn(corrected, version) && `${text(corrected[version])} was refuted`));
}

function valueTable(plots) {
  const versions = VERSIONS.toReversed().filter((version) => plots.some(({ points }) => Object.hasOwn(points, version)));
  const isOfSeveral = new Set(plots.map(({ machine }) => machine)).size > 1;
  const head = ({ label, machine }) => el("th", { scope: "col" }, label, isOfSeveral && el("small", { class: "quiet" }, machine));
  return el("details", { class: "values" }, el("summary", {}, "Every release's values, with their 95% intervals"),
    wideTable("Values by release", [el("th", { scope: "col" }, "jax"), plots.map(head)],
      versions.map((version) => el("tr", { "data-jax": version }, el("th", { scope: "row" }, version), plots.map((series) => valueCell(series, version))))));
}
