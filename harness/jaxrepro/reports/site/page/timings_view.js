// The plots of all workloads, and then of the stress tests.

const ABOUT_PLOTS = "Lower is better, on a log scale. A bar is the 95% interval of its point, and a dashed line is a step of 1.3x or more.";

async function timingsView({ values }) {
  const plots = await load("plots");
  const body = el("div");
  function draw({ from, to }) {
    const rows = ROWS.filter((row) => row.subject.kind === "timing");
    const entry = (row) => {
      // Links to asv are on each script's own page, which keeps the tab stops here few.
      const figures = plotsOf({ ...plots[row.subject.number][row.place], graphs: [] }, versionsBetween(from, to));
      return figures && el("section", {}, el("h3", {}, subjectLink(row.subject, rowName(row)), " ", quiet(row.subject.title)), figures);
    };
    const group = (title, isWorkload) => section(title, rows.filter((row) => row.tags.includes("workload") === isWorkload).map(entry));
    const groups = present([group("Workloads", true), group("Stress tests", false)]);
    replaceContent(body, groups.length ? groups : el("p", {}, "None is stored for these releases. ", el("code", {}, "jaxrepro time"), " measures them."));
  }
  draw(values);
  return [
    heading("Timings"),
    el("p", { class: "quiet" }, ABOUT_PLOTS),
    el("div", { class: "choices", onchange: ({ target }) => draw(changeValues({ [target.name]: target.value })) },
      choice("From", "from", versionOptions("oldest"), values.from), choice("To", "to", versionOptions("newest"), values.to)),
    body,
  ];
}
