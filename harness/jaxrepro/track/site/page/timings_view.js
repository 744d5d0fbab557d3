// An index of the timings, with the release on which each runs fastest.

const ABOUT_PLOTS = "Lower is better, on a log scale. A bar is the 95% interval of its point, and a dashed line is a confirmed step of 1.3x or more.";

function aboutWorkloads() {
  return [
    el("p", {}, "Each workload is a small model of a real program, and ran on a CPU. A large model, or a GPU, may rank the releases otherwise. ",
      el("code", {}, "jaxrepro compare A B --measure your_script.py"), " times your own."),
    el("p", { class: "quiet" }, DATA.metrics.map(([name, meaning]) => [el("b", {}, name), `: ${meaning}. `])),
  ];
}

async function timingsView() {
  const measured = await load("plots");
  const rows = ROWS.filter((row) => row.subject.kind === "timing" && measured[row.subject.number][row.place].plots.length);
  const isAWorkload = (row) => row.tags.includes("workload");
  const entry = (row) => {
    const own = measured[row.subject.number][row.place];
    const [first] = own.plots;
    return el("li", { "data-name": rowName(row) }, subjectLink(row.subject, row.subject.title), " ", quiet(rowName(row)),
      isAWorkload(row) && first.ties.length > 0 && el("p", {}, `${first.label}: `, bestRelease(first)),
      el("details", {}, el("summary", { "aria-label": `Plots of ${rowName(row)}` }, "Plots"), plotsOf(own)));
  };
  const list = (some) => some.length > 0 && el("ul", { class: "changes index" }, some.map(entry));
  const stressTests = list(rows.filter((row) => !isAWorkload(row)));
  return [
    heading("Which release is fastest?"),
    aboutWorkloads(),
    rows.length ? el("p", { class: "quiet" }, ABOUT_PLOTS) : el("p", {}, "No timing is stored. ", el("code", {}, "jaxrepro time"), " measures them."),
    section("Workloads", list(rows.filter(isAWorkload))),
    section("Stress tests", stressTests && [el("p", { class: "quiet" }, "Each strains one mechanism, so its ratios are larger than a whole program's would be."), stressTests]),
  ];
}
